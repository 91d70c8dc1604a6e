"""TransE (Bordes et al., 2013): a relation is a translation, f = |h + r - t|."""

from dataclasses import dataclass
from typing import Literal

from torch import Tensor
from torch.nn.functional import normalize

from kenner.core.contract import Geometry
from kenner.methods.embedding.base import Embedding
from kenner.methods.embedding.network import signed, table
from kenner.methods.embedding.settings import Training
from kenner.support.settings import Amount, Rate


@dataclass(frozen=True)
class TransESettings(Training):
    norm: Literal["l1", "l2"] = "l2"
    unit_length: bool = True  # of the entities
    sharpness: Rate = 16.0
    margin: Amount = 1.0
    rate: Rate = 0.05


class TransE(Embedding):
    Settings = TransESettings

    def build(self, settings: TransESettings) -> None:
        self.norm, spread = settings.norm, settings.dimensions**-0.5
        self.entity = table(self.n_entities, settings.dimensions, spread)
        self.relation = table(self.n_directed // 2, settings.dimensions, spread / 10)

    def query(self, asked: Tensor, directed: Tensor) -> Tensor:
        return self.answer(asked, directed) + signed(self.relation, directed)

    def answer(self, candidate: Tensor, directed: Tensor) -> Tensor:
        return normalize(candidate, dim=-1) if self.settings.unit_length else candidate

    def geometry(self, relation: int) -> Geometry:
        return Geometry(translation=self.relation.weight[relation].norm().item())
