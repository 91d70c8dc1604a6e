"""Vectors quantised to 8 bits, so that scores are exact.

Products of small whole numbers add up without rounding in float32. A score is therefore the same
whichever BLAS computes it and whatever else is in the batch: `evaluate` and `predict` agree.
"""

from dataclasses import dataclass

import numpy as np

from kenner.io.schema import Array, Record
from kenner.support.caching import cached_property
from kenner.support.parallel import slices

_LEVELS = 127
_EXACT_UP_TO = 2**24  # float32 holds every whole number up to here


@dataclass(frozen=True, eq=False)
class Quantised:
    codes: np.ndarray  # (entities, width) int8
    scale: np.ndarray  # (entities,) float32; 0 for an entity without a vector

    @staticmethod
    def of(rows: np.ndarray) -> "Quantised":
        codes, scale = np.empty(rows.shape, np.int8), np.empty(len(rows), np.float32)
        for part in slices(len(rows), 16_384):
            codes[part], scale[part] = _quantise(rows[part], _LEVELS)
        return Quantised(codes, scale)

    def with_rows(self, entities: np.ndarray, rows: np.ndarray) -> "Quantised":
        """With these rows replaced, or added at the end."""
        more, added = max(entities.max() + 1 - len(self.scale), 0), Quantised.of(rows)
        codes, scale = np.pad(self.codes, ((0, more), (0, 0))), np.pad(self.scale, (0, more))
        codes[entities], scale[entities] = added.codes, added.scale
        return Quantised(codes, scale)

    @cached_property
    def whole(self) -> np.ndarray:
        """The codes as float32, for BLAS."""
        return self.codes.astype(np.float32)

    @cached_property
    def inverse_norm(self) -> np.ndarray:
        """(entities,) what scales a row of codes to unit length; 0 for an empty row."""
        squares = np.einsum("ij,ij->i", self.codes, self.codes, dtype=np.int32)
        norm = np.sqrt(squares, dtype=np.float32)
        return np.divide(1, norm, out=np.zeros_like(norm), where=norm > 0)

    def rows(self, entities: np.ndarray | slice | int) -> np.ndarray:
        return self.codes[entities] * self.scale[entities, None]

    def products(self, rows: np.ndarray, factor: np.ndarray | int = 1) -> np.ndarray:
        """(q, entities): each of `rows`, times its `factor`, with every vector."""
        wanted, scale = self.quantise_queries(rows)
        products = self.whole_products(wanted)
        products *= self.scale
        products *= (scale * factor)[:, None]
        return products

    def quantise_queries(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As finely as keeps their products with the codes exact."""
        return _quantise(rows, min(_EXACT_UP_TO // (_LEVELS * self.codes.shape[1]), 2**15))

    def whole_products(self, wanted: np.ndarray) -> np.ndarray:
        return np.asarray(wanted @ self.whole.T)


def _quantise(rows: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers within ±levels, and the factor that restores each row."""
    scale = np.maximum(np.abs(rows).max(axis=1), np.float32(1e-30)) / np.float32(levels)
    return np.rint(rows / scale[:, None]), scale


QUANTISED = Record(
    Quantised,
    {"codes": Array(np.int8, ("entities", "width")), "scale": Array(np.float32, ("entities",))},
)
