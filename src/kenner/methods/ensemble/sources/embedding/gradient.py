"""The gradient of ComplEx-N3 under a sampled softmax, written by hand.

For each answer t in a bundle (h, r):

    loss = -log softmax(t among the bundle's answers and the negatives)
           + weight * sum(|h|^3 + |r|^3 + |t|^3)
"""

import numpy as np

from kenner.graph.index import search
from kenner.learn.adagrad import Gradient
from kenner.learn.algebra import add_scaled, dot, times, times_conjugate
from kenner.methods.ensemble.sources.embedding.batches import Bundles
from kenner.support.parallel import inner, kernel

# exp() of anything lower is a subnormal number, and those slow BLAS down many times.
_LOWEST_LOGIT = np.float32(-30.0)


def room_needed(batch: Bundles) -> int:
    """Rows of a basis: the questions, then the slopes by asked entity, negative and step."""
    return 3 * len(batch.asked) + len(batch.negative)


def gradients(table: np.ndarray, batch: Bundles, n3_weight: float, basis: np.ndarray) -> Gradient:
    """Of the summed loss, in three matrix products. `basis` is scratch with the room needed."""
    b, k = len(batch.asked), len(batch.negative)
    wanted, by_wanted, rivals = basis[:b], basis[b : 2 * b], basis[2 * b : 2 * b + k]
    _gather(table, batch, wanted, rivals)
    logits = wanted @ rivals.T  # (b, k)
    pulls = _softmax_slopes(logits, table, wanted, batch)
    np.matmul(logits, rivals, out=by_wanted)
    np.matmul(logits.T, wanted, out=rivals)
    return _back_propagate(table, batch, pulls, np.float32(n3_weight), basis)


@kernel
def _gather(table: np.ndarray, batch: Bundles, wanted: np.ndarray, rivals: np.ndarray) -> None:
    for b in range(len(wanted)):
        times(table[batch.asked[b]], table[batch.directed[b]], wanted[b])
    for k, negative in enumerate(batch.negative):
        for i in range(rivals.shape[1]):
            rivals[k, i] = table[negative, i]


@kernel
def _softmax_slopes(
    logits: np.ndarray, table: np.ndarray, wanted: np.ndarray, batch: Bundles
) -> np.ndarray:
    """Turn `logits`, in place, into the loss's slope by each. Returns those by the answers' own."""
    first, answer, negative = batch.first, batch.answer, batch.negative
    pulls = np.empty(len(answer), np.float32)
    for b in range(len(wanted)):
        for a in range(first[b], first[b + 1]):
            pulls[a] = dot(wanted[b], table[answer[a]])
    for b in range(len(wanted)):
        for a in range(first[b], first[b + 1]):
            hit = search(negative, 0, len(negative), answer[a])
            if hit >= 0:
                logits[b, hit] = -1e9
        _row_slopes(logits[b], batch.log_chance, pulls[first[b] : first[b + 1]])
    return pulls


@inner
def _row_slopes(row: np.ndarray, log_chance: np.ndarray, own: np.ndarray) -> None:
    highest = np.int32(own[0])  # whole numbers, because their maximum is vectorised
    for a in range(len(own)):
        highest = max(highest, np.int32(own[a]))
    for k in range(len(row)):
        row[k] -= log_chance[k]
        highest = max(highest, np.int32(row[k]))
    top, total = np.float32(highest), np.float32(0)
    for k in range(len(row)):
        row[k] = _exp(row[k] - top)
        total += row[k]
    for a in range(len(own)):
        own[a] = _exp(own[a] - top)
        total += own[a]
    factor = np.float32(len(own)) / total
    for k in range(len(row)):
        row[k] *= factor
    for a in range(len(own)):
        own[a] = own[a] * factor - np.float32(1)


@inner
def _exp(x: np.float32) -> np.float32:
    """exp(x / 64) by its series, squared six times. Unlike `np.exp`, Numba vectorises it."""
    one, t = np.float32(1), max(x, _LOWEST_LOGIT) * np.float32(1 / 64)
    y = one + t * (one + t * (np.float32(1 / 2) + t * (np.float32(1 / 6) + t * np.float32(1 / 24))))
    for _ in range(6):
        y *= y
    return y


@kernel
def _back_propagate(
    table: np.ndarray, batch: Bundles, pulls: np.ndarray, n3_weight: np.float32, basis: np.ndarray
) -> Gradient:
    """The slope by each question becomes, in place, that by its asked entity."""
    n_bundles, n_negatives = len(batch.asked), len(batch.negative)
    room = 2 * n_bundles + len(batch.answer) + n_negatives
    row, place = np.empty(room, np.int32), np.empty(room, np.int32)
    factor, penalty = np.ones(room, np.float32), np.zeros(room, np.float32)
    slope, by_relation = np.empty(table.shape[1], np.float32), np.empty(table.shape[1], np.float32)
    row[:n_negatives], place[:n_negatives] = batch.negative, 2 * n_bundles + np.arange(n_negatives)
    term, step_term, step_place = n_negatives, 0, 2 * n_bundles + n_negatives - 1
    for b in range(n_bundles):
        for i in range(len(slope)):
            slope[i] = basis[n_bundles + b, i]
        for a in range(batch.first[b], batch.first[b + 1]):
            add_scaled(table[batch.answer[a]], pulls[a], slope)
            row[term], place[term], factor[term], penalty[term] = (
                batch.answer[a],
                b,
                pulls[a],
                n3_weight,
            )
            term += 1
        weight = n3_weight * (batch.first[b + 1] - batch.first[b])
        times_conjugate(slope, table[batch.directed[b]], basis[n_bundles + b])
        row[term], place[term], penalty[term] = batch.asked[b], n_bundles + b, weight
        term += 1
        if b == 0 or batch.directed[b] != batch.directed[b - 1]:  # a run of one step shares a term
            step_term, step_place, term = term, step_place + 1, term + 1
            row[step_term], place[step_term], basis[step_place] = batch.directed[b], step_place, 0
        times_conjugate(slope, table[batch.asked[b]], by_relation)
        add_scaled(by_relation, np.float32(1), basis[step_place])
        penalty[step_term] += weight
    return Gradient(row[:term], place[:term], factor[:term], penalty[:term], basis)
