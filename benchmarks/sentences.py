"""`extract` on model-written sentences, its speed, and the fitting of its weights.

sentences.tsv was written before the method, and its held-out half plays no part in any setting.
sentences_tuning.tsv serves only to fit the weights. `stated` lists the facts to find, and `implied`
those that are not wrong to give.
"""

import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import polars as pl
from harness import HERE, ROLES, Bench, table

import kenner
from kenner.graph.graph import Graph

_MUTUAL = {"spouse", "sibling", "unmarried partner", "diplomatic relation", "resembles", "borders"}
_MUTUAL |= {"played", "Sign formal agreement", "Discuss by telephone", "Consult"}
SHORT = 160  # characters of a short document


@dataclass(frozen=True)
class Unfitted:
    """A graph in a model's place: what a model believes changes nothing that is measured here."""

    graph: Graph

    def time(self, given=None):
        return None

    def score(self, facts, **_):
        known = self.graph.status(self.graph.number(facts))[0]
        return facts.with_columns(known=known, probability=pl.lit(None, pl.Float64))


@cache
def graph_named(bench: Bench, name) -> Graph:
    countries = Path(kenner.__file__).parent / "demo" / "countries"
    cells = bench.graphs.parent / "releases" / "cell-ontology"
    readers = {
        "countries": lambda: kenner.read(
            countries / "facts.tsv", entities=countries / "entities.tsv"
        ),
        "starwars": lambda: kenner.read(bench.wild / "starwars-neo4j"),
        "epl": lambda: kenner.read(bench.wild / "epl-2013-2014.graphml"),
        "metaqa": lambda: kenner.read(pl.read_ndjson(bench.text / "metaqa" / "kb.jsonl.gz")),
        "cell-ontology": lambda: kenner.read(
            cells / "before.tsv.gz", entities=cells / "entities.tsv.gz"
        ),
    }
    return readers.get(name, lambda: kenner.read(bench.graphs / name))()


def sentences(*parts):
    files = (HERE / name for name in ("sentences.tsv", "sentences_tuning.tsv"))
    rows = pl.concat(pl.read_csv(file, separator="\t", quote_char=None) for file in files)
    return rows.filter(pl.col("part").is_in(parts)).fill_null("")


def statement(head, relation, tail):
    """MetaQA has Comedy as a genre and comedy as a tag, so letter case is not compared."""
    ends = [head.lower(), tail.lower()]
    return relation, *(sorted(ends) if relation in _MUTUAL else ends)


def statements(cell):
    return {statement(*fact.split(">")) for fact in cell.split(";") if fact}


def judged(bench: Bench, *parts, **options):
    """Each sentence, with the probability of each fact that `extract` gives for it alone."""
    from kenner.language.extracting import extract

    for row in sentences(*parts).iter_rows(named=True):
        found = extract(Unfitted(graph_named(bench, row["graph"])), row["text"], **options)
        labelled = found.select(*(f"{role}_label" for role in ROLES), "probability")
        yield row, {statement(*fact): probability for *fact, probability in labelled.rows()}


def figures(results):
    stated = found = given = wrong = 0
    for row, facts in results:
        wanted = statements(row["stated"])
        stated, found = stated + len(wanted), found + len(wanted & facts.keys())
        given += len(facts)
        wrong += len(facts.keys() - wanted - statements(row["implied"]))
    return {"stated": stated, "found": found, "given": given, "wrong": wrong}


def written_sentences(bench: Bench):
    rows = ({"part": part, **figures(judged(bench, part))} for part in ("development", "held-out"))
    table("Model-written sentences", rows)


def extraction_speed(bench: Bench):
    """With the models loaded, on the short first sentences of Wikipedia's articles."""
    from kenner.language.documents import sentence_starts
    from kenner.language.extracting import extract

    model = Unfitted(graph_named(bench, "codex-s"))
    corpus = pl.read_ndjson(bench.text / "hotpotqa" / "train_corpus.jsonl.gz")
    texts = corpus["sentences"].explode().str.strip_chars()
    texts = texts.filter(texts.str.len_chars().is_between(40, SHORT)).shuffle(0).to_list()
    dense = sentences("development").filter(graph="codex-s")["text"].to_list()
    extract(model, "Franz Kafka was born in Prague.")

    def timed(name, documents):
        began = time.process_time()
        facts = extract(model, documents).height
        seconds = time.process_time() - began
        count = sum(len(sentence_starts(text)) for text in documents)
        size = {"documents": len(documents), "words": len(" ".join(documents).split())}
        return {"texts": name, **size, "facts": facts, "sentences a second": count / seconds}

    sets = [("Wikipedia", texts[:10]), ("Wikipedia", texts[10:1010]), ("written", dense[:10])]
    table("Speed of extract, on one core", (timed(*one) for one in sets))
