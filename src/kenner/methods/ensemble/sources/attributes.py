"""Evidence from types and attributes: who tends to be linked to whom, and how alike they are."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from scipy import sparse

from kenner.graph.cooccurrence import Cooccurrence
from kenner.graph.graph import Graph
from kenner.graph.index import Index, group_by, search
from kenner.graph.profiles import Profiles
from kenner.graph.wording import Reason, label
from kenner.methods.ensemble.sources.atoms import SMOOTHING, UnaryAtoms, best_rule
from kenner.methods.ensemble.sources.base import REST, Batch, Csr, Pairs, Scores, Source
from kenner.methods.ensemble.sources.constant_rules import ASKED_FEATURES, ConstantRules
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
class Attributes(Source):
    index: Index
    cooccurrence: Cooccurrence
    profiles: Profiles
    sample_factor: int = 1
    _tables: dict[int, np.ndarray] = field(default_factory=dict)

    name = "attributes"
    features = (
        *ConstantRules.features,
        *(f"{end}_{name}" for end in ("asked", "candidate") for name in _FIT_FEATURES),
        *_MATCH_FEATURES,
    )
    prior_weights: ClassVar = {"best_log": 0.1, "candidate_mean_fit": 1.0, "match": 0.1}

    @cached_property
    def atoms(self) -> UnaryAtoms:
        having = self.profiles.having
        parts = [(side.indptr, side.indices) for side in (having, having.tocsc())]
        return UnaryAtoms(*(array.astype(np.int32) for part in parts for array in part))

    def score(self, batch: Batch) -> "_AttributeScores":
        return _AttributeScores(self, batch, self._rules.score(batch))

    def reasons(self, graph: Graph, entity: int, directed: int, answer: int) -> list[Reason]:
        reasons = []
        for edge in ((entity, directed, answer), (answer, directed ^ 1, entity)):
            if rule := best_rule(self.index, self.atoms, self.atoms.of(edge[0]), edge):
                has = f"has {self.profiles.phrase(rule.atom)}"
                opening = f"{label(graph, edge[0])} {has}"
                reasons.append(rule.reason(graph, "attribute", opening, f"X {has}", []))
        matches = self.matches(directed, np.array([entity]), np.array([answer]))[0]
        if matches.max(initial=0) >= _TELLING_MATCH:
            column = int(matches.argmax())
            name = self.profiles.columns[column]
            values = [
                f"{label(graph, end)} has {name} {graph.attribute(end, name)}"
                for end in (entity, answer)
            ]
            relation, lift = graph.relations.shown[directed // 2], np.exp(matches[column])
            text = (
                f"{values[0]} and {values[1]}. The two ends of {relation} "
                f"compare like this {lift:.0f} times as often as by chance."
            )
            reasons.append(Reason("attribute", text))
        return reasons

    def fit(self, entities: np.ndarray, directed: np.ndarray) -> np.ndarray:
        """(n, 3): over each entity's atoms, the share of their holders that have the relation."""
        return _fit(self.atoms, self._given, entities, directed)

    def matches(self, directed: int, asked: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """(n, columns): log of how much commoner each difference is in facts than by chance."""
        bins = self._bins(asked, answers)
        return self._table(directed)[np.arange(bins.shape[1]), bins]

    def alike(self, entity: int, directed: int) -> np.ndarray:
        """(_ALIKE,) the nearest by the attribute that the relation's ends most often share."""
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
        """(columns, bins), counted when a directed relation is first asked about."""
        if directed not in self._tables:
            first, order = self._edges_by_relation
            rng = np.random.default_rng(directed)
            edges = rng.permutation(order[first[directed] : first[directed + 1]])[:_EDGES_SAMPLED]
            asked, answers = self.index.sources(edges), self.index.target[edges]
            width = len(_BIN_EDGES) + 2
            offsets = width * np.arange(len(self.profiles.columns))
            linked, by_chance = (
                np.bincount((self._bins(asked, ends) + offsets).ravel(), None, width * len(offsets))
                for ends in (answers, np.roll(answers, 1))
            )
            table = np.log((linked + SMOOTHING) / (by_chance + SMOOTHING)).reshape(-1, width)
            table[:, -1] = 0
            self._tables[directed] = table
        return self._tables[directed]

    @cached_property
    def _rules(self) -> ConstantRules:
        return ConstantRules(self.index, self.atoms, self.sample_factor)

    @cached_property
    def _edges_by_relation(self) -> tuple[np.ndarray, np.ndarray]:
        return group_by(self.index.edge_relation, self.index.n_directed)

    @cached_property
    def _given(self) -> Csr:
        """(directed relations, atoms): the share of an atom's holders that have the relation."""
        having = self.profiles.having
        weights = sparse.diags_array(1 / (having.sum(axis=0) + SMOOTHING), dtype=np.float32)
        given = (self.cooccurrence.having.T @ having @ weights).tocsr().sorted_indices()
        return given.indptr, given.indices, given.data


@dataclass(frozen=True)
class _AttributeScores:
    source: Attributes
    batch: Batch
    rules: Scores

    def propose(self, excluded: np.ndarray) -> list[np.ndarray]:
        alike = np.stack([self.source.alike(*query) for query in self.batch.queries.tolist()])
        alike[np.take_along_axis(excluded, alike, axis=1)] = -1
        # Padding goes last, and the order of the others is kept.
        alike = np.take_along_axis(alike, np.argsort(alike < 0, axis=1, kind="stable"), axis=1)
        return [*self.rules.propose(excluded), alike]

    def features(self, pairs: Pairs) -> np.ndarray:
        source = self.source
        asked, directed_relations = np.ascontiguousarray(self.batch.queries[pairs.query].T)
        matches = np.zeros((len(asked), len(source.profiles.columns)))
        for directed in np.unique(directed_relations).tolist() if matches.size else []:
            own = directed_relations == directed
            matches[own] = source.matches(directed, asked[own], pairs.entity[own])
        marked = self.batch.no_attributes
        no_attributes = np.zeros(len(asked), bool) if marked is None else marked[pairs.query]
        matches[(pairs.entity == REST) | no_attributes] = 0
        summary = [
            matches.sum(axis=1),
            matches.max(axis=1, initial=0),
            matches.min(axis=1, initial=0),
            matches[:, ~source.profiles.is_category].sum(axis=1),
        ]
        asked_fit = source.fit(np.where(no_attributes, REST, asked), directed_relations)
        candidate_fit = source.fit(pairs.entity, directed_relations ^ 1)
        rules = self.rules.features(pairs)
        rules[no_attributes, : len(ASKED_FEATURES)] = 0
        return np.hstack([rules, asked_fit, candidate_fit, np.stack(summary, 1, dtype=np.float32)])


@kernel
def _fit(atoms: UnaryAtoms, given: Csr, entities: np.ndarray, directed: np.ndarray) -> np.ndarray:
    first_given, given_atom, given_share = given
    out = np.full((len(entities), len(_FIT_FEATURES)), np.nan, np.float32)
    for n in range(len(entities)):
        if entities[n] == REST:
            continue
        first, last = atoms.first_atom[entities[n]], atoms.first_atom[entities[n] + 1]
        best, total, worst = 0.0, 0.0, 1.0
        for atom in atoms.atom[first:last]:
            entry = search(given_atom, first_given[directed[n]], first_given[directed[n] + 1], atom)
            share = given_share[entry] if entry >= 0 else 0.0
            best, total, worst = max(best, share), total + share, min(worst, share)
        if last > first:
            out[n, 0], out[n, 1], out[n, 2] = best, total / (last - first), worst
    return out
