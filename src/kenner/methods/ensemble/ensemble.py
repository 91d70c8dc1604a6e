"""A fitted ensemble: evidence, and the scorers that weigh it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from kenner.core.completeness import Completeness
from kenner.core.contract import Assessment, Geometry
from kenner.core.query_prior import QueryPrior
from kenner.graph.facts import no_facts
from kenner.graph.graph import Graph
from kenner.graph.wording import Reason
from kenner.learn.algebra import as_complex
from kenner.methods.ensemble.evidence import Evidence
from kenner.methods.ensemble.feature_set import CandidateBatch
from kenner.methods.ensemble.learned import Learned
from kenner.methods.ensemble.ranking.triple_scorer import fact_features, feature_names, map_edges
from kenner.methods.ensemble.sources.base import Pairs
from kenner.rules.book import RuleBook
from kenner.support.caching import cached_property
from kenner.support.progress import notify

# Past this share of entities without a vector, continuing the embedding is worth its time.
_STALE_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Ensemble:
    evidence: Evidence
    learned: Learned

    @property
    def reads_text(self) -> bool:
        return self.evidence.texts is not None

    @property
    def graph(self) -> Graph:
        return self.evidence.graph

    @property
    def rules(self) -> RuleBook:
        return self.evidence.book

    @property
    def completeness(self) -> Completeness | None:
        return self.learned.warm.triple_scorer.completeness

    @property
    def has_classifier(self) -> bool:
        return self.learned.warm.triple_scorer.classifier is not None

    @cached_property
    def query_prior(self) -> QueryPrior:
        return QueryPrior(self.graph.index, self.evidence.cooccurrence, self.learned.backwards)

    def rank(self, queries: np.ndarray, allowed: np.ndarray | None) -> np.ndarray:
        table = np.empty((len(queries), len(self.graph.entities)))
        for warm, places in self.evidence.route(queries):
            found = self.evidence.feature_set(warm).examine(queries[places], allowed)
            table[places] = self.learned.scorers(warm).ranker.log_shares(found)
        return table

    def answer_shares(
        self, query: np.ndarray, scores: np.ndarray, answers: np.ndarray
    ) -> np.ndarray:
        ranker = self.learned.scorers(self.evidence.vectors.covers(query[None])[0]).ranker
        known = len(self.graph.index.answers(*query))
        return ranker.answer_shares(scores[answers], scores, known)

    def assess(self, facts: np.ndarray) -> Assessment:
        edges, assessed = self.edges(facts), np.empty((len(facts), 2))
        for warm, places in self.evidence.route(edges):
            sources, use = self.evidence.feature_set(warm), partial(self.assessed, warm)
            assessed[places] = map_edges(sources, edges[places], use, assessed[places])
        return Assessment(*assessed.T)

    def assessed(self, warm: bool, found: CandidateBatch, pairs: Pairs) -> np.ndarray:
        """(pairs, 2): the columns of an `Assessment`."""
        scorers, names = self.learned.scorers(warm), feature_names(self.evidence.feature_set(warm))
        features = fact_features(found, pairs, self.query_prior)
        relations = found.batch.queries[pairs.query, 1] // 2
        own = scorers.triple_scorer.assess(features, names, relations)
        own[:, 1] += np.log(self.learned.n_facts)
        return own

    def edges(self, facts: np.ndarray) -> np.ndarray:
        return self.query_prior.edges(facts)

    def reasons(self, edge: np.ndarray) -> list[Reason]:
        feature_set = self.evidence.feature_set(self.evidence.vectors.covers(edge[None])[0])
        return feature_set.reasons(*edge.tolist())

    def source_shares(self, edges: np.ndarray) -> list[dict[str, float]]:
        result = []
        for edge in edges[:, None]:
            warm = self.evidence.covers(edge)[0]
            found = self.evidence.feature_set(warm).examine(edge)
            result.append(self.learned.scorers(warm).ranker.source_shares(found, edge[0, 2]))
        return result

    def entity_vectors(self) -> tuple[np.ndarray, np.ndarray]:
        entities = np.flatnonzero(self.evidence.vectors.scale)
        return entities, self.evidence.vectors.rows(entities)

    def likeness(self, entity: int) -> np.ndarray:
        vectors, texts = self.evidence.vectors, self.evidence.texts
        if vectors.scale[entity] == 0 and texts:
            return texts.vectors.products(texts.vectors.rows(np.array([entity])))[0].clip(max=1)
        if vectors.scale[entity] == 0:
            return self.evidence.shared_atoms(entity)
        return np.where(vectors.scale > 0, vectors.cosines(entity), np.nan)

    def logits(self, queries: np.ndarray) -> np.ndarray:
        return self.evidence.vectors.scores(queries)

    def without_validation(self) -> Self:
        blind = replace(self.graph, valid=no_facts())
        return replace(self, evidence=replace(self.evidence, graph=blind))

    def complex_vectors(self) -> tuple[np.ndarray, np.ndarray]:
        vectors = self.evidence.vectors
        return as_complex(vectors.rows(np.arange(len(vectors.scale)))), as_complex(vectors.relation)

    def geometry(self, relation: int) -> Geometry:
        diagonal = as_complex(self.evidence.vectors.relation[2 * relation])
        return Geometry.of_complex(diagonal) if diagonal.any() else Geometry()

    def updated(self, graph: Graph) -> Self:
        evidence = self.evidence.updated(graph)
        new = np.count_nonzero((evidence.vectors.scale == 0) & (graph.index.degrees > 0))
        if new > _STALE_SHARE * len(graph.entities):
            notify(
                f"{new:,} entities have no vector, so only the other evidence speaks for them. "
                "`kenner fit --from MODEL` gives them one."
            )
        return replace(self, evidence=evidence)
