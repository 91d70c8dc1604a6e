"""Running a question's meaning as a complex query, and showing the facts behind its answer."""

import re
from dataclasses import asdict, dataclass, field
from functools import reduce
from operator import and_
from typing import Any, NamedTuple

import numpy as np

from kenner.graph.graph import Graph
from kenner.graph.index import Index
from kenner.graph.wording import clause
from kenner.language.asking.understanding import Meaning
from kenner.language.protocol import Completer
from kenner.query import Query, Variable, differ, edge, select
from kenner.query.executors import stored_solutions
from kenner.query.plan import plan
from kenner.support.defaults import QUERY_SECONDS
from kenner.support.progress import Deadline

_ANSWER = Variable("answer")
_UNWRITABLE = re.compile(r"^[ =?$]|[<>]|\\[uU]")
_FAINTEST = 0.01  # a guess that is less likely than this is listed, but is not the answer

End = Variable | int


@dataclass(frozen=True)
class Reply:
    question: str
    answer: str | None = None  # the label of the first of `answers`
    confidence: float | None = None  # that the question was read rightly, and the answer is true
    evidence: list[dict[str, Any]] = field(default_factory=list)  # the facts that lead to it
    answers: list[dict[str, Any]] = field(default_factory=list)
    query: str | None = None  # SPARQL
    reason: str | None = None  # why there is no answer
    known: int = 0  # how many answers are stored, listed or not
    unused: list[str] = field(default_factory=list)  # words that matched nothing in the graph

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class _Found(NamedTuple):
    bindings: dict[str, int]
    probability: float | None
    known: bool
    chances: list[float | None]  # of each edge


class _Shape(NamedTuple):
    edges: list[tuple[End, int, End]]  # head, relation, tail
    apart: list[tuple[Variable, int]]

    @classmethod
    def of(cls, meaning: Meaning) -> "_Shape":
        shape, main = cls([], []), [_ANSWER]
        for number, (entity, path, meets) in enumerate(meaning.branches):
            halfway = [Variable(f"{'xyz'[number]}{hop}") for hop in range(1, len(path))]
            stops = [*halfway, main[meets - 1]]
            main = main if number else stops
            starts: list[End] = [entity, *halfway]
            for near, directed, far in zip(starts, path, stops, strict=True):
                head, tail = (far, near) if directed & 1 else (near, far)
                shape.edges.append((head, directed // 2, tail))
            shape.apart.extend((stop, entity) for stop in stops if halfway)
        return shape

    def query(self, graph: Graph) -> Query:
        def term(end: End) -> Variable | str:
            return end if isinstance(end, Variable) else graph.entities.ids[end]

        relations = graph.relations.ids
        where = reduce(and_, (edge(term(h), relations[r], term(t)) for h, r, t in self.edges))
        for variable, entity in self.apart:
            where = differ(where, variable, term(entity))
        return select(_ANSWER, where=where)

    def sparql(self, graph: Graph) -> str | None:
        """None if a name cannot be written between angle brackets. It is shown, and never run."""
        names: list[str] = []

        def quoted(name: str) -> str:
            names.append(name)
            return f"<{name}>"

        def term(end: End) -> str:
            return f"?{end.name}" if isinstance(end, Variable) else quoted(graph.entities.ids[end])

        lines = [
            f"{term(h)} {quoted(graph.relations.ids[r])} {term(t)} ." for h, r, t in self.edges
        ]
        lines += [f"FILTER({term(variable)} != {term(entity)})" for variable, entity in self.apart]
        if any(_UNWRITABLE.search(name) or not name.isprintable() for name in names):
            return None
        return f"SELECT ?answer {{ {' '.join(lines)} }}"


def reply(
    model: Completer,
    index: Index,
    question: str,
    meaning: Meaning,
    top: int | None,
    missing: float | None,
) -> Reply:
    """`index` is of the stored facts. With no `top`: the stored answers, or else one guess."""
    graph, shape = model.graph, _Shape.of(meaning)
    query, sparql = shape.query(graph), shape.sparql(graph)
    stored = stored_solutions(index, plan(query, graph), Deadline.after(QUERY_SECONDS))
    names = [name for name in stored.columns if name.startswith("?")]
    found = [
        _Found({name[1:]: row[name] for name in names}, 1.0, True, [1.0] * len(shape.edges))
        for row in stored[:top].iter_rows(named=True)
    ]
    # Predicting is dear, so it is done only for places that the stored answers leave.
    if room := (top or max(len(found), 1)) - len(found):
        found += _predicted(model, query, room, missing)
    numbers = np.array([one.bindings[_ANSWER.name] for one in found], np.int64)
    answers = [
        {"entity": entity, "label": label, "probability": one.probability, "known": one.known}
        for one, entity, label in zip(
            found, graph.entities.at(numbers), graph.entities.at(numbers, labels=True), strict=True
        )
    ]
    chance, unused = found[0].probability if found else 0, list(meaning.unused)
    if chance is not None and chance < _FAINTEST:
        reason = "no answer is stored, and none is likely."
        return Reply(question, answers=answers, query=sparql, reason=reason, unused=unused)
    confidence = None if chance is None else meaning.probability * chance
    evidence = _evidence(graph, shape, found[0])
    label = str(answers[0]["label"])
    return Reply(
        question, label, confidence, evidence, answers, sparql, known=stored.height, unused=unused
    )


def _predicted(model: Completer, query: Query, top: int, missing: float | None) -> list[_Found]:
    rows = model.query(query, top=top, known=False, missing=missing).to_dicts()
    return [
        _Found(
            {name: model.graph.entities.find(own) for name, own in row["bindings"].items()},
            row["probability"],
            False,
            [one["probability"] for one in row["edges"]],
        )
        for row in rows
    ]


def _evidence(graph: Graph, shape: _Shape, found: _Found) -> list[dict[str, Any]]:
    def bound(end: End) -> int:
        return found.bindings[end.name] if isinstance(end, Variable) else end

    facts = np.array([(bound(head), r, bound(tail)) for head, r, tail in shape.edges], np.int32)
    return [
        {
            "kind": "fact" if stored else "predicted",
            "text": clause(graph, head, 2 * relation, tail),
            "fact": list(named),
            "stored": stored,
            "probability": chance,
        }
        for (head, relation, tail), named, stored, chance in zip(
            facts.tolist(),
            graph.name(facts).rows(),
            graph.status(facts)[0].tolist(),
            found.chances,
            strict=True,
        )
    ]
