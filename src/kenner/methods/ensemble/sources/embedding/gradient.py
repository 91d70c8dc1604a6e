"""The gradient of ComplEx-N3 under a sampled softmax, written by hand.

For each answer t of a training query (h, r):

    loss = -log softmax(t among the query's answers and the negatives)
           + weight * sum(|h|^3 + |r|^3 + |t|^3)
"""

import numpy as np

from kenner.graph.index import search
from kenner.learn.adagrad import Gradient
from kenner.learn.algebra import add_scaled, dot, times, times_conjugate
from kenner.methods.ensemble.sources.embedding.batches import TrainingBatch
from kenner.support.parallel import in_place, inner

# exp() of anything lower is a subnormal number, and those slow BLAS down many times.
_LOWEST_LOGIT = np.float32(-30.0)


def room_needed(batch: TrainingBatch) -> int:
    """Rows of a basis: the queries, then the gradients by asked entity, negative and relation."""
    return 3 * len(batch.asked) + len(batch.negative)


def gradients(
    table: np.ndarray, batch: TrainingBatch, n3_weight: float, basis: np.ndarray
) -> Gradient:
    """Of the summed loss, in three matrix products. `basis` is scratch with the room needed."""
    b, k = len(batch.asked), len(batch.negative)
    wanted, by_wanted, negatives = basis[:b], basis[b : 2 * b], basis[2 * b : 2 * b + k]
    _gather(table, batch, wanted, negatives)
    logits = wanted @ negatives.T  # (b, k)
    by_answer = np.empty(len(batch.answer), np.float32)
    _softmax_gradients(logits, table, wanted, batch, by_answer)
    np.matmul(logits, negatives, out=by_wanted)
    np.matmul(logits.T, wanted, out=negatives)
    room = 2 * b + len(batch.answer) + k
    row, place = np.empty((2, room), np.int32)
    row[:k], place[:k] = batch.negative, np.arange(2 * b, 2 * b + k)
    terms = Gradient(row, place, np.ones(room, np.float32), np.zeros(room, np.float32), basis)
    scratch = np.empty((2, table.shape[1]), np.float32)
    count = _back_propagate(table, batch, by_answer, np.float32(n3_weight), scratch, terms)
    return terms.terms(slice(count))


@in_place
def _gather(
    table: np.ndarray, batch: TrainingBatch, wanted: np.ndarray, negatives: np.ndarray
) -> None:
    """Straight into the scratch rows: `algebra.multiply` would cost each step a copy."""
    for b in range(len(wanted)):
        times(table[batch.asked[b]], table[batch.directed[b]], wanted[b])
    for k, negative in enumerate(batch.negative):
        for i in range(negatives.shape[1]):
            negatives[k, i] = table[negative, i]


@in_place
def _softmax_gradients(
    logits: np.ndarray,
    table: np.ndarray,
    wanted: np.ndarray,
    batch: TrainingBatch,
    by_answer: np.ndarray,
) -> None:
    """Turn `logits` into the gradient by each, and write that by the answers' logits."""
    first, answer, negative = batch.first, batch.answer, batch.negative
    for b in range(len(wanted)):
        for a in range(first[b], first[b + 1]):
            by_answer[a] = dot(wanted[b], table[answer[a]])
    for b in range(len(wanted)):
        for a in range(first[b], first[b + 1]):
            hit = search(negative, 0, len(negative), answer[a])
            if hit >= 0:
                logits[b, hit] = -1e9
        _row_gradient(logits[b], batch.log_chance, by_answer[first[b] : first[b + 1]])


@inner
def _row_gradient(row: np.ndarray, log_chance: np.ndarray, own: np.ndarray) -> None:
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


@in_place
def _back_propagate(
    table: np.ndarray,
    batch: TrainingBatch,
    by_answer: np.ndarray,
    n3_weight: np.float32,
    scratch: np.ndarray,
    terms: Gradient,
) -> int:
    """Write the terms that follow the negatives', and return how many there are in all.

    The gradient by each query becomes, in place, that by its asked entity.
    """
    n_queries, n_negatives = len(batch.asked), len(batch.negative)
    (row, place, factor, penalty, basis), by_query, by_relation = terms, scratch[0], scratch[1]
    term, run_term, run_place = n_negatives, 0, 2 * n_queries + n_negatives - 1
    for b in range(n_queries):
        for i in range(len(by_query)):
            by_query[i] = basis[n_queries + b, i]
        for a in range(batch.first[b], batch.first[b + 1]):
            add_scaled(table[batch.answer[a]], by_answer[a], by_query)
            row[term], place[term] = batch.answer[a], b
            factor[term], penalty[term] = by_answer[a], n3_weight
            term += 1
        weight = n3_weight * (batch.first[b + 1] - batch.first[b])
        times_conjugate(by_query, table[batch.directed[b]], basis[n_queries + b])
        row[term], place[term], penalty[term] = batch.asked[b], n_queries + b, weight
        term += 1
        if b == 0 or batch.directed[b] != batch.directed[b - 1]:  # a relation's run shares a term
            run_term, run_place, term = term, run_place + 1, term + 1
            row[run_term], place[run_term] = batch.directed[b], run_place
            for i in range(len(by_query)):
                basis[run_place, i] = 0
        times_conjugate(by_query, table[batch.asked[b]], by_relation)
        add_scaled(by_relation, np.float32(1), basis[run_place])
        penalty[run_term] += weight
    return term
