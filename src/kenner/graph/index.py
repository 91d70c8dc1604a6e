"""The graph's edges in both directions, laid out for Numba kernels.

A *directed relation* is a relation or its inverse: 2r walks relation r forwards, 2r + 1 backwards.
A *query* is an entity and a directed relation. A *group* is the edges that answer one query.
"""

from typing import NamedTuple

import numpy as np

from kenner.support.parallel import inner, kernel, parallel_map, slices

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
        return _relation_sizes(self)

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
        return _answer_counts(self, np.ascontiguousarray(queries, np.int32))

    def answers(self, entity: int, directed: int) -> np.ndarray:
        first, last = answer_range(self, int(entity), int(directed))
        return self.target[first:last]

    def holds(self, edges: np.ndarray) -> np.ndarray:
        """Whether each (source, directed relation, target) is stored."""
        return _holds(self, np.ascontiguousarray(edges, np.int32))

    def mark_answers(self, queries: np.ndarray, marks: np.ndarray) -> None:
        """Set `marks` (queries, entities) at every stored answer."""
        _mark_answers(self, np.ascontiguousarray(queries, np.int32), marks)


def build_index(facts: np.ndarray, n_entities: int, n_relations: int) -> Index:
    """From facts in any order; repeats count once."""
    first, keys = _sorted_edges(np.ascontiguousarray(facts, np.int32), n_entities)
    index = Index(2 * n_relations, *_grouped(first, keys))
    del keys
    parts = slices(len(index.target), 2**20)
    list(parallel_map(lambda part: _find_mirrors(index, part.start, part.stop), parts))
    return index


@kernel
def _sorted_edges(facts: np.ndarray, n_entities: int) -> tuple[np.ndarray, np.ndarray]:
    """Each entity's edges as sorted numbers, relation first: keys[first[e] : first[e + 1]]."""
    first = np.zeros(n_entities + 2, np.int32)
    for f in range(len(facts)):
        first[facts[f, 0] + 2] += 1
        first[facts[f, 2] + 2] += 1
    for entity in range(n_entities):
        first[entity + 2] += first[entity + 1]
    keys = np.empty(2 * len(facts), np.int64)
    for f in range(len(facts)):
        for side in range(2):
            source, directed = facts[f, 2 * side], 2 * facts[f, 1] + side
            keys[first[source + 1]] = np.int64(directed) << 32 | facts[f, 2 - 2 * side]
            first[source + 1] += 1
    for entity in range(n_entities):
        own = keys[first[entity] : first[entity + 1]]
        if len(own) > _INSERTED:
            own[:] = own[np.argsort(own, kind="mergesort")]
        for i in range(1, len(own)):
            key, place = own[i], i
            while place > 0 and own[place - 1] > key:
                own[place], place = own[place - 1], place - 1
            own[place] = key
    return first[:-1], keys


@kernel
def _grouped(first: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, ...]:
    """The arrays of an `Index`, with the mirrors left to be filled in."""
    n_entities, room = len(first) - 1, len(keys)
    first_group, relation_bits = np.zeros(n_entities + 1, np.int32), np.zeros(n_entities, np.int64)
    group_source, group_relation = np.empty(room, np.int32), np.empty(room, np.int32)
    first_edge = np.empty(room + 1, np.int32)
    edge_relation, target = np.empty(room, np.int32), np.empty(room, np.int32)
    groups = edges = 0
    for entity in range(n_entities):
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
    by_group = group_source[:groups], group_relation[:groups], first_edge[: groups + 1]
    by_edge = edge_relation[:edges], target[:edges], np.empty(edges, np.int32)
    return (first_group, relation_bits, *by_group, *by_edge)


@kernel
def _find_mirrors(index: Index, start: int, stop: int) -> None:
    for edge in range(start, stop):
        index.mirror[edge] = group_of(index, index.target[edge], index.edge_relation[edge] ^ 1)


@kernel
def _relation_sizes(index: Index) -> np.ndarray:
    counts = np.zeros((2, index.n_directed), np.int64)
    for group, directed in enumerate(index.group_relation):
        counts[0, directed] += 1
        counts[1, directed] += index.first_edge[group + 1] - index.first_edge[group]
    return counts


@kernel
def group_by(keys: np.ndarray, n_keys: int) -> Groups:
    """(first, order): the positions of key k, rising, are order[first[k] : first[k + 1]]."""
    first, order = np.zeros(n_keys + 2, np.int64), np.empty(len(keys), np.int32)
    for key in keys:
        first[key + 2] += 1
    first = np.cumsum(first)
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


@kernel
def _answer_counts(index: Index, queries: np.ndarray) -> np.ndarray:
    counts = np.empty(len(queries), np.int32)
    for q in range(len(queries)):
        first, last = answer_range(index, queries[q, 0], queries[q, 1])
        counts[q] = last - first
    return counts


@kernel
def _holds(index: Index, edges: np.ndarray) -> np.ndarray:
    held = np.empty(len(edges), np.bool_)
    for e in range(len(edges)):
        first, last = answer_range(index, edges[e, 0], edges[e, 1])
        held[e] = search(index.target, first, last, edges[e, 2]) >= 0
    return held


@kernel
def _mark_answers(index: Index, queries: np.ndarray, marks: np.ndarray) -> None:
    for q in range(len(queries)):
        first, last = answer_range(index, queries[q, 0], queries[q, 1])
        for edge in range(first, last):
            marks[q, index.target[edge]] = True
