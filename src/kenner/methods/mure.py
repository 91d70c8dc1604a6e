"""MuRE (Balažević et al., 2019): score = -|R h - (t + r)|² + b_h + b_t, with R diagonal.

An entity's vector ends in its bias, and a directed relation's holds R's diagonal and then r.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from kenner.core.contract import Geometry
from kenner.methods.embedding.base import Embedding
from kenner.methods.embedding.network import table
from kenner.methods.embedding.settings import Training
from kenner.support.settings import Amount


@dataclass(frozen=True)
class MuRESettings(Training):
    penalty: Amount = 0.06  # of the squared lengths of the entities and the translation


class MuRE(Embedding):
    Settings = MuRESettings

    def build(self, settings: MuRESettings) -> None:
        d = settings.dimensions
        self.entity, self.relation = table(self.n_entities, d + 1), table(self.n_directed, 2 * d)
        self.relation.weight.data[:, :d].uniform_(-1, 1)

    # -|x - t|² + b_h + b_t = [2x, b_h - |x|², 1] · [t, 1, b_t - |t|²], with x = R h - r.

    def query(self, asked: Tensor, directed: Tensor) -> Tensor:
        diagonal, translation = self.relation(directed)[:, None].chunk(2, -1)
        head, bias = asked.tensor_split([-1], -1)
        x = diagonal * head - translation
        return torch.cat([2 * x, bias - _squared(x), torch.ones_like(bias)], -1)

    def answer(self, candidate: Tensor, directed: Tensor) -> Tensor:
        tail, bias = candidate.tensor_split([-1], -1)
        return torch.cat([tail, torch.ones_like(bias), bias - _squared(tail)], -1)

    def extra_loss(self, asked: Tensor, directed: Tensor, answer: Tensor) -> Tensor:
        lengths = _squared(asked[..., :-1]) + _squared(answer[..., :-1])
        # Else a translation that no fact needs is left wherever Adagrad's first steps threw it.
        translation = self.relation(directed)[:, None].chunk(2, -1)[1]
        return self.settings.penalty * (lengths + _squared(translation))[..., 0]

    def geometry(self, relation: int) -> Geometry:
        diagonal, translation = self.relation.weight[2 * relation].detach().chunk(2)
        return Geometry(None, translation.norm().item(), diagonal.numpy())


def _squared(vectors: Tensor) -> Tensor:
    return vectors.square().sum(-1, keepdim=True)
