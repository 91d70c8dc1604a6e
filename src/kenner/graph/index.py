"""The graph's edges in both directions, laid out for Numba kernels.

A *directed relation* is a relation or its inverse: 2r walks relation r forwards, 2r + 1 backwards.
A *query* is an entity and a directed relation. A *group* is the edges that answer one query.
"""

from typing import NamedTuple

import numpy as np

from kenner.support.parallel import in_place, inner, kernel, parallel_map, slices

_INSERTED = 64  # a list up to this long is sorted by insertion
Groups = tuple[np.ndarray, np.ndarray]  # see `group_by`


class Index(NamedTuple):
    """Edges sorted by source, directed relation and target, as two nested CSR levels."""

    n_directed: int
    first_group: np.ndarray  # (entities + 1,)
    relation_bits: np.ndarray  # (entities,) bit `directed % 64` is set for each that it has
    group_source: np.ndarray  # (groups,)
    group_relation: np.ndarray  # (groups,)
    first_edge: np.ndarray  # (groups + 1,)
    edge_relation: np.ndarray  # (edges,)
    target: np.ndarray  # (edges,)
    mirror: np.ndarray  # (edges,) the group that holds the same edge walked backwards

    @property
    def n_entities(self) -> int:
        return len(self.relation_bits)

    @property
    def degrees(self) -> np.ndarray:
        return np.diff(self.first_edge[self.first_group])

    @property
    def group_sizes(self) -> np.ndarray:
        return np.diff(self.first_edge)

    @property
    def relation_sizes(self) -> np.ndarray:
        """(2, directed relations): how many groups each has, and how many edges."""
        counts = np.zeros((2, self.n_directed), np.int64)
        _count_by_relation(self.group_relation, self.first_edge, counts)
        return counts

    def check(self, n_entities: int, n_facts: int) -> None:
        """Raise ValueError unless every number is in bounds: the kernels do not check."""
        groups, edges = len(self.group_relation), 2 * n_facts
        offsets = (self.first_group, n_entities, groups), (self.first_edge, groups, edges)
        numbers = (
            (self.group_source, groups, n_entities),
            (self.group_relation, groups, self.n_directed),
            (self.edge_relation, edges, self.n_directed),
            (self.target, edges, n_entities),
            (self.mirror, edges, groups),
        )
        fits = self.relation_bits.shape == (n_entities,)
        for own, size, last in offsets:
            fits = fits and own.shape == (size + 1,) and (own[0], own[-1]) == (0, last)
            fits = fits and bool((own[1:] >= own[:-1]).all())
        for own, size, limit in numbers:
            fits = fits and own.shape == (size,) and own.view(np.uint32).max(initial=0) < limit
        if not fits:
            raise ValueError("its index does not match its graph")

    @property
    def queries(self) -> np.ndarray:
        """(groups, 2): every query that has an answer."""
        return np.column_stack([self.group_source, self.group_relation])

    def sources(self, edges: np.ndarray) -> np.ndarray:
        """The entity that each numbered edge leaves."""
        wanted = edges.astype(np.int32)  # else NumPy converts all of `first_edge`
        return self.group_source[np.searchsorted(self.first_edge, wanted, side="right") - 1]

    def answer_counts(self, queries: np.ndarray) -> np.ndarray:
        """How many stored answers each query has."""
        counts = np.empty(len(queries), np.int32)
        _count_answers(self, np.ascontiguousarray(queries, np.int32), counts)
        return counts

    def answers(self, entity: int, directed: int) -> np.ndarray:
        first, last = answer_range(self, int(entity), int(directed))
        return self.target[first:last]

    def holds(self, edges: np.ndarray) -> np.ndarray:
        """Whether each (source, directed relation, target) is stored."""
        held = np.empty(len(edges), bool)
        _look_up(self, np.ascontiguousarray(edges, np.int32), held)
        return held

    def holds_among(self, queries: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """(g, s, k): which of a group's candidates (g, k) answer each of its queries (g, s, 2)."""
        held = np.empty((*queries.shape[:2], candidates.shape[1]), bool)
        asked, offered = (np.ascontiguousarray(own, np.int32) for own in (queries, candidates))
        _look_among(self, asked, offered, held)
        return held

    def mark_answers(self, queries: np.ndarray, marks: np.ndarray) -> None:
        """Set `marks` (queries, entities) at every stored answer."""
        _mark_answers(self, np.ascontiguousarray(queries, np.int32), marks)


def build_index(facts: np.ndarray, n_entities: int, n_relations: int) -> Index:
    """From facts in any order; repeats count once."""
    first, keys = np.zeros(n_entities + 2, np.int32), np.empty(2 * len(facts), np.int64)
    _list_edges(np.ascontiguousarray(facts, np.int32), first, keys)
    first = first[:-1]
    for hub in np.flatnonzero(np.diff(first) > _INSERTED).tolist():
        keys[first[hub] : first[hub + 1]].sort()
    index = _grouped(first, keys, 2 * n_relations)
    del keys
    parts = slices(len(index.target), 2**20)
    list(parallel_map(lambda part: _find_mirrors(index, part.start, part.stop), parts))
    return index


@in_place
def _list_edges(facts: np.ndarray, first: np.ndarray, keys: np.ndarray) -> None:
    """Each entity's edges as numbers, relation first: keys[first[e] : first[e + 1]].

    Short lists are sorted.
    """
    n_entities = len(first) - 2
    for f in range(len(facts)):
        first[facts[f, 0] + 2] += 1
        first[facts[f, 2] + 2] += 1
    for entity in range(n_entities):
        first[entity + 2] += first[entity + 1]
    for f in range(len(facts)):
        for side in range(2):
            source, directed = facts[f, 2 * side], 2 * facts[f, 1] + side
            keys[first[source + 1]] = np.int64(directed) << 32 | facts[f, 2 - 2 * side]
            first[source + 1] += 1
    for entity in range(n_entities):
        own = keys[first[entity] : first[entity + 1]]
        for i in range(1, len(own) if len(own) <= _INSERTED else 0):
            key, place = own[i], i
            while place > 0 and own[place - 1] > key:
                own[place], place = own[place - 1], place - 1
            own[place] = key


def _grouped(first: np.ndarray, keys: np.ndarray, n_directed: int) -> Index:
    """With the mirrors left to be filled in."""
    by_entity = np.zeros(len(first), np.int32), np.zeros(len(first) - 1, np.int64)
    roomy = [np.empty(len(keys) + 1, np.int32) for _ in range(6)]
    groups, edges = _group(first, keys, Index(n_directed, *by_entity, *roomy))
    sizes = groups, groups, groups + 1, edges, edges, edges
    return Index(n_directed, *by_entity, *(own[:n] for own, n in zip(roomy, sizes, strict=True)))


@in_place
def _group(first: np.ndarray, keys: np.ndarray, index: Index) -> tuple[int, int]:
    """Fill `index`. Returns how many groups and edges it has."""
    _, first_group, relation_bits, group_source, group_relation, first_edge, _, _, _ = index
    edge_relation, target = index.edge_relation, index.target
    groups = edges = 0
    for entity in range(len(first) - 1):
        before = np.int64(-1)
        for key in keys[first[entity] : first[entity + 1]]:
            directed = key >> 32
            if directed != before >> 32:
                group_source[groups], group_relation[groups] = entity, directed
                first_edge[groups] = edges
                relation_bits[entity] |= np.int64(1) << (directed & 63)
                groups += 1
            edge_relation[edges], target[edges] = directed, key & 0xFFFFFFFF
            edges, before = edges + (key != before), key
        first_group[entity + 1] = groups
    first_edge[groups] = edges
    return groups, edges


@in_place
def _find_mirrors(index: Index, start: int, stop: int) -> None:
    for edge in range(start, stop):
        index.mirror[edge] = group_of(index, index.target[edge], index.edge_relation[edge] ^ 1)


@in_place
def _count_by_relation(relations: np.ndarray, first_edge: np.ndarray, counts: np.ndarray) -> None:
    for group, directed in enumerate(relations):
        counts[0, directed] += 1
        counts[1, directed] += first_edge[group + 1] - first_edge[group]


@kernel
def group_by(keys: np.ndarray, n_keys: int) -> Groups:
    """(first, order): the positions of key k, rising, are order[first[k] : first[k + 1]]."""
    first, order = np.zeros(n_keys + 2, np.int64), np.empty(len(keys), np.int32)
    for key in keys:
        first[key + 2] += 1
    for key in range(n_keys):
        first[key + 2] += first[key + 1]
    for position, key in enumerate(keys):
        order[first[key + 1]] = position
        first[key + 1] += 1
    return first[:-1], order


def members(first: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The positions first[g] to first[g + 1] of each of `groups`, one group after another."""
    sizes = first[groups + 1] - first[groups]
    return np.repeat(first[groups] - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())


@inner
def search(values: np.ndarray, first: int, last: int, wanted: int) -> int:
    """The position of `wanted` in the sorted values[first:last], or -1."""
    size = last - first
    if size == 0:
        return -1
    while size > 1:
        half = size >> 1
        first += half * (values[first + half] <= wanted)
        size -= half
    return first if values[first] == wanted else -1


@inner
def group_of(index: Index, entity: int, directed: int) -> int:
    """The group that answers a query, or -1. O(log relations)."""
    first, last = index.first_group[entity], index.first_group[entity + 1]
    return search(index.group_relation, first, last, directed)


@inner
def answer_range(index: Index, entity: int, directed: int) -> tuple[int, int]:
    """The edges that leave `entity` by `directed`."""
    group = group_of(index, entity, directed)
    if group < 0:
        return 0, 0
    return index.first_edge[group], index.first_edge[group + 1]


@inner
def edge_range(index: Index, entity: int) -> tuple[int, int]:
    """All the edges that leave `entity`."""
    groups = index.first_group
    return index.first_edge[groups[entity]], index.first_edge[groups[entity + 1]]


@inner
def degree_of(index: Index, entity: int) -> int:
    first, last = edge_range(index, entity)
    return last - first


@inner
def spread(i: int, taken: int, size: int, salt: int) -> int:
    """The i-th of `taken` evenly spaced positions among `size`: how hubs are sampled.

    The sample depends only on `salt`, so a query always meets the same evidence.
    """
    if taken == size:
        return i
    return (i * size + (salt * 2654435761) % size) // taken


@in_place
def _count_answers(index: Index, queries: np.ndarray, counts: np.ndarray) -> None:
    for q in range(len(queries)):
        first, last = answer_range(index, queries[q, 0], queries[q, 1])
        counts[q] = last - first


@in_place
def _look_up(index: Index, edges: np.ndarray, held: np.ndarray) -> None:
    for e in range(len(edges)):
        first, last = answer_range(index, edges[e, 0], edges[e, 1])
        held[e] = search(index.target, first, last, edges[e, 2]) >= 0


@in_place
def _look_among(
    index: Index, queries: np.ndarray, candidates: np.ndarray, held: np.ndarray
) -> None:
    for g in range(len(queries)):
        for s in range(queries.shape[1]):
            first, last = answer_range(index, queries[g, s, 0], queries[g, s, 1])
            for k in range(candidates.shape[1]):
                held[g, s, k] = search(index.target, first, last, candidates[g, k]) >= 0


@in_place
def _mark_answers(index: Index, queries: np.ndarray, marks: np.ndarray) -> None:
    for q in range(len(queries)):
        first, last = answer_range(index, queries[q, 0], queries[q, 1])
        for edge in range(first, last):
            marks[q, index.target[edge]] = True
