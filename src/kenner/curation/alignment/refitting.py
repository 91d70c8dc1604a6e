"""The match weights, and their refitting to the two graphs at hand."""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit

from kenner.learn.linear import fit_weights
from kenner.learn.losses import logistic_loss

_STIFFNESS, _MOST_TEACHING, _SAMPLE = 3.0, 2000, 10_000
_FIXED = 1e6  # the stiffness of a weight that is a likelihood ratio as it stands
_AGAINST = {
    "usual_name",
    "usual_description",
    "usual_meaning",
    "other_numbers",
    "namesakes",
    "repeated_names",
    "conflict",
    "other_name",
    "only_conflict",
    "both_miss",
    "one_misses",
    "other_size",
}
_EITHER_WAY = {"bias", "named", "described", "encoded", "one_number"}


def scores(features: Mapping[str, np.ndarray], weights: Mapping[str, float]) -> np.ndarray:
    return np.asarray(sum(weights[name] * column for name, column in features.items()))


def sample(logits: np.ndarray, chance: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """About `size` rows, the doubtful ones above all, and how many rows each stands for."""
    said = expit(logits)
    interest = np.sqrt(said * (1 - chance) + chance * (1 - said)) + 0.01
    taken = (size * interest / (interest.sum() + 1e-9)).clip(0, 1)
    rows = np.flatnonzero(np.random.default_rng(0).random(len(logits)) < taken)
    return rows, 1 / taken[rows]


def refitted(
    features: Mapping[str, np.ndarray],
    logits: np.ndarray,
    chance: np.ndarray,
    prior: Mapping[str, float],
) -> dict[str, float]:
    """A step of expectation maximisation: the rivals of sure matches show what is no match."""
    rows, stands_for = sample(logits, chance, _SAMPLE)
    if not len(rows):
        return dict(prior)
    stands_for *= min(1, _MOST_TEACHING / (chance.sum() + 1))
    columns = np.column_stack([features[name][rows] for name in prior])
    return fitted(columns, chance[rows], stands_for, prior, _STIFFNESS)


def fitted(
    columns: np.ndarray,
    true: np.ndarray,
    stands_for: np.ndarray,
    prior: Mapping[str, float],
    stiffness: float,
) -> dict[str, float]:
    """Weights near `prior`. Agreement never counts against a pair, nor a difference for it."""
    signs = np.array([-1.0 if name in _AGAINST else 1.0 for name in prior])
    found = fit_weights(
        columns * signs,
        lambda logits: logistic_loss(logits, true, stands_for),
        np.array(list(prior.values())) * signs,
        np.array([_FIXED if name == "name_level" else stiffness for name in prior]),
        [None if name in _EITHER_WAY else 0.0 for name in prior],
    )
    return dict(zip(prior, (found * signs).tolist(), strict=True))
