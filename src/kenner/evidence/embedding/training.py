"""Choosing the embedding's settings from the graph and from held-out facts, and training it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from kenner.evidence.embedding.gradient import multiply
from kenner.evidence.embedding.trainer import EmbeddingSettings, Trainer
from kenner.evidence.embedding.vectors import Vectors
from kenner.evidence.source import batch_size
from kenner.graph.facts import both_ways, distinct
from kenner.graph.graph import Graph
from kenner.support.parallel import slices
from kenner.support.progress import Deadline, log, task

_MOST_NUMBERS = 2**27  # in the entity table: 512 MB, and as much again for Adagrad
# Work is counted as edges * negatives * dimensions: 12 floating-point operations each.
_WORK, _TRIAL_WORK = 9e11, 9e10
_FEWEST_EPOCHS, _MOST_EPOCHS = 3, 20
_FEWEST_STEPS = 200  # Adagrad needs about this many to leave its random start
_N3_WEIGHTS = (0.003, 0.01, 0.03, 0.1, 0.2)
_FEWEST_TO_TUNE, _FEWEST_TRIAL_EPOCHS, _CLEAR_GAIN = 100, 5, 0.003
_PROBE_EDGES, _PROBE_CELLS = 2000, 2 * 10**8
_PATIENCE = 4  # epochs without a better held-out MRR
_COOLING = 0.4  # the share of training over which the rate falls to zero
_TRAINING = "Training the embedding"


def plan(graph: Graph) -> EmbeddingSettings:
    """Settings from the graph's size alone."""
    n_edges, n_entities = 2 * len(graph.facts), len(graph.entities)
    settings = EmbeddingSettings(
        dimensions=256 if n_edges > 40_000 and n_entities > 1000 else 128,
        batch=int(np.clip(n_edges // 20, 16, 1000)),
        negatives=1024 if n_edges < 2_000_000 else 256,
        n3_weight=0.1 if n_edges < 8 * n_entities else 0.03,
        epochs=_MOST_EPOCHS,
    )
    while settings.dimensions > 32 and (
        2 * settings.dimensions * n_entities > _MOST_NUMBERS
        or _epoch_work(graph, settings) * _FEWEST_EPOCHS > _WORK
    ):
        settings = replace(settings, dimensions=settings.dimensions // 2)
    epochs = round(np.clip(_WORK / _epoch_work(graph, settings), _FEWEST_EPOCHS, _MOST_EPOCHS))
    return replace(
        settings, epochs=max(epochs, math.ceil(_FEWEST_STEPS * settings.batch / n_edges))
    )


def _epoch_work(graph: Graph, settings: EmbeddingSettings) -> int:
    # With few negatives, gathering and updating rows takes longer than the products.
    negatives = max(min(settings.negatives, len(graph.entities)), 512)
    return 2 * len(graph.facts) * negatives * settings.dimensions


def _new_trainer(graph: Graph, settings: EmbeddingSettings, seed: int) -> Trainer:
    rng = np.random.default_rng(seed)
    return Trainer(len(graph.entities), 2 * len(graph.relations), settings, rng)


def trained(graph: Graph, settings: EmbeddingSettings, seed: int, deadline: Deadline) -> Trainer:
    trainer = _new_trainer(graph, settings, seed)
    run(trainer, graph.facts, settings.epochs, deadline)
    return trainer


def tuned(graph: Graph, held_out: np.ndarray, seed: int, deadline: Deadline) -> Trainer:
    """Train, letting held-out facts choose the N3 weight and end the training early."""
    settings = plan(graph)
    if len(held_out) < _FEWEST_TO_TUNE:
        return trained(graph, settings, seed, deadline)
    probe = _Probe(graph, held_out, seed)
    trainer = _new_trainer(graph, _choose_weight(graph, settings, probe, seed, deadline), seed)

    steady, best, best_epoch, epochs = deadline.share(1 - _COOLING), 0.0, 0, 0
    most = round((1 - _COOLING) * settings.epochs)
    with task(_TRAINING, 2 * len(graph.facts) * settings.epochs) as advance:
        for epochs in steady.limit(range(1, most + 1)):
            for size in steady.limit(trainer.epoch(graph.facts)):
                advance(size)
            if epochs < most and not steady.passed and (mrr := probe.mrr(trainer)) > best:
                best, best_epoch = mrr, epochs
            if epochs - best_epoch >= _PATIENCE:
                break
        cooling = math.ceil(epochs * (settings.epochs - most) / most)
        for size in _batches(trainer, graph.facts, cooling, 1.0, deadline):
            advance(size)
    trainer.settings = replace(trainer.settings, epochs=epochs + cooling)
    log.debug("%s", trainer.settings)
    return trainer


def resumed(graph: Graph, old: Vectors, settings: EmbeddingSettings, seed: int) -> Trainer:
    """A trainer that starts from `old`, whose entities and steps are the graph's first."""
    trainer = _new_trainer(graph, settings, seed)
    entities, steps = np.flatnonzero(old.scale), np.flatnonzero(old.relation.any(axis=1))
    trainer.adopt(entities, old.rows(entities), 1 + graph.index.degrees[entities])
    edges = np.bincount(graph.index.edge_step, minlength=graph.index.n_steps)
    trainer.adopt(len(graph.entities) + steps, old.relation[steps], 1 + edges[steps])
    return trainer


def run(trainer: Trainer, facts: np.ndarray, epochs: int, deadline: Deadline) -> None:
    with task(_TRAINING, 2 * len(facts) * epochs) as advance:
        for size in _batches(trainer, facts, epochs, _COOLING, deadline):
            advance(size)


def _batches(
    trainer: Trainer, facts: np.ndarray, epochs: int, cooling: float, deadline: Deadline
) -> Iterator[int]:
    """Train, with the rate falling to zero over the last `cooling` of the work or of the time."""
    work, seconds = 2 * len(facts) * epochs, deadline.left
    left, trainer.pace = work, 1.0
    for size in deadline.limit(size for _ in range(epochs) for size in trainer.epoch(facts)):
        left -= size
        time_left = deadline.left_of(seconds)
        trainer.pace = min(1.0, min(left / work, time_left) / cooling)
        yield size


def _choose_weight(
    graph: Graph, settings: EmbeddingSettings, probe: "_Probe", seed: int, deadline: Deadline
) -> EmbeddingSettings:
    """Walk up or down the N3 weights by short trials, where those are cheap."""
    epochs = min(int(_TRIAL_WORK / _epoch_work(graph, settings)), settings.epochs // 2)
    if epochs < _FEWEST_TRIAL_EPOCHS:
        return settings
    time_for_trials = deadline.share(0.3)

    @cache
    def merit(place: int) -> float:
        if not 0 <= place < len(_N3_WEIGHTS) or time_for_trials.passed:
            return -1.0
        trial = replace(settings, n3_weight=_N3_WEIGHTS[place], epochs=epochs)
        trainer = trained(graph, trial, seed, time_for_trials)
        return -1.0 if time_for_trials.passed else probe.mrr(trainer)

    place = _N3_WEIGHTS.index(settings.n3_weight)
    for direction in (-1, 1):
        while merit(place) + _CLEAR_GAIN < merit(place + direction):
            place += direction
    return replace(settings, n3_weight=_N3_WEIGHTS[place])


class _Probe:
    """The embedding's own filtered MRR on a sample of held-out facts."""

    def __init__(self, graph: Graph, held_out: np.ndarray, seed: int) -> None:
        self._graph = replace(graph, valid=distinct(graph.valid, held_out))
        count = min(_PROBE_EDGES, _PROBE_CELLS // len(graph.entities))
        self._edges = np.random.default_rng(seed).permutation(both_ways(held_out))[:count]

    def mrr(self, trainer: Trainer) -> float:
        total = 0.0
        for part in slices(len(self._edges), 4 * batch_size(len(trainer.entity))):
            edges = self._edges[part]
            scores = multiply(trainer.entity, trainer.relation, edges) @ trainer.entity.T
            truth = np.take_along_axis(scores, edges[:, 2:], axis=1)
            ahead = (scores >= truth) & ~self._graph.settled(edges[:, :2])
            total += (1 / (1 + np.count_nonzero(ahead, axis=1))).sum()
        return total / len(self._edges)
