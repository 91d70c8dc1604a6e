"""What a curator's verdicts on some pairs say about the others."""

import numpy as np
import polars as pl
from scipy.special import expit

from kenner.curation.matching.vectors import incidence

TRAITS = ["shared_of_fewer", "types", "description", "conflicts"]  # that verdicts reweigh
_STIFFNESS, _SURE = 2.5, 6.0


def corrected(pairs: pl.DataFrame, odds: np.ndarray) -> np.ndarray:
    """Moved towards the verdicts on pairs with the same variation, differing words or evidence."""
    if not pairs["verdict"].count():
        return odds
    traits = pairs.select(
        pl.struct("prior").hash(0),
        words=pl.struct("prior", "only_short", "only_long").hash(1),
        **{
            name: (pl.col(name).fill_nan(-1).sign() + 2).cast(int).hash(i)
            for i, name in enumerate(TRAITS, 2)
        },
    ).to_numpy()
    return shifted(odds, traits, pairs["verdict"].to_numpy())


def shifted(odds: np.ndarray, traits: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """Log odds with a shift for each of their (n, k) traits, fitted to the outcomes that are known.

    An outcome is 1, 0 or NaN.
    """
    from kenner.learn.linear import minimise

    decided = ~np.isnan(outcomes)
    held = incidence(np.repeat(np.arange(len(odds)), traits.shape[1]), traits.ravel(), len(odds))
    held = held[:, np.unique(held[decided].indices)]
    known, verdicts, said = held[decided], outcomes[decided], odds[decided]

    def loss(shifts: np.ndarray) -> tuple[float, np.ndarray]:
        moved = said.clip(-_SURE, _SURE) + known @ shifts
        total = np.logaddexp(0, moved).sum() - verdicts @ moved + _STIFFNESS * shifts @ shifts / 2
        return total, known.T @ (expit(moved) - verdicts) + _STIFFNESS * shifts

    return np.asarray(odds + held @ minimise(loss, np.zeros(held.shape[1]), 100))
