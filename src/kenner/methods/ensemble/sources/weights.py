"""Evidence from the facts' weights: a weighted EASE, and how strong each end's facts are."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kenner.graph.graph import Graph
from kenner.graph.index import Index, answer_range
from kenner.graph.strengths import USUAL, Strengths
from kenner.methods.ensemble.sources.base import Batch, Pairs, Scores, Source
from kenner.methods.ensemble.sources.ease.source import Ease
from kenner.methods.ensemble.sources.ease.weights import EaseWeights, fit_ease
from kenner.support.caching import cached_property
from kenner.support.parallel import kernel
from kenner.support.progress import Deadline

_RIDGE = 60.0
_WEAKEST = 0.4  # what the weakest fact counts for, where a usual one counts 1
_DOUBT = 3  # usual facts that are added to every mean


def fit_weighted_ease(graph: Graph, seed: int, deadline: Deadline) -> EaseWeights:
    return fit_ease(graph.index, seed, deadline, _counts(Strengths(graph).of_edges), _RIDGE)


@dataclass(frozen=True, eq=False)
class Weights(Source):
    graph: Graph
    ease: EaseWeights
    unseen: np.ndarray  # as for `Ease`
    sample_factor: int

    name = "weights"
    features = (*Ease.features, "answer_mean", "answer_total", "asked_mean")
    prior_weights: ClassVar = {"sum_over_best": 0.0, "answer_mean": 0.0}

    def score(self, batch: Batch) -> Scores:
        return _Scores(self._ease.score(batch), batch.queries, self.graph.index, self._totals)

    @cached_property
    def _strengths(self) -> np.ndarray:
        return Strengths(self.graph).of_edges

    @cached_property
    def _ease(self) -> Ease:
        counts = _counts(self._strengths)
        return Ease(self.ease, self.graph.index, self.unseen, self.sample_factor, counts)

    @cached_property
    def _totals(self) -> np.ndarray:
        """(edges + 1,) running totals of how far each edge is stronger than usual."""
        return np.append(0, np.cumsum(self._strengths - USUAL, dtype=np.float64))


@dataclass(frozen=True)
class _Scores:
    ease: Scores
    queries: np.ndarray
    index: Index
    totals: np.ndarray

    def propose(self, excluded: np.ndarray) -> list[np.ndarray]:
        return self.ease.propose(excluded)

    def features(self, pairs: Pairs) -> np.ndarray:
        back = np.column_stack([pairs.entity, self.queries[pairs.query, 1] ^ 1])
        asked = _summed(self.index, self.totals, self.queries)[pairs.query, :1]
        return np.hstack([self.ease.features(pairs), _summed(self.index, self.totals, back), asked])


def _counts(strengths: np.ndarray) -> np.ndarray:
    return np.asarray(_WEAKEST + strengths * ((1 - _WEAKEST) / USUAL), np.float32)


@kernel
def _summed(index: Index, totals: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """(q, 2): the mean and the total by which each query's answers are stronger than usual."""
    out = np.zeros((len(queries), 2), np.float32)
    for q in range(len(queries)):
        if queries[q, 0] >= 0:
            first, last = answer_range(index, queries[q, 0], queries[q, 1])
            out[q, 1] = totals[last] - totals[first]
            out[q, 0] = out[q, 1] / (last - first + _DOUBT)
    return out
