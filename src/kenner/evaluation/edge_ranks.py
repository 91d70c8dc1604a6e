"""The filtered MRR of bare scores, by which a part of a method can choose its settings."""

from collections.abc import Callable

import numpy as np

from kenner.evaluation.metrics import mean_reciprocal_rank
from kenner.evaluation.ranks import fair_ranks
from kenner.graph.graph import Graph
from kenner.support.parallel import slices
from kenner.support.sizes import batch_size


def edge_mrr(score: Callable[[np.ndarray], np.ndarray], knowing: Graph, edges: np.ndarray) -> float:
    """`score` gives (q, entities) for (q, 2) queries. `knowing` filters, and must hold `edges`."""
    ranks: list[np.ndarray] = []
    for part in slices(len(edges), 4 * batch_size(len(knowing.entities))):
        queries = np.ascontiguousarray(edges[part, :2])
        scores = score(queries)
        own = np.take_along_axis(scores, edges[part, 2:], axis=1)
        scores[knowing.settled(queries)] = -np.inf
        ranks += map(fair_ranks, own, scores)
    return mean_reciprocal_rank(np.concatenate(ranks))
