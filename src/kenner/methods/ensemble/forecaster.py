"""The default method on a dated graph: the same ranker, over evidence from history."""

from dataclasses import replace
from typing import Self

import numpy as np

from kenner.core.contract import FitRequest, State
from kenner.evaluation import temporal_splits
from kenner.evaluation.ranks import relation_ranks
from kenner.evaluation.splits import FEWEST_HELD_OUT, notify_too_few
from kenner.evaluation.temporal_splits import Snapshot
from kenner.graph.facts import no_facts
from kenner.graph.graph import Graph
from kenner.graph.index import Index
from kenner.graph.times import Precision, time_unit
from kenner.graph.wording import Reason
from kenner.methods.ensemble.feature_set import FeatureSet
from kenner.methods.ensemble.ranking.examples import Fold
from kenner.methods.ensemble.ranking.ranker import RANKER, Ranker
from kenner.methods.ensemble.ranking.ranker_training import fit_ranker
from kenner.methods.ensemble.ranking.scorer import Scorer
from kenner.methods.ensemble.sources.base import Source
from kenner.methods.ensemble.sources.history import rhythms
from kenner.methods.ensemble.sources.history.activity import ActivitySource
from kenner.methods.ensemble.sources.history.calendar import Calendar, DueActivity
from kenner.methods.ensemble.sources.history.cycles import Grain, grains_of
from kenner.methods.ensemble.sources.history.paths import Rules, mine_temporal_rules
from kenner.methods.ensemble.sources.history.source import History
from kenner.methods.forecasting.activity import Activity
from kenner.methods.forecasting.base import Forecaster, Moment, graph_by_day
from kenner.methods.forecasting.occurrence import fit_occurrence
from kenner.rules.book import RULES, RuleBook
from kenner.support.caching import cached_property

_RANKER_FACTS = 35_000
_FEWEST_DAYS, _DAILY = 4, "daily."
_RULE_QUERIES, _RANKER_QUERIES, _REPORTED_QUERIES = 50_000, 60_000, 2000
_ASKED_AHEAD = 3  # one time in so many
_MOST_QUIET_TIMES = 600
_MOST_SLOTS_A_UNIT = 400  # finer steps, such as milliseconds, are nearly all quiet


