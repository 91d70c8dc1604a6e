"""Sparse vectors with a row for each entity and a column for each key that it may hold."""

import numpy as np
import polars as pl
from scipy import sparse

_MULTIPLIED = 2**23  # entries at a time


def incidence(rows: np.ndarray, keys: np.ndarray, n_rows: int) -> sparse.csr_array:
    """1 where a row holds a key. The columns are the distinct keys, rising."""
    distinct, columns = np.unique(keys, return_inverse=True)
    places = rows.astype(np.int32), columns.astype(np.int32)
    held = sparse.csr_array((np.ones(len(rows), np.float32), places), (n_rows, len(distinct)))
    held.data[:] = 1
    return held


def word_incidence(texts: pl.Series) -> sparse.csr_array:
    """Of normalised texts."""
    words = texts.str.split(" ").to_frame("word").with_row_index().explode("word")
    words = words.filter(pl.col("word") != "")
    return incidence(words["index"].to_numpy(), words["word"].hash().to_numpy(), len(texts))


def holders(held: sparse.csr_array) -> np.ndarray:
    """(keys,) how many rows hold each."""
    return np.bincount(held.indices, minlength=held.shape[1])


def sizes(held: sparse.csr_array) -> np.ndarray:
    """(rows,) how many keys each holds."""
    return np.diff(held.indptr)


def owners(held: sparse.csr_array) -> np.ndarray:
    """(entries,) the row of each."""
    return np.repeat(np.arange(held.shape[0], dtype=np.int32), sizes(held))


def with_entries(held: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    """The same pattern with other values, less those that are 0."""
    parts = values.astype(np.float32), held.indices.copy(), held.indptr.copy()
    changed = sparse.csr_array(parts, held.shape)
    changed.eliminate_zeros()
    return changed


def idf_weighted(held: sparse.csr_array) -> sparse.csr_array:
    weights = np.log((held.shape[0] + 1) / holders(held).clip(1))
    return with_entries(held, weights[held.indices])


def unit_rows(vectors: sparse.csr_array) -> sparse.csr_array:
    rows = owners(vectors)
    lengths = np.sqrt(np.bincount(rows, vectors.data**2, vectors.shape[0]))
    return with_entries(vectors, vectors.data / lengths[rows])


def ranked(vectors: sparse.csr_array, cost: np.ndarray) -> np.ndarray:
    """The entries, row by row, each row's by rising `cost`, which is a whole number under 2³²."""
    return np.argsort(owners(vectors).astype(np.int64) << 32 | cost, kind="stable")


def cheapest(vectors: sparse.csr_array, cost: np.ndarray, most: int) -> sparse.csr_array:
    """Each row's `most` entries of least `cost`."""
    kept = np.empty(vectors.nnz, bool)
    kept[ranked(vectors, cost)] = np.arange(vectors.nnz) - vectors.indptr[owners(vectors)] < most
    return with_entries(vectors, vectors.data * kept)


def dots(left: sparse.csr_array, right: sparse.csr_array, pairs: np.ndarray) -> np.ndarray:
    """(pairs,) the product of each pair's row of `left` and row of `right`."""
    found = np.zeros(len(pairs), np.float32)
    for part in batches(sizes(left)[pairs[:, 0]] + sizes(right)[pairs[:, 1]]):
        found[part] = (left[pairs[part, 0]] * right[pairs[part, 1]]).sum(axis=1)
    return found


def batches(entries: np.ndarray) -> list[slice]:
    """Runs of rows that, with so many `entries` each, can be multiplied at a time."""
    totals = np.cumsum(entries + 1, dtype=np.int64)
    limits = np.arange(1, totals.max(initial=0) // _MULTIPLIED + 2) * _MULTIPLIED
    stops = np.unique([0, *np.searchsorted(totals, limits, side="right")]).tolist()
    return list(map(slice, stops, stops[1:]))
