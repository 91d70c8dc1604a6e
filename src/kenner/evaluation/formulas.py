"""Holding out LTL formulas, and how often a model's first trace for them is right."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.1, 1000


@dataclass(frozen=True)
class Accuracy:
    syntactic: float  # the first trace is the solver's
    semantic: float  # the first trace satisfies the formula
    formulas: int

    @classmethod
    def of(cls, outcomes: Sequence[tuple[bool, bool]]) -> "Accuracy":
        """From whether each first trace is the solver's, and whether it satisfies its formula."""
        same, satisfying = np.mean(outcomes, axis=0).tolist()
        return cls(same, satisfying, len(outcomes))


def split_formulas(formulas: Sequence[str], rng: np.random.Generator) -> list[np.ndarray]:
    """The places of those held out and of those to learn from. One place stands for all repeats."""
    places = np.array([*{formula: place for place, formula in enumerate(formulas)}.values()])
    count = min(int(_HELD_OUT_SHARE * len(places)), _MOST_HELD_OUT)
    return np.split(rng.permutation(places), [count])
