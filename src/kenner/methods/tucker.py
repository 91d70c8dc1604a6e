"""TuckER (Balažević et al., 2019): score = hᵀ M t, with M = Σ r_k W_k from a shared core W."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from kenner.core.contract import Geometry
from kenner.learn.neural import dropout
from kenner.methods.embedding.base import Embedding
from kenner.methods.embedding.network import table
from kenner.methods.embedding.settings import Training
from kenner.support.settings import Rate, Share, Width


@dataclass(frozen=True)
class TuckERSettings(Training):
    relation_dimensions: Width = 48
    input_dropout: Share = 0.2
    matrix_dropout: Share = 0.0
    output_dropout: Share = 0.3
    smoothing: Share = 0.1
    rate: Rate = 0.05
    matrix_rate: Rate = 0.01


class TuckER(Embedding):
    Settings = TuckERSettings
    work = 1e7
    run = 32  # a relation's matrix is mixed once for so many edges

    def build(self, settings: TuckERSettings) -> None:
        d, k = settings.dimensions, settings.relation_dimensions
        self.entity = table(self.n_entities, d, spread=0.01)
        self.relation = table(self.n_directed, k, spread=k**-0.5)
        # Diagonal matrices learn which entities are alike far sooner than full random ones.
        self.core = nn.Parameter(torch.randn(k, d).diag_embed().flatten(1))
        self.before, self.after = nn.BatchNorm1d(d), nn.BatchNorm1d(d)

    def matrices(self, directed: Tensor) -> Tensor:
        d = self.settings.dimensions
        return (self.relation(directed) @ self.core).view(-1, d, d)

    def query(self, asked: Tensor, directed: Tensor) -> Tensor:
        settings = self.settings
        heads = self._dropped(self.before(asked.flatten(0, 1)), settings.input_dropout)
        matrices = self._dropped(self.matrices(directed), settings.matrix_dropout)
        mapped = self.after((heads.view_as(asked) @ matrices).flatten(0, 1))
        return self._dropped(mapped, settings.output_dropout).view_as(asked)

    @torch.no_grad()
    def geometry(self, relation: int) -> Geometry:
        # Both normalisations rescale the matrix that the entities really meet.
        rows, columns = (
            norm.weight / torch.sqrt(norm.get_buffer("running_var") + norm.eps)
            for norm in (self.before, self.after)
        )
        matrix = rows[:, None] * self.matrices(torch.tensor([2 * relation]))[0] * columns
        return Geometry.of_matrix(matrix.numpy())

    def _dropped(self, values: Tensor, share: float) -> Tensor:
        return dropout(values, share) if self.training else values
