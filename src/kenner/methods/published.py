"""What the published methods for undated graphs share: holding out, calibration and suggesting.

A method supplies `learn`, `take_in`, `scores` and its arrays.
"""

import copy
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from kenner.core.contract import Assessment, FitRequest, State
from kenner.core.query_prior import QueryPrior, choose_directions
from kenner.core.rows import assess_edges, best_facts, by_relation
from kenner.evaluation.metrics import mean_reciprocal_rank
from kenner.evaluation.ranks import rank_answers, relation_ranks
from kenner.evaluation.splits import FEWEST_HELD_OUT, notify_too_few, validation_split
from kenner.graph.cooccurrence import Cooccurrence
from kenner.graph.facts import no_facts
from kenner.graph.graph import Graph
from kenner.methods.calibration import Calibration, calibrate
from kenner.support.caching import cached_property
from kenner.support.settings import parse_settings

_MOST_USED = 1000  # held-out facts to stop on, and to report on
_SUGGESTION_CELLS = 1e9  # questions times entities


class Published:
    Settings: ClassVar[type]
    settings: Any
    calibration: Calibration | None = None
    reads_text = False

    def __init__(self, graph: Graph, settings: Any) -> None:
        super().__init__()
        self.graph, self.settings = graph, settings

    @classmethod
    def defaults(cls, graph: Graph) -> dict[str, Any]:
        """The settings that depend on the graph's size."""
        return {}

    @classmethod
    def learn(
        cls, graph: Graph, settings: Any, request: FitRequest, measure: Callable[[Self], float]
    ) -> Self:
        """Learn from `graph.facts`. `measure` gives a validation MRR, or NaN if there is none."""
        raise NotImplementedError

    def take_in(self, request: FitRequest) -> None:
        """Catch up with `self.graph`, which now has the facts that were held out."""

    def scores(self, queries: np.ndarray) -> np.ndarray:
        """(q, entities) float32, known answers included."""
        raise NotImplementedError

    def arrays(self) -> dict[str, np.ndarray]:
        raise NotImplementedError

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Raise ValueError if they do not fit the graph and the settings."""
        raise NotImplementedError

    def learns(self, relations: np.ndarray) -> np.ndarray:
        """Which of these relations it was asked to learn. Only they are measured."""
        return np.ones(len(relations), bool)

    @classmethod
    def fit(cls, graph: Graph, request: FitRequest) -> tuple[Self, np.ndarray]:
        request.refuse("start", *["encoder"] * (not cls.reads_text))
        settings: Any = parse_settings(cls.Settings, request.settings, **cls.defaults(graph))
        rng = np.random.default_rng(request.seed)
        rest, held_out = validation_split(graph, rng)
        continues = len(rest.facts) < len(graph.facts)
        learning = replace(request, deadline=request.deadline.share(0.7 if continues else 0.88))

        def ranks(method: Published, half: int) -> np.ndarray:
            own = held_out[method.learns(held_out[:, 1])]
            if len(own) < FEWEST_HELD_OUT:
                return relation_ranks([])
            truth = graph.index_of(own[half::2][:_MOST_USED])
            queries = truth.queries[by_relation(truth.queries)]
            return relation_ranks(rank_answers(method, truth, queries, ignored=all_held_out))

        def measure(method: Published) -> float:
            return mean_reciprocal_rank(ranks(method, 0)[:, 1])

        all_held_out = graph.index_of(held_out)
        method = cls.learn(rest, settings, learning, measure)
        reported = ranks(method, 1)
        held_out = held_out[method.learns(held_out[:, 1])]
        if len(reported):
            asking = _asking(rest, choose_directions(graph.index))
            method.calibration = calibrate(method.scores, rest, asking, held_out, rng)
        else:
            notify_too_few(len(held_out))
        method.graph = graph
        if continues:
            method.take_in(request)
        return method, reported

    @classmethod
    def restore(cls, graph: Graph, state: State) -> Self:
        method = cls(graph, cls.Settings(**state.settings["settings"]))
        method.load_arrays(state.arrays)
        if saved := state.settings["calibration"]:
            method.calibration = Calibration(**saved)
        return method

    def state(self) -> State:
        calibration = self.calibration and asdict(self.calibration)
        return State({"settings": asdict(self.settings), "calibration": calibration}, self.arrays())

    def rank(self, queries: np.ndarray, allowed: np.ndarray | None) -> np.ndarray:
        return self.scores(queries)

    def logits(self, queries: np.ndarray) -> np.ndarray:
        return self.scores(queries) * (self.calibration.sharpness if self.calibration else 1)

    def without_validation(self) -> Self:
        other = copy.copy(self)
        other.graph = replace(self.graph, valid=no_facts())
        return other

    def probabilities(
        self, query: np.ndarray, scores: np.ndarray, answers: np.ndarray
    ) -> np.ndarray:
        if self.calibration is None:
            return np.full(len(answers), np.nan)
        return self.calibration.if_lacking(self.graph, query, scores, answers)

    def edges(self, facts: np.ndarray) -> np.ndarray:
        return self.asking.edges(facts)

    def assess(self, facts: np.ndarray, n_missing: float) -> Assessment:
        judge = partial(self._assess, n_missing=n_missing)
        return assess_edges(self.scores, self.edges(facts), len(self.graph.entities), judge)

    def suggest(
        self, count: int, relation: int | None, allowed: np.ndarray | None, n_missing: float
    ) -> tuple[np.ndarray, Assessment]:
        """Raw scores do not compare between questions, so the score here is the probability's."""
        n_entities = len(self.graph.entities)
        queries, _ = self.asking.promising(int(_SUGGESTION_CELLS / n_entities), relation, allowed)
        queries = queries[self.learns(queries[:, 1] // 2)]
        judge = partial(self._assess, n_missing=n_missing)
        facts, judged = best_facts(self.scores, queries, self.graph, count, allowed, judge)
        if self.calibration is not None:
            judged = judged._replace(score=np.log(judged.probability + 1e-300))
        return facts, judged

    @cached_property
    def asking(self) -> QueryPrior:
        return _asking(self.graph, choose_directions(self.graph.index))

    def _assess(
        self, query: np.ndarray, scores: np.ndarray, answers: np.ndarray, n_missing: float
    ) -> Assessment:
        if self.calibration is None or not self.learns(query[1:] // 2)[0]:
            return Assessment(scores[answers], np.full(len(answers), np.nan))
        chances = self.calibration.if_missing(
            self.graph, self.asking, query, scores, answers, n_missing
        )
        return Assessment(scores[answers], chances)


def _asking(graph: Graph, backwards: np.ndarray) -> QueryPrior:
    return QueryPrior(graph.index, Cooccurrence.of(graph.index), backwards)
