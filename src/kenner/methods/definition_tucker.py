"""DefinitionTuckER (izuna385, 2019): TuckER over vectors that are read from definitions.

Frozen token states feed a stacked LSTM, whose states x are pooled by attention. With relational
attention, G_kl = cos(r_k, x_l); u = ReLU(G convolved along l); β = softmax_l(max_k u_kl).
Shapes: n texts of at most l tokens, d dimensions.
"""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize
from torch.nn.utils.rnn import pad_sequence

from kenner.core.contract import FitRequest
from kenner.encoders.entities import entity_texts
from kenner.encoders.text import batches_by_length
from kenner.graph.facts import both_ways
from kenner.graph.graph import Graph
from kenner.io.schema import Arrays, As
from kenner.learn.neural import arrays_of, half_precision, load_into, seeded
from kenner.learn.training import Trainer, linear_decay
from kenner.methods.textual import Textual
from kenner.support.caching import cached_property, forget_cached
from kenner.support.progress import notify
from kenner.support.settings import Count, Rate, Share, Width

_WORK = 4e5  # edges that a default training sees
_WINDOW = 3  # tokens of the convolution
_CONTINUATION = 0.25


@dataclass(frozen=True)
class DefinitionSettings:
    attention: bool = True  # relational; otherwise one learned vector attends
    dimensions: Width = 128
    relation_dimensions: Width = 32  # of the core
    layers: Width = 2
    tokens: Width = 32  # read of each text
    epochs: Count = 5
    batch: Count = 128
    rate: Rate = 0.003
    dropout: Share = 0.1


