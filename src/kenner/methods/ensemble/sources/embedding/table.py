"""The vectors being learned, entities and then directed relations, with their optimiser's state."""

from concurrent.futures import Executor
from typing import NamedTuple, Protocol

import numpy as np

from kenner.learn.adagrad import Gradient, adagrad
from kenner.learn.process_group import Arrays
from kenner.methods.ensemble.sources.embedding.batches import TrainingBatch
from kenner.methods.ensemble.sources.embedding.gradient import gradients, room_needed
from kenner.methods.ensemble.sources.quantised import Quantised
from kenner.support.parallel import side_by_side, slices, thread_count

# Were both small, training would start on a saddle.
_ENTITY_SPREAD, _RELATION_SPREAD = 1e-3, 0.3
_SMALLEST_PART = 100  # queries; thinner matrix products waste the core
_BLOCK = 16_384


class Table(Protocol):
    def step(self, batch: TrainingBatch, n3_weight: float, rate: float, pool: Executor) -> None: ...

    def assign(self, rows: np.ndarray, vectors: np.ndarray, squares: np.ndarray) -> None: ...

    def last_rows(self, first: int) -> np.ndarray: ...

    def quantised(self) -> Quantised: ...

    def state(self) -> Arrays:
        """The part that this process holds."""

    def restore(self, state: Arrays) -> None: ...


class Shape(NamedTuple):
    n_entities: int
    n_directed: int
    width: int
    row_wise: bool  # Adagrad keeps one number a row: half the memory, and slower to learn

    @property
    def n_rows(self) -> int:
        return self.n_entities + self.n_directed

    def untrained(self, seed: int, part: int = 0, parts: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Every `parts`-th row of a table that depends on the seed alone, and Adagrad's state."""
        rng, own = np.random.default_rng(seed), np.arange(part, self.n_rows, parts)
        vectors = np.empty((len(own), self.width), np.float32)
        for block in slices(self.n_rows, _BLOCK):
            drawn = rng.standard_normal((block.stop - block.start, self.width), np.float32)
            places = slice(*np.searchsorted(own, [block.start, block.stop]))
            spread = np.where(own[places, None] < self.n_entities, _ENTITY_SPREAD, _RELATION_SPREAD)
            vectors[places] = drawn[own[places] - block.start] * spread.astype(np.float32)
        return vectors, np.zeros((len(own), 1 if self.row_wise else self.width), np.float32)


class LocalTable:
    """In this process's memory, with each batch shared out among the cores."""

    def __init__(self, vectors: np.ndarray, squares: np.ndarray) -> None:
        self.vectors, self.squares, self._basis = vectors, squares, vectors[:0]

    def step(self, batch: TrainingBatch, n3_weight: float, rate: float, pool: Executor) -> None:
        self.descend(self.gradient(self.vectors, batch, n3_weight, pool), rate, pool)

    def gradient(
        self, table: np.ndarray, batch: TrainingBatch, n3_weight: float, pool: Executor
    ) -> Gradient:
        """By row of `table`, and valid until the next call."""
        count = max(1, min(thread_count(), len(batch.asked) // _SMALLEST_PART))
        parts = [batch.part(number, count) for number in range(count)]
        starts = np.cumsum([0, *map(room_needed, parts)], dtype=np.int32)
        if len(self._basis) < starts[-1]:
            self._basis = np.empty((2 * starts[-1], table.shape[1]), np.float32)

        def terms(n: int) -> tuple[np.ndarray, ...]:
            own = gradients(table, parts[n], n3_weight, self._basis[starts[n] :])
            return own.row, own.place + starts[n], own.factor, own.penalty

        columns = zip(*side_by_side(pool, terms, count), strict=True)
        return Gradient._make([*map(np.concatenate, columns), self._basis]).by_row()

    def descend(self, gradient: Gradient, rate: float, pool: Executor) -> None:
        if not len(rows := gradient.row):
            return
        count = max(1, min(thread_count(), len(rows) // (5 * _SMALLEST_PART)))
        cuts = [*np.searchsorted(rows, rows[np.arange(count) * len(rows) // count]), len(rows)]

        def update(n: int) -> None:
            own = gradient.terms(slice(cuts[n], cuts[n + 1]))
            adagrad(self.vectors, self.squares, own, np.float32(rate))

        side_by_side(pool, update, count)

    def assign(self, rows: np.ndarray, vectors: np.ndarray, squares: np.ndarray) -> None:
        self.vectors[rows], self.squares[rows] = vectors, squares[:, None]

    def last_rows(self, first: int) -> np.ndarray:
        return self.vectors[first:].copy()

    def quantised(self) -> Quantised:
        return Quantised.of(self.vectors)

    def state(self) -> Arrays:
        return {"vectors": self.vectors, "squares": self.squares}

    def restore(self, state: Arrays) -> None:
        self.vectors, self.squares = state["vectors"], state["squares"]
