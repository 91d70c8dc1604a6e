"""Small graphs of many shapes, cut from large ones, for the scorers to learn from in advance."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array, csgraph

from kenner.evaluation.splits import folds
from kenner.graph.graph import Graph
from kenner.io.readers import read


def cuts(whole: Graph, rng: np.random.Generator) -> Iterator[tuple[Graph, np.ndarray]]:
    """Each is a graph, and a mask of the facts to hold out of it."""

    def thinned(size: int, share: float) -> Graph:
        return _part(whole, _ball(whole, size, rng) & (rng.random(len(whole.facts)) < share))

    for size in (600, 2500, 12_000):
        yield at_random(thinned(size, 1), rng)
    yield at_random(_part(whole, _core(whole, int(rng.integers(8000, 25_000)))), rng)
    yield at_random(thinned(25_000, 0.3), rng)
    sparse = thinned(20_000, 0.35)  # what is left of it is nearly a tree
    yield sparse, ~_spanning(sparse, rng) & (rng.random(len(sparse.facts)) < 0.7)
    pairs = whole.facts[_ball(whole, 4000, rng)][:, [0, 2]].tolist()
    yield at_random(read([(str(a), "linked", str(b)) for a, b in pairs], undirected=True), rng)


def at_random(graph: Graph, rng: np.random.Generator) -> tuple[Graph, np.ndarray]:
    return graph, folds(graph.facts, len(graph.facts) // 7, 1, rng)[0]


def _part(whole: Graph, kept: np.ndarray) -> Graph:
    facts = whole.facts[kept]
    return read(whole.name(facts), entities=whole.entities.table[np.unique(facts[:, [0, 2]])])


def _first(graph: Graph, place: np.ndarray, size: int) -> np.ndarray:
    """The facts among the entities with the lowest places: about `size` of them."""
    later = place[graph.facts[:, [0, 2]]].max(axis=1)
    return np.asarray(later <= np.sort(later)[:size][-1])


def _core(graph: Graph, size: int) -> np.ndarray:
    return _first(graph, np.argsort(np.argsort(-graph.index.degrees, kind="stable")), size)


def _ball(graph: Graph, size: int, rng: np.random.Generator) -> np.ndarray:
    """Around a random entity. Hubs are costly to pass, or the ball would be one star."""
    ends, degrees = graph.facts[:, [0, 2]], graph.index.degrees
    cost = rng.exponential(np.sqrt(degrees[ends].sum(axis=1)))
    links = coo_array((cost, tuple(ends.T)), (len(degrees),) * 2)
    well_linked = np.argsort(-degrees, kind="stable")[: len(degrees) // 50]
    distance = csgraph.dijkstra(links, directed=False, indices=rng.choice(well_linked))
    return _first(graph, distance, size)


def _spanning(graph: Graph, rng: np.random.Generator) -> np.ndarray:
    """The facts of a random spanning forest."""
    order = rng.permutation(len(graph.facts))
    ends, first = np.unique(graph.facts[order][:, [0, 2]], axis=0, return_index=True)
    links = coo_array((first + 1, tuple(ends.T)), (len(graph.entities),) * 2)
    kept = order[csgraph.minimum_spanning_tree(links).data.astype(int) - 1]
    return np.isin(np.arange(len(order)), kept)
