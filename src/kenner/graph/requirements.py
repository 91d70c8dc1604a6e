"""Which relations nearly all entities of a kind have. A kind is a type, or another relation."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from kenner.graph.graph import Graph
from kenner.graph.patterns import ALWAYS, by_relation
from kenner.support.memo import memoised

NEARLY_ALL = 0.9
_FEWEST = 10  # entities that have the relation


class Requirement(NamedTuple):
    directed: int
    kind: int  # a directed relation; or, counted on from those, a type
    size: int  # of the kind
    having: int  # of those, how many have an answer for `directed`
    having_one: int  # and how many have just one, so that they would lack the relation without it


class Requirements:
    def __init__(self, graph: Graph) -> None:
        self._patterns, index = graph.patterns, graph.patterns.index
        parts = (
            np.ones(len(index.group_relation), np.int32),
            index.group_relation,
            index.first_group,
        )
        having = sparse.csr_array(parts, (index.n_entities, index.n_directed))
        typed = np.ones(len(graph.typed), np.int32), graph.typed.T
        types = sparse.csr_array(typed, (index.n_entities, len(graph.types)))
        self._kinds = sparse.hstack([having, types], "csr")  # (entities, kinds)
        self._sizes = self._kinds.sum(axis=0)

    def all(self) -> list[Requirement]:
        return [*filter(None, map(self.of, range(self._patterns.index.n_directed)))]

    def are_unmet(self, queries: np.ndarray) -> np.ndarray:
        """Whether each query has no answer, though nearly all like it have exactly one."""
        unmet = self._patterns.index.answer_counts(queries) == 0
        empty = np.flatnonzero(unmet)
        for directed, places in by_relation(queries[empty]):
            own = empty[places]
            kinds = self._requiring(directed)
            unmet[own] = len(kinds) and self._kinds[queries[own, 0]][:, kinds].sum(axis=1) > 0
        return np.asarray(unmet)

    def kinds_of(self, directed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The other kinds of the entities that have it: each, how many it shares, and its size."""
        kind, both = self._kinds_of(self._patterns.asked(directed)[0])
        twin = self._patterns.twin(directed // 2)
        # Twins that are always stored together are also missing together.
        is_twin = (kind == twin.directed ^ (directed & 1)) & (twin.share >= ALWAYS)
        other = (kind != directed) & ~is_twin
        return kind[other], both[other], self._sizes[kind[other]]

    @memoised
    def _requiring(self, directed: int) -> np.ndarray:
        """The kinds that nearly all have the relation's one answer."""
        if not self._patterns.is_functional(directed):
            return np.empty(0, int)
        kind, both = self._kinds_of(self._patterns.asked(directed)[0])
        return np.asarray(kind[(both >= NEARLY_ALL * self._sizes[kind]) & (both >= 2 * _FEWEST)])

    def _kinds_of(self, entities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.unique(self._kinds[entities].indices, return_counts=True)

    @memoised
    def of(self, directed: int) -> Requirement | None:
        """The kind that has the relation most surely, of those with half of its entities."""
        entities, counts = self._patterns.asked(directed)
        if len(entities) < _FEWEST:
            return None
        kind, both, sizes = self.kinds_of(directed)
        if not (usable := 2 * both >= len(entities)).any():
            return None
        sureness = both / (sizes + np.sqrt(sizes)) + 1e-12 * kind  # of equals, a type reads best
        best = np.where(usable, sureness, 0).argmax()
        having_one = np.count_nonzero(self._kinds[entities[counts == 1]].indices == kind[best])
        return Requirement(directed, *map(int, (kind[best], sizes[best], both[best], having_one)))
