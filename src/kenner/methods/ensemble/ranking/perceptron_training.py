"""Training perceptrons by AdamW, from random weights or from those learned on other graphs."""

from dataclasses import dataclass

import numpy as np

from kenner.graph.index import members
from kenner.learn.losses import BinaryExamples, RankingExamples
from kenner.methods.ensemble.ranking.perceptron import Member, member_shapes
from kenner.support.parallel import in_place, slices
from kenner.support.progress import Deadline

Rows = RankingExamples | BinaryExamples


@dataclass(frozen=True)
class Schedule:
    epochs: float
    rate: float
    decay: float  # towards the starting weights
    relation_decay: float
    batch: int  # queries, at most


def random_member(width: int, wide: int, narrow: int, rng: np.random.Generator) -> Member:
    spreads = width**-0.5, 0, 0, wide**-0.5, 0, 0.1 * narrow**-0.5
    return [
        rng.uniform(-spread, spread, shape).astype(np.float32)
        for spread, shape in zip(spreads, member_shapes(width, 1, wide, narrow), strict=True)
    ]


def trained(
    start: Member,
    rows: Rows,
    directed_relations: np.ndarray,
    schedule: Schedule,
    rng: np.random.Generator,
    deadline: Deadline,
) -> Member:
    """On rows whose features are a perceptron's inputs, and whose offsets hold the linear terms.

    The rate rises over the first tenth of the work, and then falls to zero.
    """
    start = [*start]
    start[2] = np.zeros((directed_relations.max() + 1, len(start[1])), np.float32)
    weights = [part.copy() for part in start]
    means, squares = ([np.zeros_like(part) for part in weights] for _ in range(2))
    first, seconds = rows.first, deadline.left
    count = len(first) - 1
    order = np.concatenate([rng.permutation(count) for _ in range(int(schedule.epochs) + 1)])
    batches = slices(int(schedule.epochs * count), min(schedule.batch, max(16, count // 100)))
    for done, batch in enumerate(deadline.limit(batches), 1):
        own = members(first, order[batch])
        left = min(1 - done / len(batches), deadline.left_of(seconds))
        rate = schedule.rate * min(10 * (1 - left), left / 0.9)
        for n, gradient in enumerate(gradients(weights, rows.select(own), directed_relations[own])):
            decay = schedule.relation_decay if n == 2 else schedule.decay
            flat = (part.ravel() for part in (weights[n], start[n], means[n], squares[n], gradient))
            _adam(done, rate, decay, *flat)
    return weights


def gradients(weights: Member, rows: Rows, directed_relations: np.ndarray) -> list[np.ndarray]:
    """The loss's gradient by each of a member's arrays."""
    first, first_bias, by_relation, second, second_bias, last = weights
    wide = rows.features @ first
    wide += by_relation[directed_relations]
    wide += first_bias
    np.maximum(wide, 0, out=wide)
    narrow = np.maximum(wide @ second + second_bias, 0)
    by_score = rows.loss(narrow @ last)[1].astype(np.float32)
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


@in_place
def _add_rows(rows: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    for row, place in enumerate(places):
        for i in range(out.shape[1]):
            out[place, i] += rows[row, i]


@in_place
def _adam(
    done: int,
    rate: float,
    decay: float,
    weight: np.ndarray,
    start: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    gradient: np.ndarray,
) -> None:
    pace = np.float32(rate * np.sqrt(1 - 0.999**done) / (1 - 0.9**done))
    kept, tiny = np.float32(1 - rate * decay), np.float32(1e-12)  # tiny: subnormals are slow
    for i in range(len(weight)):
        mean[i] += np.float32(0.1) * (gradient[i] + tiny - mean[i])
        square[i] += np.float32(0.001) * (gradient[i] * gradient[i] + tiny - square[i])
        step = pace * mean[i] / (np.sqrt(square[i]) + np.float32(1e-6))
        weight[i] = start[i] + kept * (weight[i] - start[i]) - step
