"""The walks from an asked entity to its candidates, as a layered graph to pass messages along.

Layers grow forwards from the asked entity, and the last is drawn backwards from the candidates.
Large groups are sampled, in a way that never depends on the other candidates.
"""

from typing import NamedTuple

import numpy as np

from kenner.graph.index import Index
from kenner.support.parallel import inner

DEEPEST = 5
SIZES = 14  # a count is known by its binary logarithm, up to this
CANDIDATES = 256  # in one trace

# Sample sizes, each multiplied by the trace's sample factor.
_NODES_A_LAYER = 384
_TAKEN, _LAST_TAKEN = 64, 128  # edges of one group
_EDGES_A_NODE, _EDGES_A_CANDIDATE = 600, 1200


class Trace(NamedTuple):
    """A *fan* is one node with the sampled edges of one of its groups. Node 0 is the asked entity.

    Fans before `counts[PULLS]` pass messages from their node to their ends; the others collect it.
    """

    graph: Index
    counts: np.ndarray  # indexed by the names below
    entity: np.ndarray  # (nodes,)
    node: np.ndarray  # (fans,)
    key: np.ndarray  # (fans,) directed relation * DEEPEST + layer
    size: np.ndarray  # (fans,) layer * SIZES + the group's size class
    scale: np.ndarray  # (fans,) how many edges each sampled one stands for
    first: np.ndarray  # (fans + 1,) into `end`
    end: np.ndarray  # nodes
    arrival: np.ndarray  # (CANDIDATES, DEEPEST): a candidate's node in each layer, or -1
    slot: np.ndarray  # (entities,) scratch
    sample_factor: int


NODES, FANS, PULLS, MIDDLE, LAST = range(5)  # the last two are the first nodes of their layers
_FREE, _WANTED, _HIDDEN = -1, -2, -3


def new_trace(index: Index, sample_factor: int) -> Trace:
    """Memory that is never written is never used."""
    n_entities, n_edges = len(index.relation_bits), len(index.target)
    layer, pulled = sample_factor * _NODES_A_LAYER, CANDIDATES * sample_factor * _EDGES_A_CANDIDATE
    nodes = 1 + DEEPEST * layer + CANDIDATES + min(CANDIDATES + pulled, n_entities)
    edges = DEEPEST * min(layer * sample_factor * _EDGES_A_NODE, n_edges) + min(pulled, n_edges)
    trace = Trace(
        index,
        np.zeros(5, np.int64),
        np.empty(nodes, np.int32),
        np.empty(edges, np.int32),
        np.empty(edges, np.int32),
        np.empty(edges, np.int32),
        np.empty(edges, np.float32),
        np.empty(edges + 1, np.int32),
        np.empty(edges, np.int32),
        np.empty((CANDIDATES, DEEPEST), np.int32),
        np.full(n_entities, _FREE, np.int32),
        sample_factor,
    )
    trace.first[0] = 0
    return trace


@inner
def size_class(count: int) -> int:
    size = 0
    while count > 1 and size < SIZES - 1:
        count, size = count >> 1, size + 1
    return size


@inner
def follow(trace: Trace, asked: int, candidates: np.ndarray, hidden: int, depth: int) -> None:
    """Fill `trace`, as if `asked` had no direct link to its first `hidden` candidates."""
    counts, slot = trace.counts, trace.slot
    counts[NODES], counts[FANS], trace.entity[0], start = 1, 0, asked, 0
    for layer in range(depth - 1):
        stop, narrowed = counts[NODES], layer == depth - 2
        if layer == 0:
            for c in range(hidden):
                slot[candidates[c]] = _HIDDEN
        if narrowed:
            _mark_surroundings(trace, candidates, _WANTED)
        slot[asked] = _HIDDEN
        for node in range(start, stop):
            _push(trace, node, layer, stop, narrowed)
        for c in range(len(candidates)):
            trace.arrival[c, layer] = max(slot[candidates[c]], -1)
        if not narrowed:
            for node in range(stop, counts[NODES]):
                slot[trace.entity[node]] = _FREE
            for c in range(hidden):
                slot[candidates[c]] = _FREE
        start = stop

    counts[PULLS], counts[MIDDLE], counts[LAST] = counts[FANS], start, counts[NODES]
    for c in range(len(candidates)):
        node = trace.arrival[c, depth - 1] = counts[NODES]
        trace.entity[node], counts[NODES] = candidates[c], node + 1
        _pull(trace, node, depth - 1, asked)
    _mark_surroundings(trace, candidates, _FREE)
    slot[asked] = _FREE


