"""The model-written questions in questions/, their graphs, and their right answers."""

import csv
import gzip
import re
from functools import cache
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

import polars as pl
import pyoxigraph as ox
from harness import ROLES, table

import kenner
from kenner.language.asking import ask_many

FOLDER = Path(__file__).with_name("questions")
_TYPE = ox.NamedNode("http://www.w3.org/1999/02/22-rdf-syntax-ns#type")


class Case(NamedTuple):
    graph: str
    question: str
    gold: str


def cases(*parts):
    rows = []
    for part in parts:
        with (FOLDER / f"{part}.tsv").open(encoding="utf-8", newline="") as file:
            rows += list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))[1:]
    return [Case(*row) for row in rows]


@cache
def graph_of(data, name):
    demo, release = Path(kenner.__file__).parent / "demo" / "countries", data / "releases" / name
    made_up = FOLDER / "graphs"
    match name:
        case "countries":
            return kenner.read(demo / "facts.tsv", entities=demo / "entities.tsv")
        case "attack" | "schemaorg":
            return kenner.read(release / "before.tsv.gz", entities=release / "entities.tsv.gz")
        case "northwind":
            return kenner.read(data / "tables" / "northwind", skip_bad_rows=True)
        case "films":
            with gzip.open(data / "text" / "metaqa" / "kb.jsonl.gz") as lines:
                return kenner.read(pl.read_ndjson(lines).select(ROLES))
        case _ if (made_up / f"{name}.tsv").exists():
            entities = next(made_up.glob(f"{name}-entities.csv"), None)
            return kenner.read(made_up / f"{name}.tsv", entities=entities)
    wild = {"starwars": "starwars-neo4j", "football": "epl-2013-2014.graphml"}
    is_wild = name in (*wild, "air-routes")
    return kenner.read(data / "wild" / wild.get(name, name) if is_wild else data / "graphs" / name)


def everyday_questions(bench):
    """The halves of the first 150, and those that were written last. No phrasebook is used."""

    @cache
    def model_of(name):
        return kenner.fit(graph_of(bench.graphs.parent, name), minutes=0.2)

    parts = ("development", "set-aside", "last")
    table("Everyday questions", ({"part": p, **figures(judged(model_of, p))} for p in parts))


def judged(model_of, part):
    """Each case, its reply, and whether that is right."""
    for name, group in groupby(cases(part), attrgetter("graph")):
        own, model = list(group), model_of(name)
        replies = ask_many(model, [case.question for case in own], top=None)
        for case, reply in zip(own, replies, strict=True):
            yield case, reply, is_right(reply, right_answers(model.graph, case.gold))


def figures(results):
    results = list(results)
    answerable = [right and bool(reply.answer) for case, reply, right in results if case.gold]
    given = [(reply.confidence, right) for _, reply, right in results if reply.answer]
    return {
        "questions": len(results),
        "answerable": len(answerable),
        "rightly answered": sum(answerable),
        "answers given": len(given),
        "wrong": sum(not right for _, right in given),
        "wrong, by the confidences": sum(1 - own for own, _ in given if own is not None),
    }


def right_answers(graph, gold):
    """A set of labels, or of one count, "yes" or "no". It is empty if there is no answer."""
    if not gold:
        return set()
    form, body = re.fullmatch(r"(COUNT |ASK |MOST |LEAST |)(.*)", gold).groups()
    body = re.sub(r"<([^\s<>=][^<>]*)>", lambda name: str(_node(name[1])), body)
    if form == "ASK ":
        return {"yes" if _store(graph).query(f"ASK {{ {body} }}") else "no"}
    rows = list(_store(graph).query(f"SELECT ?x ?v {{ {body} }}"))
    if form in ("MOST ", "LEAST "):
        measures = [_sortable(row["v"].value) for row in rows]
        best = (max if form == "MOST " else min)(measures)
        rows = [row for row, own in zip(rows, measures, strict=True) if own == best]
    found = {unquote(row["x"].value.removeprefix("x:")) for row in rows}
    return {str(len(found))} if form == "COUNT " else found


def is_right(reply, right):
    if reply.answer is None:
        return not right
    if reply.kind in ("count", "yes or no"):
        return are_same([reply.answer], right)
    return are_same([row["label"] for row in reply.answers if row["known"]], right)


def are_same(labels, right):
    return bool(right) and set(map(_sortable, labels)) == set(map(_sortable, right))


def _sortable(text):
    return float(text) if re.fullmatch(r"-?\d+(\.\d+)?", text) else text


def _node(name):
    return ox.NamedNode(f"x:{quote(name)}")


@cache
def _store(graph):
    """Another engine than kenner's, in which everything goes by its label."""
    labels, store = list(map(_node, graph.entities.shown)), ox.Store()
    for names in (graph.relations.ids, graph.relations.shown):
        relations = list(map(_node, names))
        store.extend(
            ox.Quad(labels[h], relations[r], labels[t]) for h, r, t in graph.known.tolist()
        )
    types = list(map(_node, graph.types.shown))
    store.extend(ox.Quad(labels[entity], _TYPE, types[own]) for entity, own in graph.typed.tolist())
    for entity, name, kind, value, _ in graph.attributes.iter_rows():
        datatype = (
            ox.NamedNode("http://www.w3.org/2001/XMLSchema#decimal") if kind == "number" else None
        )
        store.add(ox.Quad(labels[entity], _node(name), ox.Literal(value, datatype=datatype)))
    return store
