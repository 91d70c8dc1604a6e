"""The default method on a dated graph: the same ranker, over evidence from history."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from kenner.evidence.history.paths import Rules, mine_temporal_rules
from kenner.evidence.history.source import History
from kenner.evidence.panel import Panel
from kenner.evidence.rules.book import RuleBook
from kenner.evidence.source import Reason
from kenner.graph.graph import Graph
from kenner.graph.times import time_unit
from kenner.model.contract import FitRequest, State
from kenner.model.forecast import holding_out
from kenner.model.forecast.base import Forecaster, Moment
from kenner.model.forecast.occurrence import fit_occurrence
from kenner.model.ranks import FEWEST_HELD_OUT, notify_too_few, step_ranks
from kenner.ranking.lessons import Round
from kenner.ranking.ranker import Ranker
from kenner.ranking.ranker_training import fit_ranker
from kenner.ranking.scorer import Scorer
from kenner.support.caching import cached_property

_RANKER_FACTS = 35_000
_RULE_QUESTIONS, _RANKER_QUESTIONS, _REPORTED_QUESTIONS = 50_000, 60_000, 2000


class DefaultForecaster(Forecaster):
    rules: RuleBook
    ranker: Ranker

    @classmethod
    def fit(cls, graph: Graph, request: FitRequest) -> tuple[Self, np.ndarray]:
        request.refuse("settings", "device", "checkpoint")
        times = np.unique(graph.history[:, 3])
        # The ranker gains from more facts than a validation set usually has.
        start = min(holding_out.held_out_from(graph), holding_out.latest_from(graph, _RANKER_FACTS))
        method = cls(graph, time_unit(times), int(times[-1]))
        # The rules stay as the ranker met them: mined before the facts that it learns from.
        earlier = holding_out.steps(graph, -np.inf, start)
        asked = holding_out.sampled_questions(
            earlier, _RULE_QUESTIONS, reserved=False, seed=request.seed
        )
        moments = ((method.past(step.time), step.truth, questions) for step, questions in asked)
        method.rules = mine_temporal_rules(request.deadline.share(0.2).limit(moments))

        latest = holding_out.steps(graph, start)
        method.ranker = Ranker(Scorer(DefaultMoment(method, start, None).panel.hunch))
        held_out = sum(len(step.facts) for step in latest)
        if held_out < FEWEST_HELD_OUT:
            notify_too_few(held_out)
            return method, step_ranks([])
        views = [method.at(step.time) for step in latest]
        rounds = [
            Round(_Lessons(view), step.facts, request.seed)
            for view, step in zip(views, latest, strict=True)
        ]
        method.ranker = fit_ranker(
            rounds, True, _RANKER_QUESTIONS, 0, request.seed, request.deadline.share(0.85)
        )
        asked_of = [(view.activity, step.truth) for view, step in zip(views, latest, strict=True)]
        method.occurrence = fit_occurrence(asked_of, np.random.default_rng(request.seed))
        return method, step_ranks(
            holding_out.rankings(method, latest, _REPORTED_QUESTIONS, reserved=True)
        )

    @classmethod
    def restore(cls, graph: Graph, state: State) -> Self:
        method, saved = cls.from_common_state(graph, state.settings), state.settings["ranker"]
        method.ranker = Ranker(Scorer(**saved["scorer"]), saved["calibration"])
        method.rules = RuleBook.from_arrays(state.arrays, 2 * len(graph.relations))
        return method

    def state(self) -> State:
        return State(self.common_state() | {"ranker": asdict(self.ranker)}, self.rules.arrays())

    def at(self, time: int, end: int | None = None) -> "DefaultMoment":
        return DefaultMoment(self, time, end)

    @cached_property
    def lookup(self) -> Rules:
        return Rules.of(self.rules, 2 * len(self.graph.relations))


class DefaultMoment(Moment):
    def __init__(self, method: DefaultForecaster, time: int, end: int | None) -> None:
        super().__init__(method, time, end)
        self.method = method
        self.panel = Panel(
            self.graph, self.activity, (History(self.past, method.rules, method.lookup),)
        )

    def scores(self, questions: np.ndarray, allowed: np.ndarray | None) -> np.ndarray:
        return self.method.ranker.log_shares(self.panel.hear(questions, allowed))

    def probabilities(
        self, question: np.ndarray, scores: np.ndarray, answers: np.ndarray
    ) -> np.ndarray:
        return self.method.ranker.probabilities(scores[answers], scores, 0)

    def reasons(self, edge: np.ndarray) -> list[Reason]:
        found = self.panel.sparse[0].reasons(self.graph, *edge.tolist())
        text = "No earlier event links the two: only the answer's recent activity speaks for it."
        return found or [Reason("activity", text)]

    def shares(self, edges: np.ndarray) -> list[dict[str, float]]:
        return [
            self.method.ranker.shares(self.panel.hear(edge), edge[0, 2]) for edge in edges[:, None]
        ]


@dataclass(frozen=True)
class _Lessons:
    """A moment as the ranker learns from it, without the questions that are kept to report on."""

    moment: DefaultMoment

    @property
    def graph(self) -> Graph:
        return self.moment.graph

    def panel(self, warm: bool) -> Panel:
        return self.moment.panel

    def covers(self, questions: np.ndarray) -> np.ndarray:
        return ~holding_out.is_reserved(questions, self.moment.past.now)
