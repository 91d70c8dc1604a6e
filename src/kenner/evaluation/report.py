"""What a fit says of its own accuracy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kenner.core.contract import Ranks
from kenner.evaluation.metrics import mean_interval, mean_reciprocal_rank, rank_metrics
from kenner.evaluation.ranks import Ranked, rank_answers
from kenner.graph.graph import Graph
from kenner.graph.patterns import MOSTLY

_MARGIN = 0.02  # of MRR; degrees alone can gain about this much on random links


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
    popularity_mrr: float | None = None  # of offering each relation's commonest answers first
    # If the queries are of facts added since an earlier export, how many such facts there are.
    added: int | None = None

    @property
    def found_a_pattern(self) -> bool | None:
        """Whether the model is clearly better than popularity. None if that was not measured."""
        if self.mrr_low is None or self.popularity_mrr is None:
            return None
        return self.mrr_low > self.popularity_mrr + _MARGIN

    @classmethod
    def of(cls, seconds: float, seed: int, table: np.ndarray) -> "FitReport":
        """From the rows of `ranks.relation_ranks`."""
        if not len(table):
            return cls(seconds, seed)
        directed, ranks, entities, popular = table.T
        by_relation = []
        for relation in np.unique(directed // 2):
            own = rank_metrics(chosen := ranks[directed // 2 == relation])
            by_relation.append([int(relation), len(chosen), own["mrr"], own["hits@10"]])
        total = rank_metrics(ranks)
        figures = total["mrr"], total["hits@1"], total["hits@10"], len(ranks), by_relation
        interval = mean_interval(1 / ranks, entities * (directed.max() + 1) + directed)
        baseline = None if np.isnan(popular).any() else mean_reciprocal_rank(popular)
        return cls(seconds, seed, *figures, *interval, baseline)


def reported_rankings(
    method: Ranks, whole: Graph, held_out: np.ndarray, queries: np.ndarray
) -> Iterator[Ranked]:
    """Of the `held_out` answers to `queries`, less those that a stored twin would give away."""
    graph = method.graph
    truth = graph.index_of(held_out[~whole.patterns.has_twin(held_out, MOSTLY, graph.index)])
    queries = queries[truth.answer_counts(queries) > 0]
    return rank_answers(
        method, truth, queries, None, graph.index_of(held_out), graph.patterns.popularity
    )