@inner
def _mark_surroundings(trace: Trace, candidates: np.ndarray, mark: int) -> None:
    """The candidates, and whatever `_pull` will look at."""
    index, slot = trace.graph, trace.slot
    for candidate in candidates:
        slot[candidate], room = mark, trace.sample_factor * _EDGES_A_CANDIDATE
        last_group = index.first_group[candidate + 1]
        for group in range(index.first_group[candidate], last_group):
            edge, taken = _last_window(trace, group, room, last_group - group)
            room -= taken
            for other in index.target[edge : edge + taken]:
                slot[other] = mark


@inner
def _fair(room: int, groups_left: int) -> int:
    """Most groups are small, so one may take several times an equal share."""
    return min(room, max(1, 6 * room // (groups_left + 5)))


@inner
def _window(index: Index, group: int, most: int, salt: int) -> tuple[int, int]:
    """The first of up to `most` consecutive edges of a group, and their number."""
    edge = index.first_edge[group]
    size = index.first_edge[group + 1] - edge
    if size <= most:
        return edge, size
    return edge + (salt + group) * 2654435761 % (size - most + 1), most


@inner
def _last_window(trace: Trace, group: int, room: int, groups_left: int) -> tuple[int, int]:
    """Of a candidate's group. Marking and pulling must take the same edges."""
    most = min(trace.sample_factor * _LAST_TAKEN, _fair(room, groups_left))
    return _window(trace.graph, group, most, 0)


@inner
def _push(trace: Trace, node: int, layer: int, first_new: int, narrowed: bool) -> None:
    index, counts, slot, end = trace.graph, trace.counts, trace.slot, trace.end
    source, full = trace.entity[node], first_new + trace.sample_factor * _NODES_A_LAYER
    room, last_group = trace.sample_factor * _EDGES_A_NODE, index.first_group[source + 1]
    for group in range(index.first_group[source], last_group):
        most = min(trace.sample_factor * _TAKEN, _fair(room, last_group - group))
        edge, taken = _window(index, group, most, trace.entity[0])
        room -= taken
        size = index.first_edge[group + 1] - index.first_edge[group]
        made, scale = trace.first[counts[FANS]], size / max(taken, 1)
        for other in index.target[edge : edge + taken]:
            found = slot[other]
            if found == _FREE and narrowed:
                continue
            if found == _HIDDEN:
                size -= layer == 0
                continue
            if found < 0:
                if not narrowed and counts[NODES] == full:
                    continue
                found = slot[other] = counts[NODES]
                trace.entity[found], counts[NODES] = other, found + 1
            end[made], made = found, made + 1
        _close_fan(trace, node, index.group_relation[group], layer, size, scale, made)


@inner
def _pull(trace: Trace, node: int, layer: int, asked: int) -> None:
    index, slot, end, candidate = trace.graph, trace.slot, trace.end, trace.entity[node]
    room, last_group = trace.sample_factor * _EDGES_A_CANDIDATE, index.first_group[candidate + 1]
    for group in range(index.first_group[candidate], last_group):
        edge, taken = _last_window(trace, group, room, last_group - group)
        room -= taken
        size = index.first_edge[group + 1] - index.first_edge[group]
        made, scale = trace.first[trace.counts[FANS]], size / max(taken, 1)
        for other in index.target[edge : edge + taken]:
            end[made] = slot[other]
            made += slot[other] >= 0
            size -= other == asked
        _close_fan(trace, node, index.group_relation[group] ^ 1, layer, size, scale, made)


@inner
def _close_fan(
    trace: Trace, node: int, directed: int, layer: int, size: int, scale: float, made: int
) -> None:
    fan = trace.counts[FANS]
    if made > trace.first[fan]:
        trace.node[fan], trace.key[fan], trace.scale[fan] = node, directed * DEEPEST + layer, scale
        trace.size[fan], trace.first[fan + 1] = layer * SIZES + size_class(size), made
        trace.counts[FANS] = fan + 1
