"""From an answer's share of a softmax to the probability that it is a missing answer.

`best` is the query's highest log share, and `crowd` how many more answers it may lack. Further
columns may be given if they never fall as the share rises.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from kenner.learn.linear import fit_weights
from kenner.learn.losses import MOST_LIKELY, logistic_loss

_LEAST_SHARE = 1e-4  # rows with less say nothing about the answers that people look at


def calibrated(
    weights: Sequence[float], log_shares: np.ndarray, best: float, crowd: float, *more: np.ndarray
) -> np.ndarray:
    columns = _columns(log_shares, best, crowd, *more)
    return np.minimum(expit((columns * weights).sum(axis=1)), MOST_LIKELY)


def fit_calibration(
    true: np.ndarray, log_shares: np.ndarray, best: np.ndarray, crowd: np.ndarray, *more: np.ndarray
) -> list[float]:
    """Each argument has a value for each candidate of some whole queries."""
    used = log_shares > np.log(_LEAST_SHARE)
    identity = np.array([1.0, 1.0, 0, 0, 0, 0, *[0] * len(more)])
    if not used.any():
        return identity.tolist()
    columns, true = _columns(*(part[used] for part in (log_shares, best, crowd, *more))), true[used]
    # The shares' weights stay positive, so that probabilities keep the order of the scores.
    lowest = [0.2, 0.0, None, None, None, None, *[0.0] * len(more)]
    return fit_weights(columns, lambda z: logistic_loss(z, true), identity, 3.0, lowest).tolist()


def _columns(
    log_shares: np.ndarray, best: float | np.ndarray, crowd: float | np.ndarray, *more: np.ndarray
) -> np.ndarray:
    """Beta calibration, shifted by what hints that the query lacks more than one answer."""
    against = -np.log1p(-np.minimum(np.exp(log_shares), 1 - 1e-6))
    few, many = crowd / (crowd + 0.1), np.log1p(crowd)
    return np.column_stack(np.broadcast_arrays(log_shares, against, best, few, many, 1.0, *more))
