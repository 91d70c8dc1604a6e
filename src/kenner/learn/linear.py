"""The one linear fitter: L-BFGS on any smooth loss of the scores, with a Gaussian prior."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kenner.support.parallel import blas_threads


def minimise(
    objective: Callable[[np.ndarray], tuple[Any, ...]],
    start: np.ndarray,
    iterations: int,
    *,
    memory: int = 10,
    tolerance: float = 1e7 * sys.float_info.epsilon,  # SciPy's own
    bounds: Sequence[tuple[float | None, float | None]] | None = None,
    advance: Callable[[float], None] = lambda _: None,
) -> np.ndarray:
    """The lowest point of `objective`, which gives its value and gradient first.

    `memory` past steps stand in for the Hessian. `advance` moves a progress bar by iterations.
    """
    from scipy.optimize import minimize

    with blas_threads(1):
        found = minimize(
            lambda point: objective(point)[:2],
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            callback=lambda _: advance(1),
            options={"maxiter": iterations, "maxcor": memory, "ftol": tolerance},
        )
    return np.asarray(found.x)


def fit_weights(
    columns: np.ndarray,
    loss: Callable[[np.ndarray], tuple[Any, ...]],
    prior: np.ndarray,
    stiffness: float | np.ndarray,
    lowest: Sequence[float | None] | None = None,
) -> np.ndarray:
    """Weights of (rows, k) columns that minimise `loss`, pulled towards `prior`."""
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
    return np.asarray(
        minimise(objective, prior * spread, 80, tolerance=1e-7, bounds=bounds) / spread
    )
