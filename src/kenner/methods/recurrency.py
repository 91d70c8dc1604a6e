"""The recurrency baseline (Gastinger et al., 2024): what has happened will happen again.

strict(o) = Σ 2^(-λ(T - t)) over the past of (s, r, o), over the same sum for all past times
relaxed(o) = o's share of r's past answers
score = α strict + (1 - α) relaxed
"""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from kenner.core.contract import FitRequest
from kenner.evaluation.temporal_splits import Snapshot
from kenner.evaluation.validation import fair_ranks_by_row
from kenner.graph.graph import Graph
from kenner.graph.past import Past, repeat_reasons
from kenner.graph.wording import Reason, label
from kenner.io.schema import Array
from kenner.methods.forecasting.published import PublishedForecaster
from kenner.support.caching import cached_property
from kenner.support.progress import track
from kenner.support.settings import Amount, Between, Count

_LAMBDAS = (0, 1e-4, 5e-4, 1e-3, 5e-3, 0.01, 0.02, 0.04, 0.06, 0.08, 0.1, 0.5, 0.9, 1.0001)
# Of equally good values the first is taken, and a high α keeps repeats well apart from the rest.
_ALPHAS = (0.99999, 0.9999, 0.999, 0.99, 0.9, 0.5, 0.1, 0.01, 1e-3, 1e-4, 1e-5, 1, 0)
_FEWEST_QUERIES = 5
_LEAST = 1e-300  # stands for a score of 0, which has no logarithm


@dataclass(frozen=True)
class RecurrencySettings:
    # For a directed relation with too few validation queries to choose by.
    decay: Amount = 0.1  # λ
    strictness: Annotated[float, Between(0, 1)] = 0.99  # α
    questions: Count = 300  # for each directed relation, at most


class Recurrency(PublishedForecaster):
    Settings = RecurrencySettings
    stored = PublishedForecaster.stored | {"chosen": Array(np.floating, ("directed", 2))}
    chosen: np.ndarray  # (directed relations, 2) λ and α

    def learn(self, start: int, latest: list[Snapshot], request: FitRequest) -> None:
        """For each directed relation choose λ by the strict score alone, and then α."""
        request.refuse("device", "checkpoint")
        self.chosen = self._filled(np.empty((0, 2)))
        asked: dict[int, list[tuple[Snapshot, int]]] = {}
        for moment in latest:
            for entity, directed in moment.queries(reserved=False).tolist():
                asked.setdefault(directed, []).append((moment, entity))
        in_time = request.deadline.share(0.8).limit(asked.items())
        for directed, own in track(in_time, "Choosing λ and α", len(asked)):
            if len(own := own[:: len(own) // self.settings.questions + 1]) >= _FEWEST_QUERIES:
                decay = self._best(directed, own, np.array([(decay, 1) for decay in _LAMBDAS]))[0]
                choices = np.array([(decay, strictness) for strictness in _ALPHAS])
                self.chosen[directed] = self._best(directed, own, choices)

    def scores(self, past: Past, queries: np.ndarray) -> np.ndarray:
        table = np.empty((len(queries), len(self.graph.entities)))
        for (entity, directed), row in zip(queries[:, :2].tolist(), table, strict=True):
            answers, scores = self._mixed(past, entity, directed, self.chosen[directed, None])
            row[:] = _LEAST
            row[answers] = np.maximum(scores[0], _LEAST)
        return np.log(table)

    def reasons(self, graph: Graph, past: Past, edge: np.ndarray) -> list[Reason]:
        answers = past.timeline.target[past.timeline.of_relation(int(edge[1]), past.end)]
        count = np.count_nonzero(answers == edge[2])
        text = (
            f"{label(graph, edge[2])} stood at this end in {count:,} of the relation's "
            f"{len(answers):,} earlier facts."
        )
        return [
            *repeat_reasons(graph, past, *edge.tolist()),
            Reason("popularity", text, support=int(count)),
        ]

    def updated(self, graph: Graph) -> Self:
        other = super().updated(graph)
        other.chosen = other._filled(self.chosen)
        return other

    @cached_property
    def _times(self) -> np.ndarray:
        return np.unique(self.timeline.time)

    def _filled(self, chosen: np.ndarray) -> np.ndarray:
        more = 2 * len(self.graph.relations) - len(chosen)
        return np.vstack(
            [chosen, np.tile([self.settings.decay, self.settings.strictness], (more, 1))]
        )

    def _mixed(
        self, past: Past, entity: int, directed: int, choices: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The relation's past answers, and (choices, answers) their scores under each λ and α."""
        line, (decay, strictness) = past.timeline, choices.T[..., None]
        edges = line.of_relation(directed, past.end)
        counts = np.bincount(line.target[edges])
        answers, own = np.flatnonzero(counts), edges[line.source[edges] == entity]
        times = self._times[: np.searchsorted(self._times, past.end)]

        def left(of: np.ndarray) -> np.ndarray:
            # Ages count from the last past time, which cancels, so that nothing underflows.
            return np.asarray(np.exp2(decay * (of - times[-1]) / past.unit))

        strict = np.zeros((len(choices), len(answers)))
        np.add.at(strict.T, np.searchsorted(answers, line.target[own]), left(line.time[own]).T)
        strict /= left(times).sum(axis=1, keepdims=True)
        return answers, strictness * strict + (1 - strictness) * counts[answers] / (len(edges) or 1)

    def _best(
        self, directed: int, asked: list[tuple[Snapshot, int]], choices: np.ndarray
    ) -> np.ndarray:
        total = np.zeros(len(choices))  # of the reciprocal ranks
        for moment, entity in asked:
            answers, scores = self._mixed(self.past(moment.time), entity, directed, choices)
            is_true = np.isin(answers, moment.truth.answers(entity, directed))
            true = scores[:, is_true]
            total += ((true > 0) / fair_ranks_by_row(true, scores[:, ~is_true])).sum(axis=1)
        return np.asarray(choices[total.argmax()])
