"""RNNLogic+: RNNLogic's rules, with a network in place of its weighted sum.

score(e) = MLP(AGG({a rule's vector, its number of paths to e})) + η RotatE(e)
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from kenner.core.contract import FitRequest
from kenner.graph.graph import Graph
from kenner.io.schema import Arrays, As
from kenner.learn.neural import arrays_of, load_into, seeded, tensor_like
from kenner.learn.training import Trainer, linear_decay
from kenner.methods.rnnlogic.method import RNNLogic, RNNLogicSettings
from kenner.methods.rnnlogic.predictor import Examples, Rotations
from kenner.rules.book import RuleBook
from kenner.support.settings import Count, Rate, Width

_BATCH = 32  # queries of one directed relation
_HIDDEN = 128
_AGGREGATES, _SCALERS = 4, 3


@dataclass(frozen=True)
class PlusSettings(RNNLogicSettings):
    rule_width: Width = 16  # of a rule's vector
    steps: Count = 2000  # of the predictor; the default depends on the graph's size
    predictor_rate: Rate = 0.005


class Predictor(nn.Module):
    """Principal neighbourhood aggregation (Corso et al., 2020) of an entity's rules."""

    def __init__(self, n_rules: int, n_directed: int, width: int) -> None:
        super().__init__()
        self.rule = nn.Parameter(0.1 * torch.randn(n_rules, width))
        self.relation = nn.Parameter(torch.randn(n_directed, width))
        self.mix, self.norm = nn.Linear(_AGGREGATES * width, _SCALERS * width), nn.LayerNorm(width)
        self.asked = nn.Linear(width, _HIDDEN, bias=False)
        self.hidden, self.out = nn.Linear(width, _HIDDEN), nn.Linear(_HIDDEN, 1)

    def forward(self, directed: int, rows: np.ndarray, rules: np.ndarray, counts: Tensor) -> Tensor:
        """(rows,) from entries: a row, a rule and its paths. Every row must have an entry."""
        row, rule = (torch.from_numpy(part).to(counts.device).long() for part in (rows, rules))
        vectors, size = self.rule.index_select(0, rule), int(rows.max()) + 1  # (entries, width)
        paths = counts.new_zeros(size).index_add_(0, row, counts)[:, None]
        weighted, start = vectors * counts[:, None], vectors.new_zeros(size, vectors.shape[1])
        mean, square = (start.index_add(0, row, x) / paths for x in (weighted, weighted * vectors))
        least, most = (
            start.scatter_reduce(
                0, row[:, None].expand_as(vectors), vectors, how, include_self=False
            )
            for how in ("amin", "amax")
        )
        spread = (square - mean.square()).clamp_min(1e-6).sqrt()
        # Scaling by the number of paths commutes with the linear map, and is cheaper after it.
        plain, raised, lowered = self.mix(torch.cat([mean, least, most, spread], 1)).chunk(3, 1)
        state = self.norm(plain + raised * paths.log1p() + lowered / paths.log1p()).relu()
        return self.out((self.hidden(state) + self.asked(self.relation[directed])).relu())[:, 0]


class RNNLogicPlus(RNNLogic):
    Settings = PlusSettings
    stored = RNNLogic.stored | {"predictor": As("arrays", Arrays())}
    predictor: Predictor

    @classmethod
    def defaults(cls, graph: Graph) -> dict[str, Any]:
        steps = np.clip(10 * len(graph.index.queries) // _BATCH, 200, PlusSettings.steps)
        return super().defaults(graph) | {"steps": int(steps)}

    @property
    def arrays(self) -> Mapping[str, np.ndarray]:
        return arrays_of(self.predictor)

    @arrays.setter
    def arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        with seeded(0):
            self.predictor = self._new_predictor()
        load_into(self.predictor, arrays)

    def _new_predictor(self) -> Predictor:
        return Predictor(len(self.rules), self.graph.index.n_directed, self.settings.rule_width)

    def _rotations(self, book: RuleBook) -> Rotations:
        """Paths are only counted."""
        return Rotations(self.entity[:, :0].copy(), np.empty((len(book), 0), np.float32), 0.0)

    def _finish(self, request: FitRequest, rng: np.random.Generator) -> None:
        index, steps = self.graph.index, self.settings.steps
        self.predictor = self._new_predictor().to(request.device)
        by_relation = {
            directed: index.queries[index.group_relation == directed]
            for directed in np.unique(index.group_relation).tolist()
        }

        def loss(directed: int) -> Tensor:
            own = by_relation[directed]
            queries = own[rng.choice(len(own), min(_BATCH, len(own)), replace=False)]
            examples = Examples(index, self.trie, len(self.rules), queries, self._own_rotations)
            entries = examples.paths[examples.reached].tocoo()
            if not entries.nnz:
                return 0 * self.predictor.rule.sum()
            counts = tensor_like(entries.data, self.predictor.rule)
            found = self.predictor(directed, entries.row, entries.col, counts)
            scores = np.zeros(len(examples.reached))
            scores[examples.reached] = found.detach().cpu().numpy()
            # This product has the gradient of the softmax loss.
            gradient = examples.ranking.loss(scores)[1][examples.reached]
            return found @ tensor_like(gradient, found) / len(queries)

        optimiser = torch.optim.Adam(self.predictor.parameters(), self.settings.predictor_rate)
        trainer = Trainer(optimiser, request.deadline.share(0.8), linear_decay, clip=10.0)
        # Common relations come more often, but the rules of a rare one must be learned too.
        often = np.sqrt(np.bincount(index.edge_relation))
        drawn = rng.choice(len(often), steps, p=often / often.sum()).tolist()
        trainer.run(map(loss, drawn), steps, "Training the predictor")
        self.predictor.cpu()

    @torch.no_grad()
    def _predicted(
        self, directed: int, rows: np.ndarray, rules: np.ndarray, values: np.ndarray
    ) -> np.ndarray:
        if not len(rows):
            return np.empty(0)
        return self.predictor(directed, rows, rules, torch.from_numpy(values)).numpy()
