"""The earlier edges that a subgraph's nodes are expanded by."""

import numpy as np

from kenner.graph.past import Past
from kenner.graph.timeline import earlier
from kenner.support.parallel import inner, kernel

_SCANNED = 400  # of a node's latest earlier edges; older ones have next to no chance
LOOP = -1  # in place of an edge: the node's attention stays where it is


@inner
def _uniform(seed: int, entity: int, place: int) -> float:
    """In (0, 1), by SplitMix64: the same for an edge whatever else is asked or stored later."""
    mixed = np.uint64(seed) + (np.uint64(entity) << np.uint64(32) | np.uint64(place)) * np.uint64(
        0x9E3779B97F4A7C15
    )
    mixed = (mixed ^ mixed >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return (float((mixed ^ mixed >> np.uint64(31)) >> np.uint64(12)) + 0.5) / 2.0**52


@kernel
def sample_edges(
    past: Past, entities: np.ndarray, times: np.ndarray, count: int, memory: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each node, its loop and `count` edges before its time: (n,) nodes and (n,) edges.

    They are drawn without replacement, each in proportion to exp(-age / memory).
    """
    line, total = past.timeline, 0
    nodes, edges = np.empty((2, len(entities) * (count + 1)), np.int64)
    keys = np.empty(count)  # of those drawn so far, from the highest down
    for node, entity in enumerate(entities):
        own = earlier(
            line.time, line.first_of_entity, line.by_entity, entity, min(times[node], past.end)
        )
        drawn, size = edges[total + 1 : total + 1 + count], 0
        for place in range(len(own) - 1, max(len(own) - _SCANNED, 0) - 1, -1):
            log_weight = (line.time[own[place]] - times[node]) / (memory * past.unit)
            if size == count and log_weight + 12 < keys[-1]:
                break  # Gumbel noise passes 12 once in 160,000 draws
            key = log_weight - np.log(-np.log(_uniform(seed, entity, place)))
            if size < count or key > keys[-1]:
                slot = min(size, count - 1)
                while slot > 0 and keys[slot - 1] < key:
                    keys[slot], drawn[slot], slot = keys[slot - 1], drawn[slot - 1], slot - 1
                keys[slot], drawn[slot], size = key, own[place], min(size + 1, count)
        edges[total], nodes[total : total + 1 + size] = LOOP, node
        total += 1 + size
    return nodes[:total], edges[:total]
