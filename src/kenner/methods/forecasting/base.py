"""A forecaster answers through a `Moment`: itself at one time, knowing only what came before."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import logit

from kenner.core.contract import Assessment, Merit, Scope
from kenner.core.rows import assess_edges, best_facts
from kenner.graph.facts import forward_edges
from kenner.graph.graph import Graph
from kenner.graph.past import Past
from kenner.graph.timeline import Timeline, Upcoming
from kenner.graph.times import SECONDS_A_DAY, WholeDay, by_day, events_without, next_time
from kenner.io.schema import Maybe, Record, Via
from kenner.learn.losses import MOST_LIKELY
from kenner.methods.forecasting.activity import Activity
from kenner.methods.forecasting.occurrence import Occurrence
from kenner.support.caching import cached_property, fresh_copy

_RECENT_EDGES, _SUGGESTION_QUERIES = 400_000, 10_000
_OCCURRENCE = Via([float], Occurrence, lambda own: own.weights)
FORECASTER: Record[dict[str, Any]] = Record(
    dict, {"unit": float, "learned_until": int, "occurrence": Maybe(_OCCURRENCE)}
)


def graph_by_day(graph: Graph) -> Graph:
    events = by_day(graph.events)
    return graph.with_history(events, events_without(by_day(graph.valid_events), events))


class Forecaster:
    """As a `Method` it speaks of the next time step."""

    def __init__(self, graph: Graph, unit: float, learned_until: int) -> None:
        if not len(graph.history):
            raise ValueError("its graph has no dated facts")
        self.graph, self.unit, self.learned_until = graph, unit, learned_until
        self.occurrence: Occurrence | None = None  # None if there was too little data
        # Where facts have times of day: the same method, fitted on their days alone.
        self.daily: Self | None = None

    def at(self, time: int, end: int | None = None) -> "Moment":
        return (self.by_day if isinstance(time, WholeDay) else self).moment(int(time), end)

    def moment(self, time: int, end: int | None) -> "Moment":
        raise NotImplementedError

    @cached_property
    def by_day(self) -> Self:
        """What answers for whole days. Weights learned on times of day give no probability."""
        if self.daily is not None:
            return self.daily
        other = self.updated(graph_by_day(self.graph))
        other.unit, other.occurrence = max(self.unit, SECONDS_A_DAY), None
        return other

    def past(self, time: int, end: int | None = None) -> Past:
        return Past(self.timeline, time if end is None else min(time, end), time, self.unit)

    def upcoming(self, end: int) -> Upcoming:
        return replace(self._upcoming, unborn=self._first_times >= end)

    def updated(self, graph: Graph) -> Self:
        """All that was learned, over another history."""
        other = fresh_copy(self)
        other.graph = graph
        other.daily = self.daily and self.daily.updated(graph_by_day(graph))
        return other

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline.of(self.graph)

    @cached_property
    def next_time(self) -> int:
        return next_time(np.unique(self.graph.history[:, 3]), self.graph.time_kind or "")

    @cached_property
    def _upcoming(self) -> Upcoming:
        return Upcoming.of(self.graph)

    @cached_property
    def _first_times(self) -> np.ndarray:
        return self.timeline.first_times()

    def rank(self, queries: np.ndarray, allowed: np.ndarray | None) -> np.ndarray:
        return self.at(self.next_time).rank(queries, allowed)

    def answer_shares(
        self, query: np.ndarray, scores: np.ndarray, answers: np.ndarray
    ) -> np.ndarray:
        return self.at(self.next_time).answer_shares(query, scores, answers)

    def edges(self, facts: np.ndarray) -> np.ndarray:
        return forward_edges(facts)

    def assess(self, facts: np.ndarray) -> Assessment:
        return self.at(self.next_time).assess(facts)

    def common_state(self) -> dict[str, Any]:
        return dict(FORECASTER.dump(self).contents)

    @classmethod
    def from_common_state(cls, graph: Graph, contents: Any) -> Self:
        saved = FORECASTER.load(contents)
        method = cls(graph, float(saved["unit"]), saved["learned_until"])
        method.occurrence = saved["occurrence"]
        return method


class Moment:
    """A method supplies `scores`, `answer_shares` and `reasons`."""

    def __init__(self, forecaster: Forecaster, time: int, end: int | None) -> None:
        self.past, self.occurrence = forecaster.past(time, end), forecaster.occurrence
        self.graph, self.activity = forecaster.upcoming(self.past.end), Activity(self.past)

    def scores(self, queries: np.ndarray, allowed: np.ndarray | None) -> np.ndarray:
        raise NotImplementedError

    def answer_shares(
        self, query: np.ndarray, scores: np.ndarray, answers: np.ndarray
    ) -> np.ndarray:
        raise NotImplementedError

    def rank(self, queries: np.ndarray, allowed: np.ndarray | None) -> np.ndarray:
        if self.graph.unborn.all():
            return np.full((len(queries), len(self.graph.entities)), -np.inf)
        return np.where(self.graph.unborn, -np.inf, self.scores(queries, allowed))

    def edges(self, facts: np.ndarray) -> np.ndarray:
        return forward_edges(facts)

    def source_shares(self, edges: np.ndarray) -> list[dict[str, float]]:
        return [{} for _ in edges]

    def assess(self, facts: np.ndarray) -> Assessment:
        scores = partial(self.rank, allowed=None)
        return assess_edges(scores, self.edges(facts), len(self.graph.entities), self._assess)

    def suggest(
        self, count: int, scope: Scope, merit: Merit
    ) -> Iterator[tuple[np.ndarray, Assessment]]:
        """From the queries that have been asked lately and are the likeliest to come again."""
        line = self.past.timeline
        last = int(np.searchsorted(line.time, self.past.end))
        edges = np.flatnonzero(np.isin(line.directed[:last] // 2, scope.relations))
        queries = np.unique(line.events(edges[-_RECENT_EDGES:])[:, :2], axis=0).astype(np.int32)
        queries = queries[queries[:, 1] % 2 == 0]
        best = np.argsort(-np.nan_to_num(self._asked(queries)), kind="stable")
        scores, queries = (
            partial(self.rank, allowed=scope.tails),
            queries[best[:_SUGGESTION_QUERIES]],
        )
        yield best_facts(scores, queries, self.graph, count, scope.tails, self._assess)

    def _asked(self, queries: np.ndarray) -> np.ndarray:
        """That each query has any answer at this time."""
        if self.occurrence is None:
            return np.full(len(queries), np.nan)
        return self.occurrence.chances(self.activity, queries)

    def _assess(self, query: np.ndarray, scores: np.ndarray, answers: np.ndarray) -> Assessment:
        if np.isnan(asked := self._asked(query[None])[0]):
            return Assessment(scores[answers], np.full(len(answers), np.nan))
        # An entity that has yet to appear is not impossible, only beyond telling.
        chances, born = np.full(len(answers), 1e-12), np.isfinite(scores[answers])
        if born.any():
            chances[born] += asked * self.answer_shares(query, scores, answers[born])
        return Assessment(np.log(chances), logit(np.minimum(chances, MOST_LIKELY)))
