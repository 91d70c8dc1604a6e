"""RNNLogic behind the `Method` contract, and its EM loop."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
import torch

from kenner.core.contract import FitRequest
from kenner.graph.graph import Graph
from kenner.io.schema import Array, Maybe
from kenner.learn.neural import device_named, fast_products, seeded
from kenner.methods.embedding.comparisons import distance
from kenner.methods.rnnlogic.generator import Generator
from kenner.methods.rnnlogic.predictor import Examples, Rotations, groundings
from kenner.methods.rotate import RotatE, rotated
from kenner.methods.weighted_rules import WeightedRules
from kenner.rules.book import LONGEST, RuleBook
from kenner.rules.mining import longest_body, mine_rules
from kenner.support.caching import cached_property
from kenner.support.parallel import parallel_map
from kenner.support.progress import track
from kenner.support.settings import Amount, Between, Count, Rate, Width

_QUERY_BUDGET = 60_000  # in one round, shared equally among the directed relations
# As in RotatE's paper. Under a softmax it generalises far worse on a sparse graph.
_ROTATE = {"loss": "adversarial", "sampling": "uniform", "sharpness": 0.5}
_ETAS = (0.0, 0.1, 0.3, 0.8, 2.0)  # weights of RotatE's own score, to choose from


@dataclass(frozen=True)
class RNNLogicSettings:
    rules: Width = 200  # sampled for each directed relation in each round
    kept: Width = 10  # of them for each query, to train the generator
    rounds: Count = 3  # of EM
    length: Annotated[int, Between(1, LONGEST)] = 3  # the default depends on the graph's density
    width: Width = 48  # of the generator's embeddings; its LSTM is twice as wide
    rate: Rate = 0.005  # of the generator
    prior: Amount = 0.001  # the weight of the log prior in H
    decay: Rate = 10.0  # of the rules' weights
    embedding: bool = False  # whether RotatE weighs each path, and adds its own score
    dimensions: Width = 64  # of RotatE


class RNNLogic(WeightedRules):
    Settings = RNNLogicSettings
    stored = WeightedRules.stored | {
        "entity": Array(np.float32, ("entities", "2d")),
        "phases": Array(np.float32, ("directed", "d")),
        "delta": Array(np.float32, (1,)),
        "eta": Maybe(float, 0.0),
    }
    entity: np.ndarray  # RotatE's vectors; d is 0 without an embedding
    phases: np.ndarray
    delta: np.ndarray
    eta = 0.0

    @classmethod
    def defaults(cls, graph: Graph) -> dict[str, Any]:
        return {"length": min(longest_body(graph.index), 5)}

    @classmethod
    def learn(
        cls, graph: Graph, settings: Any, request: FitRequest, measure: Callable[[Self], float]
    ) -> Self:
        method, device = cls(graph, settings), device_named(request.device)
        if not settings.embedding:
            request.refuse("checkpoint")
        method._embed(replace(request, deadline=request.deadline.share(0.3)))
        mined = mine_rules(graph.index, request.seed, request.deadline.share(0.2))
        mined = mined.select(np.flatnonzero(mined.length <= settings.length))
        # A pass over the mined rules takes this many steps, within limits.
        steps = int(np.clip(len(mined) // 20, 60, 600))
        with seeded(request.seed) as rng, fast_products():
            generator = Generator(graph.index.n_directed, settings.width, settings.length)
            generator.to(device)
            merit = mined.confidence * np.sqrt(mined.support)
            generator.learn(mined.head, mined.body, merit, steps, settings.rate, rng)
            rounds = request.deadline.share(0.6).limit(range(settings.rounds))
            for _ in track(rounds, "Rounds of EM", settings.rounds):
                books, _, merits = method._fit_predictor(generator, rng)
                rules = RuleBook.joined(books)
                merit = np.concatenate(merits).astype(float)
                generator.learn(rules.head, rules.body, merit, steps // 5, settings.rate / 5, rng)
            method.adopt(*method._fit_predictor(generator, rng)[:2])
            method._finish(request, rng)
        if settings.embedding:
            mrrs = []
            for method.eta in request.deadline.limit(_ETAS):
                mrrs.append(measure(method))
            method.eta = _ETAS[np.argmax(mrrs)]
        return method

    def _finish(self, request: FitRequest, rng: np.random.Generator) -> None:
        """Whatever is learned once the rules are fixed."""

    def scores(self, queries: np.ndarray) -> np.ndarray:
        table = np.zeros((len(queries), len(self.graph.entities)), np.float32)
        for (entity, directed), row in zip(queries[:, :2].tolist(), table, strict=True):
            asked = np.array([entity], np.int32)
            pairs, rows, rules, values = groundings(
                self.graph.index, self.trie, asked, directed, self._own_rotations
            )
            row[pairs[1:, 1]] = self._predicted(directed, rows - 1, rules, values)
        if self.eta:
            entity, phases = torch.tensor(self.entity), torch.tensor(self.phases[queries[:, 1]])
            turned = rotated(entity[queries[:, 0].tolist()], phases)
            table -= self.eta * distance(turned[None], entity[None], "moduli")[0].numpy()
            self.graph.demote_self(queries, table)
        return table

    def _predicted(
        self, directed: int, rows: np.ndarray, rules: np.ndarray, values: np.ndarray
    ) -> np.ndarray:
        """The score of each entity that a query reaches, from each rule's sum of φ for it."""
        return np.bincount(rows, values * self.weights[rules])

    def sizes(self) -> dict[str, int]:
        d = self.settings.dimensions * self.settings.embedding
        return super().sizes() | {"d": d, "2d": 2 * d}

    def _embed(self, request: FitRequest) -> None:
        index = self.graph.index
        self.entity = np.empty((index.n_entities, 0), np.float32)
        self.phases = np.empty((index.n_directed, 0), np.float32)
        self.delta = np.zeros(1, np.float32)
        if self.settings.embedding:
            d = self.settings.dimensions
            rate = min(6 / d, 0.1)  # a wider vector has smaller entries
            model = RotatE.pretrained(self.graph, request, dimensions=d, rate=rate, **_ROTATE)
            self.entity = model.entity.weight.data.numpy()
            self.phases = model.phases(torch.arange(index.n_directed))[:, 0].detach().numpy()
            # RotatE puts its own facts far nearer than unseen ones, so a δ that suits those would
            # silence the paths to most answers. With this one, φ is a half for a typical entity.
            facts = self.graph.facts[:: len(self.graph.facts) // 200 + 1]
            self.delta[0] = np.median(-model.scores(facts[:, :2] * [1, 2]))

    @cached_property
    def _own_rotations(self) -> Rotations:
        return self._rotations(self.rules)

    def _rotations(self, book: RuleBook) -> Rotations:
        phases = (self.phases[book.body] * (book.body >= 0)[..., None]).sum(axis=1)
        turns = np.hstack([np.cos(phases), np.sin(phases)]).astype(np.float32)
        return Rotations(self.entity, turns, float(self.delta[0]))

    def _fit_predictor(
        self, generator: Generator, rng: np.random.Generator
    ) -> tuple[list[RuleBook], list[np.ndarray], list[np.ndarray]]:
        """For each directed relation: newly sampled rules, their weights, and their merits."""
        index, settings = self.graph.index, self.settings
        directed_relations, jobs = np.unique(index.group_relation).tolist(), []
        most = max(_QUERY_BUDGET // len(directed_relations), 100)
        for directed in directed_relations:
            book = RuleBook.uncounted(directed, generator.sample(directed, settings.rules))
            with torch.no_grad():
                log_prior = generator.log_prior(book.head, book.body).cpu().numpy()
            queries = rng.permutation(index.queries[index.group_relation == directed])
            jobs.append((book, log_prior, queries[:most]))

        def fit(job: tuple[RuleBook, np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
            book, log_prior, queries = job
            if not len(book):
                return np.empty(0), np.empty(0)
            trie = book.trie(index.n_directed)
            examples = Examples(index, trie, len(book), queries, self._rotations(book))
            weights = examples.fit_weights(settings.decay)
            return weights, examples.merits(weights, settings.prior * log_prior, settings.kept)

        weights, merits = map(list, zip(*parallel_map(fit, jobs), strict=True))
        return [book for book, _, _ in jobs], weights, merits
