"""Reasons for facts and answers, in the user's names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from kenner.graph.graph import Graph
from kenner.graph.names import Names
from kenner.graph.wording import Reason


@dataclass(frozen=True)
class Explanation:
    head: str
    relation: str
    tail: str
    probability: float | None
    known: bool
    reasons: list[Reason]
    # Each evidence source's signed share of the ranker's score; empty for a settled fact.
    shares: dict[str, float]
    time: str | None = None  # if the model is dated
    # Of the `entities` and `relations` in the fact and its reasons, by id.
    labels: dict[str, dict[str, str]] = field(default_factory=dict, repr=False)

    def labelled(self, graph: Graph) -> "Explanation":
        cited = [fact for reason in self.reasons for fact in reason.facts]
        return replace(
            self, labels=labels_of(graph, [[self.head, self.relation, self.tail], *cited])
        )

    def label(self, kind: str, name: str) -> str:
        return self.labels.get(kind, {}).get(name, name)

    def _repr_html_(self) -> str:
        from kenner.api.notebook import explanation_html

        return explanation_html(self)


def labels_of(graph: Graph, facts: Iterable[Sequence[Any]]) -> dict[str, dict[str, str]]:
    """What people read for each id in `facts`, under `entities` and `relations`."""

    def by_id(names: Names, wanted: set[str]) -> dict[str, str]:
        ids = pl.Series(sorted(wanted), dtype=pl.String)
        labels = names.at(names.numbers(ids), labels=True).fill_null(ids)
        return dict(zip(ids, labels, strict=True))

    rows = list(facts)
    return {
        "entities": by_id(graph.entities, {row[end] for row in rows for end in (0, 2)}),
        "relations": by_id(graph.relations, {row[1] for row in rows}),
    }
