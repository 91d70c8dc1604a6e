"""Evidence from periods and typical gaps: whether a fact, an answer or a query is due."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import logit

from kenner.graph.graph import Graph
from kenner.graph.past import Past
from kenner.graph.wording import Reason
from kenner.methods.ensemble.sources import sparse
from kenner.methods.ensemble.sources.base import REST, Batch, Pairs, Source
from kenner.methods.ensemble.sources.history.period_reasons import period_reasons
from kenner.methods.ensemble.sources.history.rhythms import (
    Outlook,
    Rhythm,
    Rhythms,
    fact_keys,
    query_keys,
)
from kenner.methods.forecasting.activity import Activity

_COMPARED, _QUOTAS = (0,), ((0, 25),)
_TINY = 1e-12
_UNDUE = -0.5  # below this log lift of a fact, its answer's busy season is no reason for it


@dataclass(frozen=True, eq=False)
class Calendar(Source):
    past: Past
    rhythms: Rhythms

    name = "calendar"
    features = (
        *sparse.feature_names(Outlook._fields, _COMPARED),
        *(f"answer_{name}" for name in Outlook._fields),  # in the relation, to any query
        "horizon",  # the time since the last known event
    )
    prior_weights: ClassVar = {
        "log_lift": 0.7,
        "expected_log": 0.3,
        "expected_over_best": 0.5,
        "answer_log_lift": 0.2,
    }

    def score(self, batch: Batch) -> "CalendarScores":
        facts, n_entities = self.rhythms.facts, batch.filtered.shape[1]
        first, numbers = _facts_of(self.past, facts, batch.queries)
        values = np.column_stack(facts.outlook(self.past, numbers)).astype(np.float32)
        answers = (facts.keys[numbers] % n_entities).astype(np.int32)
        reached = sparse.Reached(first, answers, values, np.full(n_entities, -1, np.int32))
        return CalendarScores(batch, reached, _COMPARED, _QUOTAS, self)

    def reasons(self, graph: Graph, entity: int, directed: int, answer: int) -> list[Reason]:
        line, rhythms = self.past.timeline, self.rhythms
        asked = query_keys(line, np.array([entity, answer]), np.array([directed, directed ^ 1]))
        edges = line.of_entity(answer, self.past.end)
        edges = edges[line.directed[edges] == directed ^ 1]
        own = edges[line.target[edges] == entity]
        fact = fact_keys(line, asked[:1], answer)
        found = period_reasons(graph, self.past, rhythms.facts, fact, own, entity)
        _, log_lift, _ = rhythms.facts.outlook_by_key(self.past, fact)[0]
        if found or log_lift < _UNDUE:
            return found
        return period_reasons(graph, self.past, rhythms.volumes, asked[1:], edges, "something")


@dataclass(frozen=True)
class CalendarScores(sparse.SparseScores):
    source: Calendar

    def features(self, pairs: Pairs) -> np.ndarray:
        past, directed = self.source.past, self.batch.queries[pairs.query, 1]
        keys = np.where(
            pairs.entity == REST, -1, query_keys(past.timeline, pairs.entity, directed ^ 1)
        )
        answers = self.source.rhythms.volumes.outlook_by_key(past, keys)
        horizon = np.full((len(keys), 1), (past.now - past.last_known) / past.unit)
        return np.hstack([super().features(pairs), answers, horizon], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class DueActivity(Activity):
    """Activity that also knows whether a query is due."""

    rhythms: Rhythms

    def signs(self, queries: np.ndarray) -> np.ndarray:
        past = self.past
        # The time after the last known event is unseen, and must not pass for a lull.
        soon = past._replace(now=min(past.now, past.last_known + int(past.unit)))
        keys = query_keys(past.timeline, queries[:, 0], queries[:, 1])
        columns = [Activity(soon).signs(queries)]
        as_a_whole = Outlook(*self.rhythms.queries.outlook_by_key(past, keys).T)
        for expected, log_lift, trust in (as_a_whole, self._by_its_facts(queries)):
            columns += [log_lift, trust, trust * logit(expected.clip(0.002, 0.98))]
        return np.column_stack(columns)

    def _by_its_facts(self, queries: np.ndarray) -> Outlook:
        """A query that keeps no time may have answers that each keep their own."""
        first, numbers = _facts_of(self.past, self.rhythms.facts, queries)
        expected, log_lift, trust = self.rhythms.facts.outlook(self.past, numbers)
        query, usual = (
            np.repeat(np.arange(len(queries)), np.diff(first)),
            expected / np.exp(log_lift),
        )
        log_none, in_all, usually, trusted = (
            np.bincount(query, own, len(queries))
            for own in (np.log1p(-expected.clip(max=0.99)), expected, usual, usual * trust)
        )
        lift = (in_all + _TINY) / (usually + _TINY)
        return Outlook(-np.expm1(log_none), np.log(lift), trusted / (usually + _TINY))


def _facts_of(past: Past, facts: Rhythm, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The series of each query's answers: numbers[first[q] : first[q + 1]]."""
    asked = query_keys(past.timeline, queries[:, 0], queries[:, 1])
    low, high = (
        np.searchsorted(facts.keys, fact_keys(past.timeline, asked + n, 0)) for n in (0, 1)
    )
    first = np.append(0, np.cumsum(high - low))
    return first, np.arange(first[-1]) + np.repeat(low - first[:-1], high - low)
