"""OWE (Shah et al., 2019): text is mapped into a frozen ComplEx, by Ψ(v) = Av + b.

An entity with facts keeps its graph vector, and any other takes Ψ of its text.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import torch
from torch import nn

from kenner.core.contract import FitRequest
from kenner.encoders.entities import entity_texts
from kenner.graph.graph import Graph
from kenner.io.schema import Array
from kenner.learn.neural import seeded
from kenner.learn.training import Trainer
from kenner.methods.complex import ComplEx, ComplExSettings, times
from kenner.methods.textual import Textual
from kenner.support.caching import forget_cached
from kenner.support.settings import Count, Rate, Width

_BATCH = 256


@dataclass(frozen=True)
class OWESettings(ComplExSettings):
    dimensions: Width = 300
    # The encoder's vector, or as in the paper the mean of word vectors: the encoder's own.
    text: Literal["encoder", "words"] = "encoder"
    map_steps: Count = 3000
    map_rate: Rate = 0.001


class OWE(Textual):
    Settings = OWESettings
    stored = Textual.stored | {
        "relation": Array(np.float32, ("directed", "width")),
        "map": Array(np.float32, (None, "width")),
        "embedded": Array(np.integer, (None,), below="entities"),
    }
    relation: np.ndarray  # (directed relations, 2d)
    map: np.ndarray  # (text width + 1, 2d): A and b, for the real parts and then the imaginary
    embedded: np.ndarray  # the entities that have a graph vector
    _complex: ComplEx  # these two only while it learns
    _texts: np.ndarray

    @classmethod
    def defaults(cls, graph: Graph) -> dict[str, Any]:
        usual = ComplEx.defaults(graph)
        return usual | {"epochs": max(usual["epochs"] // 2, 5)}

    @classmethod
    def learn(
        cls, graph: Graph, settings: Any, request: FitRequest, measure: Callable[[Self], float]
    ) -> Self:
        model = cls(graph, settings)
        model.pinned = cls.encoder_for(request)
        model._texts = model._read(entity_texts(graph.entities).to_list())
        early = replace(request, deadline=request.deadline.share(0.85))
        model._complex = ComplEx.pretrained(graph, early, settings)
        model._fit_map(request)
        return model

    def take_in(self, request: FitRequest) -> None:
        self._complex.graph = self.graph
        self._complex.take_in(request)
        self._fit_map(request)

    def queries(self, asked: np.ndarray, directed: np.ndarray) -> np.ndarray:
        return times(torch.from_numpy(asked), torch.from_numpy(self.relation[directed])).numpy()

    def vectors_for(self, entities: np.ndarray, texts: list[str]) -> np.ndarray:
        keeps = np.isin(entities, self.embedded)[:, None]
        return np.where(keeps, self.table[entities], self._read(texts) @ self.map)

    def _read(self, texts: list[str]) -> np.ndarray:
        """(n, text width + 1): v, and a 1 that meets b."""
        encoder = self.pinned.encoder
        read = encoder.vectors if self.settings.text == "encoder" else encoder.word_means
        return np.pad(read(texts), ((0, 0), (0, 1)), constant_values=1)

    def _fit_map(self, request: FitRequest) -> None:
        """Lower the Euclidean distance to the graph vectors, of each of their two parts."""
        self.embedded = np.flatnonzero(self.graph.index.degrees)
        self.relation = self._complex.relation.weight.detach().numpy()
        texts, targets = torch.from_numpy(self._texts), self._complex.entity.weight.detach()
        weights = nn.Parameter(torch.zeros(texts.shape[1], targets.shape[1]))
        steps = self.settings.map_steps
        with seeded(request.seed) as rng:
            order = np.resize(rng.permutation(self.embedded), (steps, _BATCH))

        def loss(rows: np.ndarray) -> torch.Tensor:
            return (texts[rows] @ weights - targets[rows]).view(_BATCH, 2, -1).norm(dim=-1).mean()

        trainer = Trainer(torch.optim.Adam([weights], self.settings.map_rate), request.deadline)
        trainer.run(map(loss, order), steps, "Mapping text into the embedding")
        self.map = weights.detach().numpy()
        self.table = self._texts @ self.map
        self.table[self.embedded] = targets.numpy()[self.embedded]
        forget_cached(self)
