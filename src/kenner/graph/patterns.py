"""What the stored facts show of each relation: its twin, its cardinality, and whether it is a
hierarchy. Each is worked out when first asked for."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from kenner.graph.facts import as_facts, forward_edges, reverse
from kenner.graph.index import Index, group_by, members
from kenner.graph.paths import reaches
from kenner.support.memo import memoised

ALWAYS = 0.98  # the share of facts from which a pattern counts as a law
MOSTLY = 0.7  # and that from which a stored twin gives a fact away
_SAMPLED, _FEWEST = 2000, 10  # facts of a relation
_FEWEST_ALIKE, _FEWEST_CHAINS = 4, 2  # heads, if each has one answer; paths of two hops among them
_USUAL = 0.95  # the quantile of a relation's numbers of answers that is taken as its most
_SURPRISE = 3.0  # how much likelier than the average one a query may be to have another answer
_SOME_SHORTCUTS = 0.002  # of a hierarchy's paths of two hops; with fewer it is not transitive


class Twin(NamedTuple):
    directed: int  # the backward relation whose edges most often run beside the relation's own
    share: float  # of the facts of whichever of the two is larger


class Hierarchy(NamedTuple):
    upward: int  # the directed relation with the fewer answers; -1 if the relation has cycles
    shortcuts: float  # the share of its paths of two hops that are also stored as one fact


class Patterns:
    def __init__(self, index: Index) -> None:
        self.index = index
        self._first, self._groups = group_by(index.group_relation, index.n_directed)

    def twins(self, facts: np.ndarray, least: float | np.ndarray) -> np.ndarray:
        """Each fact's mirror or inverse, if a share of `least` have theirs stored; else itself."""
        directed, share = _each(self.twin, facts[:, 1]).reshape(-1, 2).T
        edges = np.column_stack([facts[:, 0], directed, facts[:, 2]]).astype(np.int32)
        return np.where((share >= least)[:, None], as_facts(edges), facts)

    def has_twin(self, facts: np.ndarray, least: float, index: Index | None = None) -> np.ndarray:
        """Whether such a twin is stored, in `index` if one is given."""
        twins = self.twins(facts, least)
        return (twins != facts).any(axis=1) & (index or self.index).holds(forward_edges(twins))

    def room(self, queries: np.ndarray, stored: np.ndarray) -> np.ndarray:
        """The most answers that each query, with so many `stored`, can be expected to lack."""
        room = np.full(len(queries), np.inf)
        for directed, own in by_relation(queries):
            counts = self.answer_counts(directed)
            if len(counts) >= _FEWEST or self.is_functional(directed):
                held = stored[own]
                as_many, more = (
                    len(counts) - np.searchsorted(counts, held, side) for side in ("left", "right")
                )
                most = np.maximum(counts[int(_USUAL * len(counts))] - held, held - 1).clip(min=1)
                room[own] = most * np.minimum(_SURPRISE * (more + 0.5) / (as_many + 1), 1)
        return room

    def popularity(self, directed: int) -> np.ndarray:
        """(entities,) how many of the relation's queries each one answers."""
        counts, (entities, own) = (
            np.zeros(self.index.n_entities, np.float32),
            self.asked(directed ^ 1),
        )
        counts[entities] = own
        return counts

    def asked(self, directed: int) -> tuple[np.ndarray, np.ndarray]:
        """The entities that have an answer for it, and how many each has."""
        groups, first = self._groups_of(directed), self.index.first_edge
        return self.index.group_source[groups], first[groups + 1] - first[groups]

    def is_functional(self, directed: int) -> bool:
        """Whether nearly every query has just one answer."""
        counts = self.answer_counts(directed)
        return len(counts) >= _FEWEST_ALIKE and bool(counts[int(_USUAL * len(counts))] == 1)

    def closes_cycle(self, facts: np.ndarray) -> np.ndarray:
        """Whether each fact would make an entity its own ancestor in a hierarchy, or be the first
        of its relation to link one to itself."""
        loops = facts[:, 0] == facts[:, 2]
        loops[loops] = _each(self._has_loop, facts[loops, 1]) == 0
        return np.asarray(loops | self._chained(facts[:, ::-1], 0))

    def keeps_acyclic(self, facts: np.ndarray) -> np.ndarray:
        """Which facts close no cycle in a hierarchy, with the stored ones and the kept earlier."""
        kept = ~self.closes_cycle(facts)
        for relation, own in by_relation(facts):
            own = own[kept[own] & (facts[own, 0] != facts[own, 2])]
            if self.hierarchy(relation).upward < 0:
                continue
            kept[own] = stay_acyclic(facts[own, ::2], np.column_stack(self._ends(2 * relation)))
        return kept

    def is_implied(self, facts: np.ndarray) -> np.ndarray:
        """Whether each unknown fact follows from the stored ones of a transitive hierarchy."""
        return self._chained(facts, _SOME_SHORTCUTS)

    def shortcuts(self, relations: np.ndarray) -> np.ndarray:
        return _each(self.hierarchy, relations).reshape(-1, 2)[:, 1]

    def _chained(self, facts: np.ndarray, least_shortcuts: float) -> np.ndarray:
        upward, shortcuts = _each(self.hierarchy, facts[:, 1]).reshape(-1, 2).T
        edges, own = forward_edges(facts), (upward >= 0) & (shortcuts >= least_shortcuts)
        edges = np.where(upward[:, None] % 2, reverse(edges), edges)
        own[own] = reaches(self.index, np.ascontiguousarray(edges[own], np.int32))
        return np.asarray(own)

    @memoised
    def twin(self, relation: int) -> Twin:
        index, (heads, tails) = self.index, self._ends(2 * relation)
        if (size := len(heads)) < _FEWEST:
            return Twin(1, 0.0)
        heads, tails = _sample(heads), _sample(tails)
        groups = members(index.first_group, heads)
        tails = np.repeat(tails, index.first_group[heads + 1] - index.first_group[heads])
        edges = np.column_stack([index.group_source[groups], index.group_relation[groups], tails])
        beside = edges[index.holds(edges) & (edges[:, 1] % 2 == 1) & (edges[:, 0] != tails), 1]
        twins = (
            Twin(own, count / len(heads) * size / max(size, self.answer_counts(own).sum()))
            for own, count in zip(*np.unique(beside, return_counts=True), strict=True)
            if 2 * count > len(heads)
        )
        return max(twins, key=lambda twin: twin.share, default=Twin(1, 0.0))

    @memoised
    def hierarchy(self, relation: int) -> Hierarchy:
        index, (heads, tails) = self.index, self._ends(2 * relation)
        onward = index.answer_counts(np.column_stack([tails, np.full(len(tails), 2 * relation)]))
        is_forest = self.is_functional(2 * relation) or self.is_functional(2 * relation + 1)
        if np.count_nonzero(onward) < (_FEWEST_CHAINS if is_forest else _FEWEST):
            return Hierarchy(-1, 0.0)
        if np.mean(~on_cycles(heads, tails) | (heads == tails)) < ALWAYS:
            return Hierarchy(-1, 0.0)
        rng = np.random.default_rng(0)
        paths = [
            (head, 2 * relation, rng.choice(index.answers(tail, 2 * relation)))
            for head, tail in _sample(np.column_stack([heads, tails])[onward > 0], _SAMPLED // 4)
        ]
        backward = len(self.answer_counts(2 * relation + 1)) > len(self.answer_counts(2 * relation))
        return Hierarchy(2 * relation + backward, float(index.holds(np.array(paths)).mean()))

    @memoised
    def answer_counts(self, directed: int) -> np.ndarray:
        """Of the queries that have any, rising."""
        return np.sort(self.asked(directed)[1])

    @memoised
    def _has_loop(self, relation: int) -> bool:
        return bool(np.equal(*self._ends(2 * relation)).any())

    def _ends(self, directed: int) -> tuple[np.ndarray, np.ndarray]:
        edges = members(self.index.first_edge, self._groups_of(directed))
        return self.index.sources(edges), self.index.target[edges]

    def _groups_of(self, directed: int) -> np.ndarray:
        return self._groups[self._first[directed] : self._first[directed + 1]]


def by_relation(rows: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each number in the second column, with the rising places of its rows."""
    order = np.argsort(rows[:, 1], kind="stable")
    numbers, starts = np.unique(rows[order, 1], return_index=True)
    return zip(numbers.tolist(), np.split(order, starts[1:]), strict=False)


def on_cycles(heads: np.ndarray, tails: np.ndarray) -> np.ndarray:
    """Which of these links lie on a cycle of them."""
    nodes, ends = np.unique([heads, tails], return_inverse=True)
    source, target = ends.reshape(2, -1)
    links = sparse.coo_array((np.ones(len(source), bool), (source, target)), (len(nodes),) * 2)
    part = connected_components(links, connection="strong")[1]
    return np.asarray(part[source] == part[target])


def stay_acyclic(links: np.ndarray, stored: np.ndarray) -> np.ndarray:
    """Which of the (n, 2) links to keep, the first ones rather, so that none lies on a cycle."""
    kept, own = np.ones(len(links), bool), np.arange(len(links))
    while len(own) and (on := on_cycles(*np.vstack([links[own], stored]).T))[: len(own)].any():
        stored, own = stored[on[len(own) :]], own[on[: len(own)]]
        kept[own[-1]], own = False, own[:-1]
    return kept


def _each(of_relation: Callable[[int], Any], relations: np.ndarray) -> np.ndarray:
    distinct, place = np.unique(relations, return_inverse=True)
    return np.array([*map(of_relation, distinct.tolist())], float)[place]


def _sample(rows: np.ndarray, most: int = _SAMPLED) -> np.ndarray:
    return rows[:: len(rows) // most + 1]
