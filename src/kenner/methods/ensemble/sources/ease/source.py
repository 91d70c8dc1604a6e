"""Evidence from kin: the answers of the asked entity's kin, and the kin of its known answers."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from kenner.graph.graph import Graph
from kenner.graph.index import Index, answer_range, spread
from kenner.graph.wording import Reason
from kenner.methods.ensemble.sources.base import Batch
from kenner.methods.ensemble.sources.ease.weights import Kinship
from kenner.methods.ensemble.sources.sparse import (
    Reached,
    SparseFindings,
    feature_names,
    row_of,
    start_question,
)
from kenner.support.caching import cached_property
from kenner.support.parallel import kernel

_COLUMNS = ("best", "sum", "best_of_known", "sum_of_known")
_BEST, _SUM, _BEST_OF_KNOWN, _SUM_OF_KNOWN = _COMPARED = tuple(range(len(_COLUMNS)))
_ANSWERS, _PROPOSED = 256, 20


@dataclass(frozen=True, eq=False)
class Kin:
    kinship: Kinship
    index: Index
    strange: np.ndarray  # (entities,) bool: new to the vectors, and so nobody's kin
    detail: int = 1

    name = "kin"
    features = feature_names(_COLUMNS, _COMPARED)

    @property
    def prior_weights(self) -> Mapping[str, float]:
        return {"best_over_best": 0.2}

    def look(self, batch: Batch) -> SparseFindings:
        reached, kinship = Reached.room_for(batch, len(_COLUMNS)), self.kinship
        strange = self.strange if batch.masked is None else self.strange | batch.masked
        weights = kinship.kin, kinship.codes, kinship.scale
        most = self.detail * _ANSWERS
        _sum_up(self.index, self._row, *weights, strange, most, batch.queries, reached)
        quotas = (_SUM, _PROPOSED), (_SUM_OF_KNOWN, _PROPOSED)
        return SparseFindings(batch, reached, _COMPARED, quotas)

    def reasons(self, graph: Graph, entity: int, directed: int, answer: int) -> list[Reason]:
        return []

    @cached_property
    def _row(self) -> np.ndarray:
        """(entities,) each one's row of the kinship, or -1."""
        row = np.full(self.index.n_entities, -1, np.int32)
        row[self.kinship.entity] = np.arange(len(self.kinship.entity))
        return row


@kernel
def _sum_up(
    index: Index,
    row: np.ndarray,
    kin: np.ndarray,
    codes: np.ndarray,
    scale: np.ndarray,
    strange: np.ndarray,
    most_answers: int,
    queries: np.ndarray,
    reached: Reached,
) -> None:
    first, listed, values, slot = reached
    for q in range(len(queries)):
        start_question(first, q)
        asked, directed = queries[q, 0], queries[q, 1]
        for k in range(kin.shape[1] * (row[asked] >= 0)):
            share = codes[row[asked], k] * scale[row[asked]]
            first_edge, last_edge = answer_range(index, kin[row[asked], k], directed)
            taken = min(last_edge - first_edge, most_answers) * (share != 0)
            for i in range(taken):
                answer = index.target[first_edge + spread(i, taken, last_edge - first_edge, asked)]
                own = row_of(first, listed, values, slot, q, answer)
                values[own, _BEST] = max(values[own, _BEST], share)
                values[own, _SUM] += share

        first_edge, last_edge = answer_range(index, asked, directed)
        taken = min(last_edge - first_edge, most_answers)
        for i in range(taken):
            known = row[index.target[first_edge + spread(i, taken, last_edge - first_edge, 0)]]
            for k in range(kin.shape[1] * (known >= 0)):
                share = codes[known, k] * scale[known]
                if share != 0 and not strange[kin[known, k]]:
                    own = row_of(first, listed, values, slot, q, kin[known, k])
                    values[own, _BEST_OF_KNOWN] = max(values[own, _BEST_OF_KNOWN], share)
                    values[own, _SUM_OF_KNOWN] += share
