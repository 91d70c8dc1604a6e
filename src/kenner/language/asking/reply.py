"""What a question to a model gives back."""

from dataclasses import asdict, dataclass, field
from typing import Any

from kenner.graph.graph import Graph
from kenner.graph.wording import clause

Row = dict[str, Any]


@dataclass(frozen=True)
class Reply:
    question: str
    answer: str | None = None  # the first of `answers`, or a number, or "yes" or "no"
    confidence: float | None = None  # that the question was read rightly, and the answer is true
    evidence: list[Row] = field(default_factory=list)  # the facts that lead to it
    answers: list[Row] = field(default_factory=list)
    query: str | None = None  # SPARQL
    reason: str | None = None  # why there is no answer
    known: int = 0  # how many answers are stored, listed or not
    unused: list[str] = field(default_factory=list)  # words that matched nothing in the graph
    reading: str | None = None  # in words
    kind: str | None = None  # "entities", "values", "count" or "yes or no"
    predicted: bool = False  # whether `answer` rests on the model, and not on stored facts
    note: str | None = None
    corrections: list[Row] = field(default_factory=list)  # each has "typed" and "read"

    @property
    def listed(self) -> str | None:
        """Such as "10 of 14 stored answers"."""
        shown = sum(row["known"] for row in self.answers)
        part = f"{shown:,} of " * (shown < self.known)
        return f"{part}{self.known:,} stored answer{'s' * (self.known > 1)}" if shown else None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def answer_row(
    entity: str | None,
    label: str,
    probability: float | None,
    known: bool,
    detail: str | None = None,
) -> Row:
    return {
        "entity": entity,
        "label": label,
        "probability": probability,
        "known": known,
        "detail": detail,
    }


def evidence_row(kind: str, text: str, fact: list[str], probability: float | None = 1.0) -> Row:
    stored = kind != "predicted"
    return {"kind": kind, "text": text, "fact": fact, "stored": stored, "probability": probability}


def from_query(graph: Graph, row: Row) -> tuple[Row, list[Row]]:
    """The answer and the evidence in a row that `Model.query` gave."""
    evidence = []
    for own in row["edges"]:
        fact = [own["head"], own["relation"], own["tail"]]
        head, relation, tail = (
            names.find(name) for names, name in zip(graph.roles.values(), fact, strict=True)
        )
        kind, text = (
            "fact" if own["stored"] else "predicted",
            clause(graph, head, 2 * relation, tail),
        )
        evidence.append(evidence_row(kind, text, fact, own["probability"]))
    return answer_row(row["entity"], row["label"], row["probability"], row["known"]), evidence
