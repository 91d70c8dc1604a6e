"""The chance of each pair, when an entity has one partner or none."""

import numpy as np

from kenner.curation.matching.pairs import Pairs

_STEPS = 12


def log_odds(pairs: Pairs, weights: np.ndarray) -> np.ndarray:
    """Of each pair's being in a matching whose chance is the product of its pairs' exp(`weights`).

    This is belief propagation (Williams and Lau, 2014), exact where the pairs form no cycle.
    """
    weights = weights.clip(-30, 25)  # so that a sum less one of its terms keeps some digits
    odds, ends = np.exp(weights), [np.ascontiguousarray(end, np.intp) for end in pairs.T]
    free = [np.ones(len(pairs)), np.ones(len(pairs))]  # the chance that no rival takes that end
    for _ in range(_STEPS):
        for side, end in enumerate(ends):
            claims = odds * free[1 - side]
            free[side] = 1 / (1 + (np.bincount(end, claims)[end] - claims))
    return np.asarray(weights + np.log(free[0] * free[1]))
