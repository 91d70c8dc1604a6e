"""One training step of ComplEx-N3 under a sampled softmax, with the gradient written by hand.

A vector is its real parts followed by its imaginary parts. For each answer t in a bundle (h, r):

    loss = -log softmax(t among the bundle's answers and the negatives)
           + weight * sum(|h|^3 + |r|^3 + |t|^3)
"""

import numpy as np

from kenner.evidence.embedding.batches import Bundles
from kenner.graph.index import search
from kenner.support.parallel import inner, kernel

# exp() of anything lower is a subnormal number, and those slow BLAS down many times.
_LOWEST_LOGIT = np.float32(-30.0)
EPSILON = 1e-8


def gradients(table: np.ndarray, batch: Bundles, n3_weight: float, out: np.ndarray) -> None:
    """The gradient of the summed loss, a row for each of `batch.rows`: three matrix products."""
    rivals = table[batch.negative]  # (k, width)
    wanted = multiply(table, table, np.column_stack([batch.asked, batch.step]))  # (b, width)
    logits = wanted @ rivals.T  # (b, k)
    pulls = _softmax_slopes(logits, table, wanted, batch)
    np.matmul(logits.T, wanted, out=out[len(out) - len(rivals) :])
    _back_propagate(table, batch, wanted, logits @ rivals, pulls, np.float32(n3_weight), out)


@kernel
def multiply(entity: np.ndarray, relation: np.ndarray, questions: np.ndarray) -> np.ndarray:
    """The complex product of each question's entity and step."""
    product = np.empty((len(questions), entity.shape[1]), np.float32)
    for q in range(len(questions)):
        times(entity[questions[q, 0]], relation[questions[q, 1]], product[q])
    return product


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
    table: np.ndarray,
    batch: Bundles,
    wanted: np.ndarray,
    by_wanted: np.ndarray,
    pulls: np.ndarray,
    n3_weight: np.float32,
    out: np.ndarray,
) -> None:
    n_bundles = len(wanted)
    for b in range(n_bundles):
        asked, step, slope = table[batch.asked[b]], table[batch.step[b]], by_wanted[b]
        for a in range(batch.first[b], batch.first[b + 1]):
            answer, by_answer = table[batch.answer[a]], out[2 * n_bundles + a]
            _add_scaled(answer, pulls[a], slope)
            for i in range(len(by_answer)):
                by_answer[i] = pulls[a] * wanted[b, i]
            _add_n3(answer, n3_weight, by_answer)
        weight = n3_weight * np.float32(batch.first[b + 1] - batch.first[b])
        times_conjugate(slope, step, out[b])
        _add_n3(asked, weight, out[b])
        times_conjugate(slope, asked, out[n_bundles + b])
        _add_n3(step, weight, out[n_bundles + b])


@inner
def dot(left: np.ndarray, right: np.ndarray) -> np.float32:
    total = np.float32(0)
    for i in range(len(left)):
        total += np.float32(left[i]) * np.float32(right[i])
    return total


@inner
def times(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    half = len(a) // 2
    a_im, b_im, out_im = a[half:], b[half:], out[half:]
    for i in range(half):
        out[i] = a[i] * b[i] - a_im[i] * b_im[i]
        out_im[i] = a[i] * b_im[i] + a_im[i] * b[i]


@inner
def times_conjugate(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    half = len(a) // 2
    a_im, b_im, out_im = a[half:], b[half:], out[half:]
    for i in range(half):
        out[i] = a[i] * b[i] + a_im[i] * b_im[i]
        out_im[i] = a_im[i] * b[i] - a[i] * b_im[i]


@inner
def _add_scaled(vector: np.ndarray, factor: np.float32, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] += factor * vector[i]


@inner
def _add_n3(vector: np.ndarray, weight: np.float32, out: np.ndarray) -> None:
    half = len(vector) // 2
    imaginary, out_im = vector[half:], out[half:]
    for i in range(half):
        real, other = vector[i], imaginary[i]
        pull = np.float32(3) * weight * np.sqrt(real * real + other * other)
        out[i] += pull * real
        out_im[i] += pull * other


def by_row(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows in order, and where each was. One key sorts faster than a stable argsort."""
    keys = np.sort(rows.astype(np.int64) << 32 | np.arange(len(rows)))
    return keys >> 32, keys & 0xFFFFFFFF


@kernel
def adagrad(
    table: np.ndarray,  # (rows, width)
    squares: np.ndarray,  # summed squared gradients: (rows, width), or their means, (rows, 1)
    rows: np.ndarray,  # (n,) sorted; a row may repeat
    places: np.ndarray,  # (n,) where in `slopes` each one's gradient lies
    slopes: np.ndarray,  # (any, width); used as scratch
    rate: np.float32,
) -> None:
    """Update only the named rows, each once, with the sum of its gradients."""
    start, tiny = 0, np.float32(EPSILON)
    while start < len(rows):
        total, end = slopes[places[start]], start + 1
        while end < len(rows) and rows[end] == rows[start]:
            _add_scaled(slopes[places[end]], np.float32(1), total)
            end += 1
        vector, square = table[rows[start]], squares[rows[start]]
        if len(square) == 1:
            square[0] += dot(total, total) / np.float32(len(total))
            _add_scaled(total, -rate / (np.sqrt(square[0]) + tiny), vector)
        else:
            for i in range(len(total)):
                square[i] += total[i] * total[i]
                vector[i] -= rate * total[i] / (np.sqrt(square[i]) + tiny)
        start = end
