"""Every query of a run against every answer: (g, s, w) and (g, k, w) give (g, s, k)."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from kenner.support.parallel import inner, kernel, parallel_map, slices

_TINY = 1e-12  # keeps the gradient of a root finite at zero
_NEGLIGIBLE = 1e-6  # a gradient that a softmax gives to most negatives, and that is not passed on
_ANSWERS_IN_CACHE = 64


def dot(queries: Tensor, answers: Tensor) -> Tensor:
    if answers.shape[1] == 1:
        return (queries * answers).sum(-1, keepdim=True)
    return queries @ answers.mT.to(queries.dtype)


def squared_distance(queries: Tensor, answers: Tensor) -> Tensor:
    if answers.shape[1] == 1:
        return (queries - answers).square().sum(-1, keepdim=True)
    # |q - a|² = [q, |q|², 1] · [-2a, 1, |a|²], so one matrix product does all of it.
    left, right = (part.square().sum(-1, keepdim=True) for part in (queries, answers))
    left = torch.cat([-2 * queries, left, torch.ones_like(left)], -1)
    return dot(left, torch.cat([answers, torch.ones_like(right), right], -1))


def distance(queries: Tensor, answers: Tensor, norm: str) -> Tensor:
    """`norm` is l1, l2, or moduli: l1 over complex numbers, their real parts coming first."""
    if norm == "l2":
        return squared_distance(queries, answers).clamp_min(_TINY).sqrt()
    if queries.is_cpu:
        return _Distance.apply(queries.float(), answers.float(), norm == "moduli")
    return plain_distance(queries, answers, norm)


def plain_distance(queries: Tensor, answers: Tensor, norm: str) -> Tensor:
    """Through a (g, s, k, w) array of differences, which only an accelerator can afford."""
    difference = queries[:, :, None] - answers[:, None]
    if norm == "l1":
        return difference.abs().sum(-1)
    real, imaginary = difference.chunk(2, -1)
    return (real.square() + imaginary.square() + _TINY).sqrt().sum(-1)


class _Distance(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, queries: Tensor, answers: Tensor, moduli: bool) -> Tensor:
        left, right = (part.detach().contiguous().numpy() for part in (queries, answers))
        context.inputs = left, right, moduli
        out = np.empty((*left.shape[:2], right.shape[1]), np.float32)

        def work(rows: slice) -> None:
            _distances(left, right, moduli, rows.start, rows.stop, out)

        list(parallel_map(work, _shards(left, right)))
        return torch.from_numpy(out)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        left, right, moduli = context.inputs
        by_left, by_distance = np.zeros_like(left), gradient.contiguous().numpy()

        def work(rows: slice) -> np.ndarray:
            by_right = np.zeros_like(right)
            _gradients(left, right, moduli, rows.start, rows.stop, by_distance, by_left, by_right)
            return by_right

        first, *others = parallel_map(work, _shards(left, right))
        return torch.from_numpy(by_left), torch.from_numpy(sum(others, first)), None


def _shards(left: np.ndarray, right: np.ndarray) -> list[slice]:
    """The queries of each run, shared among the threads if that is worth starting them."""
    threads = int(np.clip(left.size * right.shape[1] // 2**22, 1, torch.get_num_threads()))
    return slices(left.shape[1], -(-left.shape[1] // threads))


@kernel
def _distances(
    left: np.ndarray, right: np.ndarray, moduli: bool, first: int, last: int, out: np.ndarray
) -> None:
    for g in range(len(left)):
        for start in range(0, right.shape[1], _ANSWERS_IN_CACHE):
            answers = right[g, start : start + _ANSWERS_IN_CACHE]
            for s in range(first, last):
                if moduli:
                    _moduli(left[g, s], answers, out[g, s, start:])
                else:
                    _absolutes(left[g, s], answers, out[g, s, start:])


@inner
def _absolutes(query: np.ndarray, answers: np.ndarray, out: np.ndarray) -> None:
    for k in range(len(answers)):
        answer, total = answers[k], np.float32(0)
        for i in range(len(query)):
            total += abs(query[i] - answer[i])
        out[k] = total


@inner
def _moduli(query: np.ndarray, answers: np.ndarray, out: np.ndarray) -> None:
    half = len(query) // 2
    query_im = query[half:]
    for k in range(len(answers)):
        answer, answer_im, total = answers[k], answers[k, half:], np.float32(0)
        for i in range(half):
            x, y = query[i] - answer[i], query_im[i] - answer_im[i]
            total += np.sqrt(x * x + y * y + np.float32(_TINY))
        out[k] = total


@kernel
def _gradients(
    left: np.ndarray,
    right: np.ndarray,
    moduli: bool,
    first: int,
    last: int,
    by_distance: np.ndarray,
    by_left: np.ndarray,
    by_right: np.ndarray,
) -> None:
    pull = np.empty(left.shape[2], np.float32)
    for g in range(len(left)):
        for s in range(first, last):
            _pull_apart(
                left[g, s], right[g], moduli, by_distance[g, s], pull, by_left[g, s], by_right[g]
            )


@inner
def _pull_apart(
    query: np.ndarray,
    answers: np.ndarray,
    moduli: bool,
    gradients: np.ndarray,
    pull: np.ndarray,  # scratch. Loops that write to fewer arrays are vectorised
    by_query: np.ndarray,
    by_answers: np.ndarray,
) -> None:
    half, zero = len(query) // 2, np.float32(0)
    query_im, pull_im = query[half:], pull[half:]
    for k in range(len(answers)):
        gradient = gradients[k]
        if abs(gradient) < _NEGLIGIBLE:
            continue
        answer, answer_im, by_answer = answers[k], answers[k, half:], by_answers[k]
        if moduli:
            for i in range(half):
                x, y = query[i] - answer[i], query_im[i] - answer_im[i]
                size = gradient / np.sqrt(x * x + y * y + np.float32(_TINY))
                pull[i], pull_im[i] = size * x, size * y
        else:
            for i in range(len(pull)):
                x = query[i] - answer[i]
                pull[i] = (gradient if x > 0 else zero) - (gradient if x < 0 else zero)
        for i in range(len(pull)):
            by_query[i] += pull[i]
            by_answer[i] -= pull[i]
