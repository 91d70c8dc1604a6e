"""A linear softmax over each group's options and "none" (a conditional logit), and its fitting."""

from collections.abc import Mapping

import numpy as np

from kenner.io.schema import Via
from kenner.learn.linear import minimise

Weights = Mapping[str, float]


def chances(features: Mapping[str, np.ndarray], weights: Weights, group: np.ndarray) -> np.ndarray:
    """Of each option, among those with its `group` number and "none", whose score is 0."""
    return _softmax(scores(features, weights), group)[0]


def scores(features: Mapping[str, np.ndarray], weights: Weights) -> np.ndarray:
    terms = (weights[name] * values.astype(float) for name, values in features.items())
    return sum(terms, np.array(weights["bias"]))


def fitted(
    features: Mapping[str, np.ndarray],
    group: np.ndarray,
    right: np.ndarray,
    prior: Weights,
    pull: float | np.ndarray,
) -> dict[str, float]:
    """The likeliest weights, drawn towards `prior`, so that a few examples change little.

    `pull` may be given for each weight, the bias first.
    """
    names = ["bias", *features]
    table = np.column_stack([np.ones(len(group)), *features.values()])  # (options, weights)
    start, wanted = np.array([prior[name] for name in names]), table[right].sum(0)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        shares, log_totals = _softmax(table @ weights, group)
        away = weights - start
        value = log_totals.sum() - wanted @ weights + (pull * away) @ away / 2
        return value, shares @ table - wanted + pull * away

    best = minimise(loss, start, 200, memory=30)
    return {**prior, **dict(zip(names, best.tolist(), strict=True))}


def weights_schema(like: Weights) -> Via:
    def restored(stored: Weights) -> dict[str, float]:
        weights = {name: float(stored[name]) for name in like}
        if not np.isfinite(list(weights.values())).all():
            raise ValueError("a weight is not a number")
        return weights

    return Via({str: float}, restored)


def best_of_groups(group: np.ndarray, merit: np.ndarray) -> np.ndarray:
    """The place of each group's best option; of equals, the first."""
    order = np.lexsort((-merit, group))
    return order[np.unique(group[order], return_index=True)[1]]


def _softmax(scores: np.ndarray, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    top = np.zeros(group.max(initial=-1) + 1)
    np.maximum.at(top, group, scores)
    odds = np.exp(scores - top[group])
    totals = np.bincount(group, odds, len(top)) + np.exp(-top)
    return odds / totals[group], top + np.log(totals)
