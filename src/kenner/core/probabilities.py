"""The probability of any numbered fact: stored, false or unknown."""

import numpy as np

from kenner.core.contract import Answerer, Assessment
from kenner.graph.facts import fully_named
from kenner.graph.graph import Graph
from kenner.support.errors import InputError


def count_missing(graph: Graph, share: float) -> float:
    if not 0 < share < np.inf:
        raise InputError(f"--missing must be a share above 0, such as 0.1, not {share}.")
    return share * max(len(graph.facts) + len(graph.valid), 1)


def assess(method: Answerer, facts: np.ndarray, missing: float) -> tuple[Assessment, np.ndarray]:
    """For any numbered facts, NaN where a name is unknown; and which are known to be true."""
    graph = method.graph
    named = fully_named(facts)
    true, false = np.zeros((2, len(facts)), bool)
    true[named], false[named] = graph.status(facts[named])
    result = Assessment(np.full(len(facts), np.nan), np.full(len(facts), np.nan))
    result.probability[true], result.probability[false] = 1, 0
    unknown = named & ~true & ~false
    result.score[unknown], result.probability[unknown] = method.assess(
        facts[unknown], count_missing(graph, missing)
    )
    return result, true
