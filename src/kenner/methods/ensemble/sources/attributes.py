"""Evidence from types and attributes: who tends to be linked to whom, and how alike they are."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from kenner.graph.cooccurrence import Cooccurrence
from kenner.graph.graph import Graph
from kenner.graph.index import Index, group_by, search
from kenner.graph.wording import Reason, label
from kenner.methods.ensemble.sources.base import REST, Batch, Findings, Pairs
from kenner.methods.ensemble.sources.constant_rules import ASKED_FEATURES, Peers
from kenner.methods.ensemble.sources.profiles import Profiles
from kenner.methods.ensemble.sources.traits import DOUBT, Traits, strongest_pattern
from kenner.support.caching import cached_property
from kenner.support.parallel import kernel

_FIT_FEATURES = ("best_fit", "mean_fit", "worst_fit")
_MATCH_FEATURES = ("match", "best_match", "worst_match", "number_match")
# Differences between two quantiles fall in these bins; equal categories in the middle one.
_GAPS = np.array([0.003, 0.01, 0.03, 0.06, 0.12, 0.25, 0.5])
_BIN_EDGES = np.concatenate([-_GAPS[::-1], _GAPS])
_EDGES_SAMPLED = 4000
_ALIKE = 24
_TELLING_MATCH = np.log(3)


@dataclass(frozen=True, eq=False)
class Attributes:
    index: Index
    cooccurrence: Cooccurrence
    profiles: Profiles
    detail: int = 1
    _tables: dict[int, np.ndarray] = field(default_factory=dict)

    name = "attributes"
    features = (
        *Peers.features,
        *(f"{end}_{name}" for end in ("asked", "candidate") for name in _FIT_FEATURES),
        *_MATCH_FEATURES,
    )

    @property
    def prior_weights(self) -> Mapping[str, float]:
        return {"best_log": 0.1, "candidate_mean_fit": 1.0, "match": 0.1}

    @property
    def traits(self) -> Traits:
        return self.profiles.traits

    def look(self, batch: Batch) -> "_AttributeFindings":
        return _AttributeFindings(self, batch, self._peers.look(batch))

    def reasons(self, graph: Graph, entity: int, directed: int, answer: int) -> list[Reason]:
        reasons = []
        for edge in ((entity, directed, answer), (answer, directed ^ 1, entity)):
            if pattern := strongest_pattern(self.index, self.traits, self.traits.of(edge[0]), edge):
                has = f"has {self.profiles.phrase(pattern.trait)}"
                opening = f"{label(graph, edge[0])} {has}"
                reasons.append(pattern.reason(graph, "attribute", opening, f"X {has}", []))
        matches = self.matches(directed, np.array([entity]), np.array([answer]))[0]
        if matches.max(initial=0) >= _TELLING_MATCH:
            column = int(matches.argmax())
            name = self.profiles.columns[column]
            values = [
                f"{label(graph, end)} has {name} {graph.attribute(end, name)}"
                for end in (entity, answer)
            ]
            text = (
                f"{values[0]} and {values[1]}. The two ends of {graph.relations.shown[directed // 2]} "
                f"compare like this {np.exp(matches[column]):.0f} times as often as by chance."
            )
            reasons.append(Reason("attribute", text))
        return reasons

    def fit(self, entities: np.ndarray, directed_relations: np.ndarray) -> np.ndarray:
        """(n, 3): over each entity's traits, the share of their holders that have the step."""
        given = self._given
        return _fit(
            self.traits, given.indptr, given.indices, given.data, entities, directed_relations
        )

    def matches(self, directed: int, asked: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """(n, columns): log of how much commoner each difference is in facts than by chance."""
        bins = self._bins(asked, answers)
        return self._table(directed)[np.arange(bins.shape[1]), bins]

    def alike(self, entity: int, directed: int) -> np.ndarray:
        """(_ALIKE,) the nearest entities by the attribute that the step's ends most often share."""
        found = np.full(_ALIKE, -1, np.int32)
        telling = self._table(directed)[:, len(_GAPS)] * ~np.isnan(self.profiles.values[entity])
        if telling.max(initial=0) >= _TELLING_MATCH:
            nearest = self.profiles.nearest(entity, int(telling.argmax()), _ALIKE)
            found[: len(nearest)] = nearest
        return found

    def _bins(self, asked: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """(n, columns); one past the last bin where either value is missing."""
        gap = self.profiles.values[answers] - self.profiles.values[asked]
        bins = np.searchsorted(_BIN_EDGES, np.where(self.profiles.is_category, np.abs(gap), gap))
        return np.where(np.isnan(gap), len(_BIN_EDGES) + 1, bins)

    def _table(self, directed: int) -> np.ndarray:
        """(columns, bins), counted when a step is first asked about."""
        if directed not in self._tables:
            first, order = self._edges_by_step
            rng = np.random.default_rng(directed)
            edges = rng.permutation(order[first[directed] : first[directed + 1]])[:_EDGES_SAMPLED]
            asked, answers = self.index.sources(edges), self.index.target[edges]
            width = len(_BIN_EDGES) + 2
            offsets = width * np.arange(len(self.profiles.columns))
            linked, by_chance = (
                np.bincount((self._bins(asked, ends) + offsets).ravel(), None, width * len(offsets))
                for ends in (answers, np.roll(answers, 1))
            )
            table = np.log((linked + DOUBT) / (by_chance + DOUBT)).reshape(-1, width)
            table[:, -1] = 0
            self._tables[directed] = table
        return self._tables[directed]

    @cached_property
    def _peers(self) -> Peers:
        return Peers(self.index, self.traits, self.detail)

    @cached_property
    def _edges_by_step(self) -> tuple[np.ndarray, np.ndarray]:
        return group_by(self.index.edge_relation, self.index.n_directed)

    @cached_property
    def _given(self) -> sparse.csr_array:
        """(steps, traits): the share of a trait's holders that have the step."""
        having = self.profiles.having
        weights = sparse.diags_array(1 / (having.sum(axis=0) + DOUBT), dtype=np.float32)
        return (self.cooccurrence.having.T @ having @ weights).tocsr().sorted_indices()


@dataclass(frozen=True)
class _AttributeFindings:
    source: Attributes
    batch: Batch
    peers: Findings

    def propose(self, barred: np.ndarray) -> list[np.ndarray]:
        alike = np.stack([self.source.alike(*query) for query in self.batch.queries.tolist()])
        alike[np.take_along_axis(barred, alike, axis=1)] = -1
        # Padding goes last, and the order of the others is kept.
        alike = np.take_along_axis(alike, np.argsort(alike < 0, axis=1, kind="stable"), axis=1)
        return [*self.peers.propose(barred), alike]

    def features(self, pairs: Pairs) -> np.ndarray:
        source = self.source
        asked, directed_relations = np.ascontiguousarray(self.batch.queries[pairs.query].T)
        matches = np.zeros((len(directed_relations), len(source.profiles.columns)))
        for directed in np.unique(directed_relations).tolist() if matches.size else []:
            own = directed_relations == directed
            matches[own] = source.matches(directed, asked[own], pairs.entity[own])
        bare = (
            np.zeros(len(directed_relations), bool)
            if self.batch.bare is None
            else self.batch.bare[pairs.query]
        )
        matches[(pairs.entity == REST) | bare] = 0
        summary = [
            matches.sum(axis=1),
            matches.max(axis=1, initial=0),
            matches.min(axis=1, initial=0),
            matches[:, ~source.profiles.is_category].sum(axis=1),
        ]
        fits = (
            source.fit(np.where(bare, REST, asked), directed_relations),
            source.fit(pairs.entity, directed_relations ^ 1),
        )
        peers = self.peers.features(pairs)
        peers[bare, : len(ASKED_FEATURES)] = 0
        return np.hstack([peers, *fits, np.stack(summary, 1, dtype=np.float32)])


@kernel
def _fit(
    traits: Traits,
    first_given: np.ndarray,
    given_trait: np.ndarray,
    given_share: np.ndarray,
    entities: np.ndarray,
    directed_relations: np.ndarray,
) -> np.ndarray:
    out = np.full((len(entities), len(_FIT_FEATURES)), np.nan, np.float32)
    for n in range(len(entities)):
        if entities[n] == REST:
            continue
        first, last = traits.first_trait[entities[n]], traits.first_trait[entities[n] + 1]
        best, total, worst = 0.0, 0.0, 1.0
        for trait in traits.trait[first:last]:
            entry = search(
                given_trait,
                first_given[directed_relations[n]],
                first_given[directed_relations[n] + 1],
                trait,
            )
            share = given_share[entry] if entry >= 0 else 0.0
            best, total, worst = max(best, share), total + share, min(worst, share)
        if last > first:
            out[n, 0], out[n, 1], out[n, 2] = best, total / (last - first), worst
    return out
