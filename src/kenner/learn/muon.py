"""Muon (Jordan et al., 2024): a matrix steps along its momentum, made nearly orthogonal.

PyTorch's own works in bfloat16, a matrix at a time, which most processors make very slow.
"""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM, _DECAY = 0.95, 0.01
_ITERATIONS, _QUINTIC = 5, (3.4445, -4.775, 2.0315)  # of Newton and Schulz
_ADAM_SIZE = 0.2  # the root mean square of a usual step of Adam, so that one rate serves both


class Muon:
    """For the hidden `matrices`. The `others` are left to AdamW."""

    def __init__(
        self, matrices: Iterable[nn.Parameter], others: Iterable[nn.Parameter], rate: float
    ) -> None:
        self._adam = torch.optim.AdamW(others, rate, betas=(0.9, 0.98), fused=True)
        ordered = sorted(matrices, key=Tensor.size)
        self._alike = [list(own) for _, own in groupby(ordered, Tensor.size)]
        self._momenta = [own[0].new_zeros(len(own), *own[0].shape) for own in self._alike]
        self.param_groups: list[dict[str, Any]] = [{"params": ordered, "lr": rate}]
        self.param_groups += self._adam.param_groups

    @torch.no_grad()
    def step(self) -> None:
        self._adam.step()
        rate = self.param_groups[0]["lr"]
        for alike, momentum in zip(self._alike, self._momenta, strict=True):
            gradient = torch.stack([w.grad for w in alike if w.grad is not None])
            ahead = gradient.lerp_(momentum.lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM)
            size = rate * _ADAM_SIZE * max(ahead.shape[1:]) ** 0.5
            for weights, step in zip(alike, orthogonalised(ahead), strict=True):
                weights.mul_(1 - rate * _DECAY).sub_(step, alpha=size)

    def zero_grad(self) -> None:
        self._adam.zero_grad()
        for weights in self.param_groups[0]["params"]:
            weights.grad = None


def orthogonalised(matrices: Tensor) -> Tensor:
    """(n, rows, columns) with the same singular vectors, and singular values near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    (a, b, c), x = _QUINTIC, matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp_min(1e-12)
    for _ in range(_ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
