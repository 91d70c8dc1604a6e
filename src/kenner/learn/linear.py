"""The one linear fitter: L-BFGS on any smooth loss of the scores, with a Gaussian prior."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np


def fit_weights(
    columns: np.ndarray,
    loss: Callable[[np.ndarray], tuple[Any, ...]],
    prior: np.ndarray,
    stiffness: float | np.ndarray,
    lowest: Sequence[float | None] | None = None,
) -> np.ndarray:
    """Weights of (rows, k) columns that minimise `loss`, pulled towards `prior`."""
    from scipy.optimize import minimize

    spread = columns.std(axis=0) + 0.1  # the optimiser converges sooner on equal scales
    scaled = (columns / spread).astype(np.float64)

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        total, gradient = loss(scaled @ point)[:2]
        away = point / spread - prior
        pull = stiffness * away
        return total + pull @ away / 2, gradient @ scaled + pull / spread

    bounds = None
    if lowest is not None:
        bounds = [
            (low if low is None else low * s, None) for low, s in zip(lowest, spread, strict=True)
        ]
    options = {"maxiter": 80, "ftol": 1e-7}
    found = minimize(
        objective, prior * spread, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return np.asarray(found.x / spread)
