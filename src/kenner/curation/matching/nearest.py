"""Blocking by an encoder's vectors: each one's nearest, in near-linear time."""

import math

import numpy as np

from kenner.support import openmp

_MOST_EXACT = 2**30  # comparisons
_PROBED, _TRAINED = 24, 40  # cells that a query searches; vectors a cell, to place the cells


def nearest_vectors(queries: np.ndarray, keys: np.ndarray, top: int) -> np.ndarray:
    """(pairs, 2): each unit query's `top` rows of `keys` with the greatest cosine."""
    openmp.prepare("faiss")
    import faiss

    width = keys.shape[1]
    centres = faiss.IndexFlatIP(width)
    index: faiss.Index = centres
    cells = min(4 * math.isqrt(len(keys)), len(keys) // _TRAINED)
    if len(queries) * len(keys) > _MOST_EXACT and cells > _PROBED:
        index = inverted = faiss.IndexIVFFlat(centres, width, cells, faiss.METRIC_INNER_PRODUCT)
        inverted.cp.max_points_per_centroid, inverted.nprobe = _TRAINED, _PROBED
        index.train(keys)
    index.add(keys)
    found = index.search(queries, top)[1]  # (queries, top); -1 where there are fewer
    return np.column_stack([np.nonzero(found >= 0)[0], found[found >= 0]]).astype(np.int32)
