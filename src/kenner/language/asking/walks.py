"""Paths over the stored facts. A path is a row of `HOPS` directed relations, padded with -1.

A path of several steps never comes back to its start: the films by the director of Jaws are the
other ones.
"""

from collections.abc import Iterable

import numpy as np

from kenner.graph.index import Index, answer_range, edge_range, spread
from kenner.support.parallel import kernel

HOPS = 3
_FOLLOWED = 150  # edges of a hub, when looking for paths
_MOST_FOUND = 300  # past this, only shorter paths are added


def as_paths(rows: Iterable[Iterable[int]]) -> np.ndarray:
    padded = [[*row, *[-1] * HOPS][:HOPS] for row in rows]
    return np.array(padded, np.int32).reshape(-1, HOPS)


def unpadded(path: np.ndarray) -> tuple[int, ...]:
    return tuple(path[path >= 0].tolist())


@kernel
def connecting(index: Index, start: int, answers: np.ndarray) -> np.ndarray:
    """The paths that lead from `start` to any of `answers`."""
    n_entities = len(index.relation_bits)
    is_answer, is_near = np.zeros(n_entities, np.bool_), np.zeros(n_entities, np.bool_)
    for answer in answers:
        is_answer[answer] = True
        first, last = edge_range(index, answer)
        is_near[index.target[first:last]] = True
    directed, target = index.edge_relation, index.target
    none = np.int32(-1)
    found = {(none, none, none)}
    for a in _followed(index, start):
        if is_answer[target[a]]:
            found.add((directed[a], none, none))
        for b in _followed(index, target[a]):
            if start in (target[a], target[b]):
                continue
            if is_answer[target[b]]:
                found.add((directed[a], directed[b], none))
            if is_near[target[b]] and len(found) < _MOST_FOUND:
                first, last = edge_range(index, target[b])
                for c in range(first, last):
                    if is_answer[target[c]] and target[c] != start:
                        found.add((directed[a], directed[b], directed[c]))
    found.remove((none, none, none))
    paths = np.empty((len(found), HOPS), np.int32)
    for row, path in enumerate(sorted(found)):
        paths[row] = path
    return paths


@kernel
def overlaps(index: Index, start: int, paths: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """(paths, 2): how many of `answers` each path reaches, and how many entities in all."""
    n_entities = len(index.relation_bits)
    is_answer, seen = np.zeros(n_entities, np.bool_), np.zeros(n_entities, np.int32)
    is_answer[answers] = True
    here, there = np.empty(n_entities, np.int32), np.empty(n_entities, np.int32)
    counts, stamp = np.zeros((len(paths), 2), np.int64), 0
    for row, path in enumerate(paths):
        here[0], size = start, 1
        for directed in path:
            if directed < 0:
                break
            stamp, reached = stamp + 1, 0
            if path[1] >= 0:
                seen[start] = stamp
            for place in range(size):
                first, last = answer_range(index, here[place], directed)
                for edge in range(first, last):
                    if seen[index.target[edge]] != stamp:
                        seen[index.target[edge]], there[reached] = stamp, index.target[edge]
                        reached += 1
            here, there, size = there, here, reached
        counts[row] = is_answer[here[:size]].sum(), size
    return counts


@kernel
def _followed(index: Index, entity: int) -> np.ndarray:
    """Its edges, or an even sample of them."""
    first, last = edge_range(index, entity)
    taken = min(last - first, _FOLLOWED)
    return np.array([first + spread(i, taken, last - first, entity) for i in range(taken)])
