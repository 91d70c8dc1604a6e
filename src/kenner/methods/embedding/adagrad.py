"""Adagrad that touches only the rows of a table that a batch used."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from kenner.learn.adagrad import Gradient, adagrad
from kenner.learn.checkpoint import Tensors

_VECTORS = ("entity.", "relation.")  # these learn at `rate`, and all else at `matrix_rate`


class Adagrad:
    def __init__(self, model: nn.Module, rate: float, matrix_rate: float) -> None:
        self.parameters = dict(model.named_parameters())
        self.squares = {name: torch.zeros_like(part) for name, part in self.parameters.items()}
        self.param_groups: list[dict[str, Any]] = [
            {"params": [part], "lr": rate if name.startswith(_VECTORS) else matrix_rate}
            for name, part in self.parameters.items()
        ]

    @torch.no_grad()
    def step(self) -> None:
        for (name, weights), group in zip(self.parameters.items(), self.param_groups, strict=True):
            if weights.grad is not None:
                descend = descend_on_cpu if weights.is_cpu else descend_anywhere
                descend(weights, self.squares[name], weights.grad, group["lr"])

    def zero_grad(self) -> None:
        for weights in self.parameters.values():
            weights.grad = None

    def state(self) -> Tensors:
        return {"squares": self.squares}

    def restore(self, saved: Tensors) -> None:
        for name, squares in saved["squares"].items():
            self.squares[name].copy_(squares)


def descend_anywhere(weights: Tensor, squares: Tensor, gradient: Tensor, rate: float) -> None:
    rows: Tensor | slice = slice(None)
    if gradient.is_sparse:
        gradient = gradient.coalesce()
        rows, gradient = gradient.indices()[0], gradient.values()
    squares[rows] += gradient.square()
    weights[rows] -= rate * gradient / (squares[rows].sqrt() + 1e-8)


def descend_on_cpu(weights: Tensor, squares: Tensor, gradient: Tensor, rate: float) -> None:
    """The same in one pass, by the default model's kernel."""
    if gradient.is_sparse:
        rows, gradient = gradient._indices()[0].numpy(), gradient._values()
    else:
        rows = np.zeros(1, np.int64)
        weights, squares, gradient = (part.reshape(1, -1) for part in (weights, squares, gradient))
    gradients = Gradient.plain(rows, gradient.contiguous().numpy()).by_row()
    adagrad(weights.detach().numpy(), squares.numpy(), gradients, np.float32(rate))