class Network(nn.Module):
    def __init__(self, width: int, n_directed: int, settings: DefinitionSettings) -> None:
        super().__init__()
        d, k = settings.dimensions, settings.relation_dimensions
        self.relational = settings.attention
        self.lstm = nn.LSTM(width, d, settings.layers, batch_first=True)
        self.skip = nn.Linear(width, d, bias=False)  # past the LSTM, which learns slowly
        self.relation = nn.Parameter(torch.randn(n_directed, d))
        self.window = nn.Parameter(torch.ones(_WINDOW))  # the convolution's weights
        self.bias = nn.Parameter(torch.zeros(n_directed))
        self.attender, self.output = nn.Linear(d, 1), nn.Linear(d, d)
        self.narrow = nn.Linear(d, k, bias=False)  # keeps the core at k × d × d
        self.core = nn.Parameter(torch.randn(k, d).diag_embed().flatten(0, 1) / (k * d) ** 0.5)
        self.norm, self.dropout = nn.BatchNorm1d(d), nn.Dropout(settings.dropout)

    def entities(self, states: Tensor, real: Tensor) -> Tensor:
        """(n, d) from token states (n, l, width), of which `real` (n, l) are not padding."""
        x = (self.lstm(states)[0] + self.skip(states)) * real[..., None]
        if self.relational:
            # G is linear in the unit states, so convolving those is the same and far cheaper.
            unit = nn.functional.pad(normalize(x, dim=-1), (0, 0, _WINDOW // 2, _WINDOW // 2))
            around = unit.unfold(1, _WINDOW, 1) @ self.window
            logits = (around @ normalize(self.relation).T + self.bias).amax(-1).relu()
        else:
            logits = self.attender(x)[..., 0]
        weights = logits.masked_fill(~real, -torch.inf).softmax(1)
        return self.norm(self.output((weights[..., None] * x).sum(1)))

    def query(self, asked: Tensor, directed: Tensor) -> Tensor:
        """hᵀ M, with M = Σ r_k W_k."""
        mixed = self.narrow(self.relation[directed])[:, :, None] * self.dropout(asked)[:, None]
        return self.dropout(mixed.flatten(1) @ self.core)


class DefinitionTuckER(Textual):
    Settings = DefinitionSettings
    stored = Textual.stored | {"": As("weights", Arrays())}
    network: Network
    _states: list[Tensor]  # of each entity's tokens, while it learns

    @classmethod
    def defaults(cls, graph: Graph) -> dict[str, Any]:
        return {"epochs": int(np.clip(_WORK / (2 * len(graph.facts)), 1, 20))}

    @classmethod
    def learn(
        cls, graph: Graph, settings: Any, request: FitRequest, measure: Callable[[Self], float]
    ) -> Self:
        request.refuse("device", "checkpoint")
        model = cls(graph, settings)
        model.pinned = cls.encoder_for(request)
        with seeded(request.seed):
            model.network = Network(
                model.pinned.encoder.state_width, 2 * len(graph.relations), settings
            )
        model._states = model._read(entity_texts(graph.entities).to_list())
        model._train(request, 1)
        return model

    def take_in(self, request: FitRequest) -> None:
        self._train(request, _CONTINUATION)

    @torch.no_grad()
    def queries(self, asked: np.ndarray, directed: np.ndarray) -> np.ndarray:
        relations = torch.from_numpy(directed).long()
        return self._exact.query(torch.from_numpy(asked), relations).numpy()

    def vectors_for(self, entities: np.ndarray, texts: list[str]) -> np.ndarray:
        return self._vectors(self._read(texts))

    @property
    def weights(self) -> Mapping[str, np.ndarray]:
        return arrays_of(self.network)

    @weights.setter
    def weights(self, arrays: Mapping[str, np.ndarray]) -> None:
        width = arrays["lstm.weight_ih_l0"].shape[1]
        with seeded(0):
            self.network = Network(width, 2 * len(self.graph.relations), self.settings).eval()
        load_into(self.network, arrays)

    def sizes(self) -> dict[str, int]:
        return super().sizes() | {"width": self.settings.dimensions}

    def _read(self, texts: list[str]) -> list[Tensor]:
        states, cut = self.pinned.encoder.token_states(texts, self.settings.tokens)
        if cut:
            notify(
                f"Texts read only to their first {self.settings.tokens} tokens: {cut:,}. "
                "--set tokens=N reads more."
            )
        return states

    def _train(self, request: FitRequest, share: float) -> None:
        settings, edges = self.settings, both_ways(self.graph.facts)
        count = int(np.ceil(share * settings.epochs * len(edges) / settings.batch))
        rate = settings.rate * share**0.5
        optimiser = torch.optim.AdamW(self.network.train().parameters(), rate, fused=True)
        trainer = Trainer(optimiser, request.deadline.share(0.9), linear_decay)
        with seeded(request.seed) as rng:
            order = np.resize(rng.permutation(len(edges)), (count, settings.batch))
            losses = (self.batch_loss(edges[rows]) for rows in order)
            trainer.run(losses, count, "Reading definitions")
        self.network.eval()
        self.table = self._vectors(self._states)
        forget_cached(self)

    def batch_loss(self, edges: np.ndarray) -> Tensor:
        """Each edge against the batch's distinct answers, less its query's other true ones."""
        answers, own = np.unique(edges[:, 2], return_inverse=True)
        texts = [self._states[entity] for entity in np.append(edges[:, 0], answers)]
        with half_precision():
            vectors = self.network.entities(*_padded(texts))
            asked, offered = vectors.split([len(edges), len(answers)])
            scores = self.network.query(asked, torch.from_numpy(edges[:, 1]).long()) @ offered.T
        every = np.column_stack(
            [edges[:, :2].repeat(len(answers), 0), np.tile(answers, len(edges))]
        )
        true = self.graph.index.holds(every).reshape(len(edges), -1)
        true[np.arange(len(edges)), own] = False
        logits = scores.float().masked_fill(torch.from_numpy(true), -torch.inf)
        return cross_entropy(logits, torch.from_numpy(own))

    @torch.no_grad()
    def _vectors(self, states: list[Tensor]) -> np.ndarray:
        vectors = np.empty((len(states), self.settings.dimensions), np.float32)
        for batch in batches_by_length([len(text) for text in states]):
            vectors[batch] = self.network.entities(*_padded([states[row] for row in batch]))
        return vectors

    @cached_property
    def _exact(self) -> Network:
        return deepcopy(self.network).double()


def _padded(states: list[Tensor]) -> tuple[Tensor, Tensor]:
    lengths = torch.tensor([len(text) for text in states])
    real = torch.arange(int(lengths.max())) < lengths[:, None]
    return pad_sequence(states, batch_first=True).float(), real
