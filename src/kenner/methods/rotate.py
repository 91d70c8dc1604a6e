"""RotatE (Sun et al., 2019): a relation is a rotation, d = Σ |h exp(iθ) - t|."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kenner.core.contract import Geometry
from kenner.methods.complex import times
from kenner.methods.embedding.base import Embedding
from kenner.methods.embedding.network import signed, table
from kenner.methods.embedding.settings import Training
from kenner.support.settings import Amount, Count, Rate


@dataclass(frozen=True)
class RotatESettings(Training):
    margin: Amount = 6.0
    sharpness: Rate = 2.0
    negatives: Count = 128
    rate: Rate = 0.04
    penalty: Amount = 0.0  # of the entities' squared lengths


class RotatE(Embedding):
    Settings = RotatESettings
    norm, work = "moduli", 9e6

    def build(self, settings: RotatESettings) -> None:
        d = settings.dimensions
        self.range = (settings.margin + 2) / d  # of the first weights; for a relation it means ±π
        self.entity, self.relation = table(self.n_entities, 2 * d), table(self.n_directed // 2, d)
        for part in (self.entity, self.relation):
            part.weight.data.uniform_(-self.range, self.range)

    def phases(self, directed: Tensor) -> Tensor:
        return signed(self.relation, directed) * (math.pi / self.range)

    def query(self, asked: Tensor, directed: Tensor) -> Tensor:
        return rotated(asked, self.phases(directed))

    def extra_loss(self, asked: Tensor, directed: Tensor, answer: Tensor) -> Tensor | float:
        if not self.settings.penalty:
            return 0.0
        return self.settings.penalty * (asked.square().sum(-1) + answer.square().sum(-1))

    def geometry(self, relation: int) -> Geometry:
        phases = self.phases(torch.tensor([2 * relation])).detach().numpy().ravel()
        return Geometry(symmetry=Geometry.of_complex(np.exp(1j * phases)).symmetry)


def rotated(vectors: Tensor, phases: Tensor) -> Tensor:
    return times(vectors, torch.cat([phases.cos(), phases.sin()], -1))
