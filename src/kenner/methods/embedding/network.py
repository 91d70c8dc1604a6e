"""An embedding scores a fact by comparing a vector for its query with one for its answer.

Shapes: a batch is g runs of s edges that share a directed relation; w is the width of a vector.
"""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from kenner.core.contract import FitRequest
from kenner.graph.graph import Graph
from kenner.methods.embedding.comparisons import distance, dot
from kenner.methods.embedding.sampling import Sampler


class EmbeddingNetwork(nn.Module):
    """What a paper defines, and all that training needs."""

    run: ClassVar[int] = 4  # edges of one directed relation that share its parameters' look-up
    projects: ClassVar[bool] = False  # whether an answer's vector depends on the relation
    norm: str | None = None  # of the distance between query and answer; None compares by product
    graph: Graph
    settings: Any
    entity: nn.Embedding

    def build(self, settings: Any) -> None:
        """Make the parameters, with their first random values."""

    def query(self, asked: Tensor, directed: Tensor) -> Tensor:
        """(g, s, w) from the asked entities' vectors (g, s, w) and directed relations (g,)."""
        raise NotImplementedError

    def answer(self, candidate: Tensor, directed: Tensor) -> Tensor:
        return candidate

    def compare(self, queries: Tensor, answers: Tensor) -> Tensor:
        """(g, s, k) scores from (g, s, w) and (g, k, w). Higher is likelier."""
        return -distance(queries, answers, self.norm) if self.norm else dot(queries, answers)

    def extra_loss(self, asked: Tensor, directed: Tensor, answer: Tensor) -> Tensor | float:
        """(g, s) what is added to each edge's loss."""
        return 0.0

    def prepare(self, request: FitRequest) -> None:
        """Set the weights that training starts from, if they are not random."""

    def after_epoch(
        self, before: float, after: float, sampler: Sampler, rng: np.random.Generator
    ) -> None:
        """The epoch took the training from the share `before` to the share `after`."""


def table(rows: int, width: int, spread: float = 1e-3, mean: Tensor | float = 0.0) -> nn.Embedding:
    """Vectors of which a training step updates only those that it used."""
    start = torch.randn(rows, width) * spread + mean
    return nn.Embedding.from_pretrained(start, freeze=False, sparse=True)


def signed(relation: nn.Embedding, directed: Tensor) -> Tensor:
    """(g, 1, w): each relation's vector, negated where it is directed backwards."""
    return (relation(directed // 2) * (1 - 2 * (directed[:, None] % 2)))[:, None]
