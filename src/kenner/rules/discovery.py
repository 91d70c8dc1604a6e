"""Finding rule bodies: the other paths between the two ends of a stored fact."""

from typing import NamedTuple

import numpy as np

from kenner.graph.index import Index, answer_range, degree_of, edge_range, spread
from kenner.rules.book import LONGEST
from kenner.support.parallel import in_place, inner

_LEVEL_ROOM = 400  # paths of each length grown from each end
_ROOM = 1 + _LEVEL_ROOM * ((LONGEST + 1) // 2)
_JOINS = 60  # whole paths of each length kept for one fact
_END, _PARENT, _EDGE = 0, 1, 2


class _Scratch(NamedTuple):
    ahead: np.ndarray  # (_ROOM, 3) the tree of paths from an edge's source
    behind: np.ndarray  # and that from its target
    ahead_levels: np.ndarray
    behind_levels: np.ndarray
    latest: np.ndarray  # (entities,) with `earlier`: chains of paths that share an end
    earlier: np.ndarray
    meetings: np.ndarray  # (n, 2) a path from each tree
    visited: np.ndarray


def find_bodies(index: Index, edges: np.ndarray, longest: int) -> tuple[np.ndarray, np.ndarray]:
    """Bodies of paths that join the ends of `edges`, found by meeting in the middle.

    Returns (n, 1 + LONGEST): the edge's number, then the body padded with -1; and (n,) the chance
    that a random walk along that body takes that path.
    """
    found = np.full((len(edges) * longest * _JOINS, 1 + LONGEST), -1, np.int32)
    chances = np.empty(len(found), np.float32)
    scratch = _Scratch(
        np.empty((_ROOM, 3), np.int32),
        np.empty((_ROOM, 3), np.int32),
        np.zeros(LONGEST + 2, np.int64),
        np.zeros(LONGEST + 2, np.int64),
        np.full(index.n_entities, -1, np.int32),
        np.empty(_ROOM, np.int32),
        np.empty((8 * _LEVEL_ROOM, 2), np.int32),
        np.empty(LONGEST + 1, np.int32),
    )
    count = _meet(index, np.ascontiguousarray(edges, np.int32), longest, scratch, found, chances)
    return found[:count], chances[:count]


@in_place
def _meet(
    index: Index,
    edges: np.ndarray,
    longest: int,
    scratch: _Scratch,
    found: np.ndarray,
    chances: np.ndarray,
) -> int:
    ahead, behind, ahead_levels, behind_levels, latest, earlier, meetings, visited = scratch
    count = 0
    for number in range(len(edges)):
        source, directed, target = edges[number, 0], edges[number, 1], edges[number, 2]
        _grow(index, source, (longest + 1) // 2, number, ahead, ahead_levels)
        _grow(index, target, longest // 2, number, behind, behind_levels)
        for length in range(1, longest + 1):
            out, back = (length + 1) // 2, length // 2
            for path in range(behind_levels[back], behind_levels[back + 1]):
                earlier[path], latest[behind[path, _END]] = latest[behind[path, _END]], path
            met = 0
            for path in range(ahead_levels[out], ahead_levels[out + 1]):
                other = latest[ahead[path, _END]]
                while other >= 0 and met < len(meetings):
                    meetings[met, 0], meetings[met, 1] = path, other
                    met, other = met + 1, earlier[other]
            for path in range(behind_levels[back], behind_levels[back + 1]):
                latest[behind[path, _END]] = -1

            taken = min(met, _JOINS)
            for i in range(taken):
                meeting = meetings[spread(i, taken, met, number)]
                body = found[count, 1:]
                chance = _join(index, ahead, behind, meeting, out, length, body, visited)
                if chance > 0 and not (length == 1 and body[0] == directed):
                    found[count, 0], chances[count] = number, chance
                    count += 1
                else:
                    body[:] = -1
    return count


@inner
def _grow(
    index: Index, root: int, depth: int, salt: int, tree: np.ndarray, levels: np.ndarray
) -> None:
    """Fill `tree` with a sample of the paths from `root`, and `levels` with where each starts."""
    tree[0, _END], tree[0, _PARENT] = root, -1
    size = levels[1] = 1
    for level in range(1, depth + 1):
        wanted = 0
        for path in range(levels[level - 1], levels[level]):
            wanted += degree_of(index, tree[path, _END])
        for path in range(levels[level - 1], levels[level]):
            first, last = edge_range(index, tree[path, _END])
            room, taken = levels[level] + _LEVEL_ROOM - size, last - first
            if wanted > room:
                taken = min(taken, room // (levels[level] - path))
            wanted -= last - first
            came_from = tree[tree[path, _PARENT], _END] if path else root
            for i in range(taken):
                edge = first + spread(i, taken, last - first, salt + path)
                entity = index.target[edge]
                if entity != came_from and entity != root:
                    tree[size, _END], tree[size, _PARENT], tree[size, _EDGE] = entity, path, edge
                    size += 1
        levels[level + 1] = size


@inner
def _join(
    index: Index,
    ahead: np.ndarray,
    behind: np.ndarray,
    meeting: np.ndarray,
    out: int,
    length: int,
    body: np.ndarray,
    visited: np.ndarray,
) -> float:
    """Write the body of two half paths. Returns the walk's chance, or 0 if it repeats an entity."""
    chance = 1.0
    path = meeting[0]
    visited[out] = ahead[path, _END]
    for position in range(out - 1, -1, -1):
        edge, path = ahead[path, _EDGE], ahead[path, _PARENT]
        body[position], visited[position] = index.edge_relation[edge], ahead[path, _END]
        first, last = answer_range(index, visited[position], body[position])
        chance /= last - first
    path = meeting[1]
    for position in range(out, length):
        edge, path = behind[path, _EDGE], behind[path, _PARENT]
        body[position], visited[position + 1] = index.edge_relation[edge] ^ 1, behind[path, _END]
        group = index.mirror[edge]
        chance /= index.first_edge[group + 1] - index.first_edge[group]
    for i in range(length + 1):
        for j in range(i):
            if visited[i] == visited[j]:
                return 0.0
    return chance
