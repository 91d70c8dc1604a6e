"""Turning held-out facts into the rows that the ranker learns from."""

from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from kenner.core.query_prior import QueryPrior
from kenner.graph.graph import Graph
from kenner.graph.index import Index
from kenner.learn.losses import RankingExamples
from kenner.methods.ensemble.evidence import Evidence
from kenner.methods.ensemble.feature_set import CandidateBatch, FeatureSet
from kenner.methods.ensemble.ranking.scorer import Scorer
from kenner.methods.ensemble.sources.base import REST
from kenner.support.caching import cached_property

# What a question is used for: fitting the trees, or stopping and calibrating them.
LEARN, STOP = range(2)
_USES = np.array([LEARN] * 6 + [STOP])

# A rival is kept for learning with the chance `_KEEP_SLOPE * share`, within these limits.
_KEEP_SLOPE, _KEEP_AT_LEAST = 60.0, 0.15
_MASKED_BATCHES, _MASKED_ENTITIES = 0.1, 0.25


class Witness(Protocol):
    """What a round needs of its evidence."""

    @property
    def graph(self) -> Graph: ...

    def panel(self, warm: bool) -> FeatureSet: ...

    def covers(self, queries: np.ndarray) -> np.ndarray: ...


Heard = TypeVar("Heard", bound=Witness, covariant=True)


@dataclass(frozen=True, eq=False)
class Fold(Generic[Heard]):
    """Evidence built without some facts, and those facts."""

    evidence: Heard
    held_out: np.ndarray  # (n, 3)
    seed: int
    only_about: np.ndarray | None = None  # the entities that the ranker asks about; else all
    parts: "tuple[Fold[Heard], ...]" = ()  # if any, the ranker learns its questions from these

    @cached_property
    def answers(self) -> Index:
        return self.evidence.graph.index_of(self.held_out)

    @cached_property
    def queries(self) -> np.ndarray:
        """(q, 3) in random order: entity, step, and what the question is used for."""
        rng = np.random.default_rng(self.seed)
        answers = self.answers
        # Dealt out by size, so that each use gets its share of the questions with many answers.
        by_size = np.lexsort((rng.random(len(answers.group_relation)), answers.group_sizes))
        hands = -(-len(by_size) // len(_USES))
        uses = rng.permuted(np.tile(_USES, (hands, 1)), axis=1).ravel()[: len(by_size)]
        table = [answers.group_source[by_size], answers.group_relation[by_size], uses]
        queries = rng.permutation(np.stack(table, axis=1, dtype=np.int32))
        if self.only_about is None:
            return queries
        return queries[np.isin(queries[:, 0], self.only_about)]

    def asking(self: "Fold[Evidence]", backwards: np.ndarray) -> QueryPrior:
        return QueryPrior(self.evidence.graph.index, self.evidence.cooccurrence, backwards)

    def heard_by(self, warm: bool, queries: np.ndarray) -> np.ndarray:
        """The cold panel can learn from any question, by ignoring the vectors."""
        return queries[self.evidence.covers(queries)] if warm else queries

    def hear(
        self, warm: bool, queries: np.ndarray, rng: np.random.Generator | None
    ) -> CandidateBatch:
        """With `rng`, some entities lose their vector or their types, as new ones may lack them."""
        masked = bare = None
        if rng is not None and rng.random() < _MASKED_BATCHES:
            masked = rng.random(self.answers.n_entities) < _MASKED_ENTITIES
        if rng is not None and not warm and self.evidence.graph.is_described:
            bare = rng.random(len(queries)) < _MASKED_ENTITIES
        return self.evidence.panel(warm).hear(queries, masked=masked, bare=bare)


def contests(
    round_: Fold, warm: bool, queries: np.ndarray, thin: np.random.Generator | None
) -> RankingExamples:
    """The candidates of `queries`. With `thin`, most hopeless rivals are dropped at random."""
    panel, answers = round_.evidence.panel(warm), round_.answers
    hearing = round_.hear(warm, queries, thin)
    pairs = hearing.candidates()
    features, query = hearing.features(pairs), pairs.query
    is_rest = pairs.entity == REST
    hit = answers.holds(np.column_stack([queries[query, :2], pairs.entity]))
    missed = answers.answer_counts(queries) - np.bincount(query, hit, len(queries))
    wanted = np.where(is_rest, missed[query], hit).astype(np.float32)

    chance = np.ones(len(wanted))
    if thin is not None:
        weight = (
            np.exp(Scorer(panel.prior_weights)(features, panel.features)) * (wanted == 0) * ~is_rest
        )
        share = weight / (np.bincount(query, weight)[query] + 1e-300)
        chance = np.where(weight > 0, np.clip(_KEEP_SLOPE * share, _KEEP_AT_LEAST, 1), 1)
    kept = slice(None) if thin is None else thin.random(len(chance)) < chance
    opens = np.diff(query[kept], prepend=-1) != 0
    offset = -np.log(chance[kept], dtype=np.float32)
    graph = round_.evidence.graph
    crowd = graph.index.answer_counts(queries) * (len(round_.held_out) / max(len(graph.facts), 1))
    return RankingExamples(
        features[kept], offset, opens, wanted[kept], is_rest[kept], crowd[query[kept]]
    )
