"""The protocol for complex queries (Ren and Leskovec, 2020): only hard answers are ranked."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from kenner.evaluation.metrics import HITS, rank_metrics
from kenner.evaluation.ranks import fair_ranks
from kenner.graph.facts import fully_named
from kenner.graph.graph import Graph
from kenner.graph.index import Index

_FIGURES = ("mrr", "mr", *(f"hits@{k}" for k in HITS))


@dataclass(frozen=True)
class QueryEvaluation:
    by_shape: pl.DataFrame  # shape, questions, and the figures

    @classmethod
    def of(cls, rows: pl.DataFrame) -> Self:
        """From each query's shape and figures."""
        by_shape = rows.group_by("shape", maintain_order=True)
        return cls(by_shape.agg(pl.len().alias("questions"), pl.mean(*_FIGURES)))

    def to_dict(self) -> dict[str, Any]:
        """The figures are means over the shapes."""
        return {
            **self.by_shape.select(_FIGURES).mean().row(0, named=True),
            "questions": self.by_shape["questions"].sum(),
            "by_shape": self.by_shape.to_dicts(),
        }


def easy_edges(graph: Graph, ignored: pl.DataFrame) -> Index:
    """An answer is easy if the known and the `ignored` facts lead to it."""
    facts = graph.number(ignored, labels=True)
    return graph.index_of(np.concatenate([graph.known, facts[fully_named(facts)]]))


def hard_answer_metrics(
    scores: np.ndarray, easy: np.ndarray | None, hard: np.ndarray
) -> dict[str, float]:
    """Each hard answer is ranked with the easy ones and the other hard ones taken out.

    One that is negative is a miss. So are all if `easy` is None: the query could not be run.
    """
    ranks, named = np.full(len(hard), np.inf), hard >= 0
    if easy is not None and named.any():
        others = np.delete(scores, np.concatenate([easy, hard[named]]))
        ranks[named] = fair_ranks(scores[hard[named]], others)
    return rank_metrics(ranks, worst=len(scores) + 1)
