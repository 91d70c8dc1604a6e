"""A small neural scorer over named features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from kenner.io.schema import Record, Via
from kenner.learn.algebra import dot
from kenner.support.parallel import kernel, parallel_map, slices

_RELATION = "structure.step"
_ROWS_FOR_THREADS = 100_000
_FARTHEST = 6  # standard deviations

Member = list[np.ndarray]  # the arrays that `_forward` takes


@dataclass(frozen=True, eq=False)
class Inputs:
    """Features on one scale: the asinh of each, standardised; then whether some are missing."""

    names: Sequence[str]
    unit: np.ndarray  # (features,) below this size, a feature stays about linear
    mean: np.ndarray
    spread: np.ndarray
    flagged: np.ndarray  # features; those that are always missing together share one flag

    @classmethod
    def fitted(cls, features: np.ndarray, names: Sequence[str]) -> "Inputs":
        sample = features[:: 1 + len(features) // 30_000]
        missing = np.isnan(sample)
        sizes = (np.abs(column[np.abs(column) > 0]) for column in sample.T)
        unit = np.array([np.quantile(own, 0.25) if len(own) else 1 for own in sizes], np.float32)
        squashed = np.ma.masked_array(np.arcsinh(sample / unit), missing)
        mean, spread = squashed.mean(axis=0).filled(0), squashed.std(axis=0).filled(0)
        # What never varied while learning must not count later, nor must a relation's number.
        spread = np.where((spread > 0) & (np.array(names) != _RELATION), spread + 1e-3, 1e30)
        distinct = np.unique(np.packbits(missing, axis=0), axis=1, return_index=True)[1]
        flagged = np.sort(distinct[missing[:, distinct].any(axis=0)])
        return cls(tuple(names), unit, mean.astype("f4"), spread.astype("f4"), flagged)

    def inputs(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(rows, inputs), and each row's directed relation."""
        inputs = np.empty((len(features), len(self.unit) + len(self.flagged)), np.float32)

        def fill(part: slice) -> None:
            missing = np.isnan(features[part])
            own = _arcsinh(np.where(missing, 0, features[part]) / self.unit)
            own -= self.mean
            own /= self.spread
            own *= ~missing
            own.clip(-_FARTHEST, _FARTHEST, out=inputs[part, : len(self.unit)])
            inputs[part, len(self.unit) :] = missing[:, self.flagged]

        each = parallel_map if len(features) > _ROWS_FOR_THREADS else map
        list(each(fill, slices(len(features), 512)))
        return inputs, features[:, self.names.index(_RELATION)].astype(np.int32)


def _arcsinh(x: np.ndarray) -> np.ndarray:
    """By its logarithm, which NumPy vectorises on more processors than `np.arcsinh`."""
    size = np.minimum(np.abs(x), 1e15)
    return np.asarray(np.copysign(np.log(size + np.sqrt(size * size + 1)), x))


@dataclass(frozen=True, eq=False)
class Perceptrons(Inputs):
    """Each member has two hidden layers. The first is shifted by the query's directed relation."""

    members: list[Member]

    def __post_init__(self) -> None:
        width = len(self.unit) + len(self.flagged)
        for own in self.members:
            wanted = member_shapes(width, len(own[2]), len(own[1]), len(own[4]))
            if [part.shape for part in own] != wanted:
                raise ValueError("the ranker's layers do not fit together")

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return self.of_inputs(*self.inputs(features))

    def moved_to(self, features: np.ndarray, names: Sequence[str]) -> "Perceptrons":
        """The same scores from other features: those left out are missing, and new ones idle."""
        place = np.array([self.names.index(name) if name in self.names else -1 for name in names])
        scales = [own[place] for own in (self.unit, self.mean, self.spread)]
        is_flagged = np.isin(place, self.flagged)
        flagged = np.flatnonzero(is_flagged)
        if len(new := np.flatnonzero(place < 0)):
            fresh = Inputs.fitted(features[:, new], [names[column] for column in new.tolist()])
            scales[0][new], scales[1][new], scales[2][new] = fresh.unit, fresh.mean, fresh.spread
            flagged = np.union1d(flagged, new[fresh.flagged])
        flag_rows = len(self.unit) + np.searchsorted(self.flagged, place[flagged])
        rows = np.append(place, np.where(is_flagged[flagged], flag_rows, -1))
        left_out = len(self.unit) + np.flatnonzero(~np.isin(self.flagged, place))
        members = [
            [first[rows] * (rows >= 0)[:, None], bias + first[left_out].sum(axis=0), *others]
            for first, bias, *others in self.members
        ]
        return Perceptrons(tuple(names), scales[0], scales[1], scales[2], flagged, members)

    def parts(self, features: np.ndarray) -> dict[str, np.ndarray]:
        """What each source adds as they are switched on in turn, from either end."""
        inputs, directed_relations = self.inputs(features)
        named = np.array([name.partition(".")[0] for name in self.names])
        owners, sources = np.append(named, named[self.flagged]), list(dict.fromkeys(named))
        parts = {str(source): np.zeros(len(features)) for source in sources}
        for order in (sources, sources[::-1]):
            scores = [
                self.of_inputs(inputs * np.isin(owners, order[:n]), directed_relations)
                for n in range(len(order) + 1)
            ]
            for source, gain in zip(order, np.diff(scores, axis=0), strict=True):
                parts[source] += gain / 2
        return parts

    def of_inputs(self, inputs: np.ndarray, directed_relations: np.ndarray) -> np.ndarray:
        return np.asarray(
            sum(_forward(inputs, directed_relations, *own) for own in self.members)
        ) / len(self.members)


_SCALES = Via([float], partial(np.array, dtype=np.float32))
_LAYER = Via(object, _SCALES.read, lambda part: part.astype(float).round(4).tolist())
PERCEPTRONS = Record(
    Perceptrons,
    {
        "names": [str],
        **dict.fromkeys(("unit", "mean", "spread"), _SCALES),
        "flagged": Via([int], partial(np.array, dtype=int)),
        "members": [[_LAYER]],
    },
)


def member_shapes(width: int, n_directed: int, wide: int, narrow: int) -> list[tuple[int, ...]]:
    return [(width, wide), (wide,), (n_directed, wide), (wide, narrow), (narrow,), (narrow,)]


@kernel
def _forward(
    inputs: np.ndarray,
    directed_relations: np.ndarray,
    first: np.ndarray,
    first_bias: np.ndarray,
    by_relation: np.ndarray,
    second: np.ndarray,
    second_bias: np.ndarray,
    last: np.ndarray,
) -> np.ndarray:
    """Row by row, not by BLAS: a row's score must not depend on its neighbours."""
    scores, wide = np.zeros(len(inputs)), np.empty_like(first_bias)
    first, second = np.ascontiguousarray(first.T), np.ascontiguousarray(second.T)
    for row in range(len(inputs)):
        for unit in range(len(wide)):
            shift = (
                by_relation[directed_relations[row], unit]
                if directed_relations[row] < len(by_relation)
                else np.float32(0)
            )
            wide[unit] = max(dot(inputs[row], first[unit]) + first_bias[unit] + shift, 0)
        for unit in range(len(last)):
            scores[row] += last[unit] * max(dot(wide, second[unit]) + second_bias[unit], 0)
    return scores
