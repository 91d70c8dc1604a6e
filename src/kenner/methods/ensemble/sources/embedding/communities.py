"""Evidence from the embedding's leading principal components, which hold its broad groups.

The other components mostly memorise single facts, and in a full cosine they drown the groups. A
relation with few facts also gets a weak vector, so its usual answers are proposed from here.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kenner.methods.ensemble.sources.base import REST, Batch, Pairs, Source
from kenner.methods.ensemble.sources.embedding.source import Embedding, compare

_PROPOSED = 16


@dataclass(frozen=True, eq=False)
class Communities(Source):
    embedding: Embedding

    name = "communities"
    # Cosines. A candidate's peers are the entities that have it as their answer.
    features = ("asked", "best_known", "mean_known", "best_peer", "mean_peer", "peer_lead")
    prior_weights: ClassVar = {"mean_peer": 2.0}

    def score(self, batch: Batch) -> "_CommunityScores":
        usual = self.embedding.usual_answers[batch.queries[:, 1]]
        return _CommunityScores(self.embedding, batch, usual)


@dataclass(frozen=True)
class _CommunityScores:
    embedding: Embedding
    batch: Batch
    usual: np.ndarray  # (q, k) the relation's commonest answers, padded with -1

    def propose(self, excluded: np.ndarray) -> list[np.ndarray]:
        usual = np.where(np.take_along_axis(excluded, self.usual, axis=1), -1, self.usual)
        order = np.argsort(usual < 0, axis=1, kind="stable")[:, :_PROPOSED]
        return [np.take_along_axis(usual, order, axis=1)]

    def features(self, pairs: Pairs) -> np.ndarray:
        (rivals,) = self.propose(self.batch.filtered)
        theirs = self._cosines(Pairs.of(rivals, np.ones(rivals.shape, bool)))[:, -1]
        best = np.fmax.reduce(theirs.reshape(rivals.shape), axis=1)
        own = self._cosines(pairs)
        return np.column_stack([own, own[:, -1] - best[pairs.query]])

    def _cosines(self, pairs: Pairs) -> np.ndarray:
        embedding, batch = self.embedding, self.batch
        withheld = embedding.withheld(batch, pairs.query, pairs.entity.clip(min=0))
        seen = Pairs(pairs.first, np.where(withheld, REST, pairs.entity))
        leading = embedding.vectors.leading
        return compare(leading.codes, leading.inverse_norm, embedding.index, batch.queries, seen)
