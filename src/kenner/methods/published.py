"""What the published methods for undated graphs share: holding out, calibration and suggesting.

A method supplies `learn`, `take_in`, `scores` and the schema of what it learned.
"""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from kenner.core.contract import Assessment, FitRequest, Merit, Scope
from kenner.core.query_prior import QueryPrior, choose_directions
from kenner.core.rows import assess_edges, best_facts
from kenner.evaluation.splits import FEWEST_HELD_OUT, notify_too_few, validation_split
from kenner.evaluation.validation import Validation
from kenner.graph.cooccurrence import Cooccurrence
from kenner.graph.facts import no_facts
from kenner.graph.graph import Graph
from kenner.io.schema import Maybe
from kenner.methods.calibration import CALIBRATION, Calibration, Row, calibrate
from kenner.methods.storable import Storable
from kenner.support.caching import cached_property

_SUGGESTION_CELLS = 1e9  # queries times entities


class Published(Storable):
    stored: ClassVar[dict[str, Any]] = {"calibration": Maybe(CALIBRATION)}
    calibration: Calibration | None = None
    reads_text = False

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

    def learns(self, relations: np.ndarray) -> np.ndarray:
        """Which of these relations it was asked to learn. Only they are measured."""
        return np.ones(len(relations), bool)

    @classmethod
    def fit(cls, graph: Graph, request: FitRequest) -> tuple[Self, np.ndarray]:
        request.refuse(*["encoder"] * (not cls.reads_text))
        settings, rng = cls.settings_for(graph, request), np.random.default_rng(request.seed)
        rest, held_out = validation_split(graph, rng)
        continues = len(rest.facts) < len(graph.facts)
        learning = replace(request, deadline=request.deadline.share(0.7 if continues else 0.88))

        def validation(method: Published) -> Validation:
            return Validation(graph, held_out[method.learns(held_out[:, 1])], request.seed)

        method = cls.learn(rest, settings, learning, lambda own: validation(own).stopping_mrr(own))
        reported = validation(method).reported_ranks(method)
        held_out = held_out[method.learns(held_out[:, 1])]
        if len(held_out) >= FEWEST_HELD_OUT:
            prior = _query_prior(rest, choose_directions(graph.index))
            method.calibration = calibrate(method.scores, rest, prior, held_out, rng)
        else:
            notify_too_few(len(held_out))
        method.graph = graph
        if continues:
            method.take_in(request)
        return method, reported

    def rank(self, queries: np.ndarray, allowed: np.ndarray | None) -> np.ndarray:
        return self.scores(queries)

    def logits(self, queries: np.ndarray) -> np.ndarray:
        return self.scores(queries) * (self.calibration.sharpness if self.calibration else 1)

    def without_validation(self) -> Self:
        other = copy.copy(self)
        other.graph = replace(self.graph, valid=no_facts())
        return other

    def answer_shares(
        self, query: np.ndarray, scores: np.ndarray, answers: np.ndarray
    ) -> np.ndarray:
        if self.calibration is None:
            return np.full(len(answers), np.nan)
        return self.calibration.if_lacking(Row.of(self.graph, query, scores), scores[answers])

    def edges(self, facts: np.ndarray) -> np.ndarray:
        return self.query_prior.edges(facts)

    def assess(self, facts: np.ndarray) -> Assessment:
        return assess_edges(self.scores, self.edges(facts), len(self.graph.entities), self._assess)

    def suggest(
        self, count: int, scope: Scope, merit: Merit
    ) -> Iterator[tuple[np.ndarray, Assessment]]:
        most = int(_SUGGESTION_CELLS / len(self.graph.entities))
        queries, _ = self.query_prior.promising(most, scope)
        queries = queries[self.learns(queries[:, 1] // 2)]
        yield best_facts(self.scores, queries, self.graph, count, scope.tails, self._assess)

    @cached_property
    def query_prior(self) -> QueryPrior:
        return _query_prior(self.graph, choose_directions(self.graph.index))

    def _assess(self, query: np.ndarray, scores: np.ndarray, answers: np.ndarray) -> Assessment:
        if self.calibration is None or not self.learns(query[1:] // 2)[0]:
            return Assessment(scores[answers], np.full(len(answers), np.nan))
        row, chance = Row.of(self.graph, query, scores), self.query_prior.chance(query[None])[0]
        own = scores[answers]
        return Assessment(
            own, self.calibration.log_densities(row, own, chance) + np.log(len(self.graph.facts))
        )


def _query_prior(graph: Graph, backwards: np.ndarray) -> QueryPrior:
    return QueryPrior(graph.index, Cooccurrence.of(graph.index), backwards)
