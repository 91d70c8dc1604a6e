"""Evidence from the embedding's leading principal components, which hold its broad groups.

The other components mostly memorise single facts, and in a full cosine they drown the groups.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kenner.graph.index import Index
from kenner.methods.ensemble.sources.base import REST, Batch, Pairs, Source
from kenner.methods.ensemble.sources.embedding.source import compare
from kenner.methods.ensemble.sources.embedding.vectors import Vectors

_LEADERS = 8  # of the dense source's best, with whom a candidate is compared


@dataclass(frozen=True, eq=False)
class Communities(Source):
    vectors: Vectors
    index: Index

    name = "communities"
    features = ("asked", "best_known", "mean_known", "best_peer", "mean_peer", "peer_lead")
    prior_weights: ClassVar = {}

    def score(self, batch: Batch) -> "_CommunityScores":
        return _CommunityScores(self, batch)


@dataclass(frozen=True)
class _CommunityScores:
    source: Communities
    batch: Batch

    def propose(self, excluded: np.ndarray) -> list[np.ndarray]:
        return []

    def features(self, pairs: Pairs) -> np.ndarray:
        assert self.batch.dense_best is not None
        leaders = self.batch.dense_best[:, :_LEADERS]
        theirs = self._cosines(Pairs.of(leaders, np.ones(leaders.shape, bool)))[:, -1]
        best = np.fmax.reduce(theirs.reshape(leaders.shape), axis=1)
        own = self._cosines(pairs)
        return np.column_stack([own, own[:, -1] - best[pairs.query]])

    def _cosines(self, pairs: Pairs) -> np.ndarray:
        broad, batch = self.source.vectors.leading, self.batch
        unseen = broad.scale[pairs.entity] == 0
        if batch.masked is not None:
            unseen |= batch.masked[pairs.entity]
        seen = Pairs(pairs.first, np.where(unseen, REST, pairs.entity))
        return compare(broad.codes, broad.inverse_norm, self.source.index, batch.queries, seen)
