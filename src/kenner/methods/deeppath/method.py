"""DeepPath behind the `Method` contract: for each relation, its paths and their classifier."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from torch.nn.functional import normalize

from kenner.core.contract import FitRequest
from kenner.graph.facts import forward_edges
from kenner.graph.graph import Graph
from kenner.io.schema import Array
from kenner.learn.linear import fit_weights
from kenner.learn.losses import logistic_loss
from kenner.learn.neural import device_named, fast_products, seeded
from kenner.methods.deeppath.agent import Agent, Body
from kenner.methods.deeppath.environment import Environment
from kenner.methods.deeppath.search import add_reached, joins
from kenner.methods.transe import TransE
from kenner.methods.weighted_rules import WeightedRules
from kenner.rules.book import LONGEST, RuleBook
from kenner.rules.discovery import find_bodies
from kenner.support.caching import cached_property
from kenner.support.progress import Deadline, track
from kenner.support.settings import Count, Rate, Width

_AGENTS = 25  # episodes played side by side, and learned from in one step
_EXAMPLES, _NEGATIVES = 2000, 5  # of the classifier: true pairs, and false ones for each
_DECAY = 10.0  # of its weights
_WALK_LENGTH = 4


@dataclass(frozen=True)
class DeepPathSettings:
    relations: str = ""  # those to learn, separated by commas; by default all
    # The paper's agent; the same without REINFORCE; or the random walks of its PRA baseline.
    finder: Literal["reinforce", "imitation", "walks"] = "reinforce"
    episodes: Count = 500  # in each phase, for each relation
    paths: Count = 500  # kept for each relation, at most
    rate: Rate = 1e-3
    dimensions: Width = 100  # of TransE


class DeepPath(WeightedRules):
    Settings = DeepPathSettings
    stored = WeightedRules.stored | {"bias": Array(np.float32, ("relations",))}
    bias: np.ndarray  # (relations,) of each classifier

    @classmethod
    def learn(
        cls, graph: Graph, settings: Any, request: FitRequest, measure: Callable[[Self], float]
    ) -> Self:
        device_named(request.device)
        method = cls(graph, settings)
        relations = np.intersect1d(method.wanted, graph.facts[:, 1]).tolist()
        vectors = None if settings.finder == "walks" else _translations(graph, settings, request)
        method.bias = np.zeros(len(graph.relations), np.float32)
        books, weights = [], []
        for done, relation in enumerate(track(relations, "Finding paths", len(relations))):
            pairs = graph.facts[graph.facts[:, 1] == relation][:, ::2]
            with seeded(request.seed, relation) as rng, fast_products():
                if vectors is None:
                    found = _walk(graph, relation, rng.permutation(pairs)[: settings.episodes])
                else:
                    world = Environment(graph.index, *vectors, relation, rng)
                    deadline = request.deadline.share(1 / (len(relations) - done))
                    agent = Agent(world, settings.rate, request.device)
                    found = _search(agent, pairs, settings, deadline)
                short = [body for body, _ in found.most_common() if len(body) <= LONGEST]
                forward = RuleBook.uncounted(2 * relation, _padded(short[: settings.paths]))
                own, method.bias[relation] = _classify(graph, relation, forward.body, pairs, rng)
            # Asked from the tail, the same paths are walked backwards with the same weights.
            mirrored = _padded([tuple(body[body >= 0][::-1] ^ 1) for body in forward.body])
            books += [forward, RuleBook.uncounted(2 * relation + 1, mirrored)]
            weights += [own, own[np.lexsort(mirrored.T[::-1])]]
        method.adopt(books, weights)
        return method

    @cached_property
    def wanted(self) -> np.ndarray:
        names = [name.strip() for name in self.settings.relations.split(",") if name.strip()]
        chosen = [self.graph.relations.find(name) for name in names]
        return np.array(chosen or range(len(self.graph.relations)))

    def learns(self, relations: np.ndarray) -> np.ndarray:
        return np.isin(relations, self.wanted)

    def scores(self, queries: np.ndarray) -> np.ndarray:
        """The classifier's log odds. Entities that no path reaches tie at its bias."""
        table = np.repeat(self.bias[queries[:, 1] // 2, None], len(self.graph.entities), axis=1)
        for (entity, directed), row in zip(queries[:, :2].tolist(), table, strict=True):
            own = slice(*np.searchsorted(self.rules.head, [directed, directed + 1]))
            add_reached(self.graph.index, entity, self.rules.body[own], self.weights[own], row)
        return table


def _translations(
    graph: Graph, settings: DeepPathSettings, request: FitRequest
) -> tuple[np.ndarray, np.ndarray]:
    """TransE's vectors of the entities and of the directed relations."""
    quick, width = replace(request, deadline=request.deadline.share(0.3)), settings.dimensions
    epochs = -(-TransE.defaults(graph)["epochs"] // 3)
    model = TransE.pretrained(graph, quick, dimensions=width, epochs=epochs)
    relations = model.relation.weight.data.numpy()
    # Entries of about unit size, as the network's first weights expect.
    entities = normalize(model.entity.weight.data).numpy() * width**0.5
    return entities, np.stack([relations, -relations], axis=1).reshape(-1, width)


def _search(
    agent: Agent, pairs: np.ndarray, settings: DeepPathSettings, deadline: Deadline
) -> Counter[Body]:
    def batches(share: float) -> Any:
        shape = -(-settings.episodes // _AGENTS), _AGENTS
        return deadline.share(share).limit(pairs[agent.world.rng.integers(len(pairs), size=shape)])

    reinforcing = settings.finder == "reinforce"
    for batch in batches(0.3):
        agent.imitate(batch)
    found: Counter[Body] = Counter()
    for batch in batches(0.6) if reinforcing else ():
        found.update(agent.reinforce(batch))  # the policy soon narrows to a few of these
    for batch in batches(0.7):
        agent.collect(batch, found, diversify=reinforcing)
    return found


def _walk(graph: Graph, relation: int, pairs: np.ndarray) -> Counter[Body]:
    """Paths by the chance that a random walk along them joins a pair."""
    edges = forward_edges(np.insert(pairs, 1, relation, axis=1))
    bodies, chances = find_bodies(graph.index, edges, _WALK_LENGTH)
    found: Counter[Body] = Counter()
    for body, chance in zip(bodies[:, 1:].tolist(), chances.tolist(), strict=True):
        if not {2 * relation, 2 * relation + 1} & set(body):
            found[tuple(directed for directed in body if directed >= 0)] += chance
    return found


def _padded(bodies: list[Body]) -> np.ndarray:
    rows = [(*body, *[-1] * (LONGEST - len(body))) for body in bodies]
    return np.array(rows, np.int32).reshape(-1, LONGEST)


def _classify(
    graph: Graph, relation: int, bodies: np.ndarray, pairs: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Logistic regression on which paths join a pair: the paths' weights, and the bias."""
    true = rng.permutation(pairs)[:_EXAMPLES]
    false = rng.permutation(graph.false[graph.false[:, 1] == relation][:, ::2])
    plausible = _plausible_pairs(graph, relation, bodies, true, rng)
    examples = np.vstack([true, false[: _NEGATIVES * len(true)], plausible]).astype(np.int32)
    columns = np.column_stack([joins(graph.index, examples, bodies), np.ones(len(examples))])
    labels = np.arange(len(examples)) < len(true)
    # No path counts against a pair: that would tell kinds of head apart, and not a head's tails.
    lowest, decay = [*[0.0] * len(bodies), None], np.append(np.full(len(bodies), _DECAY), 1)
    weights = fit_weights(columns, lambda z: logistic_loss(z, labels), 0 * decay, decay, lowest)
    return weights[:-1], float(weights[-1])


def _plausible_pairs(
    graph: Graph, relation: int, bodies: np.ndarray, true: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Unknown pairs to stand in for false ones: with a tail that a path reaches, or any tail."""
    drawn = []
    for head in true[:, 0].tolist():
        reached = np.zeros(len(graph.entities), np.float32)
        some = bodies[rng.permutation(len(bodies))[:_NEGATIVES]]
        add_reached(graph.index, head, some, np.ones(len(some), np.float32), reached)
        tails = [*rng.permutation(np.flatnonzero(reached))[:3], rng.choice(true[:, 1])]
        drawn += [(head, relation, tail) for tail in (*tails, rng.integers(len(reached)))]
    facts = np.array(drawn, np.int32)
    return np.asarray(facts[~graph.status(facts)[0]][:, ::2])
