"""MuRE (Balažević et al., 2019): score = -|R h - (t + r)|² + b_h + b_t, with R diagonal.

An entity's vector ends in its bias, and a directed relation's holds R's diagonal and then r.
"""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from kenner.core.contract import FitRequest, Geometry
from kenner.graph.graph import Graph
from kenner.methods.distmult import cubed
from kenner.methods.embedding.base import Embedding
from kenner.methods.embedding.network import table
from kenner.methods.embedding.settings import Training
from kenner.support.settings import Amount

# A translation that learns at the full rate explains a relation's usual answers before R can, and
# the entities' vectors then generalise worse.
_SLOWLY = 0.03


@dataclass(frozen=True)
class MuRESettings(Training):
    # Whether the square is multiplied out for learning: an entity's last weight is then b - |e|²,
    # r learns slowly, and the penalty is N3. Otherwise it is on |h|² + |t|² + |r|².
    expanded: bool = False
    penalty: Amount = 0.06


class MuRE(Embedding):
    Settings = MuRESettings

    @classmethod
    def settings_for(cls, graph: Graph, request: FitRequest) -> Any:
        """The other losses need a score that starts as a distance."""
        settings = super().settings_for(graph, request)
        if "expanded" in request.settings:
            return settings
        return replace(settings, expanded=settings.loss == "softmax")

    def build(self, settings: MuRESettings) -> None:
        d = settings.dimensions
        self.entity, self.relation = table(self.n_entities, d + 1), table(self.n_directed, 2 * d)
        if not settings.expanded:
            self.relation.weight.data[:, :d].uniform_(-1, 1)

    def mapping(self, directed: Tensor) -> tuple[Tensor, Tensor]:
        """R's diagonal and r, each (g, 1, d)."""
        diagonal, translation = self.relation(directed)[:, None].chunk(2, -1)
        return diagonal, translation * (_SLOWLY if self.settings.expanded else 1)

    # -|x - t|² + b_h + b_t = [2x, b_h - |x|², 1] · [t, 1, b_t - |t|²], with x = R h - r.

    def query(self, asked: Tensor, directed: Tensor) -> Tensor:
        diagonal, translation = self.mapping(directed)
        head, last = asked.tensor_split([-1], -1)
        x, bias = diagonal * head - translation, last
        if self.settings.expanded:
            bias = last + _squared(head)
        return torch.cat([2 * x, bias - _squared(x), torch.ones_like(bias)], -1)

    def answer(self, candidate: Tensor, directed: Tensor) -> Tensor:
        tail, last = candidate.tensor_split([-1], -1)
        offset = last if self.settings.expanded else last - _squared(tail)
        return torch.cat([tail, torch.ones_like(last), offset], -1)

    def extra_loss(self, asked: Tensor, directed: Tensor, answer: Tensor) -> Tensor:
        ends = asked[..., :-1], answer[..., :-1]
        if self.settings.expanded:
            return self.settings.penalty * sum(
                map(cubed, (*ends, self.relation(directed)[:, None]))
            )
        # Else a translation that no fact needs is left wherever Adagrad's first steps threw it.
        parts = *ends, self.mapping(directed)[1]
        return self.settings.penalty * sum(part.square().sum(-1) for part in parts)

    def geometry(self, relation: int) -> Geometry:
        diagonal, translation = (p.detach() for p in self.mapping(torch.tensor([2 * relation])))
        return Geometry(None, translation.norm().item(), diagonal.numpy().ravel())


def _squared(vectors: Tensor) -> Tensor:
    return vectors.square().sum(-1, keepdim=True)
