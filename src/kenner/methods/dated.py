"""What the published forecasters share: settings, calibration and the reported accuracy."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, ClassVar, Self

import numpy as np

from kenner.evidence.history.past import Past
from kenner.evidence.source import Reason
from kenner.graph.graph import Graph
from kenner.graph.times import time_unit
from kenner.methods.calibration import Lesson, Row, calibrate_answers
from kenner.model.contract import FitRequest, State
from kenner.model.forecast import holding_out
from kenner.model.forecast.base import Forecaster, Moment
from kenner.model.forecast.holding_out import Step
from kenner.model.forecast.occurrence import fit_occurrence
from kenner.model.ranks import FEWEST_HELD_OUT, notify_too_few, step_ranks
from kenner.model.rows import map_rows
from kenner.support.settings import parse_settings

_QUESTIONS = 2000  # to calibrate on, and to report on


class PublishedForecaster(Forecaster):
    Settings: ClassVar[type]
    settings: Any
    calibration: tuple[float, Sequence[float]] | None = None  # as `calibrate_answers` gives it

    def learn(self, start: int, latest: list[Step], request: FitRequest) -> None:
        """The facts from the time `start` on are for validation, and `latest` holds them."""
        raise NotImplementedError

    def scores(self, past: Past, questions: np.ndarray) -> np.ndarray:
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
        times, start = np.unique(graph.history[:, 3]), holding_out.held_out_from(graph)
        method = cls(graph, time_unit(times), int(times[-1]))
        method.settings = parse_settings(cls.Settings, request.settings)
        latest = holding_out.steps(graph, start)
        method.learn(start, latest, request)
        if (held_out := sum(len(step.facts) for step in latest)) < FEWEST_HELD_OUT:
            notify_too_few(held_out)
            return method, step_ranks([])

        lessons: list[Lesson] = []
        for step, questions in holding_out.sampled_questions(latest, _QUESTIONS, reserved=False):
            lessons += method.at(step.time).lessons(step, questions)
        method.calibration = calibrate_answers(lessons, 0)
        moments = [(method.at(step.time).activity, step.truth) for step in latest]
        method.occurrence = fit_occurrence(moments, np.random.default_rng(request.seed))
        return method, step_ranks(holding_out.rankings(method, latest, _QUESTIONS, reserved=True))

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

    def scores(self, questions: np.ndarray, allowed: np.ndarray | None) -> np.ndarray:
        return self.method.scores(self.past, questions)

    def probabilities(
        self, question: np.ndarray, scores: np.ndarray, answers: np.ndarray
    ) -> np.ndarray:
        if self.method.calibration is None:
            return np.full(len(answers), np.nan)
        return self._row(scores).chances(scores[answers], *self.method.calibration)

    def reasons(self, edge: np.ndarray) -> list[Reason]:
        return self.method.reasons(self.graph, self.past, edge)

    def lessons(self, step: Step, questions: np.ndarray) -> list[Lesson]:
        def lesson(question: np.ndarray, scores: np.ndarray) -> Lesson:
            return Lesson(self._row(scores), scores[step.truth.answers(*question)])

        return map_rows(
            lambda part: self.rank(part, None), questions, len(self.graph.entities), lesson
        )

    def _row(self, scores: np.ndarray) -> Row:
        return Row.summing(scores[~self.graph.unborn], np.empty(0))
