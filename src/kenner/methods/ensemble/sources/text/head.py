"""A relation-aware bi-encoder's two towers, over the vectors of a frozen encoder.

The same lines run on NumPy arrays, to answer, and on PyTorch tensors, to train.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kenner.io.schema import Array, Record
from kenner.methods.ensemble.sources.text.lexicon import OVERLAPS

SHARPNESS = 16.0
HIDDEN = 512
PER_RELATION = ("diagonal", "gate", "shift", "overlap")


def _unchanged(values: Any) -> Any:
    return values


class Head(NamedTuple):
    """d is the encoder's width, h the hidden one."""

    centre: Any  # (d,) the mean vector
    diagonal: Any  # (directed relations, d)
    gate: Any  # (directed relations, h)
    shift: Any  # (directed relations, h)
    overlap: Any  # (directed relations, overlaps, 2): the weights of each overlap and of its cube
    asked_in: Any  # (d, h)
    asked_out: Any  # (h, d)
    answer_in: Any  # (d, h)
    answer_out: Any  # (h, d)

    @classmethod
    def untrained(cls, centre: np.ndarray, n_directed: int, seed: int) -> "Head":
        """One that scores by cosine."""
        rng, width = np.random.default_rng(seed), len(centre)
        inward = rng.standard_normal((2, width, HIDDEN), np.float32) * np.float32(0.1)
        outward = np.zeros((2, HIDDEN, width), np.float32)
        shapes = (width,), (HIDDEN,), (HIDDEN,), (len(OVERLAPS), 2)
        diagonal, gate, shift, overlap = (np.zeros((n_directed, *own), "f4") for own in shapes)
        towers = inward[0], outward[0], inward[1], outward[1]
        return cls(centre, diagonal, gate, shift, overlap, *towers)

    def grown(self, n_directed: int) -> "Head":
        """A new relation starts from the weights that all share."""
        more = n_directed - len(self.diagonal)
        own = {name: getattr(self, name) for name in PER_RELATION}
        padding = {name: [(0, more)] + [(0, 0)] * (part.ndim - 1) for name, part in own.items()}
        return self._replace(**{name: np.pad(own[name], padding[name]) for name in own})

    def query(self, vectors: Any, directed: Any, dropped: Callable[[Any], Any] = _unchanged) -> Any:
        """(n, d) from the asked entities' vectors. Its product with an `answer` is a logit."""
        centred = dropped(vectors - self.centre)
        hidden = 10 * (centred @ self.asked_in) * (1 + self.gate[directed]) + self.shift[directed]
        learned = dropped(hidden.clip(min=0)) @ self.asked_out
        return SHARPNESS * (centred * (1 + self.diagonal[directed]) + learned / 50)

    def answer(self, vectors: Any, dropped: Callable[[Any], Any] = _unchanged) -> Any:
        centred = dropped(vectors - self.centre)
        return centred + dropped((centred @ self.answer_in).clip(min=0)) @ self.answer_out / 5

    def lift(self, kind: int, directed: Any, overlap: Any) -> Any:
        """What overlaps of one kind add to their pairs' logits."""
        weights = self.overlap[:, kind][directed]
        return 20 * overlap * (weights[:, 0] + weights[:, 1] * overlap * overlap)


HEAD = Record(
    Head,
    {
        "centre": Array(np.floating, ("width",)),
        "diagonal": Array(np.floating, ("directed", "width")),
        "gate": Array(np.floating, ("directed", HIDDEN)),
        "shift": Array(np.floating, ("directed", HIDDEN)),
        "overlap": Array(np.floating, ("directed", len(OVERLAPS), 2)),
        **dict.fromkeys(("asked_in", "answer_in"), Array(np.floating, ("width", HIDDEN))),
        **dict.fromkeys(("asked_out", "answer_out"), Array(np.floating, (HIDDEN, "width"))),
    },
)
