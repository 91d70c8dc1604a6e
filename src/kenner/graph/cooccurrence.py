"""Which relations go together: an entity that has a spouse probably has a birthplace too."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kenner.graph.index import Index

_SAVED = ("data", "indices", "indptr")
_DOUBT = 2
# An entity with more steps than this says nothing about habits, and would fill the table.
_MOST_STEPS = 400


@dataclass(frozen=True, eq=False)
class Cooccurrence:
    having: sparse.csr_array  # (entities, steps): 1 where the entity has the step
    # (steps, steps): [s, other] is the share of entities with `other` that also have s.
    # [s, s] is the share of edges by s whose source has another.
    given: sparse.csr_array

    @classmethod
    def of(cls, index: Index) -> "Cooccurrence":
        having = _having(index)
        typical = having[np.diff(index.first_group) <= _MOST_STEPS]
        together = (typical.T @ typical).tocsr()
        holders = together.diagonal()
        edges = index.relation_sizes[1]
        lone = np.bincount(index.group_relation[index.group_sizes == 1], minlength=index.n_directed)
        repeating = (edges - lone) / (edges + _DOUBT)
        others = (together - sparse.diags_array(holders)) @ sparse.diags_array(
            1 / (holders + _DOUBT)
        )
        return cls(having, (others + sparse.diags_array(repeating)).astype(np.float32).tocsr())

    @classmethod
    def from_arrays(cls, index: Index, arrays: Mapping[str, np.ndarray]) -> "Cooccurrence":
        parts = tuple(arrays[f"habits.{name}"] for name in _SAVED)
        (given := sparse.csr_array(parts, (index.n_directed, index.n_directed))).check_format()
        return cls(_having(index), given)

    def arrays(self) -> dict[str, np.ndarray]:
        return {f"habits.{name}": getattr(self.given, name) for name in _SAVED}


def _having(index: Index) -> sparse.csr_array:
    parts = np.ones(len(index.group_relation), np.float32), index.group_relation, index.first_group
    return sparse.csr_array(parts, (index.n_entities, index.n_directed))
