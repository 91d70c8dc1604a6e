"""Entity linking: given spans, end to end, GENRE, and the size of its trie."""

import json
import re
import time
from pathlib import Path

import numpy as np
import polars as pl
from harness import Bench, command, table

BIG = 6_000_000
NEWS = ("msnbc", "aquaint")
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LEGAL_FORM = r",? (Inc|Corp|Corporation|Co|Company|Ltd|plc)\.?$"
MARK = re.compile(r"\[([^]|]+)(?:\|([^]]*))?]")
# What CoDEx-S or the demo calls the entities that Wikipedia has under these titles.
ALSO_CALLED = {
    "United States": "United States of America",
    "China": "People's Republic of China",
    "Georgia (country)": "Georgia",
    "Republic of Ireland": "Ireland",
    "Netherlands": "Kingdom of the Netherlands",
    "Madonna (entertainer)": "Madonna",
    "Prince (musician)": "Prince",
    "Singing": "singer",
    "Violin": "violinist",
    "Fyodor Dostoyevsky": "Fyodor Dostoevsky",
}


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


def written_news():
    """The texts of linking_news.txt, with their marks as `mentions`."""
    lines = Path(__file__).with_name("linking_news.txt").read_text(encoding="utf-8").splitlines()
    for line in (line for line in lines if not line.startswith("#")):
        mentions = []
        for mark in MARK.finditer(line):
            start = len(MARK.sub(r"\1", line[: mark.start()]))
            title = mark[1] if mark[2] is None else mark[2] or None
            mentions.append({"start": start, "end": start + len(mark[1]), "entity": title})
        yield {"text": MARK.sub(r"\1", line), "mentions": mentions}


def against(listed, documents):
    """The documents, with each title as its id in this catalogue, or as null."""
    entities = listed.graph.entities
    ids = dict(zip(entities.shown.str.to_lowercase(), entities.ids, strict=True))
    ids |= dict(zip(entities.shown, entities.ids, strict=True))

    def own(title):
        forms = title, title.lower(), ALSO_CALLED.get(title), title.removesuffix(" language")
        return next((ids[form] for form in forms if form in ids), None)

    return [
        row | {"mentions": [m | {"entity": own(m["entity"] or "")} for m in row["mentions"]]}
        for row in documents
    ]


def lessons(data_folder: Path):
    """What the second stage learns from: by name, a catalogue, documents, and whether it is to
    find their mentions itself. MSNBC and AQUAINT have no part in it."""
    import kenner
    from kenner import demo
    from kenner.language.linking.catalogue import Catalogue

    folder, news = data_folder / "text" / "entity_linking", list(written_news())
    rows = pl.read_ndjson(folder / "catalogue.jsonl.gz")
    rows = rows.select(id="title", description="first_sentence")
    titles = pl.DataFrame({"id": [m["entity"] for row in news for m in row["mentions"]]})
    rows = pl.concat([rows, titles.drop_nulls()], how="diagonal")
    rows = rows.unique("id", keep="first", maintain_order=True)
    pages = [
        {"text": row["text"], "mentions": [m | {"entity": m["title"]} for m in row["mentions"]]}
        for row in pl.read_ndjson(folder / "wned_wiki.jsonl.gz").gather_every(6).to_dicts()
    ]
    countries = Path(demo.__file__).with_name("countries")
    whole, third, codex, small = map(
        Catalogue.of,
        (
            rows,
            rows.gather_every(3),
            kenner.read(data_folder / "graphs" / "codex-s"),
            kenner.read(countries / "facts.tsv", entities=countries / "entities.tsv"),
        ),
    )
    planned = {
        "news, titles, given": (whole, news, False),
        "WNED, titles, given": (whole, pages, False),
        "news, a third of the titles, found": (third, news, True),
        "news, codex-s, found": (codex, news, True),
        "news, demo, found": (small, news, True),
        "news, demo, given": (small, news[::4], False),
    }
    return {
        name: (listed, against(listed, documents), find)
        for name, (listed, documents, find) in planned.items()
    }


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


def doubles(bench: Bench):
    """For each title, the first of those that are one entity with it. Two are if they have the same
    first sentence. So are two that differ only by "The", a legal form, punctuation or the case of
    the first letter, unless they have different sentences."""
    rows = pl.read_ndjson(data(bench, "catalogue")).sort("title")
    title, sentence = pl.col("title"), pl.col("first_sentence")
    plain = title.str.replace(r"^The ", "").str.replace(LEGAL_FORM, "")
    plain = (plain.str.head(1).str.to_uppercase() + plain.str.slice(1)).str.replace_all(
        r"[\s.,'-]", ""
    )
    by_sentence = pl.when(sentence.is_not_null()).then(title.first().over(sentence))
    agree = sentence.drop_nulls().n_unique().over(plain) <= 1
    by_spelling = pl.when(agree).then(by_sentence.min().over(plain))
    alike = pl.when(agree).then(title.first().over(plain))
    return dict(
        rows.select("title", one=pl.coalesce(by_sentence, by_spelling, alike, title)).rows()
    )


def accuracy(bench: Bench, name, found):
    """Over the mentions that have a title; the answer "none" counts as an error."""
    both = gold(bench, name).join(
        found.unique(["source", "start", "end"]), on=["source", "start", "end"]
    )
    titled, untitled = (both.filter(pl.col("title").is_null() == none) for none in (False, True))
    one = doubles(bench)
    is_right = pl.col("entity").eq_missing(pl.col("title"))
    sure = both.filter(pl.col("entity").is_not_null(), pl.col("probability") >= 0.9)
    merged = titled.with_columns(pl.col("entity", "title").replace(one))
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
        "doubles as one": merged.select(is_right.mean()).item(),
        "links at 0.9": sure.height,
        "of those right": sure.select(is_right.mean()).item(),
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
    multilingual = german(bench, "multilingual", "--encoder", MULTILINGUAL)
    table("German", [german(bench, "untrained"), multilingual])


def linking_fitted(bench: Bench):
    options = fitted(bench, "fitted")
    table("Given spans", given_spans(bench, "fitted", *options))
    table("End to end", end_to_end(bench, "fitted", *options))


def default_weights(bench: Bench):
    """Prints what the script beside the linker's weights.json would write."""
    from kenner.language.linking.rebuild_weights import fitted

    print(fitted(catalogue(bench), data(bench, "wned_wiki"), cells(bench, "train")))


def default_corrections(bench: Bench):
    """Fits the linker's corrections.json and trees.txt again."""
    from kenner.language.linking import rebuild_weights

    lists = [rebuild_weights.shortlist(*own) for own in lessons(bench.graphs.parent).values()]
    rebuild_weights.write_second_stage(lists)


def genre(bench: Bench):
    settings = "steps=250", "reach=50", "candidates=true", "length_penalty=0.5"
    options = fitted(bench, "genre", "--method", "genre", *(f"--set={own}" for own in settings))
    table("Given spans", given_spans(bench, "genre", *options))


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
