"""Which held-out queries a published method may stop or tune on, and which are reported."""

import math

import numpy as np

from kenner.core.contract import Answerer, Forecasts
from kenner.core.rows import by_relation
from kenner.evaluation.metrics import mean_reciprocal_rank
from kenner.evaluation.ranks import rank_answers, relation_ranks
from kenner.evaluation.report import reported_rankings
from kenner.evaluation.splits import FEWEST_HELD_OUT
from kenner.evaluation.temporal_splits import Snapshot, rankings, snapshots
from kenner.graph.facts import both_ways, no_facts
from kenner.graph.graph import Graph

# A fact is stopped on only if neither of its queries is reported, so this leaves 4/9 of them.
_REPORTED_SHARE = 1 / 3
_MOST_RANKED = 2000  # answers to stop on, and to report on


class Validation:
    """Held-out facts in random order, in two parts that share neither a query nor a fact.

    The reported queries are a uniform sample, each with all its held-out answers.
    """

    def __init__(self, graph: Graph, held_out: np.ndarray, seed: int) -> None:
        facts = held_out if len(held_out) >= FEWEST_HELD_OUT else no_facts()
        self._graph, self._facts, self.truth = graph, facts, graph.index_of(facts)
        queries, which = np.unique(both_ways(facts)[:, :2], axis=0, return_inverse=True)
        share = min(_REPORTED_SHARE, _MOST_RANKED / max(len(which), 1))
        turn = np.random.default_rng(seed).permutation(len(queries))
        is_reported = turn < math.ceil(share * len(queries))
        self.reported = queries[is_reported]
        is_free = ~is_reported[which].reshape(2, -1).any(axis=0)
        self.stopping = graph.index_of(facts[is_free][: _MOST_RANKED // 2])

    def stopping_mrr(self, method: Answerer) -> float:
        """NaN if there is too little to measure on."""
        queries = self.stopping.queries[by_relation(self.stopping.queries)]
        ranks = relation_ranks(rank_answers(method, self.stopping, queries, ignored=self.truth))
        return mean_reciprocal_rank(ranks[:, 1])

    def reported_ranks(self, method: Answerer) -> np.ndarray:
        queries = self.reported[by_relation(self.reported)]
        return relation_ranks(reported_rankings(method, self._graph, self._facts, queries))


def training_queries(
    graph: Graph, start: int, latest: list[Snapshot]
) -> list[tuple[Snapshot, np.ndarray]]:
    """Those before the time `start`, or if none has a past, the unreserved ones of `latest`."""
    earlier = [(own, own.truth.queries) for own in snapshots(graph, -np.inf, start)]
    return earlier or [(own, own.queries(reserved=False)) for own in latest]


def forecast_mrr(method: Forecasts, latest: list[Snapshot]) -> float:
    """To stop on: it leaves out the queries that are reserved for the report."""
    ranks = relation_ranks(rankings(method, latest, _MOST_RANKED, reserved=False))
    return mean_reciprocal_rank(ranks[:, 1])


def fair_ranks_by_row(scores: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    """`fair_ranks` of (n, answers) among (n, rivals), at once: for trying n settings on a query."""
    own, others = scores[:, :, None], rivals[:, None]
    return np.asarray(1 + (others > own).sum(axis=2) + (others == own).sum(axis=2) / 2)
