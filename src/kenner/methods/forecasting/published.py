"""What the published forecasters share: calibration and the reported accuracy."""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from kenner.core.contract import FitRequest
from kenner.core.rows import map_rows
from kenner.evaluation import temporal_splits
from kenner.evaluation.ranks import relation_ranks
from kenner.evaluation.splits import FEWEST_HELD_OUT, notify_too_few
from kenner.evaluation.temporal_splits import Snapshot
from kenner.graph.graph import Graph
from kenner.graph.past import Past
from kenner.graph.times import time_unit
from kenner.graph.wording import Reason
from kenner.io.schema import Maybe
from kenner.methods.calibration import Example, Row, calibrate_answers
from kenner.methods.forecasting.base import FORECASTER, Forecaster, Moment
from kenner.methods.forecasting.occurrence import fit_occurrence
from kenner.methods.storable import Storable

_QUERIES = 2000  # to calibrate on, and to report on


class PublishedForecaster(Storable, Forecaster):
    stored: ClassVar[dict[str, Any]] = {**FORECASTER.keys, "calibration": Maybe((float, [float]))}
    calibration: tuple[float, Sequence[float]] | None = None  # as `calibrate_answers` gives it

    def __init__(self, graph: Graph, settings: Any) -> None:
        super().__init__(graph, settings)
        Forecaster.__init__(self, graph, unit=1.0, learned_until=0)  # `fit` or `restore` sets both

    def learn(self, start: int, latest: list[Snapshot], request: FitRequest) -> None:
        """The facts from the time `start` on are for validation, and `latest` holds them."""
        raise NotImplementedError

    def scores(self, past: Past, queries: np.ndarray) -> np.ndarray:
        """(q, entities): the logarithms of the paper's scores."""
        raise NotImplementedError

    def reasons(self, graph: Graph, past: Past, edge: np.ndarray) -> list[Reason]:
        raise NotImplementedError

    @classmethod
    def fit(cls, graph: Graph, request: FitRequest) -> tuple[Self, np.ndarray]:
        method = cls(graph, cls.settings_for(graph, request))
        times, start = np.unique(graph.history[:, 3]), temporal_splits.held_out_from(graph)
        method.unit, method.learned_until = time_unit(times), int(times[-1])
        latest = temporal_splits.snapshots(graph, start)
        method.learn(start, latest, request)
        if (held_out := sum(len(snapshot.facts) for snapshot in latest)) < FEWEST_HELD_OUT:
            notify_too_few(held_out)
            return method, relation_ranks([])

        asked = temporal_splits.sampled_queries(latest, _QUERIES, reserved=False)
        examples = [
            e
            for own, queries in asked
            for e in method.moment(own.time, None).examples(own, queries)
        ]
        method.calibration = calibrate_answers(examples, 0)
        moments = [
            (method.moment(snapshot.time, None).activity, snapshot.truth) for snapshot in latest
        ]
        method.occurrence = fit_occurrence(moments, np.random.default_rng(request.seed))
        reported = temporal_splits.rankings(method, latest, _QUERIES, reserved=True)
        return method, relation_ranks(reported)

    def moment(self, time: int, end: int | None) -> "PublishedMoment":
        return PublishedMoment(self, time, end)


class PublishedMoment(Moment):
    def __init__(self, method: PublishedForecaster, time: int, end: int | None) -> None:
        super().__init__(method, time, end)
        self.method = method

    def scores(self, queries: np.ndarray, allowed: np.ndarray | None) -> np.ndarray:
        return self.method.scores(self.past, queries)

    def answer_shares(
        self, query: np.ndarray, scores: np.ndarray, answers: np.ndarray
    ) -> np.ndarray:
        if self.method.calibration is None:
            return np.full(len(answers), np.nan)
        return self._row(scores).chances(scores[answers], *self.method.calibration)

    def reasons(self, edge: np.ndarray) -> list[Reason]:
        return self.method.reasons(self.graph, self.past, edge)

    def examples(self, snapshot: Snapshot, queries: np.ndarray) -> list[Example]:
        def example(query: np.ndarray, scores: np.ndarray) -> Example:
            return Example(self._row(scores), scores[snapshot.truth.answers(*query)])

        rows = partial(self.rank, allowed=None)
        return map_rows(rows, queries, len(self.graph.entities), example)

    def _row(self, scores: np.ndarray) -> Row:
        return Row.summing(scores[~self.graph.unborn], np.empty(0))
