"""DistMult (Yang et al., 2015): score = Σ h r t, with reciprocal relations and the N3 penalty."""

from dataclasses import dataclass

from torch import Tensor

from kenner.core.contract import Geometry
from kenner.methods.embedding.base import Embedding
from kenner.methods.embedding.network import table
from kenner.methods.embedding.settings import Training
from kenner.support.settings import Amount, Rate, Width


@dataclass(frozen=True)
class DistMultSettings(Training):
    dimensions: Width = 256
    rate: Rate = 0.15
    penalty: Amount = 0.03


class DistMult(Embedding):
    Settings = DistMultSettings

    def build(self, settings: DistMultSettings) -> None:
        self.entity = table(self.n_entities, settings.dimensions)
        self.relation = table(self.n_directed, settings.dimensions)

    def query(self, asked: Tensor, directed: Tensor) -> Tensor:
        return asked * self.relation(directed)[:, None]

    def extra_loss(self, asked: Tensor, directed: Tensor, answer: Tensor) -> Tensor:
        parts = asked, self.relation(directed)[:, None], answer
        return self.settings.penalty * sum(map(cubed, parts))

    def geometry(self, relation: int) -> Geometry:
        return Geometry(eigenvalues=self.relation.weight[2 * relation].detach().numpy())


def cubed(vectors: Tensor) -> Tensor:
    """The N3 penalty of each."""
    return vectors.abs().pow(3).sum(-1)
