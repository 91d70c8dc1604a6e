"""Which entities, or which relations, a curator has called the same or different."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from kenner.graph.facts import pair_keys


def no_pairs() -> np.ndarray:
    return np.empty((0, 2), np.int32)


@dataclass(frozen=True, eq=False)
class Pairs:
    """Each is (n, 2) int32, oldest first. No chain of `same` pairs joins a `different` one."""

    same: np.ndarray = field(default_factory=no_pairs)  # the one to keep, and the other
    different: np.ndarray = field(default_factory=no_pairs)

    def __bool__(self) -> bool:
        return bool(len(self.same) or len(self.different))

    def survivors(self, size: int) -> np.ndarray:
        """(size,) the number that stands for each: of its group, the first that never gave way."""
        own = np.arange(size, dtype=np.int32)
        if not len(self.same):
            return own
        members, first = np.unique(self.same, return_index=True)
        members = members[np.lexsort((first, np.isin(members, self.same[:, 1])))]
        groups = _groups(self.same, size)[members]
        _, leaders, which = np.unique(groups, return_index=True, return_inverse=True)
        own[members] = members[leaders][which]
        return own

    def deciding(self, same: np.ndarray, different: np.ndarray) -> tuple["Pairs", np.ndarray]:
        """With these later decisions, the surest first; and the pairs that a chain ruled out."""
        earlier = self.forgetting(np.vstack([same, different]))
        same = np.vstack([earlier.same, _distinct(_without(same, different))])
        different = np.vstack([earlier.different, _distinct(different)])
        is_kept = _consistent(same, different)
        return Pairs(same[is_kept], different), same[~is_kept]

    def forgetting(self, pairs: np.ndarray) -> "Pairs":
        return Pairs(_without(self.same, pairs), _without(self.different, pairs))

    def parting(self, pairs: np.ndarray, size: int) -> "Pairs":
        """Where a chain still joins a pair, one of the two leaves its group."""
        into = self.survivors(size)
        first, second = pairs[into[pairs[:, 0]] == into[pairs[:, 1]]].T
        leaving = np.where(into[second] == second, first, second)
        return Pairs(self.same[~np.isin(self.same, leaving).any(axis=1)], self.different)


@dataclass(frozen=True, eq=False)
class Merges:
    entities: Pairs = field(default_factory=Pairs)
    relations: Pairs = field(default_factory=Pairs)
    # Those of the method's arrays that were different without the merges, so that undoing them is
    # exact. None if the method was fitted on the merged graph.
    unmerged_arrays: Mapping[str, np.ndarray] | None = None

    def __bool__(self) -> bool:
        return bool(self.entities or self.relations)

    @property
    def join_any(self) -> bool:
        return bool(len(self.entities.same) or len(self.relations.same))


def are_among(pairs: np.ndarray, others: np.ndarray) -> np.ndarray:
    """In either order."""
    return np.isin(_keys(pairs), _keys(others))


def _keys(pairs: np.ndarray) -> np.ndarray:
    return pair_keys(*np.sort(pairs, axis=1).T)


def _without(pairs: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.asarray(pairs[~are_among(pairs, others)])


def _distinct(pairs: np.ndarray) -> np.ndarray:
    return np.asarray(pairs[np.sort(np.unique(_keys(pairs), return_index=True)[1])], np.int32)


def _groups(pairs: np.ndarray, size: int) -> np.ndarray:
    from scipy import sparse

    links = sparse.coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), (size, size))
    return np.asarray(sparse.csgraph.connected_components(links, directed=False)[1])


def _consistent(same: np.ndarray, different: np.ndarray) -> np.ndarray:
    """Which of `same` can be taken, in order, without joining a `different` pair."""
    is_kept = np.ones(len(same), bool)
    if not len(same) or not len(different):
        return is_kept
    from scipy.cluster.hierarchy import DisjointSet

    groups = _groups(same, max(same.max(), different.max()) + 1)
    joined = different[groups[different[:, 0]] == groups[different[:, 1]]]
    doubtful = np.flatnonzero(np.isin(groups[same[:, 0]], groups[joined[:, 0]]))
    sets = DisjointSet(np.unique(same[doubtful]).tolist())
    barred: dict[int, set[int]] = {member: set() for member in sets}  # by root: rows of `joined`
    for row, pair in enumerate(joined.tolist()):
        for member in pair:
            barred[member].add(row)
    for place in doubtful:
        first, second = (sets[member] for member in same[place].tolist())
        if first != second and not barred[first].isdisjoint(barred[second]):
            is_kept[place] = False
        elif sets.merge(first, second):
            fewer, more = sorted((barred[first], barred[second]), key=len)
            more |= fewer
            barred[sets[first]] = more
    return is_kept
