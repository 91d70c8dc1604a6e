"""How often each entity answers a relation. It stands in where there is no vector."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kenner.graph.index import Index, group_by
from kenner.methods.ensemble.sources import dense
from kenner.methods.ensemble.sources.base import Batch, Pairs
from kenner.methods.ensemble.sources.sparse import offer
from kenner.support.caching import cached_property
from kenner.support.parallel import kernel
from kenner.support.sizes import is_large

_PROPOSED = 25


@dataclass(frozen=True, eq=False)
class Popularity(dense.DenseSource):
    index: Index

    name = "popularity"
    features = dense.SOFTMAX_FEATURES
    prior_weights: ClassVar = {"log_share": 0.7, "is_rest": 0.0}

    def score(self, batch: Batch) -> dense.Softmax:
        if is_large(self.index.n_entities):
            return _Commonest(self, batch)
        logits = np.stack([self.row(directed) for directed in batch.queries[:, 1]])
        return dense.FullSoftmax(batch, logits, _PROPOSED)

    def row(self, directed: int) -> np.ndarray:
        """(entities,) logits."""
        (first, order), counts, index = self._groups_by_relation, self.floor.copy(), self.index
        groups = order[first[directed ^ 1] : first[(directed ^ 1) + 1]]
        sizes = index.first_edge[groups + 1] - index.first_edge[groups]
        counts[index.group_source[groups]] += sizes
        return np.log(counts, out=counts)

    @cached_property
    def floor(self) -> np.ndarray:
        """(entities,) added to each count."""
        return (0.02 * np.log(2 + self.index.degrees)).astype(np.float32)

    @cached_property
    def commonest(self) -> tuple[np.ndarray, np.ndarray]:
        """For each directed relation: LISTED answers, and the sum of all entities' counts."""
        everyone = np.ones(self.index.n_entities, bool)
        totals = self.index.relation_sizes[1] + self.floor.sum(dtype=np.float64)
        return commonest_answers(self.index, everyone, dense.LISTED), totals

    @cached_property
    def _groups_by_relation(self) -> tuple[np.ndarray, np.ndarray]:
        return group_by(self.index.group_relation, self.index.n_directed)


class _Commonest(dense.ShortlistSoftmax):
    def __init__(self, source: Popularity, batch: Batch) -> None:
        self._source, self.batch = source, batch
        answers, totals = (part[batch.queries[:, 1]] for part in source.commonest)
        pairs = Pairs.of(answers, answers >= 0)
        listed = np.bincount(pairs.query, np.exp(self.logits_of(pairs)), len(totals))
        others = np.log(np.maximum(totals - listed, 1e-3))
        super().__init__(batch, source.index, [own[own >= 0] for own in answers], others, _PROPOSED)

    def logits_of(self, pairs: Pairs) -> np.ndarray:
        back = np.column_stack([pairs.entity.clip(min=0), self.batch.queries[pairs.query, 1] ^ 1])
        counts = self._source.index.answer_counts(back).astype(np.float32)
        return np.asarray(np.log(counts + self._source.floor[pairs.entity]))

    def row(self, q: int) -> np.ndarray:
        return self._source.row(self.batch.queries[q, 1])


@kernel
def commonest_answers(index: Index, eligible: np.ndarray, count: int) -> np.ndarray:
    """(directed relations, count) `eligible` entities, the commonest first, padded with -1."""
    answers = np.full((index.n_directed, count), -1, np.int32)
    sizes = np.zeros((index.n_directed, count), np.int32)
    for group, entity in enumerate(index.group_source):
        directed = index.group_relation[group] ^ 1
        size = index.first_edge[group + 1] - index.first_edge[group]
        if size > sizes[directed, count - 1] and eligible[entity]:
            offer(answers[directed], sizes[directed], entity, size)
    return answers
