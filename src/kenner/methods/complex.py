"""ComplEx-N3 (Lacroix et al., 2018) with relation prediction (Chen et al., 2021).

score = Re Σ h r conj(t). A vector is its real parts followed by its imaginary parts.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kenner.core.contract import Geometry
from kenner.learn.algebra import as_complex
from kenner.methods.embedding.base import Embedding
from kenner.methods.embedding.network import table
from kenner.methods.embedding.settings import Training
from kenner.support.settings import Amount, Count, Width


@dataclass(frozen=True)
class ComplExSettings(Training):
    dimensions: Width = 192  # complex
    negatives: Count = 1024
    penalty: Amount = 0.04  # λ
    relation_prediction: Amount = 0.0  # w; in short trainings it did not pay


class ComplEx(Embedding):
    Settings = ComplExSettings
    work = 1.2e7

    def build(self, settings: ComplExSettings) -> None:
        self.entity = table(self.n_entities, 2 * settings.dimensions)
        self.relation = table(self.n_directed, 2 * settings.dimensions)

    def query(self, asked: Tensor, directed: Tensor) -> Tensor:
        return times(asked, self.relation(directed)[:, None])

    def extra_loss(self, asked: Tensor, directed: Tensor, answer: Tensor) -> Tensor:
        parts = asked, self.relation(directed)[:, None], answer
        loss = self.settings.penalty * sum(map(_cubed_moduli, parts))
        if weight := self.settings.relation_prediction:
            relations = self.relation(torch.arange(self.n_directed, device=directed.device))
            log_chances = (times(asked, answer, conjugate=True) @ relations.T).log_softmax(-1)
            own = log_chances.gather(2, directed[:, None, None].expand(-1, asked.shape[1], 1))
            loss = loss - weight * own[..., 0]
        return loss

    def complex_vectors(self) -> tuple[np.ndarray, np.ndarray]:
        entity, relation = (part.weight.detach().numpy() for part in (self.entity, self.relation))
        return as_complex(entity), as_complex(relation)

    def geometry(self, relation: int) -> Geometry:
        return Geometry.of_complex(as_complex(self.relation.weight[2 * relation].detach().numpy()))


def times(left: Tensor, right: Tensor, conjugate: bool = False) -> Tensor:
    """The complex product; with `conjugate`, of the conjugate of `left`."""
    (a, b), (c, d) = left.chunk(2, -1), right.chunk(2, -1)
    sign = -1 if conjugate else 1
    real = torch.addcmul(a * c, b, d, value=-sign)
    return torch.cat([real, torch.addcmul(a * d, b, c, value=sign)], -1)


def _cubed_moduli(vectors: Tensor) -> Tensor:
    real, imaginary = vectors.square().chunk(2, -1)
    squared = real + imaginary + 1e-30
    return (squared * squared.sqrt()).sum(-1)
