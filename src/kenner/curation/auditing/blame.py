"""Explaining away: a true fact beside a slip looks odd too, as with two birthplaces."""

from collections.abc import Callable

import numpy as np
import polars as pl

from kenner.graph.facts import both_ways, without
from kenner.graph.graph import Graph

_SUSPECT = 0.03  # odds
_FEW_FACTS, _FEW_ANSWERS = 40, 3  # an entity or query with more is not upset by one slip


def shared_out(
    graph: Graph, odds: np.ndarray, odds_in: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> np.ndarray:
    """The `odds` that each fact is wrong, once suspects no longer count against one another.

    `odds_in(copy, rows)` judges some of the graph's facts again in a copy that lacks others.
    """
    led, leader = _followers(graph, odds)
    if not len(led):
        return odds
    after = np.minimum(odds_in(without(graph.facts, graph.facts[leader]), led), odds[led])
    # The doubt that goes when its leader goes is a rival explanation of the same oddity.
    rival = (odds[led] - after) / (1 + after)
    rivals = np.bincount(leader, rival, len(odds))
    shared = odds / (1 + rivals)
    instead = rival / (1 + odds + rivals)[leader]
    shared[led] = (after + instead) / (1 - instead)
    return np.asarray(shared)


def _followers(graph: Graph, odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The suspects that have a worse one beside them, and those, which have none."""
    suspects = np.flatnonzero(odds >= _SUSPECT)
    suspects = suspects[np.argsort(-odds[suspects], kind="stable")]
    edges, index = both_ways(graph.facts[suspects]), graph.index
    is_small = index.degrees[edges[:, 0]] <= _FEW_FACTS
    ends = pl.DataFrame(
        {
            "place": np.tile(np.arange(len(suspects)), 2),
            "entity": edges[:, 0],
            "directed": np.where(is_small, -1, edges[:, 1]),
        }
    ).filter(is_small | (index.answer_counts(edges) <= _FEW_ANSWERS))
    ends = ends.with_columns(worst=pl.col("place").min().over("entity", "directed"))
    worst = np.arange(len(suspects))
    np.minimum.at(worst, ends["place"].to_numpy(), ends["worst"].to_numpy())
    follows = (worst != np.arange(len(worst))) & (worst[worst] == worst)
    # Twins are one statement, and no rivals.
    pairs = np.sort(graph.facts[suspects][:, ::2], axis=1)
    follows &= (pairs != pairs[worst]).any(axis=1)
    return suspects[follows], suspects[worst[follows]]
