"""Writing from facts, on WebNLG and AGENDA. docs/descriptions.md gives the method."""

import gzip
import json

import polars as pl
from harness import command, table

from kenner.language.mentions import NameFinder, keys_of
from kenner.language.writing.coverage import Written, readings
from kenner.language.writing.examples import read_examples
from kenner.language.writing.scoring import scores

_SCORES = ("bleu", "chrf", "meteor")
_GRAPH_SETTINGS = [
    f"--set={setting}"
    for setting in ("width=128", "feed_forward=256", "blocks=3", "rate=0.004", "coverage=3")
]
_AGENDA_SETTINGS = [
    f"--set={setting}"
    for setting in ("epochs=3", "batch=16", "width=64", "feed_forward=128", "rate=0.005", "beams=2")
]


def descriptions(bench):
    _webnlg(bench, "default")
    test = read_examples(_file(bench, "webnlg", "test"))
    human = list(readings([one.brief for one in test], [one.texts[0] for one in test]))
    row = {
        "mentioned": sum(len(one.named) for one in human)
        / sum(len(e.brief.entities) for e in test),
        "covered": sum(len(one.covered(())) for one in human)
        / sum(len(e.brief.facts) for e in test),
        "invented": sum(len(one.invented()) for one in human),
        "other entities": sum(map(len, _others(bench, test, [one.text for one in human]))),
    }
    table("WebNLG, the first reference of each item", [row])


def seq2seq(bench):
    _webnlg(bench, "seq2seq")


def graphwriter(bench, methods=("graphwriter", "gat", "entitywriter")):
    """Each makes the same steps on the same batches."""
    for method in methods:
        _webnlg(bench, method, *_GRAPH_SETTINGS)


def agenda(bench):
    """There is no training split to be had, so the writers learn from the two other files."""
    learned = [_file(bench, "agenda", part) for part in ("dev", "extra")]

    def rows():
        for method in ("graphwriter", "rewriter", "gat"):
            name = f"agenda-{method}"
            writer, seconds = fitted(bench, name, *learned, "--method", method, *_AGENDA_SETTINGS)
            found = _evaluated(bench, name, _file(bench, "agenda", "test"), "--writer", writer)
            yield {"method": method, "CPU s to fit": seconds} | found

    table("AGENDA", rows())


def fitted(bench, name, *arguments):
    """`kenner fit-writer` and its CPU seconds, unless the work folder has its result."""
    path, record = bench.work / f"{name}.writer", bench.work / f"{name}.json"
    if not record.exists():
        record.write_text(json.dumps(command("fit-writer", *arguments, "-o", path).cpu_seconds))
    return path, json.loads(record.read_text())


def _evaluated(bench, name, *arguments):
    record = bench.work / f"{name}.test.json"
    if not record.exists():
        run = command("evaluate-writer", *arguments, "-o", bench.work / f"{name}.parquet")
        record.write_text(json.dumps(run.lines[0] | {"CPU s to write": run.cpu_seconds}))
    return json.loads(record.read_text())


def _webnlg(bench, method, *settings):
    name, path, flags, seconds = f"webnlg-{method}", _file(bench, "webnlg", "test"), (), 0.0
    if method != "default":
        train = _file(bench, "webnlg", "train")
        writer, seconds = fitted(bench, name, train, "--method", method, *settings)
        flags = "--writer", writer
    whole = {"method": method, "CPU s to fit": seconds} | _evaluated(bench, name, path, *flags)
    table("Writers on WebNLG", [whole | {key: f"{whole[key]:.1f}" for key in _SCORES}])
    test, texts = read_examples(path), pl.read_parquet(bench.work / f"{name}.parquet")["text"]
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        seen = [json.loads(line)["seen_category"] for line in lines]
    read = readings([example.brief for example in test], texts.to_list())
    written = [Written.of([one]) for one in read]
    others = _others(bench, test, texts.to_list())

    def rows():
        for title, kinds in (("all", (True, False)), ("seen", (True,)), ("unseen", (False,))):
            places = [place for place, kind in enumerate(seen) if kind in kinds]
            found = scores([test[n] for n in places], [written[n] for n in places])
            yield {
                "categories": title,
                "items": found.examples,
                **{key: f"{getattr(found, key):.1f}" for key in _SCORES},
                "mentioned": found.mentioned,
                "invented": found.invented,
                "other entities": sum(len(others[n]) for n in places),
            }

    table(f"By category, {method}", rows())


def _others(bench, examples, texts):
    """For each text, the entities of the training and test sets that it names and its input lacks.

    A name that is only a part of the input, as NASA is of "was selected by NASA", does not count.
    """
    train = read_examples(_file(bench, "webnlg", "train"))
    names = sorted({name for one in (*train, *examples) for name in one.brief.entities})
    finder = NameFinder(pl.DataFrame({"entity": names, "name": names}))

    def named(these, overlapping):
        found = [set() for _ in these]
        hits = finder.find(these, overlapping=overlapping).select("text", keys_of(pl.col("name")))
        for text, key in hits.rows():
            found[text].add(key)
        return found

    given = named([example.brief.draft() for example in examples], True)
    return [own - allowed for own, allowed in zip(named(texts, False), given, strict=True)]


def _file(bench, name, part):
    return bench.text / name / f"{part}.jsonl.gz"


PARTS = (descriptions, seq2seq, graphwriter, agenda)
