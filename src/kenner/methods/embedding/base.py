"""An embedding behind the `Method` contract."""

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from threading import Lock
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from kenner.core.contract import FitRequest, State
from kenner.graph.graph import Graph
from kenner.graph.index import group_by
from kenner.io.schema import Arrays, As
from kenner.learn.neural import arrays_of, device_named, load_into, seeded
from kenner.methods.embedding import trainer
from kenner.methods.embedding.network import EmbeddingNetwork
from kenner.methods.embedding.settings import Training
from kenner.methods.published import Published

_AMPLE_EDGES = 40_000
_CONTINUATION = 0.25  # of the first training's epochs
_Kind = TypeVar("_Kind", bound="Embedding")


class Embedding(Published, EmbeddingNetwork):
    Settings: ClassVar[type] = Training
    stored = Published.stored | {"": As("weights", Arrays())}
    work: ClassVar[float] = 6e6  # edges that a default training sees, within `defaults`' limits

    def __init__(self, graph: Graph, settings: Any) -> None:
        EmbeddingNetwork.__init__(self)
        super().__init__(graph, settings)
        self.n_entities, self.n_directed = len(graph.entities), 2 * len(graph.relations)
        self._ready: dict[Any, Any] = {}  # what `scores` has prepared since the weights changed
        self._preparing = Lock()
        self.build(settings)

    @classmethod
    def defaults(cls, graph: Graph) -> dict[str, Any]:
        edges = 2 * len(graph.facts)
        epochs = int(np.clip(cls.work / edges, 5, 40))
        # A sharp softmax over distances lets a small graph be learned by heart.
        usual = cls.Settings().sharpness
        softer = usual * float(np.clip((edges / _AMPLE_EDGES) ** 0.5, 0.3, 1))
        batch = int(np.clip(edges // 32, 256, 1024))
        return {"epochs": epochs, "batch": batch, "sharpness": softer if usual > 1 else usual}

    @classmethod
    def learn(
        cls, graph: Graph, settings: Any, request: FitRequest, measure: Callable[[Self], float]
    ) -> Self:
        device_named(request.device)
        with seeded(request.seed):
            model = cls(graph, settings)
        trainer.train(model, request, lambda: measure(model))
        return model

    @classmethod
    def pretrained(
        cls, graph: Graph, request: FitRequest, like: Any = None, **changes: Any
    ) -> Self:
        """As part of another method: with the settings that it shares with `like`, unvalidated."""
        usual = cls.defaults(graph) if like is None else vars(like)
        shared = {f.name: usual[f.name] for f in fields(cls.Settings) if f.name in usual}
        return cls.learn(graph, cls.Settings(**shared | changes), request, lambda _: np.nan)

    def warm_start(self, kind: type[_Kind], request: FitRequest, **changes: Any) -> _Kind:
        """A simpler model to start from, with the share `warm_up` of this one's epochs and time."""
        share = self.settings.warm_up
        quick = replace(request, deadline=request.deadline.share(share / (1 + share)))
        epochs = int(np.ceil(share * self.settings.epochs))
        return kind.pretrained(self.graph, quick, epochs=epochs, **changes)

    @classmethod
    def restore(cls, graph: Graph, state: State) -> Self:
        with seeded(0):  # loading a model must not use up the caller's random numbers
            return super().restore(graph, state)

    def take_in(self, request: FitRequest) -> None:
        epochs = int(np.ceil(_CONTINUATION * self.settings.epochs))
        trainer.continue_training(self, request, epochs)

    def train(self, mode: bool = True) -> Self:
        self._ready = {}
        return super().train(mode)

    @torch.no_grad()
    def scores(self, queries: np.ndarray) -> np.ndarray:
        table = np.empty((len(queries), self.n_entities), np.float32)
        asked, relations = torch.from_numpy(queries[:, :2].astype(np.int64)).T
        groups = [np.arange(len(queries))]
        if self.projects:
            first, order = group_by(queries[:, 1], self.n_directed)
            groups = [order[first[s] : first[s + 1]] for s in np.unique(queries[:, 1])]
        for own in groups:
            directed = int(relations[own[0]]) if self.projects else 0
            precise, answers = self._prepared(directed)
            wanted = precise.query(precise.entity(asked[own])[:, None], relations[own])
            table[own] = precise.compare(wanted.transpose(0, 1), answers)[0].numpy()
        if not self.settings.self_answers:
            self.graph.demote_self(queries, table)
        return table

    @property
    def weights(self) -> Mapping[str, np.ndarray]:
        return arrays_of(self)

    @weights.setter
    def weights(self, arrays: Mapping[str, np.ndarray]) -> None:
        load_into(self, arrays)
        self.eval()

    def entity_vectors(self) -> tuple[np.ndarray, np.ndarray]:
        entities = np.flatnonzero(self.graph.index.degrees)
        return entities, self.entity.weight.detach().numpy()[entities]

    def likeness(self, entity: int) -> np.ndarray:
        unit = nn.functional.normalize(self.entity.weight.detach()).numpy()
        trained = self.graph.index.degrees > 0
        return np.where(trained & trained[entity], unit @ unit[entity], np.nan)

    def _prepared(self, directed: int) -> tuple[Self, Tensor]:
        """A copy in float64, and every entity as an answer to `directed`.

        Rounded to float32, a float64 score does not depend on the other queries in its batch.
        """
        with self._preparing:
            ready = self._ready
            if "precise" not in ready:
                with seeded(0):
                    ready["precise"] = type(self)(self.graph, self.settings).double().eval()
                load_into(ready["precise"], self.weights)  # by way of the CPU, which has float64
            if ready.get("directed") != directed:
                everyone = self.entity.weight[None]
                answers = self.answer(everyone, torch.tensor([directed], device=everyone.device))
                ready["directed"] = directed
                ready["answers"] = answers.cpu() if self.projects else answers.cpu().double()
            return ready["precise"], ready["answers"]
