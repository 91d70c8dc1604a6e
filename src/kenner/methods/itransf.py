"""ITransF (Xie et al., 2017): STransE whose matrices are sparse mixtures of shared concepts."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from kenner.core.contract import FitRequest
from kenner.graph.graph import Graph
from kenner.learn.neural import seeded
from kenner.methods.embedding.losses import edge_losses
from kenner.methods.embedding.network import signed, table
from kenner.methods.embedding.sampling import Batch, Sampler
from kenner.methods.stranse import Projected, STransE, STransESettings
from kenner.support.settings import Amount, Count, Rate, Width

_SHARING = 0.7  # of the training, after which the masks stay as they are
_SCORED_EDGES, _SCORED_NEGATIVES = 24, 8  # for a directed relation, to choose its concepts
_CODING_ROUNDS = 10
# A large graph needs wide vectors. They come from a long TransE, which a fast rate would undo.
_LARGE = 200_000  # facts
_FOR_LARGE_GRAPHS = {
    **{"dimensions": 256, "norm": "l2", "sharpness": 40.0, "negatives": 256, "reassignments": 2},
    **{"warm_up": 6.0, "epochs": 3, "rate": 0.01, "matrix_rate": 0.001, "filtered": True},
}
_SOFTMAX = ("sparse", "dense")


@dataclass(frozen=True)
class ITransFSettings(STransESettings):
    concepts: Width = 30  # m
    chosen: Width = 2  # k: concepts in one mixture
    temperature: Rate = 0.25
    reassignments: Count = 4
    # The paper's method, or one of its baselines.
    attention: Literal["sparse", "dense", "dense-l1", "sparse-coding"] = "sparse"
    penalty: Amount = 0.001  # of the L1 norm, in the last two


class ITransF(Projected):
    Settings = ITransFSettings
    mask: Tensor  # (directed relations, k) the concepts that project the entity that each leaves

    def __init__(self, graph: Graph, settings: ITransFSettings) -> None:
        super().__init__(graph, settings)
        d, m = settings.dimensions, settings.concepts
        self.concept = table(m, d * d, spread=0.005, mean=torch.eye(d).ravel())
        self.preference = table(self.n_directed, m, spread=0.1 / m, mean=1 / m)
        self.register_buffer("mask", torch.rand(self.n_directed, m).argsort()[:, : settings.chosen])

    @classmethod
    def defaults(cls, graph: Graph) -> dict[str, Any]:
        if len(graph.facts) >= _LARGE:
            return super().defaults(graph) | _FOR_LARGE_GRAPHS
        concepts = int(np.clip(2 * len(graph.relations) // 9, 30, 300))
        return super().defaults(graph) | {"concepts": concepts}

    def attention(self, directed: Tensor) -> Tensor:
        """(g, m): each concept's weight."""
        logits, kind = self.preference(directed), self.settings.attention
        if kind == "sparse":
            hidden = torch.full_like(logits, -torch.inf).scatter(1, self.mask[directed], 0)
            logits = logits + hidden
        # The L1 norm of a softmax is constant, so the baselines that penalise it do without.
        return (logits / self.settings.temperature).softmax(1) if kind in _SOFTMAX else logits

    @torch.no_grad()
    def attention_table(self) -> np.ndarray:
        weights = self.attention(torch.arange(self.n_directed))
        return weights.view(self.n_directed // 2, 2, -1).numpy()

    def matrices(self, directed: Tensor) -> Tensor:
        weights = self.attention(directed)
        if self.settings.attention != "sparse":
            return weights @ self.concept.weight
        chosen = self.mask[directed]  # (g, k)
        return (weights.gather(1, chosen)[..., None] * self.concept(chosen)).sum(1)

    def bound(self, vectors: Tensor) -> Tensor:
        """On the unit sphere."""
        return vectors * (vectors.square().sum(-1, keepdim=True) + 1e-12).rsqrt()

    def extra_loss(self, asked: Tensor, directed: Tensor, answer: Tensor) -> Tensor | float:
        if self.settings.attention != "dense-l1":
            return 0.0
        norms = self.preference(directed).abs().sum(1) + self.preference(directed ^ 1).abs().sum(1)
        return self.settings.penalty * norms[:, None]

    def after_epoch(
        self, before: float, after: float, sampler: Sampler, rng: np.random.Generator
    ) -> None:
        """Block iterative optimisation: each projection takes the concepts that are best alone."""
        stretch = _SHARING / self.settings.reassignments
        due = before // stretch < min(after // stretch, self.settings.reassignments)
        if self.settings.attention == "sparse" and due:
            runs = sampler.runs(sampler.edges, rng)
            for run in np.unique(runs.directed, return_index=True)[1]:
                costs = self.concept_costs(sampler.batch(runs.select(slice(run, run + 1)), rng))
                self.mask[runs.directed[run]] = costs.argsort()[: self.mask.shape[1]]

    def concept_costs(self, batch: Batch) -> Tensor:
        """(m,): one run's loss from both ends, with each concept alone on the asked side."""
        device, runs = self.mask.device, batch.runs
        used = min(int(runs.real.sum()), _SCORED_EDGES)
        ids = runs.asked[:, :used], runs.answer[:, :used], batch.negatives[:, :_SCORED_NEGATIVES]
        asked, answer, wrong = (torch.from_numpy(part).to(device).long() for part in ids)
        directed = torch.from_numpy(runs.directed).to(device)
        # The same negatives for every concept, and at both ends. (m, s + k, d) and (1, s + k, d):
        near = self.project(self.entity(torch.cat([asked, wrong], 1)), self.concept.weight)
        far = self.answer(self.entity(torch.cat([answer, wrong], 1)), directed)
        scores = self.compare((near + signed(self.relation, directed)).flatten(0, 1)[None], far)
        scores = scores.view(len(near), near.shape[1], -1)
        true, zero = scores[:, :used, :used].diagonal(0, 1, 2), scores.new_zeros(1)
        ends = (scores[:, :used, used:], answer), (scores[:, used:, :used].mT, asked)
        costs = [
            edge_losses(self.settings, true, rivals, own[..., None] == wrong[:, None], zero)
            for rivals, own in ends
        ]
        return torch.stack(costs).sum((0, 2))

    @classmethod
    def learn(cls, graph: Graph, settings: Any, request: FitRequest, measure: Any) -> "ITransF":
        if settings.attention != "sparse-coding":
            return super().learn(graph, settings, request, measure)
        with seeded(request.seed):
            model = cls(graph, settings)
        whole = STransE.pretrained(graph, request, settings)
        model.entity, model.relation = whole.entity, whole.relation
        _code_sparsely(whole.matrix.weight.data, model.preference, model.concept, settings.penalty)
        return model.eval()


def _code_sparsely(
    matrices: Tensor, codes: nn.Embedding, concepts: nn.Embedding, penalty: float
) -> None:
    """Lower |matrices - codes @ concepts|² / 2 + penalty |codes|₁ by each part in turn."""
    weights, atoms = codes.weight.data, concepts.weight.data
    some = matrices[torch.linspace(0, len(matrices) - 1, len(atoms)).long()]
    atoms = nn.functional.normalize(some + atoms - atoms.mean(0))
    for _ in range(_CODING_ROUNDS):
        gram, overlap = atoms @ atoms.T, matrices @ atoms.T
        for atom in list(range(len(atoms))) * 10:  # coordinate descent
            best = overlap[:, atom] - weights @ gram[atom] + weights[:, atom]
            weights[:, atom] = nn.functional.softshrink(best, penalty)
        ridge = weights.T @ weights + 1e-4 * torch.eye(len(atoms))
        atoms = torch.linalg.solve(ridge, weights.T @ matrices)
        lengths = atoms.norm(dim=1).clamp_min(1e-9)
        atoms /= lengths[:, None]
        weights *= lengths
    concepts.weight.data = atoms.contiguous()
