"""Set operations on facts held as (n, 3) int32 arrays of head, relation and tail numbers."""

import math
from typing import Literal

import numpy as np
import polars as pl

_COLUMNS = ["head", "relation", "tail"]


def no_facts() -> np.ndarray:
    return np.empty((0, 3), np.int32)


def fully_named(facts: np.ndarray) -> np.ndarray:
    """Which facts have no negative number, the mark of an unknown name."""
    return np.asarray((facts[:, :3] >= 0).all(axis=1))


def distinct(*parts: np.ndarray) -> np.ndarray:
    """The union, sorted, so that nothing later depends on the order of rows in a file."""
    facts = np.concatenate(parts)
    low, high = int(facts.min(initial=0)), [int(column.max(initial=0)) for column in facts.T]
    if low < 0 or math.prod(top + 1 for top in high) >= 2**63:
        return as_rows(as_frame(facts[:, :3]).unique().sort(_COLUMNS), np.int32)
    # One number a fact sorts many times faster, in a fraction of the memory.
    keys = np.zeros(len(facts), np.int64)
    for column, top in zip(facts.T[:3], high, strict=False):
        keys *= top + 1
        keys += column
    keys.sort()
    keys = keys[np.diff(keys, prepend=-1) != 0]
    facts = np.empty((len(keys), 3), np.int32)
    for place in (2, 1, 0):
        keys, facts[:, place] = np.divmod(keys, high[place] + 1)
    return facts


def without(facts: np.ndarray, others: np.ndarray) -> np.ndarray:
    if not len(others):
        return facts
    return _joined(facts, others, "anti")


def among(facts: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Those of `facts` that are in `others`."""
    return _joined(facts, others, "semi")


def _joined(facts: np.ndarray, others: np.ndarray, how: Literal["anti", "semi"]) -> np.ndarray:
    if not len(facts):  # spares copying `others`
        return no_facts()
    kept = as_frame(facts[:, :3]).join(as_frame(others), _COLUMNS, how, maintain_order="left")
    return as_rows(kept, np.int32)


def places_in(table: np.ndarray, facts: np.ndarray) -> np.ndarray:
    """The row of `table` that holds each fact, or -1."""
    numbered = as_frame(table).with_row_index("place")
    found = as_frame(facts).join(numbered, on=_COLUMNS, how="left", maintain_order="left")
    return found["place"].cast(pl.Int64).fill_null(-1).to_numpy()


def pair_keys(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One int64 for each pair of numbers from 0 up. The keys sort as the pairs do."""
    return np.asarray(first.astype(np.int64) << 32 | second)


def reverse(edges: np.ndarray) -> np.ndarray:
    """The same edges walked from their other end."""
    return np.column_stack([edges[:, 2], edges[:, 1] ^ 1, edges[:, 0]])


def forward_edges(facts: np.ndarray) -> np.ndarray:
    """Facts as (source, directed relation, target). Relation r is 2r, and its inverse 2r + 1."""
    return facts * np.array([1, 2, 1], np.int32)


def both_ways(facts: np.ndarray) -> np.ndarray:
    """(2n, 3): every fact as a forward edge, then every fact as a backward edge."""
    forward = forward_edges(facts)
    return np.concatenate([forward, reverse(forward)])


def as_facts(edges: np.ndarray) -> np.ndarray:
    """The fact that each edge walks."""
    forward = np.where(edges[:, 1:2] & 1, reverse(edges), edges)
    return forward // np.array([1, 2, 1], np.int32)


def as_frame(rows: np.ndarray) -> pl.DataFrame:
    """Of facts, or of events, which have a time too."""
    return pl.DataFrame(dict(zip([*_COLUMNS, "time"], rows.T, strict=False)))


def as_rows(frame: pl.DataFrame, dtype: type) -> np.ndarray:
    return np.array(frame.to_numpy(), dtype, order="C").reshape(-1, frame.width)
