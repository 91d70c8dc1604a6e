"""Which entities an encoder reads as meaning the same."""

import numpy as np

from kenner.curation.matching.nearest import nearest_vectors
from kenner.curation.matching.pairs import among
from kenner.graph.graph import Graph

_NEAR = 5
# Match weights, set by judgement: for a pair that is far apart, near, and each other's nearest.
_WEIGHTS = np.array([-1.0, 0.0, 1.0])


class Meanings:
    """Ranks are used, not cosines, because every encoder has its own scale."""

    def __init__(self, graph: Graph, encoder: str) -> None:
        from kenner.encoders.entities import entity_texts
        from kenner.encoders.text import shared_encoder

        vectors = shared_encoder(encoder).vectors(entity_texts(graph.entities).to_list())
        near = nearest_vectors(vectors, vectors, _NEAR + 1)
        self._near = near[near[:, 0] != near[:, 1]]
        best = self._near[np.unique(self._near[:, 0], return_index=True)[1]]
        # (pairs, 2), in both orders: those that are each other's nearest
        self.nearest = best[among(best[:, ::-1], best)]

    def are_nearest(self, pairs: np.ndarray) -> np.ndarray:
        return among(pairs, self.nearest)

    def match_weights(self, pairs: np.ndarray) -> np.ndarray:
        is_near = among(pairs, self._near) | among(pairs[:, ::-1], self._near)
        return np.asarray(_WEIGHTS[is_near.astype(int) + self.are_nearest(pairs)])
