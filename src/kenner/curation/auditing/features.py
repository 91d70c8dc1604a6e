"""Each stored fact as the rest of its graph sees it. Every count leaves the fact out."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl
from scipy import sparse

from kenner.curation.auditing import atoms
from kenner.curation.auditing.atoms import Atoms, Concentrations, Described
from kenner.curation.auditing.paths import N_PATH_FEATURES, Paths, PathTypes
from kenner.curation.auditing.texts import Texts
from kenner.graph.facts import as_facts, both_ways, pair_keys, places_in
from kenner.graph.graph import Graph
from kenner.graph.index import Index
from kenner.graph.profiles import Profiles
from kenner.support.parallel import slices

_SAMPLED, _SAMPLED_FOR_ATOMS = 40_000, 6000  # facts
_COUNTED = 9  # features of an end, before those of its atoms
_END = _COUNTED + atoms.N_FEATURES + 1
# What says how well a fact is supported, to compare it with a rival: of either end, and of both.
_SUPPORT = [*(end + _COUNTED + own for end in (0, _END) for own in (2, 10, 18)), 2 * _END + 6]
_ALONE = 2 * _END + N_PATH_FEATURES + 3


class Features:
    """For a graph without validation facts, and for copies of it with a few facts changed.

    A row has: the features of the head and of the tail, those of the two together, each end's
    rival, and the relation's means of the first three.
    """

    def __init__(self, graph: Graph, texts: Texts, rng: np.random.Generator) -> None:
        self.graph, self.texts, self.profiles = graph, texts, Profiles.of(graph)
        facts, index = graph.facts, graph.index
        self._described = _described(self.profiles, texts)
        self.atoms, self._paths = Atoms(index, self._described), Paths(index)
        few = places_of(index, both_ways(_sample(facts, _SAMPLED_FOR_ATOMS, rng)))
        self.concentrations = Concentrations(self.atoms, few)
        self._sample = _sample(facts, _SAMPLED, rng)
        n_facts = np.bincount(facts[:, 1], minlength=len(graph.relations))
        self._types = PathTypes(self._paths, self._sample, n_facts)
        self._sizes = _GroupSizes(index)
        self._stored = self._alone(self.atoms, self._paths, facts)
        totals = [np.bincount(facts[:, 1], own, len(n_facts)) for own in self._stored.T]
        self._means = (np.column_stack(totals) + self._stored.mean(axis=0)) / (n_facts[:, None] + 1)

    def of_stored(self, size: int) -> Iterator[np.ndarray]:
        """Of all the graph's facts, so many at a time."""
        facts = self.graph.facts
        has_rival, rivals = _rivals(self.graph.index, facts)
        rival = np.full(len(has_rival), -1)
        rival[has_rival] = places_in(facts, rivals)
        for part in slices(len(facts), size):
            own = rival.reshape(2, -1)[:, part].ravel()
            yield self._whole(
                facts[part], self._stored[part], own >= 0, self._stored[own[own >= 0]]
            )

    def in_copy(self, copy: np.ndarray, facts: np.ndarray) -> np.ndarray:
        """Of some `facts` of a copy."""
        index = replace(self.graph, facts=copy).index
        has_rival, rivals = _rivals(index, facts)
        own = self._alone(Atoms(index, self._described), Paths(index), np.vstack([facts, rivals]))
        return self._whole(facts, own[: len(facts)], has_rival, own[len(facts) :])

    def _whole(
        self, facts: np.ndarray, own: np.ndarray, has_rival: np.ndarray, of_rivals: np.ndarray
    ) -> np.ndarray:
        gaps = np.zeros((2, len(facts), len(_SUPPORT)), np.float32)
        rows = np.flatnonzero(has_rival) % len(facts)
        gaps[has_rival.reshape(2, -1)] = of_rivals[:, _SUPPORT] - own[rows][:, _SUPPORT]
        return np.hstack([own, *gaps, self._means[facts[:, 1]]], dtype=np.float32)

    def _alone(self, held: Atoms, paths: Paths, facts: np.ndarray) -> np.ndarray:
        index, edges = held.index, both_ways(facts)
        overlaps = 3 * np.sqrt(self.texts.overlaps(facts[:, ::2]))
        ends = np.column_stack(
            [
                self._sizes.features(index, edges),
                atoms.features(held, self.concentrations, places_of(index, edges)),
                overlaps[:, :2].T.ravel(),
            ]
        )
        between = self._types.features(paths, facts, places_in(self._sample, facts) >= 0)
        is_loop = facts[:, :1] == facts[:, 2:]
        return np.hstack([*np.split(ends, 2), between, overlaps[:, 2:], is_loop], dtype=np.float32)


