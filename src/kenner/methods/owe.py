"""OWE (Shah et al., 2019): text is mapped into a frozen ComplEx, by Ψ(v) = Av + b.

An entity with facts keeps its graph vector, and any other takes Ψ of its text.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self

import numpy as np
import torch
from torch import nn

from kenner.core.contract import FitRequest
from kenner.encoders.entities import entity_texts
from kenner.graph.graph import Graph
from kenner.learn.neural import check_finite, seeded
from kenner.methods.complex import ComplEx, ComplExSettings, times
from kenner.methods.textual import Textual
from kenner.support.caching import forget_cached
from kenner.support.parallel import slices
from kenner.support.progress import track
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
    relation: np.ndarray  # (steps, 2d)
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
        model.reader = cls.reader_for(request)
        model._texts = model._read(entity_texts(graph.entities).to_list())
        own = ComplExSettings(
            **{f.name: getattr(settings, f.name) for f in fields(ComplExSettings)}
        )
        early = replace(request, deadline=request.deadline.share(0.85))
        model._complex = ComplEx.learn(graph, own, early, lambda _: np.nan)
        model._fit_map(request)
        return model

    def take_in(self, request: FitRequest) -> None:
        self._complex.graph = self.graph
        self._complex.take_in(request)
        self._fit_map(request)

    def queries(self, asked: np.ndarray, directed_relations: np.ndarray) -> np.ndarray:
        return times(
            torch.from_numpy(asked), torch.from_numpy(self.relation[directed_relations])
        ).numpy()

    def vectors_for(self, entities: np.ndarray, texts: list[str]) -> np.ndarray:
        keeps = np.isin(entities, self.embedded)[:, None]
        return np.where(keeps, self.table[entities], self._read(texts) @ self.map)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"relation": self.relation, "map": self.map, "embedded": self.embedded}

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.relation, self.map, self.embedded = (
            arrays[n] for n in ("relation", "map", "embedded")
        )
        width = 2 * self.settings.dimensions
        widths = {self.map.shape[1], arrays["table"].shape[1]}
        if self.relation.shape != (2 * len(self.graph.relations), width) or widths != {width}:
            raise ValueError("the vectors do not have the shape that the settings give")

    def _read(self, texts: list[str]) -> np.ndarray:
        """(n, text width + 1): v, and a 1 that meets b."""
        encoder = self.reader.encoder
        read = encoder.vectors if self.settings.text == "encoder" else encoder.word_means
        return np.pad(read(texts), ((0, 0), (0, 1)), constant_values=1)

    def _fit_map(self, request: FitRequest) -> None:
        """Lower the Euclidean distance to the graph vectors, of each of their two parts."""
        self.embedded = np.flatnonzero(self.graph.index.degrees)
        self.relation = self._complex.relation.weight.detach().numpy()
        texts, targets = torch.from_numpy(self._texts), self._complex.entity.weight.detach()
        weights = nn.Parameter(torch.zeros(texts.shape[1], targets.shape[1]))
        optimiser = torch.optim.Adam([weights], self.settings.map_rate)
        directed_relations = self.settings.map_steps
        with seeded(request.seed) as rng:
            order = np.resize(rng.permutation(self.embedded), directed_relations * _BATCH)
        parts = request.deadline.limit(slices(len(order), _BATCH))
        for part in track(parts, "Mapping text into the embedding", directed_relations):
            gaps = texts[order[part]] @ weights - targets[order[part]]
            loss = gaps.view(_BATCH, 2, -1).norm(dim=-1).mean()
            check_finite(loss)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        self.map = weights.detach().numpy()
        self.table = self._texts @ self.map
        self.table[self.embedded] = targets.numpy()[self.embedded]
        forget_cached(self)
