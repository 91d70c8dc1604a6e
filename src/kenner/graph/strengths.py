"""Weights, confidences and ratings on one scale, whatever their units."""

import numpy as np
import polars as pl

from kenner.graph.facts import as_facts, places_in
from kenner.graph.graph import Graph
from kenner.support.caching import cached_property

USUAL = 0.5


class Strengths:
    """A fact's strength is its weight's percentile within its relation, between 0 and 1."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    @property
    def differ(self) -> bool:
        return bool((self._of_weighted != USUAL).any())

    def of(self, facts: np.ndarray) -> np.ndarray:
        """A fact without a weight is of the usual strength."""
        if not len(self._graph.weighted):
            return np.full(len(facts), USUAL, np.float32)
        own = np.append(self._of_weighted, np.float32(USUAL))
        return np.asarray(own[places_in(self._graph.weighted, facts)])

    @cached_property
    def of_edges(self) -> np.ndarray:
        """(edges,) in the order of the graph's index."""
        index = self._graph.index
        sources = np.repeat(index.group_source, index.group_sizes)
        return self.of(as_facts(np.column_stack([sources, index.edge_relation, index.target])))

    @cached_property
    def _of_weighted(self) -> np.ndarray:
        rows = pl.DataFrame({"relation": self._graph.weighted[:, 1], "weight": self._graph.weights})
        percentile = ((pl.col("weight").rank() - 0.5) / pl.len()).over("relation")
        return rows.select(percentile.cast(pl.Float32)).to_series().to_numpy()