def turned_round() -> np.ndarray:
    """The order of the columns in which a fact would have them if its relation ran backwards."""
    alone = np.r_[_END : 2 * _END, :_END, 2 * _END : _ALONE]
    gap, width = np.r_[3:6, :3, 6], len(_SUPPORT)
    return np.r_[alone, _ALONE + width + gap, _ALONE + gap, _ALONE + 2 * width + alone]


class _GroupSizes:
    """How usual it is for a query to have so many answers."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._keys = np.sort(pair_keys(index.group_relation, index.group_sizes))

    def features(self, index: Index, edges: np.ndarray) -> np.ndarray:
        directed, degree = edges[:, 1], index.degrees[edges[:, 0]]
        size, before = index.answer_counts(edges), self._index.answer_counts(edges)
        n_groups, n_edges = self._index.relation_sizes[:, directed]

        def others_with(least: np.ndarray | int) -> np.ndarray:
            least = np.maximum(least, 1)
            last = self._keys.searchsorted(pair_keys(directed + 1, np.zeros_like(directed)))
            found = last - self._keys.searchsorted(pair_keys(directed, least))
            return np.asarray(found - (before >= least))

        as_many, one_fewer, several = others_with(size), others_with(size - 1), others_with(2)
        columns = [
            size,
            degree - size + 1,
            np.where(size > 1, (as_many + 0.5) / (one_fewer + 1), 1),
            (as_many + 0.5) / (n_groups + 1),
            (several + 0.5) / (n_groups + 1),
            (n_groups - several + 0.5) / (n_edges + 1),
            (n_edges + 1) / (n_groups + 1),
            np.minimum(n_groups + 1, 300),
            np.where(size == 1, np.e, 1),
        ]
        return np.log(np.column_stack(columns))


def _described(profiles: Profiles, texts: Texts) -> Described:
    words = texts.shared_words()
    family = profiles.described["attribute"].rank("dense").fill_null(0).to_numpy().astype(int) + 1
    sizes = [len(family), words.shape[1]]
    return Described(
        sparse.hstack([profiles.having, words], format="csr", dtype=np.float32),
        np.append(family, np.zeros(sizes[1], int)),
        np.repeat([atoms.TRAITS, atoms.WORDS], sizes),
    )


def _sample(facts: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """A small relation gives all its facts."""
    order = rng.permutation(len(facts))
    turn = pl.DataFrame({"relation": facts[order, 1]}).select(
        pl.int_range(pl.len()).over("relation")
    )
    return facts[np.sort(order[np.argsort(turn.to_series().to_numpy(), kind="stable")[:most]])]


def _groups(index: Index, queries: np.ndarray) -> np.ndarray:
    """Of queries that have an answer."""
    return np.searchsorted(pair_keys(*index.queries.T), pair_keys(queries[:, 0], queries[:, 1]))


def places_of(index: Index, edges: np.ndarray) -> np.ndarray:
    """Where these stored edges are in the index."""
    group = np.repeat(np.arange(len(index.group_source)), index.group_sizes)
    wanted = pair_keys(_groups(index, edges), edges[:, 2])
    return np.searchsorted(pair_keys(group, index.target), wanted)


def _rivals(index: Index, facts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of the facts' edges, forward and then backward, have one rival; and those facts."""
    edges = both_ways(facts)
    has_rival = index.answer_counts(edges) == 2
    edges = edges[has_rival]
    first = index.first_edge[_groups(index, edges)]
    edges[:, 2] = index.target[first] + index.target[first + 1] - edges[:, 2]
    return has_rival, as_facts(edges)
