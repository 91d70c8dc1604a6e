"""STransE (Nguyen et al., 2016): TransE between two projections, f = |W1 h + r - W2 t|."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import normalize

from kenner.core.contract import FitRequest, Geometry
from kenner.methods.embedding.base import Embedding
from kenner.methods.embedding.network import signed, table
from kenner.methods.embedding.settings import Training
from kenner.methods.transe import TransE
from kenner.support.settings import Amount, Count, Rate, Width


@dataclass(frozen=True)
class STransESettings(Training):
    dimensions: Width = 64
    negatives: Count = 64
    norm: Literal["l1", "l2"] = "l1"
    sharpness: Rate = 2.5
    margin: Amount = 5.0
    rate: Rate = 0.1
    matrix_rate: Rate = 0.05
    self_negative: bool = False  # it would forbid the zero translation of a symmetric relation
    warm_up: Amount = 0.25  # the epochs of the TransE that it starts from, for each of its own
    warm_rate: Rate = 0.1  # that TransE's


class Projected(Embedding):
    """TransE between the projections that `matrices` gives: what STransE and ITransF share."""

    run, projects, work = 64, True, 8e6

    def build(self, settings: STransESettings) -> None:
        self.norm = settings.norm
        self.entity = table(self.n_entities, settings.dimensions, settings.dimensions**-0.5)
        self.relation = table(self.n_directed // 2, settings.dimensions)

    def matrices(self, directed: Tensor) -> Tensor:
        """(g, d * d): what projects the entity that each directed relation leaves."""
        raise NotImplementedError

    def bound(self, vectors: Tensor) -> Tensor:
        raise NotImplementedError

    def project(self, vectors: Tensor, matrices: Tensor) -> Tensor:
        d = self.settings.dimensions
        return self.bound(self.bound(vectors) @ matrices.view(-1, d, d).mT)

    def query(self, asked: Tensor, directed: Tensor) -> Tensor:
        return self.project(asked, self.matrices(directed)) + signed(self.relation, directed)

    def answer(self, candidate: Tensor, directed: Tensor) -> Tensor:
        return self.project(candidate, self.matrices(directed ^ 1))

    def prepare(self, request: FitRequest) -> None:
        """Start from TransE's vectors."""
        if self.settings.warm_up:
            rate = self.settings.warm_rate
            start = self.warm_start(TransE, request, like=self.settings, rate=rate)
            self.entity.weight.data = normalize(start.entity.weight.data)
            self.relation.weight.data = start.relation.weight.data

    @torch.no_grad()
    def geometry(self, relation: int) -> Geometry:
        d = self.settings.dimensions
        head, tail = self.matrices(torch.tensor([2 * relation, 2 * relation + 1])).view(2, d, d)
        translation = self.relation.weight[relation].norm().item()
        return Geometry.of_matrix((head.T @ tail).numpy())._replace(translation=translation)


class STransE(Projected):
    Settings = STransESettings

    def build(self, settings: STransESettings) -> None:
        super().build(settings)
        d = settings.dimensions
        self.matrix = table(self.n_directed, d * d, spread=0, mean=torch.eye(d).ravel())

    def matrices(self, directed: Tensor) -> Tensor:
        return self.matrix(directed)

    def bound(self, vectors: Tensor) -> Tensor:
        """Within the unit ball."""
        return vectors * vectors.square().sum(-1, keepdim=True).clamp_min(1).rsqrt()
