"""Adagrad on the rows of a table that a gradient names."""

from typing import NamedTuple

import numpy as np

from kenner.learn.algebra import add_scaled, dot
from kenner.support.parallel import inner, kernel

EPSILON = 1e-8


class Gradient(NamedTuple):
    """Terms. Each adds to its `row`: factor * basis[place] + penalty * N3's gradient.

    Terms share their vectors: written out, they would take longer to store than to compute.
    """

    row: np.ndarray  # (terms,) int32; a row may repeat
    place: np.ndarray  # (terms,) int32
    factor: np.ndarray  # (terms,) float32
    penalty: np.ndarray  # (terms,) float32
    basis: np.ndarray  # (any, width)

    @classmethod
    def plain(cls, rows: np.ndarray, vectors: np.ndarray) -> "Gradient":
        """A vector for each of `rows`."""
        ones = np.ones(len(rows), np.float32)
        return cls(
            rows.astype(np.int32), np.arange(len(rows), dtype=np.int32), ones, 0 * ones, vectors
        )

    def by_row(self) -> "Gradient":
        """One key sorts faster than a stable argsort."""
        order = np.sort(self.row.astype(np.int64) << 32 | np.arange(len(self.row))) & 0xFFFFFFFF
        return self.terms(order)

    def terms(self, chosen: np.ndarray | slice) -> "Gradient":
        row, place, factor, penalty = (part[chosen] for part in self[:4])
        return Gradient(row, place, factor, penalty, self.basis)


@kernel
def adagrad(
    table: np.ndarray,  # (rows, width)
    squares: np.ndarray,  # summed squared gradients: (rows, width), or their means, (rows, 1)
    gradients: Gradient,  # by row
    rate: np.float32,
) -> None:
    """Update only the named rows, each once, with the sum of its terms."""
    start, total = 0, np.empty(table.shape[1], np.float32)
    while start < len(gradients.row):
        row = gradients.row[start]
        start = _add_up(table, gradients, start, total)
        _descend(table[row], squares[row], total, rate)


@kernel
def written_out(table: np.ndarray, gradients: Gradient) -> np.ndarray:
    """The gradient in the shape of `table`, from terms in the order of their rows."""
    start, out = 0, np.zeros_like(table)
    while start < len(gradients.row):
        start = _add_up(table, gradients, start, out[gradients.row[start]])
    return out


@inner
def _add_up(table: np.ndarray, gradients: Gradient, start: int, total: np.ndarray) -> int:
    """Sum the terms of the row that begins at `start`, and return where the next one begins."""
    row, first = gradients.row[start], gradients.basis[gradients.place[start]]
    end, factor, penalty = start + 1, gradients.factor[start], gradients.penalty[start]
    for i in range(len(total)):
        total[i] = factor * first[i]
    while end < len(gradients.row) and gradients.row[end] == row:
        add_scaled(gradients.basis[gradients.place[end]], gradients.factor[end], total)
        end, penalty = end + 1, penalty + gradients.penalty[end]
    if penalty:
        _add_n3(table[row], penalty, total)
    return end


@inner
def _add_n3(vector: np.ndarray, weight: np.float32, out: np.ndarray) -> None:
    half = len(vector) // 2
    imaginary, out_im = vector[half:], out[half:]
    for i in range(half):
        real, other = vector[i], imaginary[i]
        pull = np.float32(3) * weight * np.sqrt(real * real + other * other)
        out[i] += pull * real
        out_im[i] += pull * other


@inner
def _descend(
    vector: np.ndarray, square: np.ndarray, gradient: np.ndarray, rate: np.float32
) -> None:
    tiny = np.float32(EPSILON)
    if len(square) == 1:
        square[0] += dot(gradient, gradient) / np.float32(len(gradient))
        add_scaled(gradient, -rate / (np.sqrt(square[0]) + tiny), vector)
    else:
        for i in range(len(gradient)):
            square[i] += gradient[i] * gradient[i]
            vector[i] -= rate * gradient[i] / (np.sqrt(square[i]) + tiny)
