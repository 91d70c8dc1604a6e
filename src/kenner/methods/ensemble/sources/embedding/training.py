"""Choosing the embedding's settings, from the graph and from held-out facts."""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from kenner.evaluation.edge_ranks import edge_mrr
from kenner.graph.facts import both_ways, distinct
from kenner.graph.graph import Graph
from kenner.graph.index import Index
from kenner.methods.ensemble.sources.embedding.batches import count_training_queries
from kenner.methods.ensemble.sources.embedding.trainer import EmbeddingSettings, Trainer
from kenner.methods.ensemble.sources.embedding.vectors import Vectors
from kenner.support.progress import Deadline
from kenner.support.sizes import is_large, is_sparse

_MOST_NUMBERS = 2**27  # in the entity table: 512 MB
FEWEST_DIMENSIONS = 32
# Work is counted as queries * negatives * dimensions: 12 floating-point operations each.
_WORK = 6e11
_FEWEST_EPOCHS, _FEW_EPOCHS, _MOST_EPOCHS = 4, 10, 20
_SMALL, _FEW_NEGATIVES = 100_000, 384  # edges; entities
# From so many queries on: the batch and its negatives. Where the work allows too few epochs anyway,
# larger batches learn as much from it, and spend less of it on moving rows.
_BATCH_SIZES = (120_000, (2000, 1536)), (50_000, (1000, 1024)), (0, (500, 1024))
_FEWEST_STEPS = 200  # Adagrad needs about this many to leave its random start
_N3_WEIGHTS = (0.003, 0.01, 0.04, 0.1, 0.2)
_FEWEST_TO_TUNE, _FEW_ENTITIES, _CLEAR_GAIN = 100, 500, 0.003
_TRIAL_DIMENSIONS = 64
_PROBE_EDGES = 3000


def plan(index: Index, most_work: float = math.inf) -> EmbeddingSettings:
    """Settings from the graph's size alone."""
    n_edges, n_entities = len(index.target), index.n_entities
    n_queries = count_training_queries(index)
    large, most_work = is_large(n_entities), min(most_work, _WORK)
    batch, negatives = next(sizes for fewest, sizes in _BATCH_SIZES if n_queries >= fewest)
    sparse = is_sparse(n_edges // 2, n_entities)
    settings = EmbeddingSettings(
        dimensions=256 if n_entities > 1000 else 128,
        batch=int(np.clip(n_queries // 20, 16, 4000 if large else batch)),
        negatives=512 if large else negatives,
        n3_weight=0.1 if sparse else 0.04,
        epochs=_MOST_EPOCHS,
    )
    if sparse:
        fewer = min(max(n_entities // 10, _FEW_NEGATIVES), settings.negatives)
        settings = replace(settings, negatives=fewer)
    while settings.dimensions > FEWEST_DIMENSIONS and (
        2 * settings.dimensions * n_entities > _MOST_NUMBERS
        or epoch_work(index, settings) * _FEWEST_EPOCHS > most_work
    ):
        settings = replace(settings, dimensions=settings.dimensions // 2)
    epochs = round(np.clip(most_work / epoch_work(index, settings), _FEWEST_EPOCHS, _MOST_EPOCHS))
    return replace(settings, epochs=max(epochs, _fewest_epochs(index, settings)))


def for_folds(index: Index, settings: EmbeddingSettings) -> EmbeddingSettings:
    """Where there are several folds, a rough embedding shows how far to trust a fine one."""
    n_edges, n_entities = len(index.target), index.n_entities
    is_small = n_edges <= _SMALL * (2 if is_sparse(n_edges // 2, n_entities) else 1)
    if n_entities <= _FEW_ENTITIES or not is_small:
        return settings
    return replace(
        settings,
        dimensions=min(settings.dimensions, 128),
        negatives=min(settings.negatives, _FEW_NEGATIVES),
        epochs=max(min(settings.epochs, _FEW_EPOCHS), _fewest_epochs(index, settings)),
    )


def _fewest_epochs(index: Index, settings: EmbeddingSettings) -> int:
    return math.ceil(_FEWEST_STEPS * settings.batch / count_training_queries(index))


def epoch_work(index: Index, settings: EmbeddingSettings) -> int:
    # With few negatives, gathering and updating rows takes longer than the products.
    negatives = max(min(settings.negatives, index.n_entities), 512)
    return count_training_queries(index) * negatives * settings.dimensions


def resumed(
    index: Index, old: Vectors, settings: EmbeddingSettings, seed: int, device: str
) -> Trainer:
    """A trainer that starts from `old`, whose entities and relations are the graph's first."""
    trainer = Trainer(index, settings, seed, device)
    entities, directed = np.flatnonzero(old.scale), np.flatnonzero(old.relation.any(axis=1))
    trainer.adopt(entities, old.rows(entities), 1 + index.degrees[entities])
    mentions = 1 + index.relation_sizes[1, directed]
    trainer.adopt(index.n_entities + directed, old.relation[directed], mentions)
    return trainer


def trial_settings(index: Index, settings: EmbeddingSettings) -> EmbeddingSettings | None:
    """For a narrower training. Only few entities with many facts each want another weight."""
    if index.n_entities > _FEW_ENTITIES or len(index.target) > _SMALL:
        return None
    return replace(settings, dimensions=min(settings.dimensions, _TRIAL_DIMENSIONS))


def best_n3_weight(
    graph: Graph,
    held_out: np.ndarray,
    settings: EmbeddingSettings,
    seed: int,
    deadline: Deadline,
) -> float:
    """Walk up or down the N3 weights by trials."""
    index, trial = graph.index, trial_settings(graph.index, settings)
    if trial is None or len(held_out) < _FEWEST_TO_TUNE:
        return settings.n3_weight
    knowing = replace(graph, valid=distinct(graph.valid, held_out))
    edges = np.random.default_rng(seed).permutation(both_ways(held_out))[:_PROBE_EDGES]

    @cache
    def mrr(place: int) -> float:
        if not 0 <= place < len(_N3_WEIGHTS) or deadline.passed:
            return -1.0
        trainer = Trainer(index, replace(trial, n3_weight=_N3_WEIGHTS[place]), seed)
        trainer.run(index, trial.epochs, deadline)
        return -1.0 if deadline.passed else edge_mrr(trainer.vectors(index).scores, knowing, edges)

    place = _N3_WEIGHTS.index(settings.n3_weight)
    for direction in (-1, 1):
        while mrr(place) + _CLEAR_GAIN < mrr(place + direction):
            place += direction
    return _N3_WEIGHTS[place]
