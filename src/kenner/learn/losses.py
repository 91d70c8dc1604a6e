"""The two kinds of training rows: rivals under a softmax, and facts that are true or not."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from scipy.special import expit

from kenner.support.parallel import kernel

_RUN = 8
MOST_LIKELY = 0.999  # a probability of 1 is kept for known facts


@dataclass(frozen=True)
class _Rows:
    features: np.ndarray  # (rows, features)
    offset: np.ndarray  # (rows,) added to each score, to undo uneven sampling

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def select(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def shifted(self, scores: np.ndarray) -> Self:
        """Rows whose loss is that of these, with `scores` added to whatever is given."""
        return replace(self, offset=self.offset + scores)

    def __len__(self) -> int:
        return len(self.offset)


@dataclass(frozen=True)
class RankingExamples(_Rows):
    """Each held-out answer competes with its query's rivals, as in a filtered ranking."""

    opens: np.ndarray  # (rows,) bool: the first row of a query
    # (rows,): 0 for a rival; an answer's gain, usually 1; for REST, how many it stands for.
    wanted: np.ndarray
    is_rest: np.ndarray  # (rows,) bool
    crowd: np.ndarray  # (rows,) the query's known answers times the share of facts held out

    @property
    def first(self) -> np.ndarray:
        return np.append(np.flatnonzero(self.opens), len(self))

    def loss(self, scores: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        weights = np.exp(np.clip(scores + self.offset, -80, 80))
        return _softmax_loss(weights, self.first, self.wanted, self.is_rest)


@dataclass(frozen=True)
class BinaryExamples(_Rows):
    true: np.ndarray  # (rows,) bool

    @property
    def first(self) -> np.ndarray:
        """Runs of rows that go into a batch together, as a query's rivals do."""
        return np.append(np.arange(0, len(self), _RUN), len(self))

    def loss(self, scores: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        return logistic_loss(scores + self.offset, self.true)


def logistic_loss(
    logits: np.ndarray, true: np.ndarray, weight: np.ndarray | float = 1.0
) -> tuple[float, np.ndarray, np.ndarray]:
    """`true` is 0 or 1, or a share between."""
    chance = expit(logits)
    total = (weight * (np.logaddexp(0, logits) - true * logits)).sum()
    gradient = chance - true
    # A row that is confidently wrong has a Hessian of 0, and trees would never split it off.
    hessian = np.maximum(chance * (1 - chance), np.abs(gradient) / 4)
    return total, weight * gradient, weight * hessian


@kernel
def _softmax_loss(
    weights: np.ndarray, first: np.ndarray, wanted: np.ndarray, is_rest: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    gradient, hessian = np.empty(len(weights), np.float32), np.empty(len(weights), np.float32)
    total = 0.0
    for q in range(len(first) - 1):
        rivals = 0.0
        for row in range(first[q], first[q + 1]):
            if wanted[row] == 0 or is_rest[row]:
                rivals += weights[row]
        pull = pull_squared = 0.0
        for row in range(first[q], first[q + 1]):
            if wanted[row] > 0:
                normaliser = rivals if is_rest[row] else rivals + weights[row]
                share = weights[row] / normaliser
                total -= wanted[row] * np.log(share)
                pull += wanted[row] / normaliser
                pull_squared += wanted[row] / normaliser**2
                gradient[row] = wanted[row] * (share - 1)
                hessian[row] = wanted[row] * share * (1 - share)
        for row in range(first[q], first[q + 1]):
            if wanted[row] == 0 or is_rest[row]:
                gradient[row] = weights[row] * pull - wanted[row]
                hessian[row] = max(weights[row] * pull - weights[row] ** 2 * pull_squared, 0.0)
    return total, gradient, hessian
