"""How two entities are connected in an index."""

import numpy as np

from kenner.graph.index import Index, answer_range, edge_range, search, spread
from kenner.support.parallel import inner, kernel

_MOST_VISITED, _MOST_MIDDLES = 5000, 200
_TYPES_KEPT, _TYPES_SEEN = 3, 64
_DIRECT = 10.0  # the weight of a direct link; a path's is 1 over the root of its middle's degree


@kernel
def reaches(index: Index, edges: np.ndarray) -> np.ndarray:
    """Whether each (source, directed, target) is a chain of one or more such edges."""
    found, seen = np.zeros(len(edges), np.bool_), np.full(len(index.relation_bits), -1, np.int32)
    queue = np.empty(_MOST_VISITED, np.int32)
    for e in range(len(edges)):
        queue[0], done, size = edges[e, 0], 0, 1
        while done < size and not found[e]:
            first, last = answer_range(index, queue[done], edges[e, 1])
            done += 1
            for other in index.target[first:last]:
                found[e] |= other == edges[e, 2]
                if seen[other] != e and size < _MOST_VISITED:
                    seen[other], queue[size] = e, other
                    size += 1
    return found


@kernel
def path_types(index: Index, edges: np.ndarray) -> np.ndarray:
    """(edges, 3): the most telling paths of one or two hops beside each edge, padded with -1.

    A type is its first directed relation times 2¹⁶, plus one more than its second if it has one.
    """
    result = np.full((len(edges), _TYPES_KEPT), -1, np.int64)
    types, weights = np.empty(_TYPES_SEEN, np.int64), np.empty(_TYPES_SEEN)
    for e in range(len(edges)):
        source, directed, target = edges[e, 0], edges[e, 1], edges[e, 2]
        first, last = edge_range(index, source)
        taken, size = min(last - first, _MOST_MIDDLES), 0
        for group in range(index.first_group[source], index.first_group[source + 1]):
            own = search(index.target, index.first_edge[group], index.first_edge[group + 1], target)
            if own >= 0 and index.group_relation[group] != directed:
                size = _add(types, weights, size, index.group_relation[group] << 16, _DIRECT)
        for i in range(taken):
            edge = first + spread(i, taken, last - first, source)
            middle = index.target[edge]
            low, high = edge_range(index, middle)
            for group in range(index.first_group[target], index.first_group[target + 1]):
                start, end = index.first_edge[group], index.first_edge[group + 1]
                if middle != target and search(index.target, start, end, middle) >= 0:
                    second = (index.group_relation[group] ^ 1) + 1
                    kind = index.edge_relation[edge] << 16 | second
                    size = _add(types, weights, size, kind, (high - low) ** -0.5)
        for place in range(min(size, _TYPES_KEPT)):
            best = 0
            for other in range(size):
                best = other if weights[other] > weights[best] else best
            result[e, place], weights[best] = types[best], 0
    return result


@inner
def _add(types: np.ndarray, weights: np.ndarray, size: int, kind: int, weight: float) -> int:
    for place in range(size):
        if types[place] == kind:
            weights[place] += weight
            return size
    if size < len(types):
        types[size], weights[size] = kind, weight
    return min(size + 1, len(types))
