"""Which relations go together: an entity that has a spouse probably has a birthplace too."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kenner.graph.index import Index

_SMOOTHING = 2
# An entity with more relations than this says nothing about which go together, and
# would fill the table.
_MOST_RELATIONS = 400


@dataclass(frozen=True, eq=False)
class Cooccurrence:
    having: sparse.csr_array  # (entities, directed relations): 1 where the entity has it
    # Square, by directed relation: [r, other] is the share of entities with `other` that have r.
    # [r, r] is the share of edges by r whose source has another.
    given: sparse.csr_array

    @classmethod
    def of(cls, index: Index) -> "Cooccurrence":
        having = _having(index)
        typical = having[np.diff(index.first_group) <= _MOST_RELATIONS]
        together = (typical.T @ typical).tocsr()
        holders = together.diagonal()
        edges = index.relation_sizes[1]
        lone = np.bincount(index.group_relation[index.group_sizes == 1], minlength=index.n_directed)
        repeating = (edges - lone) / (edges + _SMOOTHING)
        weights = sparse.diags_array(1 / (holders + _SMOOTHING))
        others = (together - sparse.diags_array(holders)) @ weights
        return cls(having, (others + sparse.diags_array(repeating)).astype(np.float32).tocsr())

    @classmethod
    def restored(
        cls, index: Index, data: np.ndarray, indices: np.ndarray, indptr: np.ndarray
    ) -> "Cooccurrence":
        """From the parts of `given`. Raise ValueError unless they fit the graph."""
        given = sparse.csr_array((data, indices, indptr), (index.n_directed, index.n_directed))
        given.check_format()
        return cls(_having(index), given)


def _having(index: Index) -> sparse.csr_array:
    parts = np.ones(len(index.group_relation), np.float32), index.group_relation, index.first_group
    return sparse.csr_array(parts, (index.n_entities, index.n_directed))
