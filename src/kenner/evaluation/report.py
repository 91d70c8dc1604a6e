"""What a fit says of its own accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kenner.evaluation.metrics import mean_interval, rank_metrics


@dataclass(frozen=True)
class FitReport:
    seconds: float
    seed: int
    # On held-out queries that the ranker never saw; None if there were too few.
    mrr: float | None = None
    hits_at_1: float | None = None
    hits_at_10: float | None = None
    questions: int = 0
    # Of the same queries: (relation number, rankings, MRR, Hits@10).
    by_relation: Sequence[Sequence[float]] = ()
    # A 95% interval of the MRR. The answers of one query count as one draw.
    mrr_low: float | None = None
    mrr_high: float | None = None

    @classmethod
    def of(cls, seconds: float, seed: int, table: np.ndarray) -> "FitReport":
        """From the rows of `ranks.relation_ranks`."""
        if not len(table):
            return cls(seconds, seed)
        directed, ranks, entities = table.T
        by_relation = []
        for relation in np.unique(directed // 2):
            own = rank_metrics(chosen := ranks[directed // 2 == relation])
            by_relation.append([int(relation), len(chosen), own["mrr"], own["hits@10"]])
        total = rank_metrics(ranks)
        figures = total["mrr"], total["hits@1"], total["hits@10"], len(ranks), by_relation
        interval = mean_interval(1 / ranks, entities * (directed.max() + 1) + directed)
        return cls(seconds, seed, *figures, *interval)
