"""Exact searches over the graph's index: the teacher's shortest paths, and checking a path."""

import numpy as np

from kenner.graph.index import Index, answer_range, edge_range
from kenner.support.parallel import kernel

_MOST_VISITED = 200_000  # entities in one search for a shortest path


@kernel
def shortest_path(index: Index, start: int, end: int, hidden: int) -> np.ndarray:
    """(n, 2): each directed relation and the entity that it reaches; empty if there is no path.

    The search grows from both ends, and never walks the relation `hidden`.
    """
    n_entities = len(index.relation_bits)
    came_by = np.full((2, n_entities, 2), -1, np.int32)  # by side: entity and relation before
    queue = np.empty((2, min(n_entities, _MOST_VISITED)), np.int32)
    first, last = np.zeros(2, np.int64), np.ones(2, np.int64)
    for side, root in enumerate((start, end)):
        queue[side, 0] = came_by[side, root, 0] = root
    meeting = -1
    while meeting < 0 and start != end and first[0] < last[0] and first[1] < last[1]:
        side = int(last[1] - first[1] < last[0] - first[0])
        level, first[side] = queue[side, first[side] : last[side]], last[side]
        for entity in level:
            for edge in range(*edge_range(index, entity)):
                directed, other = index.edge_relation[edge], index.target[edge]
                if directed // 2 != hidden and came_by[side, other, 0] < 0 and meeting < 0:
                    came_by[side, other, 0], came_by[side, other, 1] = entity, directed
                    if came_by[1 - side, other, 0] >= 0:
                        meeting = other
                    elif last[side] < queue.shape[1]:
                        queue[side, last[side]] = other
                        last[side] += 1
    path = np.empty((0, 2), np.int32)
    entity = meeting
    while meeting >= 0 and entity != start:
        path = np.vstack((np.array([[came_by[0, entity, 1], entity]], np.int32), path))
        entity = came_by[0, entity, 0]
    entity = meeting
    while meeting >= 0 and entity != end:
        directed, entity = came_by[1, entity, 1] ^ 1, came_by[1, entity, 0]
        path = np.vstack((path, np.array([[directed, entity]], np.int32)))
    return path


@kernel
def _follow(index: Index, entities: np.ndarray, directed: int, seen: np.ndarray) -> np.ndarray:
    """The distinct entities one step on. `seen` is all False before and after."""
    room = 0
    for entity in entities:
        first, last = answer_range(index, entity, directed)
        room += last - first
    reached, count = np.empty(room, np.int32), 0
    for entity in entities:
        for edge in range(*answer_range(index, entity, directed)):
            other = index.target[edge]
            reached[count] = other
            count += not seen[other]
            seen[other] = True
    seen[reached[:count]] = False
    return reached[:count]


@kernel
def joins(index: Index, pairs: np.ndarray, bodies: np.ndarray) -> np.ndarray:
    """(pairs, bodies): whether the body joins the pair. The smaller frontier grows."""
    joined = np.zeros((len(pairs), len(bodies)), np.bool_)
    seen = np.zeros(len(index.relation_bits), np.bool_)
    for p in range(len(pairs)):
        for b, body in enumerate(bodies):
            ahead, behind = pairs[p, :1].copy(), pairs[p, 1:].copy()
            first, last = 0, (body >= 0).sum()
            while first < last and len(ahead) and len(behind):
                if len(ahead) <= len(behind):
                    ahead, first = _follow(index, ahead, body[first], seen), first + 1
                else:
                    behind, last = _follow(index, behind, body[last - 1] ^ 1, seen), last - 1
            seen[ahead] = True
            joined[p, b] = seen[behind].any()
            seen[ahead] = False
    return joined


@kernel
def add_reached(
    index: Index, entity: int, bodies: np.ndarray, weights: np.ndarray, row: np.ndarray
) -> None:
    """Add each body's weight to every entity that it leads to."""
    seen = np.zeros(len(row), np.bool_)
    for b, body in enumerate(bodies):
        reached = np.full(1, entity, np.int32)
        for directed in body[body >= 0]:
            reached = _follow(index, reached, directed, seen)
        for other in reached:
            row[other] += weights[b]
