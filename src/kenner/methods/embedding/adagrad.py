"""Adagrad that touches only the rows of a table that a batch used."""

import numpy as np
import torch
from torch import Tensor, nn

from kenner.learn.adagrad import Gradient, adagrad

_VECTORS = ("entity.", "relation.")  # these learn at `rate`, and all else at `matrix_rate`


class Adagrad:
    def __init__(self, model: nn.Module) -> None:
        self.parameters = dict(model.named_parameters())
        self.squares = {name: torch.zeros_like(part) for name, part in self.parameters.items()}

    @torch.no_grad()
    def step(self, rate: float, matrix_rate: float) -> None:
        for name, weights in self.parameters.items():
            if (slope := weights.grad) is not None:
                weights.grad = None
                descend = descend_on_cpu if weights.is_cpu else descend_anywhere
                own_rate = rate if name.startswith(_VECTORS) else matrix_rate
                descend(weights, self.squares[name], slope, own_rate)


def descend_anywhere(weights: Tensor, squares: Tensor, slope: Tensor, rate: float) -> None:
    rows: Tensor | slice = slice(None)
    if slope.is_sparse:
        slope = slope.coalesce()
        rows, slope = slope.indices()[0], slope.values()
    squares[rows] += slope.square()
    weights[rows] -= rate * slope / (squares[rows].sqrt() + 1e-8)


def descend_on_cpu(weights: Tensor, squares: Tensor, slope: Tensor, rate: float) -> None:
    """The same in one pass, by the default model's kernel."""
    if slope.is_sparse:
        rows, slope = slope._indices()[0].numpy(), slope._values()
    else:
        rows = np.zeros(1, np.int64)
        weights, squares, slope = (part.reshape(1, -1) for part in (weights, squares, slope))
    slopes = Gradient.plain(rows, slope.contiguous().numpy()).by_row()
    adagrad(weights.detach().numpy(), squares.numpy(), slopes, np.float32(rate))
