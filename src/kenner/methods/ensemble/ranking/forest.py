"""LightGBM's trees, evaluated for many rows at once.

LightGBM walks one row down one tree at a time, and most of its branches are mispredicted. Here each
split is put to a whole block of rows, without a branch, and the outputs are the same.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from kenner.support.parallel import in_place

_BLOCK = 256  # rows
# The bits of LightGBM's `decision_type`, from its tree.h. Zero is never taken for missing here.
_CATEGORICAL, _MISSING_GOES_LEFT, _NAN_IS_MISSING = 1, 2, 8


class Forest(NamedTuple):
    """A tree's splits come after their parents. A child is a split's number, or ~leaf."""

    sizes: np.ndarray  # (trees,) splits; each tree has one leaf more
    splits: np.ndarray  # (splits, 5) int32: feature, left, right, NaN goes left, category row
    threshold: np.ndarray  # (splits,) float32: values up to it go left
    goes_left: np.ndarray  # (categorical splits, categories + 1) bool; the last is any other
    leaf_value: np.ndarray  # (leaves,)

    @classmethod
    def parsed(cls, texts: Iterable[str], n_features: int) -> "Forest":
        """All the trees of some models in LightGBM's text format. Raise ValueError if damaged."""
        text = "\n".join(texts)

        def numbers(key: str, kind: type = np.int64) -> np.ndarray:
            return np.array(" ".join(re.findall(f"\n{key}=(.*)", text)).split(), kind)

        sizes, decision = numbers("num_leaves") - 1, numbers("decision_type")
        threshold, is_categorical = numbers("threshold", float), decision & _CATEGORICAL > 0
        nan_goes_left = np.where(
            decision & _NAN_IS_MISSING, decision & _MISSING_GOES_LEFT > 0, threshold >= 0
        )
        columns = [*map(numbers, ("split_feature", "left_child", "right_child")), nan_goes_left]
        row = np.where(is_categorical, np.cumsum(is_categorical) - 1, -1)
        forest = cls(
            sizes,
            np.stack([*columns, row], axis=1, dtype=np.int32),
            _rounded_down(threshold),
            _categories(numbers("cat_boundaries"), numbers("cat_threshold", np.uint32)),
            numbers("leaf_value", float),
        )
        forest._check(n_features)
        return forest

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """(rows,) the sum over the trees."""
        totals = np.zeros(len(features))
        for start in range(0, len(features), _BLOCK):
            rows = slice(start, start + _BLOCK)
            columns = np.ascontiguousarray(features[rows].T, np.float32)
            _add_leaves(self, columns, np.empty((2, columns.shape[1]), np.int32), totals[rows])
        return totals

    def _check(self, n_features: int) -> None:
        """The kernel does not check bounds."""
        sizes, (feature, *children, _, row) = self.sizes, self.splits.T
        size = np.repeat(sizes, sizes)
        number = np.arange(len(size)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        fits = (
            len(self.leaf_value) == len(size) + len(sizes)
            and len(size) == len(feature) == len(self.threshold)
            and ((feature >= 0) & (feature < n_features) & (row < len(self.goes_left))).all()
            and np.where(np.less(children, 0), ~size <= children, number < children).all()
            and (children < size).all()
        )
        if not fits:
            raise ValueError("the trees do not fit together")


def _rounded_down(thresholds: np.ndarray) -> np.ndarray:
    """To float32, so that every float32 compares with each as it did before."""
    most = np.finfo(np.float32).max
    near = thresholds.clip(-most, most).astype(np.float32)
    return np.nextafter(near, -most, out=near, where=near > thresholds)


def _categories(boundaries: np.ndarray, words: np.ndarray) -> np.ndarray:
    """From each categorical split's bit set. The `boundaries` start again at 0 in every tree."""
    sizes = np.diff(boundaries)[boundaries[1:] > 0]
    table = np.zeros((len(sizes), sizes.max(initial=0)), "<u4")
    table[np.arange(table.shape[1]) < sizes[:, None]] = words
    bits = np.unpackbits(table.view(np.uint8), axis=1, bitorder="little")
    return np.pad(bits, ((0, 0), (0, 1))).view(bool)


@in_place
def _add_leaves(forest: Forest, columns: np.ndarray, nodes: np.ndarray, totals: np.ndarray) -> None:
    """`columns` is (features, rows). `nodes`, (2, rows), is scratch: where each row has got to."""
    sizes, splits, threshold, goes_left, leaf_value = forest
    # A split reads one and writes the other. In place, LLVM would use slow masked stores.
    at, after = nodes[0], nodes[1]
    first, other = 0, goes_left.shape[1] - 1
    for tree in range(len(sizes)):
        for row in range(len(at)):
            at[row] = 0 if sizes[tree] else -1
        for split in range(first, first + sizes[tree]):
            column, left, right = columns[splits[split, 0]], splits[split, 1], splits[split, 2]
            node, most, own = np.int32(split - first), threshold[split], splits[split, 4]
            if own >= 0:
                for row in range(len(at)):
                    if at[row] == node:
                        category = np.int64(column[row]) if 0 <= column[row] < other else other
                        at[row] = left if goes_left[own, category] else right
                continue
            if splits[split, 3]:  # NaN fails every comparison
                for row in range(len(at)):
                    child, now = right if column[row] > most else left, at[row]
                    after[row] = child if now == node else now
            else:
                for row in range(len(at)):
                    child, now = left if column[row] <= most else right, at[row]
                    after[row] = child if now == node else now
            at, after = after, at
        for row in range(len(at)):
            totals[row] += leaf_value[first + tree + ~at[row]]
        first += sizes[tree]
