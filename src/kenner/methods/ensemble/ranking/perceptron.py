"""A small neural scorer. It errs where trees do not, so the ranker takes the mean of both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kenner.graph.index import members
from kenner.io.schema import Record, Via
from kenner.learn.algebra import dot
from kenner.learn.losses import RankingExamples
from kenner.support.parallel import kernel, parallel_map, slices
from kenner.support.progress import Deadline, task

_RELATION = "structure.step"
_WIDE, _NARROW = 96, 32
_EPOCHS, _QUERIES_A_BATCH, _RATE = 6, 96, 4e-3
_DECAY, _RELATION_DECAY = 0.05, 1.0
_MEMBERS = 2
_ROWS_FOR_THREADS = 100_000
_FARTHEST = 6  # standard deviations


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
            own = (np.arcsinh(features[part] / self.unit) - self.mean) / self.spread
            missing = np.isnan(own)
            own[missing] = 0
            inputs[part] = np.hstack([own.clip(-_FARTHEST, _FARTHEST), missing[:, self.flagged]])

        each = parallel_map if len(features) > _ROWS_FOR_THREADS else map
        list(each(fill, slices(len(features), 2048)))
        return inputs, features[:, self.names.index(_RELATION)].astype(np.int32)


@dataclass(frozen=True, eq=False)
class Perceptrons(Inputs):
    """Each member has two hidden layers. The first is shifted by the query's directed relation."""

    members: list[list[np.ndarray]]  # the arrays that `_forward` takes

    def __post_init__(self) -> None:
        width = len(self.unit) + len(self.flagged)
        for own in self.members:
            wanted = _shapes(width, len(own[2]), len(own[1]), len(own[4]))
            if [part.shape for part in own] != wanted:
                raise ValueError("the ranker's layers do not fit together")

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return self._scores(*self.inputs(features))

    def parts(self, features: np.ndarray) -> dict[str, np.ndarray]:
        """What each source adds as they are switched on in turn, from either end."""
        inputs, directed_relations = self.inputs(features)
        named = np.array([name.partition(".")[0] for name in self.names])
        owners, sources = np.append(named, named[self.flagged]), list(dict.fromkeys(named))
        parts = {str(source): np.zeros(len(features)) for source in sources}
        for order in (sources, sources[::-1]):
            scores = [
                self._scores(inputs * np.isin(owners, order[:n]), directed_relations)
                for n in range(len(order) + 1)
            ]
            for source, gain in zip(order, np.diff(scores, axis=0), strict=True):
                parts[source] += gain / 2
        return parts

    def _scores(self, inputs: np.ndarray, directed_relations: np.ndarray) -> np.ndarray:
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


def _shapes(width: int, n_directed: int, wide: int, narrow: int) -> list[tuple[int, ...]]:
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


def fit_perceptrons(
    rows: RankingExamples, names: Sequence[str], start: np.ndarray, seed: int, deadline: Deadline
) -> Perceptrons:
    """Learn what to add to the rows' `start` scores."""
    transform = Inputs.fitted(rows.features, names)
    inputs, directed_relations = transform.inputs(rows.features)
    rows = replace(rows, features=inputs, offset=rows.offset + start)
    with task("Fitting the perceptrons", 1):
        rngs = [np.random.default_rng([seed, member]) for member in range(_MEMBERS)]
        trained = parallel_map(
            lambda rng: _train(rows, directed_relations, rng, deadline), deadline.limit(rngs)
        )
        return Perceptrons(**vars(transform), members=list(trained))


def gradients(
    weights: list[np.ndarray], rows: RankingExamples, directed_relations: np.ndarray
) -> list[np.ndarray]:
    """The loss's gradient by each of a member's arrays."""
    first, first_bias, by_relation, second, second_bias, last = weights
    wide = rows.features @ first
    wide += by_relation[directed_relations]
    wide += first_bias
    np.maximum(wide, 0, out=wide)
    narrow = np.maximum(wide @ second + second_bias, 0)
    by_score = rows.loss(narrow @ last)[1]
    by_narrow = np.outer(by_score, last) * (narrow > 0)
    by_wide = by_narrow @ second.T
    by_wide *= wide > 0
    by_own_relation = np.zeros_like(by_relation)
    _add_rows(by_wide, directed_relations, by_own_relation)
    return [
        rows.features.T @ by_wide,
        by_own_relation.sum(axis=0),
        by_own_relation,
        wide.T @ by_narrow,
        by_narrow.sum(axis=0),
        by_score @ narrow,
    ]


@kernel
def _add_rows(rows: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    for row, place in enumerate(places):
        for i in range(out.shape[1]):
            out[place, i] += rows[row, i]


def _train(
    rows: RankingExamples,
    directed_relations: np.ndarray,
    rng: np.random.Generator,
    deadline: Deadline,
) -> list[np.ndarray]:
    """AdamW. The rate rises over the first tenth of the work, and then falls to zero."""
    shapes = _shapes(rows.features.shape[1], directed_relations.max() + 1, _WIDE, _NARROW)
    spreads = shapes[0][0] ** -0.5, 0, 0, _WIDE**-0.5, 0, 0.1 * _NARROW**-0.5
    weights = [
        rng.uniform(-s, s, shape).astype(np.float32)
        for s, shape in zip(spreads, shapes, strict=True)
    ]
    means, squares = ([np.zeros_like(part) for part in weights] for _ in range(2))
    first, seconds = rows.first, deadline.left
    count = len(first) - 1
    order = np.concatenate([rng.permutation(count) for _ in range(_EPOCHS)])
    batches = slices(len(order), min(_QUERIES_A_BATCH, max(16, count // 100)))
    for done, batch in enumerate(deadline.limit(batches), 1):
        own = members(first, order[batch])
        left = min(1 - done / len(batches), deadline.left_of(seconds))
        rate = _RATE * min(10 * (1 - left), left / 0.9)
        for n, gradient in enumerate(gradients(weights, rows.select(own), directed_relations[own])):
            decay = _RELATION_DECAY if n == 2 else _DECAY
            flat = (part.ravel() for part in (weights[n], means[n], squares[n], gradient))
            _adam(done, rate, decay, *flat)
    return weights


@kernel
def _adam(
    done: int,
    rate: float,
    decay: float,
    weight: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    gradient: np.ndarray,
) -> None:
    pace = np.float32(rate * np.sqrt(1 - 0.999**done) / (1 - 0.9**done))
    kept, tiny = np.float32(1 - rate * decay), np.float32(1e-12)  # tiny: subnormals are slow
    for i in range(len(weight)):
        mean[i] += np.float32(0.1) * (gradient[i] + tiny - mean[i])
        square[i] += np.float32(0.001) * (gradient[i] * gradient[i] + tiny - square[i])
        weight[i] = kept * weight[i] - pace * mean[i] / (np.sqrt(square[i]) + np.float32(1e-6))
