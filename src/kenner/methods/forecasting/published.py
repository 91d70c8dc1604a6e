"""What the published forecasters share: settings, calibration and the reported accuracy."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, ClassVar, Self

import numpy as np

from kenner.core.contract import FitRequest, State
from kenner.core.rows import map_rows
from kenner.evaluation import temporal_splits
from kenner.evaluation.ranks import relation_ranks
from kenner.evaluation.splits import FEWEST_HELD_OUT, notify_too_few
from kenner.evaluation.temporal_splits import Snapshot
from kenner.graph.graph import Graph
from kenner.graph.past import Past
from kenner.graph.times import time_unit
from kenner.graph.wording import Reason
from kenner.methods.calibration import Lesson, Row, calibrate_answers
from kenner.methods.forecasting.base import Forecaster, Moment
from kenner.methods.forecasting.occurrence import fit_occurrence
from kenner.support.settings import parse_settings

_QUESTIONS = 2000  # to calibrate on, and to report on


class PublishedForecaster(Forecaster):
    Settings: ClassVar[type]
    settings: Any
    calibration: tuple[float, Sequence[float]] | None = None  # as `calibrate_answers` gives it

    def learn(self, start: int, latest: list[Snapshot], request: FitRequest) -> None:
        """The facts from the time `start` on are for validation, and `latest` holds them."""
        raise NotImplementedError

    def scores(self, past: Past, queries: np.ndarray) -> np.ndarray:
        """(q, entities): the logarithms of the paper's scores."""
        raise NotImplementedError

    def reasons(self, graph: Graph, past: Past, edge: np.ndarray) -> list[Reason]:
        raise NotImplementedError

    def arrays(self) -> dict[str, np.ndarray]:
        raise NotImplementedError

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        raise NotImplementedError

    @classmethod
    def fit(cls, graph: Graph, request: FitRequest) -> tuple[Self, np.ndarray]:
        request.refuse("start")
        times, start = np.unique(graph.history[:, 3]), temporal_splits.held_out_from(graph)
        method = cls(graph, time_unit(times), int(times[-1]))
        method.settings = parse_settings(cls.Settings, request.settings)
        latest = temporal_splits.snapshots(graph, start)
        method.learn(start, latest, request)
        if (held_out := sum(len(snapshot.facts) for snapshot in latest)) < FEWEST_HELD_OUT:
            notify_too_few(held_out)
            return method, relation_ranks([])

        lessons: list[Lesson] = []
        for snapshot, queries in temporal_splits.sampled_queries(
            latest, _QUESTIONS, reserved=False
        ):
            lessons += method.at(snapshot.time).lessons(snapshot, queries)
        method.calibration = calibrate_answers(lessons, 0)
        moments = [(method.at(snapshot.time).activity, snapshot.truth) for snapshot in latest]
        method.occurrence = fit_occurrence(moments, np.random.default_rng(request.seed))
        return method, relation_ranks(
            temporal_splits.rankings(method, latest, _QUESTIONS, reserved=True)
        )

    @classmethod
    def restore(cls, graph: Graph, state: State) -> Self:
        method = cls.from_common_state(graph, state.settings)
        method.settings = cls.Settings(**state.settings["settings"])
        method.calibration = state.settings["calibration"]
        method.load_arrays(state.arrays)
        return method

    def state(self) -> State:
        own = {"settings": asdict(self.settings), "calibration": self.calibration}
        return State(self.common_state() | own, self.arrays())

    def at(self, time: int, end: int | None = None) -> "PublishedMoment":
        return PublishedMoment(self, time, end)


class PublishedMoment(Moment):
    def __init__(self, method: PublishedForecaster, time: int, end: int | None) -> None:
        super().__init__(method, time, end)
        self.method = method

    def scores(self, queries: np.ndarray, allowed: np.ndarray | None) -> np.ndarray:
        return self.method.scores(self.past, queries)

    def probabilities(
        self, query: np.ndarray, scores: np.ndarray, answers: np.ndarray
    ) -> np.ndarray:
        if self.method.calibration is None:
            return np.full(len(answers), np.nan)
        return self._row(scores).chances(scores[answers], *self.method.calibration)

    def reasons(self, edge: np.ndarray) -> list[Reason]:
        return self.method.reasons(self.graph, self.past, edge)

    def lessons(self, snapshot: Snapshot, queries: np.ndarray) -> list[Lesson]:
        def lesson(query: np.ndarray, scores: np.ndarray) -> Lesson:
            return Lesson(self._row(scores), scores[snapshot.truth.answers(*query)])

        return map_rows(
            lambda part: self.rank(part, None), queries, len(self.graph.entities), lesson
        )

    def _row(self, scores: np.ndarray) -> Row:
        return Row.summing(scores[~self.graph.unborn], np.empty(0))
