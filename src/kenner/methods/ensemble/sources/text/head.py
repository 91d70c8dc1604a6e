"""A relation-aware bi-encoder's two towers, over the vectors of a frozen encoder.

The same lines run on NumPy arrays, to answer, and on PyTorch tensors, to train.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kenner.methods.ensemble.sources.text.lexicon import OVERLAPS

SHARPNESS = 16.0
HIDDEN = 512
PER_STEP = ("diagonal", "gate", "shift", "overlap")


def _unchanged(values: Any) -> Any:
    return values


class Head(NamedTuple):
    """d is the encoder's width, h the hidden one."""

    centre: Any  # (d,) the mean vector
    diagonal: Any  # (steps, d)
    gate: Any  # (steps, h)
    shift: Any  # (steps, h)
    overlap: Any  # (steps, overlaps, 2): the weights of each overlap and of its cube
    asked_in: Any  # (d, h)
    asked_out: Any  # (h, d)
    answer_in: Any  # (d, h)
    answer_out: Any  # (h, d)

    @classmethod
    def untrained(cls, centre: np.ndarray, n_directed: int, seed: int) -> "Head":
        """One that scores by cosine."""
        rng = np.random.default_rng(seed)
        inward = rng.standard_normal((2, len(centre), HIDDEN), np.float32) * np.float32(0.1)
        parts = {
            name: np.zeros(shape, np.float32) for name, shape in shapes(len(centre), 0).items()
        }
        parts |= {"centre": centre, "asked_in": inward[0], "answer_in": inward[1]}
        return cls(**parts).grown(n_directed)

    def grown(self, n_directed: int) -> "Head":
        """A new step starts from the weights that all steps share."""
        more = n_directed - len(self.diagonal)
        own = {name: getattr(self, name) for name in PER_STEP}
        padding = {name: [(0, more)] + [(0, 0)] * (part.ndim - 1) for name, part in own.items()}
        return self._replace(**{name: np.pad(own[name], padding[name]) for name in own})

    def query(
        self, vectors: Any, directed_relations: Any, dropped: Callable[[Any], Any] = _unchanged
    ) -> Any:
        """(n, d) from the asked entities' vectors. Its product with an `answer` is a logit."""
        centred = dropped(vectors - self.centre)
        hidden = (
            10 * (centred @ self.asked_in) * (1 + self.gate[directed_relations])
            + self.shift[directed_relations]
        )
        learned = dropped(hidden.clip(min=0)) @ self.asked_out
        return SHARPNESS * (centred * (1 + self.diagonal[directed_relations]) + learned / 50)

    def answer(self, vectors: Any, dropped: Callable[[Any], Any] = _unchanged) -> Any:
        centred = dropped(vectors - self.centre)
        return centred + dropped((centred @ self.answer_in).clip(min=0)) @ self.answer_out / 5

    def lift(self, kind: int, directed_relations: Any, overlap: Any) -> Any:
        """What overlaps of one kind add to their pairs' logits."""
        weights = self.overlap[:, kind][directed_relations]
        return 20 * overlap * (weights[:, 0] + weights[:, 1] * overlap * overlap)


def shapes(width: int, n_directed: int) -> dict[str, tuple[int, ...]]:
    return {
        "centre": (width,),
        "diagonal": (n_directed, width),
        "gate": (n_directed, HIDDEN),
        "shift": (n_directed, HIDDEN),
        "overlap": (n_directed, len(OVERLAPS), 2),
        **dict.fromkeys(("asked_in", "answer_in"), (width, HIDDEN)),
        **dict.fromkeys(("asked_out", "answer_out"), (HIDDEN, width)),
    }
