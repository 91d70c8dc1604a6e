"""Keeping a few facts back from a fit, to test its probabilities on."""

from dataclasses import replace

import numpy as np

from kenner.evaluation.splits import folds
from kenner.graph.graph import Graph

_TESTED_SHARE, _FEWEST_TESTED, _MOST_TESTED = 0.05, 50, 1000


def reliability_split(graph: Graph) -> tuple[Graph, np.ndarray]:
    """The graph without the facts to test on, and those: the latest ones if it is dated."""
    stored = graph.history if graph.time_kind else graph.facts
    size = min(int(_TESTED_SHARE * len(stored)), _MOST_TESTED)
    if size >= _FEWEST_TESTED and graph.time_kind:
        late = stored[:, 3] >= stored[-size, 3]
        if late.mean() <= 2 * _TESTED_SHARE and len(np.unique(stored[~late, 3])) > 2:
            return graph.retracting(stored[late]), stored[late]
    elif size >= _FEWEST_TESTED:
        for held in folds(stored, size, 1, np.random.default_rng(0)):
            return replace(graph, facts=stored[~held]), stored[held]
    return graph, stored[:0]
