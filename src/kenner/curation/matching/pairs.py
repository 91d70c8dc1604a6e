"""Array operations on pairs of numbers, such as those of a left and a right entity."""

import numpy as np

from kenner.graph.facts import pair_keys

Pairs = np.ndarray  # (pairs, 2) int32: left, right


def no_pairs() -> Pairs:
    return np.empty((0, 2), np.int32)


def keys_of(pairs: Pairs) -> np.ndarray:
    return pair_keys(pairs[:, 0], pairs[:, 1])


def pairs_of(keys: np.ndarray) -> Pairs:
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF]).astype(np.int32)


def distinct_pairs(*parts: Pairs) -> Pairs:
    """The union, sorted."""
    keys = np.sort(keys_of(np.concatenate(parts)))
    return pairs_of(keys[np.diff(keys, prepend=-1) != 0])


def among(pairs: Pairs, others: Pairs) -> np.ndarray:
    return np.isin(keys_of(pairs), keys_of(others))


def places(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each of `wanted` is among the sorted `keys`, or -1."""
    found = np.searchsorted(keys, wanted)
    return np.where(np.append(keys, -1)[found] == wanted, found, -1)


def looked_up(
    keys: np.ndarray, values: np.ndarray, wanted: np.ndarray, otherwise: float
) -> np.ndarray:
    return np.asarray(np.append(values, otherwise)[places(keys, wanted)])


def ranks(owners: np.ndarray, merit: np.ndarray) -> np.ndarray:
    """Each row's place, from 0, among its owner's rows by falling `merit`, which is 0 or more."""
    # Such floats sort as their bits do.
    order = np.argsort(pair_keys(owners, ~np.abs(merit).astype(np.float32).view(np.uint32)))
    counts, found = np.bincount(owners), np.empty(len(owners), np.int64)
    found[order] = np.arange(len(owners)) - np.repeat(np.cumsum(counts) - counts, counts)
    return found


def best_of_each(owners: np.ndarray, merit: np.ndarray, most: int) -> np.ndarray:
    return ranks(owners, merit) < most


def crossed(starts: tuple[np.ndarray, np.ndarray], runs: Pairs) -> tuple[np.ndarray, Pairs]:
    """Every pair of an item of a left run and an item of a right one: its row of `runs`, and it.

    Run k of a side has the items from `starts[side][k]` up to `starts[side][k + 1]`.
    """
    first = [starts[side][runs[:, side]] for side in (0, 1)]
    left, right = (starts[side][runs[:, side] + 1] - first[side] for side in (0, 1))
    counts = left * right
    row = np.repeat(np.arange(len(runs)), counts)
    steps = np.divmod(np.arange(len(row)) - (np.cumsum(counts) - counts)[row], right[row])
    return row, np.column_stack([first[side][row] + steps[side] for side in (0, 1)])
