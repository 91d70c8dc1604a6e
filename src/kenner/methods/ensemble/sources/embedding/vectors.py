"""The trained embedding: scoring and searching it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kenner.graph.index import Index
from kenner.io.schema import Array, Maybe, Record
from kenner.learn.algebra import dot, multiply
from kenner.methods.ensemble.sources.embedding.cells import Cells
from kenner.methods.ensemble.sources.quantised import QUANTISED, Quantised
from kenner.support import openmp
from kenner.support.caching import cached_property
from kenner.support.parallel import kernel, slices

if TYPE_CHECKING:
    import faiss

_LEADING, _SAMPLED = 32, 8192  # principal components; entities that they are found from
_WIDEST = 512

Embedded = tuple[np.ndarray, np.ndarray, np.ndarray]  # for kernels: codes, scale and relation


@dataclass(frozen=True, eq=False)
class Vectors(Quantised):
    relation: np.ndarray  # (directed relations, width) float32; zeros without a vector
    cells: Cells | None = None  # of a large graph

    @classmethod
    def trained(cls, table: Quantised, relation: np.ndarray, index: Index) -> "Vectors":
        """Keep the vectors of the entities and relations that have edges."""
        codes, scale = table.codes[: index.n_entities], table.scale[: index.n_entities]
        untrained = index.degrees == 0
        codes[untrained] = scale[untrained] = 0
        return cls(codes, scale, relation * (index.relation_sizes[0, :, None] > 0))

    @property
    def centres(self) -> np.ndarray | None:
        return self.cells.centres if self.cells else None

    @property
    def cell(self) -> np.ndarray | None:
        return self.cells.cell if self.cells else None

    def grown(self, n_entities: int, n_directed: int) -> "Vectors":
        """With empty rows for new entities and relations."""
        more = n_entities - len(self.scale)
        return Vectors(
            np.pad(self.codes, ((0, more), (0, 0))),
            np.pad(self.scale, (0, more)),
            np.pad(self.relation, ((0, n_directed - len(self.relation)), (0, 0))),
            self.cells,
        )

    @cached_property
    def leading(self) -> Quantised:
        """The entities in their leading principal components, each scaled to the same spread."""
        present = np.flatnonzero(self.scale)
        sample = self._directions(present[:: 1 + len(present) // _SAMPLED])
        mean = sample.sum(axis=0) / max(len(sample), 1)
        variances, axes = np.linalg.eigh((sample - mean).T @ (sample - mean))
        basis = axes[:, -_LEADING:] / np.sqrt(variances[-_LEADING:].clip(min=1e-6))
        parts = slices(len(self.scale), _SAMPLED)
        table = Quantised.of(np.vstack([(self._directions(own) - mean) @ basis for own in parts]))
        kept = self.scale > 0
        return Quantised(table.codes * kept[:, None], table.scale * kept)

    def _directions(self, entities: np.ndarray | slice) -> np.ndarray:
        """In no more columns than their axes are cheap to find in."""
        stride = -(-self.codes.shape[1] // _WIDEST)
        return self.codes[entities, ::stride] * self.inverse_norm[entities, None]

    @cached_property
    def _trained_relations(self) -> np.ndarray:
        return np.asarray(self.relation.any(axis=1))

    def covers(self, queries: np.ndarray) -> np.ndarray:
        """Whether each query's entity and relation both have a vector."""
        return (self.scale[queries[:, 0]] > 0) & self._trained_relations[queries[:, 1]]

    def scores(self, queries: np.ndarray) -> np.ndarray:
        """(q, entities): Re <h, r, conj(t)> for every t."""
        wanted = multiply(self.codes, self.relation, queries)
        return self.products(wanted, self.scale[queries[:, 0]])

    def whole_products(self, wanted: np.ndarray) -> np.ndarray:
        # A large table is read faster as bytes than BLAS reads a copy of four times the size.
        return _dots(self.codes, wanted) if self.cells else super().whole_products(wanted)

    def nearest(self, wanted: np.ndarray, counts: np.ndarray) -> list[np.ndarray]:
        """For each row, about the so many entities with the highest products. Needs `cells`."""
        openmp.prepare("faiss")
        # One by one, so that a query's result does not depend on its batch.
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


def _restored(centres: np.ndarray | None, cell: np.ndarray | None, **own: np.ndarray) -> Vectors:
    if cell is None or centres is None:
        return Vectors(**own, cells=None)
    if len(cell) > len(own["scale"]):
        raise ValueError("the cells do not match the vectors")
    return Vectors(**own, cells=Cells(centres, cell))


VECTORS = Record(
    _restored,
    {
        **QUANTISED.keys,
        "relation": Array(np.float32, ("directed", "width")),
        "centres": Maybe(Array(np.float32, ("cells", "width"))),
        "cell": Maybe(Array(np.int32, (None,), below="cells", least=-1)),
    },
)


@kernel
def _dots(codes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    products = np.empty((len(wanted), len(codes)), np.float32)
    for entity in range(len(codes)):
        for q in range(len(wanted)):
            products[q, entity] = dot(wanted[q], codes[entity])
    return products
