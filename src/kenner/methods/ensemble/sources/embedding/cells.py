"""Finding a query's best entities without scoring all: an inverted file, searched by Faiss.

Only the centres and each entity's cell are saved, so a model does not depend on Faiss's format.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kenner.methods.ensemble.sources.quantised import Quantised
from kenner.support import openmp
from kenner.support.parallel import slices

if TYPE_CHECKING:
    import faiss

_POINTS_A_CELL, _ROUNDS = 40, 6  # for k-means
_PROBED = 48
_BLOCK = 2**17


@dataclass(frozen=True, eq=False)
class Cells:
    centres: np.ndarray  # (cells, width) float32
    cell: np.ndarray  # (entities at the time of the fit,) int32; -1 without a vector

    @classmethod
    def around(cls, table: Quantised, degrees: np.ndarray, seed: int) -> "Cells":
        """Well-linked entities are the likeliest answers, so they get more and finer cells."""
        openmp.prepare("faiss")
        import faiss

        present = np.flatnonzero(table.scale)
        count = max(1, min(round(2 * len(present) ** 0.5), len(present) // _POINTS_A_CELL))
        turns = np.random.default_rng(seed).exponential(size=len(present)) / degrees[present]
        sample = present[np.argsort(turns)[: count * _POINTS_A_CELL]]
        means = faiss.Kmeans(table.codes.shape[1], count, niter=_ROUNDS, seed=seed % 2**31)
        means.train(table.rows(sample))
        cell = np.full(len(table.scale), -1, np.int32)
        for part in slices(len(present), _BLOCK):
            cell[present[part]] = means.assign(table.rows(present[part]))[1]
        return cls(np.asarray(means.centroids), cell)

    def searcher(self, table: Quantised) -> "faiss.Index":
        openmp.prepare("faiss")
        import faiss
        from faiss.contrib.ivf_tools import add_preassigned

        (count, width), half = self.centres.shape, faiss.ScalarQuantizer.QT_fp16
        coarse = faiss.IndexFlatIP(width)
        coarse.add(self.centres)
        index = faiss.IndexIVFScalarQuantizer(
            coarse, width, count, half, faiss.METRIC_INNER_PRODUCT, False
        )
        index.is_trained, index.nprobe = True, _PROBED  # half precision has nothing to learn
        for part in slices(len(self.cell), _BLOCK):
            # An entity in cell -1 is counted but not listed, so Faiss's numbers are ours.
            add_preassigned(index, table.rows(part), self.cell[part].astype(np.int64))
        return index
