"""TuckER (Balažević et al., 2019): score = hᵀ M t, with M = Σ r_k W_k from a shared core W."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from kenner.core.contract import FitRequest, Geometry
from kenner.graph.facts import both_ways
from kenner.learn.neural import dropout
from kenner.methods.distmult import DistMult
from kenner.methods.embedding.base import Embedding
from kenner.methods.embedding.network import table
from kenner.methods.embedding.settings import Training
from kenner.support.settings import Amount, Rate, Share, Width

_SAMPLED = 50_000  # edges


@dataclass(frozen=True)
class TuckERSettings(Training):
    relation_dimensions: Width = 48
    input_dropout: Share = 0.2
    matrix_dropout: Share = 0.0
    output_dropout: Share = 0.3
    smoothing: Share = 0.1
    rate: Rate = 0.05
    matrix_rate: Rate = 0.01
    warm_up: Amount = 0.0  # the epochs of a DistMult to start from, for each of its own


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

    @torch.no_grad()
    def _start_as(self, start: DistMult) -> None:
        """DistMult is TuckER with diagonal matrices, here those of its leading directions."""
        entity, relation = start.entity.weight.data.cpu(), start.relation.weight.data.cpu()
        edges = torch.from_numpy(both_ways(self.graph.facts)).long()
        # Common relations count more in choosing the directions, but far less than in proportion.
        often = edges[:, 1].bincount(minlength=self.n_directed)[:, None] ** 0.25
        axes = torch.linalg.svd(often * relation)[2][: self.settings.relation_dimensions]  # (k, d)
        self.entity.weight.copy_(entity)
        self.relation.weight[:, : len(axes)] = relation @ axes.T
        self.relation.weight[:, len(axes) :] = 0
        self.core[: len(axes)] = axes.diag_embed().flatten(1)
        # Each normalisation starts by giving back what it takes.
        some = edges[:: len(edges) // _SAMPLED + 1]
        heads = entity[some[:, 0]]
        for norm, given in ((self.before, heads), (self.after, heads * relation[some[:, 1]])):
            variance, mean = torch.var_mean(given, 0)
            state = {"running_var": variance, "running_mean": mean, "bias": mean}
            norm.load_state_dict(state | {"weight": (variance + norm.eps).sqrt()}, strict=False)

    def prepare(self, request: FitRequest) -> None:
        if self.settings.warm_up:
            own = {name: getattr(self.settings, name) for name in ("dimensions", "self_answers")}
            self._start_as(self.warm_start(DistMult, request, **own))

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
