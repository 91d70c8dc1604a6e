"""Entity linking: given spans, end to end, GENRE, and the size of its trie."""

import json
import time

import numpy as np
import polars as pl
from harness import Bench, command, table

BIG = 6_000_000
NEWS = ("msnbc", "aquaint")


def data(bench: Bench, name):
    return bench.text / "entity_linking" / f"{name}.jsonl.gz"


def gold(bench: Bench, name):
    """(source, start, end, mention, title), a row a mention."""
    documents = pl.read_ndjson(data(bench, name)).select("mentions", source="id")
    return documents.explode("mentions").unnest("mentions")


def catalogue(bench: Bench, name="catalogue"):
    """The English titles, or else the titles that one set uses."""
    rows = pl.read_ndjson(data(bench, name))
    if name == "catalogue":
        return bench.write(name, rows.select(id="title", description="first_sentence"))
    return bench.write(name, gold(bench, name).select(id="title").drop_nulls().unique().sort("id"))


def cells(bench: Bench, part):
    """Each cell as a span of its row, after the titles of its page and section."""
    rows = []
    for cell in pl.read_ndjson(data(bench, f"table_cells_{part}")).iter_rows(named=True):
        row, column, mention = cell["row"], cell["column"], cell["mention"]
        before = f"{cell['page_title']}. {cell['section_title']}. " + "".join(
            f"{text}; " for text in row[:column]
        )
        text = before + "; ".join([mention, *row[column + 1 :]])
        rows.append((cell["id"], text, len(before), len(before) + len(mention), cell["title"]))
    names = ["id", "text", "start", "end", "entity"]
    return bench.write(f"cells-{part}", pl.DataFrame(rows, names, orient="row"))


def once(bench: Bench, name, *arguments):
    """A command's lines and processor seconds, unless the work folder has them."""
    record = bench.work / f"{name}.json"
    if not record.exists():
        run = command(*arguments)
        record.write_text(json.dumps([run.lines, run.cpu_seconds]))
    return json.loads(record.read_text())


def fitted(bench: Bench, name, *options):
    path, examples = (
        bench.work / f"{name}.linker",
        (data(bench, "wned_wiki"), cells(bench, "train")),
    )
    _, seconds = once(bench, name, "fit-linker", catalogue(bench), *examples, "-o", path, *options)
    print(f"\nFitting the {name} linker took {seconds:.0f} processor seconds.")
    return ["--linker", path]


def linked(bench: Bench, name, titles, sets, *options):
    files = [data(bench, part) for part in sets]
    lines, seconds = once(bench, name, "link", titles, *files, *options)
    return pl.DataFrame(lines, infer_schema_length=None), seconds


def accuracy(bench: Bench, name, found):
    """Over the mentions that have a title; the answer "none" counts as an error."""
    both = gold(bench, name).join(
        found.unique(["source", "start", "end"]), on=["source", "start", "end"]
    )
    titled, untitled = (both.filter(pl.col("title").is_null() == none) for none in (False, True))
    return {
        "set": name,
        "mentions": titled.height,
        "exact title": (titled["mention"] == titled["title"]).mean(),
        "in any case": titled.select(
            pl.col("mention").str.to_lowercase() == pl.col("title").str.to_lowercase()
        )
        .to_series()
        .mean(),
        "accuracy": titled["entity"].eq_missing(titled["title"]).mean(),
        "mean probability": titled["probability"].mean(),
        "none found": untitled["entity"].is_null().mean() if untitled.height else "-",
    }


def given_spans(bench: Bench, name, *options):
    found, seconds = linked(bench, f"spans-{name}", catalogue(bench), NEWS, *options)
    for part in NEWS:
        yield {"linker": name, **accuracy(bench, part, found), "CPU s, both": seconds}


def end_to_end(bench: Bench, name, *options):
    found, _ = linked(bench, f"found-{name}", catalogue(bench), NEWS, "--find", *options)
    for part in NEWS:
        marked = gold(bench, part)
        own = found.filter(pl.col("source").is_in(marked["source"].implode())).drop_nulls("entity")
        wanted = set(marked.drop_nulls("title").select("source", "start", "end", "title").rows())
        given = set(own.select("source", "start", "end", "entity").rows())
        yield {"linker": name, "set": part, **scores(given, wanted)}


def scores(given: set, wanted: set):
    right = len(given & wanted)
    return {
        "precision": right / max(len(given), 1),
        "recall": right / len(wanted),
        "F1": 2 * right / (len(given) + len(wanted)),
    }


def german(bench: Bench, name, *options):
    titles = catalogue(bench, "news100_de")
    found, seconds = linked(bench, f"german-{name}", titles, ["news100_de"], *options)
    return {"linker": name, **accuracy(bench, "news100_de", found), "CPU s": seconds}


def linking(bench: Bench):
    table("Given spans", given_spans(bench, "untrained"))
    table("End to end", end_to_end(bench, "untrained"))
    table("German", [german(bench, "untrained")])


def linking_fitted(bench: Bench):
    options = fitted(bench, "fitted")
    table("Given spans", given_spans(bench, "fitted", *options))
    table("End to end", end_to_end(bench, "fitted", *options))


def default_weights(bench: Bench):
    """Prints what the script beside the linker's weights.json would write."""
    from kenner.language.linking.rebuild_weights import fitted

    print(fitted(catalogue(bench), data(bench, "wned_wiki"), cells(bench, "train")))


def genre(bench: Bench):
    table("Given spans", given_spans(bench, "genre", "--method", "genre"))
    options = fitted(bench, "tuned-genre", "--method", "genre", "--set", "steps=300")
    table("Given spans", given_spans(bench, "tuned-genre", *options))


def big_trie(bench: Bench):
    """Names of two to four words from the English titles. T5 tokenises each word on its own, so the
    names' tokens are joined from their words', which spares minutes."""
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    from kenner.io import store
    from kenner.language.linking.trie import SCHEMA, Trie

    tokenizer = Tokenizer.from_file(hf_hub_download("google-t5/t5-small", "tokenizer.json"))
    titles, rng = pl.read_ndjson(data(bench, "catalogue"))["title"], np.random.default_rng(0)
    words = titles.str.split(" ").explode().unique().sort().to_list()
    pieces = [row.ids for row in tokenizer.encode_batch(words, add_special_tokens=False)]
    pieces = pl.Series([*pieces, [], [tokenizer.token_to_id("</s>")]], dtype=pl.List(pl.Int32))
    drawn = rng.integers(len(words), size=(BIG, 5))
    drawn[:, 2:4][rng.random((BIG, 2)) > 0.4] = len(words)  # no word
    drawn[:, 4] = len(words) + 1  # the end
    sizes = pieces.list.len().to_numpy()[drawn].sum(axis=1).astype(np.int32)
    tokens = pieces.gather(drawn.ravel()).explode().drop_nulls().to_numpy()
    began, path = time.process_time(), bench.work / "big.trie"
    store.TRIE.write(path, "", SCHEMA.dump(Trie.build(tokens, sizes, np.arange(BIG))).arrays)
    with store.TRIE.opened(path) as (_, arrays):
        row = {
            "names": len(arrays["leaf"]),
            "tokens": len(tokens),
            "nodes": len(arrays["token"]),
            "MB": path.stat().st_size / 1e6,
            "CPU s": time.process_time() - began,
        }
    table("A trie of generated names", [row])
