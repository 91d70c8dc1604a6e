"""What kinds of entity a graph has at each end of each relation.

This tells which relation a sentence means: "from" joins a person to a town by another relation
than a film to a country. It never asks whether the fact itself is likely.
"""

import numpy as np
from scipy import sparse

from kenner.graph.graph import Graph

_SMOOTHING = 0.2  # entities; a relation with few facts rules little out
_NEARLY_ALL = 0.9
_OTHER_TYPE = 0.1  # the factor for an entity that shares only roles, and no type, with a role's
_TITLES = 0.05  # a role takes titles if this share of its entities' names start with an article


class Kinds:
    """An entity's traits are its roles and its types. Role 2r is head of r, and 2r + 1 its tail."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._n_roles = graph, 2 * len(graph.relations)
        heads, relations, tails = graph.known.T
        entities = np.concatenate([heads, tails, graph.typed[:, 0]])
        traits = np.concatenate(
            [2 * relations, 2 * relations + 1, self._n_roles + graph.typed[:, 1]]
        )
        shape = len(graph.entities), self._n_roles + len(graph.types)
        counts = sparse.csr_array((np.ones(len(traits), np.float32), (entities, traits)), shape)
        self._traits = counts.sign()
        self._together = sparse.csr_array(self._traits.T @ self._traits[:, : self._n_roles])
        self._sizes = self._together.diagonal()  # (roles,) how many entities have each
        typed = np.isin(np.arange(shape[0]), graph.typed[:, 0])
        titled = graph.entities.shown.str.contains(r"^(The|An?)[ _]").to_numpy()
        shares = np.array([typed, titled], np.float32) @ self._traits[:, : self._n_roles]
        shares /= self._sizes + 1
        self._is_typed, self._takes_titles = shares[0] > 0.5, shares[1] > _TITLES

    def fit(self, entities: np.ndarray, uncapitalised: np.ndarray) -> np.ndarray:
        """(entities, roles): the largest share of a role's entities that have one of its traits.

        It is 1 throughout for an entity of which the graph shows nothing. A film may be called
        Career or Hero, but one that is written `uncapitalised` is a plain word.
        """
        distinct, places = np.unique(entities, return_inverse=True)
        shared = np.zeros((len(distinct), self._n_roles), np.float32)
        for row, entity in enumerate(distinct):
            if len(own := self._traits_of(entity)):
                counts, is_type = self._together[own].toarray(), own >= self._n_roles
                by_type = counts[is_type].any(axis=0)
                differs = self._is_typed & ~by_type & by_type.any()
                shared[row] = counts.max(axis=0) * np.where(differs, _OTHER_TYPE, 1)
        shares = (shared + _SMOOTHING) / (self._sizes + _SMOOTHING)
        shares = np.where(shared.any(axis=1, keepdims=True), shares, 1)[places]
        return np.where(uncapitalised[:, None] & self._takes_titles, shares / 100, shares)

    def may_be_alike(self, entity: int, other: int) -> bool:
        own, others = self._traits_of(entity), self._traits_of(other)
        return not (len(own) and len(others)) or bool(np.isin(own, others).any())

    def tail_type(self, relation: int) -> str | None:
        """The narrowest type that nearly all of its tails have."""
        counts = self._together[self._n_roles :, [2 * relation + 1]].toarray().ravel()
        shared = np.flatnonzero(counts > _NEARLY_ALL * self._sizes[2 * relation + 1])
        if not len(shared):
            return None
        members = np.bincount(self._graph.typed[:, 1])[shared]
        return str(self._graph.types.shown[int(shared[members.argmin()])])

    def _traits_of(self, entity: int) -> np.ndarray:
        first = self._traits.indptr
        return np.asarray(self._traits.indices[first[entity] : first[entity + 1]])
