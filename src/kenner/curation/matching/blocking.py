"""Blocking: the few pairs that are worth comparing, found in near-linear time."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy import sparse

from kenner.curation.matching import vectors
from kenner.curation.matching.names import trigrams


def nearest_rows(
    queries: sparse.csr_array, keys: sparse.csr_array, top: int, *, budget: int
) -> np.ndarray:
    """(pairs, 2): each query's `top` rows of `keys` with the greatest product.

    A query is looked up by its rarest columns, as many as have `budget` holders between them.
    """
    cost = vectors.holders(keys)[queries.indices]
    order, rows = vectors.ranked(queries, cost), vectors.owners(queries)
    totals = np.concatenate([[0], np.cumsum(cost[order])])
    kept = np.empty(queries.nnz, bool)
    kept[order] = totals[1:] - totals[queries.indptr[rows]] <= budget
    probes, index = vectors.with_entries(queries, queries.data * kept), keys.T.tocsr()
    found = [np.empty((0, 2), np.int32)]
    for part in vectors.batches(np.bincount(rows, cost * kept, queries.shape[0]).astype(int)):
        products = probes[part] @ index
        # Positive floats sort as their bits do.
        best = vectors.cheapest(products, ~products.data.astype(np.float32).view(np.uint32), top)
        found.append(np.column_stack([vectors.owners(best) + part.start, best.indices]))
    return np.concatenate(found).astype(np.int32)


def spelling_vectors(names: pl.Series) -> sparse.csr_array:
    """Unit TF-IDF rows of normalised names, over their trigrams, their words and their whole."""
    named = np.flatnonzero(names != "")
    held = [
        vectors.incidence(*trigrams(names), len(names)),
        vectors.word_incidence(names),
        vectors.incidence(named, names.hash().to_numpy()[named], len(names)),
    ]
    return vectors.unit_rows(vectors.idf_weighted(sparse.hstack(held, format="csr")))


def nearest_names(left: pl.Series, right: pl.Series, top: int, *, budget: int = 1000) -> np.ndarray:
    """(pairs, 2): each normalised left name's `top` right names, by rare trigrams and words."""
    spelling = spelling_vectors(pl.concat([left, right]))
    return nearest_rows(spelling[: len(left)], spelling[len(left) :], top, budget=budget)


def sharing_a_key(rows: np.ndarray, keys: np.ndarray, window: int) -> Iterator[np.ndarray]:
    """Batches of (pairs, 2) rows with the same key, at most `window` apart in its block.

    This is the sorted neighbourhood method: a block of any size costs `window` pairs a row.
    """
    order = np.argsort(keys, kind="stable")
    rows, keys, places = rows[order], keys[order], np.arange(len(keys))
    for step in range(1, window + 1):
        places = places[places + step < len(keys)]
        places = places[keys[places] == keys[places + step]]
        yield np.column_stack([rows[places], rows[places + step]])
