"""Holding whole entities out, with all their facts."""

from dataclasses import replace

import numpy as np

from kenner.graph.graph import Graph

_SHARE_OF_FACTS, _MOST_FACTS = 0.1, 20_000  # that all the unseen entities have together
_LARGEST = 0.02  # of those facts, for one of them: a new entity is seldom a hub


def choose_unseen(graph: Graph, seed: int) -> np.ndarray:
    """Entities that have facts, in random order."""
    degrees, most = graph.index.degrees, min(_SHARE_OF_FACTS * len(graph.facts), _MOST_FACTS)
    typical = np.median(degrees[degrees > 0])
    order = np.random.default_rng(seed).permutation(len(degrees))
    order = order[(degrees[order] > 0) & (degrees[order] <= max(_LARGEST * most, typical))]
    return order[np.cumsum(degrees[order]) <= most]


def without_entities(graph: Graph, entities: np.ndarray) -> Graph:
    return replace(graph, facts=graph.facts[~touching(graph, entities)])


def touching(graph: Graph, entities: np.ndarray) -> np.ndarray:
    return np.asarray(np.isin(graph.facts[:, [0, 2]], entities).any(axis=1))
