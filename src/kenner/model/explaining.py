"""Reasons for facts and answers, in the user's names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from kenner.evidence.source import Reason
from kenner.evidence.wording import cite, clause
from kenner.graph.facts import as_facts
from kenner.graph.graph import Graph
from kenner.graph.names import Names
from kenner.model.contract import Answerer, Explains, capable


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
        from kenner.model.notebook import explanation_html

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


def explain_edges(
    method: Answerer, edges: np.ndarray
) -> list[tuple[list[Reason], dict[str, float]]]:
    """For each (asked entity, step, answer): its reasons, and the sources' shares."""
    graph = method.graph
    explainer: Explains = capable(method, Explains)
    true, false = graph.status(as_facts(edges))
    open_shares = iter(explainer.shares(edges[~true & ~false]))
    explained = []
    for edge, is_true, is_false in zip(edges, true, false, strict=True):
        statement, shares = clause(graph, *edge), {}
        if is_false:
            reasons = [Reason("false", f'"{statement}" is known to be false.')]
        elif is_true:
            stored = Reason("stored", f'"{statement}" is in the graph.', cite(graph, [edge]))
            reasons = [stored, *counted(explainer.reasons(edge))]
        else:
            shares = dict(sorted(next(open_shares).items(), key=lambda item: -item[1]))
            reasons = explainer.reasons(edge) + [_shares_reason(shares)] * bool(shares)
        explained.append((reasons, shares))
    return explained


def explain_facts(
    method: Answerer, facts: np.ndarray
) -> list[tuple[list[Reason], dict[str, float]]]:
    return explain_edges(method, capable(method, Explains).edges(facts))


def counted(reasons: list[Reason]) -> list[Reason]:
    """For a stored fact only counted patterns mean anything: vectors have memorised it."""
    return [reason for reason in reasons if reason.confidence is not None]


def _shares_reason(shares: dict[str, float]) -> Reason:
    parts = [f"{source} {share:+.0%}" for source, share in shares.items() if abs(share) >= 0.005]
    return Reason("shares", f"Shares of the score: {', '.join(parts) or 'none stands out'}.")