class EnsembleForecaster(Forecaster):
    rules: RuleBook
    ranker: Ranker
    periods: rhythms.Periods | None = None  # None if nothing in the graph keeps time

    @classmethod
    def fit(cls, graph: Graph, request: FitRequest) -> tuple[Self, np.ndarray]:
        request.refuse("settings", "device", "checkpoint")
        days = graph_by_day(graph) if graph.time_precision == Precision.SECOND else None
        if days is not None and len(np.unique(days.history[:, 3])) < _FEWEST_DAYS:
            days = None
        daily = None
        if days is not None:
            daily, _ = cls._learned(days, replace(request, deadline=request.deadline.share(0.4)))
        method, latest = cls._learned(graph, request)
        method.daily = daily if daily is not None and daily.occurrence else None
        if method.occurrence is None:
            notify_too_few(sum(len(snapshot.facts) for snapshot in latest))
            return method, relation_ranks([])
        return method, relation_ranks(
            temporal_splits.rankings(method, latest, _REPORTED_QUERIES, reserved=True)
        )

    @classmethod
    def _learned(cls, graph: Graph, request: FitRequest) -> tuple[Self, list[Snapshot]]:
        """Also the times that its ranker learned from, unless they have too few facts."""
        times = np.unique(graph.history[:, 3])
        # The ranker gains from more facts than a validation set usually has.
        start = min(
            temporal_splits.held_out_from(graph), temporal_splits.latest_from(graph, _RANKER_FACTS)
        )
        end = np.inf
        if request.valid_only_tunes and len(graph.valid_events):
            end = temporal_splits.held_out_from(graph)
            start = temporal_splits.latest_from(graph, _RANKER_FACTS, end)
        method = cls(graph, time_unit(times), int(times[-1]))
        grains = grains_of(times, graph.time_kind or "")
        method.periods = rhythms.find_periods(method.timeline, grains, end)
        # The rules stay as the ranker met them: mined before the facts that it learns from.
        earlier = temporal_splits.snapshots(graph, -np.inf, start)
        asked = temporal_splits.sampled_queries(
            earlier, _RULE_QUERIES, reserved=False, seed=request.seed
        )
        moments = (
            (method.past(snapshot.time), snapshot.truth, queries) for snapshot, queries in asked
        )
        method.rules = mine_temporal_rules(request.deadline.share(0.2).limit(moments))

        latest = temporal_splits.snapshots(graph, start, end)
        method.ranker = Ranker(Scorer(EnsembleMoment(method, start, None).sources.prior_weights))
        if sum(len(snapshot.facts) for snapshot in latest) < FEWEST_HELD_OUT:
            return method, latest
        rng = np.random.default_rng(request.seed)
        views = [method._to_learn_from(snapshot.time, rng) for snapshot in latest]
        folds = [
            Fold(view, snapshot.facts, request.seed, reserved=snapshot.is_reserved)
            for view, snapshot in zip(views, latest, strict=True)
        ]
        method.ranker = fit_ranker(
            folds, True, _RANKER_QUERIES, 0, request.seed, request.deadline.share(0.85)
        )
        asked_of = [
            (view.activity, snapshot.truth) for view, snapshot in zip(views, latest, strict=True)
        ]
        asked_of += method._quiet_times(latest[0].time, latest[-1].time, rng)
        method.occurrence = fit_occurrence(asked_of, rng)
        return method, latest

    def _to_learn_from(self, time: int, rng: np.random.Generator) -> "EnsembleMoment":
        """Where there are periods, people ask well ahead, so some times lack their latest past."""
        if self.periods is None or rng.integers(_ASKED_AHEAD):
            return self.moment(time, None)
        most = min(2 * rhythms.longest_period(self.periods), (time - self.timeline.time[0]) / 2)
        unseen = most * min(self.unit / most, 1) ** rng.random()
        return self.moment(time, time - int(unseen))

    def _quiet_times(
        self, first: int, last: int, rng: np.random.Generator
    ) -> list[tuple[Activity, Index]]:
        """Some hours, days or steps without any fact. They teach that what is not due is rare."""
        if self.periods is None:
            return []
        grain = next(iter(self.periods[rhythms.QUERIES]))
        grain = Grain.HOUR if grain is Grain.MINUTE else grain
        if self.unit > _MOST_SLOTS_A_UNIT * grain.length:
            return []
        low, high = grain.slots(np.array([first, last])).tolist()
        drawn = rng.choice(high - low, min(high - low, _MOST_QUIET_TIMES * 10), replace=False)
        slots = np.setdiff1d(low + drawn, grain.slots(self.timeline.time))
        quiet = grain.starts(rng.permutation(slots)[:_MOST_QUIET_TIMES])
        nothing = self.graph.index_of(no_facts())
        return [(self._to_learn_from(time, rng).activity, nothing) for time in quiet.tolist()]

    @classmethod
    def restore(cls, graph: Graph, state: State) -> Self:
        method, saved = cls.from_common_state(graph, state.settings), state.settings["ranker"]
        method.ranker = RANKER.load(saved)
        method.rules = RULES.load({}, state.arrays, directed=2 * len(graph.relations))
        if "periods" in state.settings:
            method.periods = rhythms.PERIODS.load(state.settings["periods"])
        if daily := state.settings.get("daily"):
            arrays = {
                key.removeprefix(_DAILY): own
                for key, own in state.arrays.items()
                if key.startswith(_DAILY)
            }
            method.daily = cls.restore(graph_by_day(graph), State(daily, arrays))
        return method

    def state(self) -> State:
        settings = self.common_state() | {"ranker": RANKER.dump(self.ranker).contents}
        arrays = RULES.dump(self.rules).arrays
        if self.periods is not None:
            settings["periods"] = rhythms.PERIODS.dump(self.periods).contents
        if self.daily is not None:
            daily = self.daily.state()
            settings["daily"] = daily.settings
            arrays |= {_DAILY + key: own for key, own in daily.arrays.items()}
        return State(settings, arrays)

    def moment(self, time: int, end: int | None) -> "EnsembleMoment":
        return EnsembleMoment(self, time, end)

    @cached_property
    def lookup(self) -> Rules:
        return Rules.of(self.rules, 2 * len(self.graph.relations))

    @cached_property
    def series(self) -> rhythms.Rhythms | None:
        return rhythms.Rhythms.of(self.timeline, self.periods) if self.periods else None

    @cached_property
    def next_time(self) -> int:
        usual = super().next_time
        if self.periods is None:
            return usual
        return rhythms.next_due(self.periods[rhythms.QUERIES], self.past(usual))


class EnsembleMoment(Moment):
    def __init__(self, method: EnsembleForecaster, time: int, end: int | None) -> None:
        super().__init__(method, time, end)
        self.method = method
        sparse: tuple[Source, ...] = (History(self.past, method.rules, method.lookup),)
        if method.series is not None:
            self.activity = DueActivity(self.past, method.series)
            sparse += (Calendar(self.past, method.series),)
        self.sources = FeatureSet(self.graph, ActivitySource(self.activity), sparse)

    def feature_set(self, warm: bool) -> FeatureSet:
        return self.sources

    def covers(self, queries: np.ndarray) -> np.ndarray:
        return np.ones(len(queries), bool)

    def scores(self, queries: np.ndarray, allowed: np.ndarray | None) -> np.ndarray:
        return self.method.ranker.log_shares(self.sources.examine(queries, allowed))

    def answer_shares(
        self, query: np.ndarray, scores: np.ndarray, answers: np.ndarray
    ) -> np.ndarray:
        return self.method.ranker.answer_shares(scores[answers], scores, 0)

    def reasons(self, edge: np.ndarray) -> list[Reason]:
        found = [
            reason
            for source in reversed(self.sources.sparse)  # a period says more than a repeat
            for reason in source.reasons(self.graph, *edge.tolist())
        ]
        text = "No earlier event links the two: only the answer's recent activity speaks for it."
        return found or [Reason("activity", text)]

    def source_shares(self, edges: np.ndarray) -> list[dict[str, float]]:
        return [
            self.method.ranker.source_shares(self.sources.examine(edge), edge[0, 2])
            for edge in edges[:, None]
        ]
