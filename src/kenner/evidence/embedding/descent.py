"""Adagrad on the rows of a table that a gradient names."""

from typing import NamedTuple

import numpy as np

from kenner.evidence.embedding.algebra import add_scaled, dot
from kenner.support.parallel import inner, kernel

EPSILON = 1e-8


class Slopes(NamedTuple):
    """A gradient as terms. Each adds to its `row`: factor * basis[place] + penalty * N3's slope.

    Terms share their vectors: written out, they would take longer to store than to compute.
    """

    row: np.ndarray  # (terms,) int32; a row may repeat
    place: np.ndarray  # (terms,) int32
    factor: np.ndarray  # (terms,) float32
    penalty: np.ndarray  # (terms,) float32
    basis: np.ndarray  # (any, width)

    @classmethod
    def plain(cls, rows: np.ndarray, vectors: np.ndarray) -> "Slopes":
        """A vector for each of `rows`."""
        ones = np.ones(len(rows), np.float32)
        return cls(
            rows.astype(np.int32), np.arange(len(rows), dtype=np.int32), ones, 0 * ones, vectors
        )

    def by_row(self) -> "Slopes":
        """One key sorts faster than a stable argsort."""
        order = np.sort(self.row.astype(np.int64) << 32 | np.arange(len(self.row))) & 0xFFFFFFFF
        return self.terms(order)

    def terms(self, chosen: np.ndarray | slice) -> "Slopes":
        return Slopes(
            self.row[chosen],
            self.place[chosen],
            self.factor[chosen],
            self.penalty[chosen],
            self.basis,
        )


@kernel
def adagrad(
    table: np.ndarray,  # (rows, width)
    squares: np.ndarray,  # summed squared gradients: (rows, width), or their means, (rows, 1)
    slopes: Slopes,  # by row
    rate: np.float32,
) -> None:
    """Update only the named rows, each once, with the sum of its terms."""
    start, total = 0, np.empty(table.shape[1], np.float32)
    while start < len(slopes.row):
        row = slopes.row[start]
        start = _add_up(table, slopes, start, total)
        _descend(table[row], squares[row], total, rate)


@kernel
def written_out(table: np.ndarray, slopes: Slopes) -> np.ndarray:
    """The gradient in the shape of `table`, from slopes by row."""
    start, out = 0, np.zeros_like(table)
    while start < len(slopes.row):
        start = _add_up(table, slopes, start, out[slopes.row[start]])
    return out


@inner
def _add_up(table: np.ndarray, slopes: Slopes, start: int, total: np.ndarray) -> int:
    """Sum the terms of the row that begins at `start`, and return where the next one begins."""
    row, first = slopes.row[start], slopes.basis[slopes.place[start]]
    end, factor, penalty = start + 1, slopes.factor[start], slopes.penalty[start]
    for i in range(len(total)):
        total[i] = factor * first[i]
    while end < len(slopes.row) and slopes.row[end] == row:
        add_scaled(slopes.basis[slopes.place[end]], slopes.factor[end], total)
        end, penalty = end + 1, penalty + slopes.penalty[end]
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
def _descend(vector: np.ndarray, square: np.ndarray, slope: np.ndarray, rate: np.float32) -> None:
    tiny = np.float32(EPSILON)
    if len(square) == 1:
        square[0] += dot(slope, slope) / np.float32(len(slope))
        add_scaled(slope, -rate / (np.sqrt(square[0]) + tiny), vector)
    else:
        for i in range(len(slope)):
            square[i] += slope[i] * slope[i]
            vector[i] -= rate * slope[i] / (np.sqrt(square[i]) + tiny)
