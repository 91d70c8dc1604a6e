"""A few facts that show how a graph was read."""

import numpy as np
import polars as pl

from kenner.graph.graph import Graph

_SAMPLED = 100_000


def example_facts(graph: Graph, count: int) -> pl.DataFrame:
    """By label, and with their times: one of each of the largest relations, then any others."""
    facts = graph.events if graph.time_kind else graph.facts
    facts = facts[:: len(facts) // _SAMPLED + 1]
    _, firsts, sizes = np.unique(facts[:, 1], return_index=True, return_counts=True)
    spread = np.linspace(0, len(facts) - 1, min(count, len(facts)), dtype=int)[::-1]
    places = dict.fromkeys([*firsts[np.argsort(-sizes, kind="stable")], *spread])
    chosen = facts[list(places)[:count]]
    examples = graph.name(chosen, labels=True)
    return examples.with_columns(graph.time_texts(chosen[:, 3])) if graph.time_kind else examples
