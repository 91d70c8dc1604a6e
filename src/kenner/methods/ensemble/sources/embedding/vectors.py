"""Trained vectors, rounded to 8 bits so that scores are exact.

Products of small whole numbers add up without rounding in float32. A score is therefore the same
whichever BLAS computes it and whatever else is in the batch: `evaluate` and `predict` agree.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kenner.graph.index import Index
from kenner.learn.algebra import dot, multiply
from kenner.methods.ensemble.sources.embedding.cells import Cells
from kenner.support.caching import cached_property
from kenner.support.parallel import kernel, slices

if TYPE_CHECKING:
    import faiss

_SAVED = ("codes", "scale", "relation")
_LEVELS = 127
_EXACT_UP_TO = 2**24  # float32 holds every whole number up to here


@dataclass(frozen=True, eq=False)
class Rounded:
    codes: np.ndarray  # (entities, width) int8
    scale: np.ndarray  # (entities,) float32; 0 for an entity without a vector

    @staticmethod
    def of(rows: np.ndarray) -> "Rounded":
        codes, scale = np.empty(rows.shape, np.int8), np.empty(len(rows), np.float32)
        for part in slices(len(rows), 16_384):
            codes[part], scale[part] = _round(rows[part], _LEVELS)
        return Rounded(codes, scale)

    def with_rows(self, entities: np.ndarray, rows: np.ndarray) -> "Rounded":
        """With these rows replaced, or added at the end."""
        more, added = max(entities.max() + 1 - len(self.scale), 0), Rounded.of(rows)
        codes, scale = np.pad(self.codes, ((0, more), (0, 0))), np.pad(self.scale, (0, more))
        codes[entities], scale[entities] = added.codes, added.scale
        return Rounded(codes, scale)

    @cached_property
    def whole(self) -> np.ndarray:
        """The codes as float32, for BLAS."""
        return self.codes.astype(np.float32)

    def rows(self, entities: np.ndarray | slice | int) -> np.ndarray:
        return self.codes[entities] * self.scale[entities, None]

    def products(self, rows: np.ndarray, factor: np.ndarray | int = 1) -> np.ndarray:
        """(q, entities): each of `rows`, times its `factor`, with every vector."""
        wanted, scale = self.round_questions(rows)
        products = self.whole_products(wanted)
        products *= self.scale
        products *= (scale * factor)[:, None]
        return products

    def round_questions(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As finely as keeps their products with the codes exact."""
        return _round(rows, min(_EXACT_UP_TO // (_LEVELS * self.codes.shape[1]), 2**15))

    def whole_products(self, wanted: np.ndarray) -> np.ndarray:
        return np.asarray(wanted @ self.whole.T)


@dataclass(frozen=True, eq=False)
class Vectors(Rounded):
    relation: np.ndarray  # (steps, width) float32; zeros for a step without a vector
    cells: Cells | None = None  # of a large graph

    @classmethod
    def trained(cls, table: Rounded, relation: np.ndarray, index: Index) -> "Vectors":
        """Keep the vectors of the entities and steps that have edges."""
        codes, scale = table.codes[: index.n_entities], table.scale[: index.n_entities]
        untrained = index.degrees == 0
        codes[untrained] = scale[untrained] = 0
        return cls(codes, scale, relation * (index.relation_sizes[0, :, None] > 0))

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, np.ndarray], n_entities: int, n_directed: int
    ) -> "Vectors":
        codes, scale, relation = (arrays[f"vectors.{name}"] for name in _SAVED)
        width = codes.shape[1]
        shapes = codes.shape, scale.shape, relation.shape
        if shapes != ((n_entities, width), (n_entities,), (n_directed, width)):
            raise ValueError("the vectors do not match the graph")
        if "vectors.cell" not in arrays:
            return cls(codes, scale, relation)
        cells = Cells(arrays["vectors.centres"], arrays["vectors.cell"])
        cells.check(n_entities, width)
        return cls(codes, scale, relation, cells)

    def arrays(self) -> dict[str, np.ndarray]:
        own = {name: getattr(self, name) for name in _SAVED} | (
            vars(self.cells) if self.cells else {}
        )
        return {f"vectors.{name}": array for name, array in own.items()}

    def on(self, device: str) -> "Vectors":
        """The same vectors, scored and searched there."""
        if device == "cpu":
            return Vectors(self.codes, self.scale, self.relation, self.cells)
        from kenner.methods.ensemble.sources.embedding.on_device import DeviceVectors

        return DeviceVectors(self.codes, self.scale, self.relation, self.cells, device)

    def grown(self, n_entities: int, n_directed: int) -> "Vectors":
        """With empty rows for new entities and steps."""
        more = n_entities - len(self.scale)
        return Vectors(
            np.pad(self.codes, ((0, more), (0, 0))),
            np.pad(self.scale, (0, more)),
            np.pad(self.relation, ((0, n_directed - len(self.relation)), (0, 0))),
            self.cells,
        )

    @cached_property
    def inverse_norm(self) -> np.ndarray:
        """(entities,) what scales a row of codes to unit length; 0 for an empty row."""
        norm = np.sqrt(_squared_norms(self.codes))
        return np.divide(1, norm, out=np.zeros_like(norm), where=norm > 0)

    @cached_property
    def _trained_steps(self) -> np.ndarray:
        return np.asarray(self.relation.any(axis=1))

    def covers(self, queries: np.ndarray) -> np.ndarray:
        """Whether each question's entity and step both have a vector."""
        return (self.scale[queries[:, 0]] > 0) & self._trained_steps[queries[:, 1]]

    def scores(self, queries: np.ndarray) -> np.ndarray:
        """(q, entities): Re <h, r, conj(t)> for every t."""
        wanted = multiply(self.codes, self.relation, queries)
        return self.products(wanted, self.scale[queries[:, 0]])

    def whole_products(self, wanted: np.ndarray) -> np.ndarray:
        # A large table is read faster as bytes than BLAS reads a copy of four times the size.
        return _dots(self.codes, wanted) if self.cells else super().whole_products(wanted)

    def nearest(self, wanted: np.ndarray, counts: np.ndarray) -> list[np.ndarray]:
        """For each row, about the so many entities with the highest products. Needs `cells`."""
        # One by one, so that a question's result does not depend on its batch.
        found = (
            self._searcher.search(row[None] / max(np.abs(row).max(), 1), count)[1][0]
            for row, count in zip(wanted, counts.tolist(), strict=True)
        )
        return [own[own >= 0] for own in found]

    @cached_property
    def _searcher(self) -> "faiss.Index":
        assert self.cells is not None
        return self.cells.searcher(self)

    def cosines(self, entity: int, others: np.ndarray | slice = slice(None)) -> np.ndarray:
        products = _dots(self.codes[others], self.codes[[entity]].astype(np.float32))[0]
        return products * self.inverse_norm[others] * self.inverse_norm[entity]


@kernel
def _dots(codes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    products = np.empty((len(wanted), len(codes)), np.float32)
    for entity in range(len(codes)):
        for q in range(len(wanted)):
            products[q, entity] = dot(wanted[q], codes[entity])
    return products


@kernel
def _squared_norms(codes: np.ndarray) -> np.ndarray:
    squares = np.empty(len(codes), np.float32)
    for entity in range(len(codes)):
        squares[entity] = dot(codes[entity], codes[entity])
    return squares


def _round(rows: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers within ±levels, and the factor that restores each row."""
    scale = np.maximum(np.abs(rows).max(axis=1), np.float32(1e-30)) / np.float32(levels)
    return np.rint(rows / scale[:, None]), scale
