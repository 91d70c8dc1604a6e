"""Descriptions on WebNLG. docs/descriptions.md gives the method."""

import gzip
import json
from itertools import zip_longest

import polars as pl
from harness import table

from kenner.language.describing import describe_facts
from kenner.language.mentions import NameFinder, keys_of, readable


def descriptions(bench):
    from sacrebleu import corpus_bleu, corpus_chrf

    items = _lines(bench.text / "webnlg" / "test.jsonl.gz")
    inputs = [{name for fact in item["triples"] for name in fact[::2]} for item in items]
    texts = [describe_facts([tuple(fact) for fact in item["triples"]]).text for item in items]
    everyone = pl.Series("entity", sorted(set().union(*inputs))).to_frame()
    everyone = everyone.with_columns(name=readable(pl.col("entity")))
    keys = dict(everyone.select("entity", keys_of(pl.col("name"))).rows())
    finder = NameFinder(everyone)

    def named(these, overlapping):
        found = [set() for _ in these]
        for text, entity in finder.find(these, overlapping=overlapping)["text", "entity"].rows():
            found[text].add(keys[entity])
        return found

    def row(title, places, outputs, references):
        own = [{keys[name] for name in inputs[place]} for place in places]
        mentioned = sum(len(a & b) for a, b in zip(own, named(outputs, True), strict=True))
        invented = [b - a for a, b in zip(own, named(outputs, False), strict=True)]
        streams = list(zip_longest(*references))
        return {
            "texts": title,
            "items": len(places),
            "BLEU": f"{corpus_bleu(outputs, streams).score:.1f}",
            "chrF": f"{corpus_chrf(outputs, streams).score:.1f}",
            "input entities mentioned": mentioned / sum(map(len, own)),
            "other entities named": sum(map(len, invented)),
            "which": ", ".join(sorted(set().union(*invented))[:12]),
        }

    def rows():
        for title, kinds in (("all", (True, False)), ("seen", (True,)), ("unseen", (False,))):
            places = [n for n, item in enumerate(items) if item["seen_category"] in kinds]
            yield row(
                title, places, [texts[n] for n in places], [items[n]["references"] for n in places]
            )

    table("WebNLG", rows())


def _lines(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


PARTS = (descriptions,)
