"""Turning held-out facts into the rows that the ranker learns from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

import numpy as np

from kenner.core.query_prior import QueryPrior
from kenner.evaluation.splits import is_reserved
from kenner.graph.facts import as_facts, no_facts, places_in
from kenner.graph.graph import Graph
from kenner.graph.index import Index
from kenner.graph.strengths import USUAL, Strengths
from kenner.learn.losses import RankingExamples
from kenner.methods.ensemble.evidence import Evidence
from kenner.methods.ensemble.feature_set import CandidateBatch, FeatureSet
from kenner.methods.ensemble.ranking.scorer import Scorer
from kenner.methods.ensemble.sources.base import REST
from kenner.support.caching import cached_property

# What a query is used for: fitting the trees, or stopping and calibrating them.
LEARN, STOP = range(2)
_USES = np.array([LEARN] * 6 + [STOP])

# A rival is kept for learning with the chance `_KEEP_SLOPE * share`, within these limits.
_KEEP_SLOPE, _KEEP_AT_LEAST = 60.0, 0.15
# By its probability, how far a fact counts as true. A weak guess must not confirm itself.
_COUNTED = [0.4, 0.8], [0, 0.99]
_GAIN = 1.5
_MASKED_BATCHES, _MASKED_ENTITIES = 0.1, 0.25


@dataclass(frozen=True)
class LikelyMissing:
    """Unknown facts that are probably true. A ranker that took them for wrong would learn them."""

    facts: np.ndarray = field(default_factory=no_facts)  # distinct
    chances: np.ndarray = field(default_factory=lambda: np.empty(0))

    @classmethod
    def of(cls, facts: np.ndarray, chances: np.ndarray) -> "LikelyMissing":
        """From draws, which may repeat."""
        facts, place = np.unique(facts, axis=0, return_inverse=True)
        means = np.bincount(place.ravel(), chances) / np.bincount(place.ravel())
        counted = np.interp(means, *_COUNTED)
        return cls(facts[counted > 0], counted[counted > 0])

    def chances_of(self, facts: np.ndarray) -> np.ndarray:
        place = places_in(self.facts, facts) if len(self.facts) else np.full(len(facts), -1)
        return np.asarray(np.append(self.chances, 0)[place])


@dataclass(frozen=True)
class RankerExamples(RankingExamples):
    true: np.ndarray  # (rows,) the chance that each is: 1 if it is held out


class FoldEvidence(Protocol):
    """What a fold needs of its evidence."""

    @property
    def graph(self) -> Graph: ...

    def feature_set(self, warm: bool) -> FeatureSet: ...

    def covers(self, queries: np.ndarray) -> np.ndarray: ...


Kind = TypeVar("Kind", bound=FoldEvidence, covariant=True)


@dataclass(frozen=True, eq=False)
class Fold(Generic[Kind]):
    """Evidence built without some facts, and those facts."""

    evidence: Kind
    held_out: np.ndarray  # (n, 3)
    seed: int
    only_about: np.ndarray | None = None  # the entities that the ranker asks about; else all
    parts: "tuple[Fold[Kind], ...]" = ()  # if any, the ranker learns its queries from these
    reserved: Callable[[np.ndarray], np.ndarray] = is_reserved  # the queries kept to report on
    missing: LikelyMissing = field(default_factory=LikelyMissing)

    @cached_property
    def answers(self) -> Index:
        return self.evidence.graph.index_of(self.held_out)

    @cached_property
    def strengths(self) -> Strengths:
        return Strengths(self.evidence.graph)

    @cached_property
    def queries(self) -> np.ndarray:
        """(q, 3) in random order: entity, directed relation, and what the query is used for."""
        rng = np.random.default_rng(self.seed)
        answers = self.answers
        # Dealt out by size, so that each use gets its share of the queries with many answers.
        by_size = np.lexsort((rng.random(len(answers.group_relation)), answers.group_sizes))
        hands = -(-len(by_size) // len(_USES))
        uses = rng.permuted(np.tile(_USES, (hands, 1)), axis=1).ravel()[: len(by_size)]
        table = [answers.group_source[by_size], answers.group_relation[by_size], uses]
        queries = rng.permutation(np.stack(table, axis=1, dtype=np.int32))
        asked = self.only_about is None or np.isin(queries[:, 0], self.only_about)
        return queries[asked & ~self.reserved(queries)]

    def query_prior(self: "Fold[Evidence]", backwards: np.ndarray) -> QueryPrior:
        return QueryPrior(self.evidence.graph.index, self.evidence.cooccurrence, backwards)

    def covered(self, warm: bool, queries: np.ndarray) -> np.ndarray:
        """The cold feature set can learn from any query, by ignoring the vectors."""
        return queries[self.evidence.covers(queries)] if warm else queries

    def examine(
        self, warm: bool, queries: np.ndarray, rng: np.random.Generator | None
    ) -> CandidateBatch:
        """With `rng`, some entities lose their vector or their types, as new ones may lack them."""
        masked = no_attributes = None
        if rng is not None and rng.random() < _MASKED_BATCHES:
            masked = rng.random(self.answers.n_entities) < _MASKED_ENTITIES
        if rng is not None and not warm and self.evidence.graph.is_described:
            no_attributes = rng.random(len(queries)) < _MASKED_ENTITIES
        return self.evidence.feature_set(warm).examine(
            queries, masked=masked, no_attributes=no_attributes
        )


def ranking_examples(
    fold: Fold, warm: bool, queries: np.ndarray, thin: np.random.Generator | None
) -> RankerExamples:
    """The candidates of `queries`. With `thin`, most hopeless rivals are dropped at random."""
    feature_set, answers = fold.evidence.feature_set(warm), fold.answers
    found = fold.examine(warm, queries, thin)
    pairs = found.candidates()
    features, query = found.features(pairs), pairs.query
    is_rest = pairs.entity == REST
    edges = np.column_stack([queries[query, :2], pairs.entity])
    hit = answers.holds(edges)
    maybe = fold.missing.chances_of(as_facts(edges)) * ~hit
    missed = answers.answer_counts(queries) - np.bincount(query, hit, len(queries))
    wanted = np.where(is_rest, missed[query], hit).astype(np.float32)
    # Of two answers that are as likely, people want the one with the higher weight first.
    wanted[hit] = (fold.strengths.of(as_facts(edges[hit])) / USUAL) ** _GAIN

    chance = np.ones(len(wanted))
    if thin is not None:
        weight = (
            np.exp(Scorer(feature_set.prior_weights)(features, feature_set.features))
            * (wanted == 0)
            * ~is_rest
        )
        share = weight / (np.bincount(query, weight)[query] + 1e-300)
        chance = np.where(weight > 0, np.clip(_KEEP_SLOPE * share, _KEEP_AT_LEAST, 1), 1)
    kept = slice(None) if thin is None else thin.random(len(chance)) < chance
    opens = np.diff(query[kept], prepend=-1) != 0
    # A rival competes only as far as it is wrong.
    offset = np.log((1 - maybe[kept]) / chance[kept], dtype=np.float32)
    graph = fold.evidence.graph
    crowd = graph.index.answer_counts(queries) * (len(fold.held_out) / max(len(graph.facts), 1))
    rows = features[kept], offset, opens, wanted[kept], is_rest[kept], crowd[query[kept]]
    return RankerExamples(*rows, (hit + maybe)[kept])
