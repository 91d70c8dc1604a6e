"""Evidence from EASE: the asked entity's neighbours' answers, and its answers' neighbours."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from kenner.graph.index import Index, answer_range, spread
from kenner.methods.ensemble.sources import sparse
from kenner.methods.ensemble.sources.base import Batch, Source
from kenner.methods.ensemble.sources.ease.weights import EaseWeights
from kenner.support.caching import cached_property
from kenner.support.parallel import in_place

_COLUMNS = ("best", "sum", "best_of_known", "sum_of_known")
_BEST, _SUM, _BEST_OF_KNOWN, _SUM_OF_KNOWN = _COMPARED = tuple(range(len(_COLUMNS)))
_ANSWERS, _PROPOSED = 256, 20
# For the kernel: each entity's row of the weights or -1, their three arrays, and a sample size.
_Lookup = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, int]


@dataclass(frozen=True, eq=False)
class Ease(Source):
    weights: EaseWeights
    index: Index
    unseen: np.ndarray  # (entities,) bool: new to the vectors, and so nobody's neighbour
    sample_factor: int = 1
    # (edges,) what each counts for; empty if all count 1.
    counts: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))

    name = "kin"
    features = sparse.feature_names(_COLUMNS, _COMPARED)
    prior_weights: ClassVar = {"best_over_best": 0.2}

    def score(self, batch: Batch) -> sparse.SparseScores:
        reached = sparse.Reached.room_for(batch, len(_COLUMNS))
        unseen = self.unseen if batch.masked is None else self.unseen | batch.masked
        _sum_up(self.index, self._lookup, unseen, self.counts, batch.queries, reached)
        quotas = (_SUM, _PROPOSED), (_SUM_OF_KNOWN, _PROPOSED)
        return sparse.SparseScores(batch, reached, _COMPARED, quotas)

    @cached_property
    def _lookup(self) -> _Lookup:
        own, row = self.weights, np.full(self.index.n_entities, -1, np.int32)
        row[own.entity] = np.arange(len(own.entity))
        return row, own.neighbours, own.codes, own.scale, self.sample_factor * _ANSWERS


@in_place
def _sum_up(
    index: Index,
    lookup: _Lookup,
    unseen: np.ndarray,
    counts: np.ndarray,
    queries: np.ndarray,
    reached: sparse.Reached,
) -> None:
    row, neighbours, codes, scale, most_answers = lookup
    first, listed, values, slot = reached
    for q in range(len(queries)):
        sparse.start_query(first, q)
        asked, directed = queries[q, 0], queries[q, 1]
        for k in range(neighbours.shape[1] * (row[asked] >= 0)):
            weight = codes[row[asked], k] * scale[row[asked]]
            first_edge, last_edge = answer_range(index, neighbours[row[asked], k], directed)
            taken = min(last_edge - first_edge, most_answers) * (weight != 0)
            for i in range(taken):
                edge = first_edge + spread(i, taken, last_edge - first_edge, asked)
                vote = weight * counts[edge] if len(counts) else weight
                own = sparse.row_of(first, listed, values, slot, q, index.target[edge])
                values[own, _BEST] = max(values[own, _BEST], vote)
                values[own, _SUM] += vote

        first_edge, last_edge = answer_range(index, asked, directed)
        taken = min(last_edge - first_edge, most_answers)
        for i in range(taken):
            edge = first_edge + spread(i, taken, last_edge - first_edge, 0)
            known, count = row[index.target[edge]], counts[edge] if len(counts) else np.float32(1)
            for k in range(neighbours.shape[1] * (known >= 0)):
                weight = codes[known, k] * scale[known] * count
                if weight != 0 and not unseen[neighbours[known, k]]:
                    own = sparse.row_of(first, listed, values, slot, q, neighbours[known, k])
                    values[own, _BEST_OF_KNOWN] = max(values[own, _BEST_OF_KNOWN], weight)
                    values[own, _SUM_OF_KNOWN] += weight
