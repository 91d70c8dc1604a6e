"""Who has been busy lately: in the question, its relation or any. It scores every entity."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from kenner.evidence.dense import SHARE_FEATURES, AllShares
from kenner.evidence.history.past import (
    HALF_LIVES,
    Past,
    age_of,
    decayed,
    decayed_names,
    fade,
    latest,
)
from kenner.evidence.source import REST, Batch, Pairs, Reason
from kenner.graph.graph import Graph
from kenner.support.caching import cached_property
from kenner.support.parallel import kernel

_MOST_EDGES, _MOST_OWN = 300_000, 2000  # the latest are counted: of all or of a step; of an entity
QUESTION_FEATURES = (
    *decayed_names("asked_same"),
    *decayed_names("asked_any"),
    *decayed_names("step"),
)
_CANDIDATE_FEATURES = (*decayed_names("answers_step"), *decayed_names("answers_any"), "idle")


@dataclass(frozen=True, eq=False)
class Activity:
    past: Past

    name = "activity"
    features = (*SHARE_FEATURES, *_CANDIDATE_FEATURES, *QUESTION_FEATURES, "step")

    @property
    def hunch(self) -> Mapping[str, float]:
        return {"log_share": 0.5, "is_rest": 0.0}

    def look(self, batch: Batch) -> "ActivityFindings":
        return ActivityFindings(self, batch)

    def reasons(self, graph: Graph, entity: int, step: int, answer: int) -> list[Reason]:
        return []

    @cached_property
    def overall(self) -> tuple[np.ndarray, np.ndarray]:
        """(half-lives, entities) shares of all recent edges, and (entities,) the time since."""
        line = self.past.timeline
        last = int(np.searchsorted(line.time, self.past.end))
        edges = slice(max(last - _MOST_EDGES, 0), last)
        idle = np.full(len(line.first_of_entity) - 1, np.inf, np.float32)
        np.minimum.at(
            idle,
            line.target[edges],
            ((self.past.now - line.time[edges]) / self.past.unit).astype(np.float32),
        )
        return self._shares(edges), idle

    def of_step(self, step: int) -> np.ndarray:
        """(half-lives, entities): each one's share of the step's recent answers."""
        return self._shares(self.past.timeline.of_step(step, self.past.end)[-_MOST_EDGES:])

    def of_questions(self, questions: np.ndarray) -> np.ndarray:
        """(q, QUESTION_FEATURES): decayed counts for the question, its entity and its step."""
        steps, which = np.unique(questions[:, 1], return_inverse=True)
        recent = (
            self.past.timeline.of_step(step, self.past.end)[-_MOST_EDGES:]
            for step in steps.tolist()
        )
        totals = np.array([decayed(self.past, edges).sum(axis=1) for edges in recent], np.float32)
        own = _count_own(self.past, np.ascontiguousarray(questions[:, :2], np.int32))
        return np.hstack([own, totals.reshape(-1, len(HALF_LIVES))[which]])

    def _shares(self, edges: np.ndarray | slice) -> np.ndarray:
        line = self.past.timeline
        targets, n_entities = line.target[edges], len(line.first_of_entity) - 1
        counts = np.array([np.bincount(targets, w, n_entities) for w in decayed(self.past, edges)])
        return (counts / (counts.sum(axis=1, keepdims=True) + 1)).astype(np.float32)


class ActivityFindings(AllShares):
    def __init__(self, source: Activity, batch: Batch) -> None:
        self._source = source
        steps, self._which = np.unique(batch.questions[:, 1], return_inverse=True)
        self._by_step = np.array([source.of_step(step) for step in steps.tolist()])
        mixed = self._by_step[:, 2:].sum(axis=1) + 0.2 * source.overall[0][2:].sum(axis=0)
        mixed = mixed[self._which] + np.float32(1e-7)
        # A question may have more repeats than there are candidates, and those must not sink.
        _add_repeats(source.past, batch.questions, mixed)
        logits = np.log(mixed, out=mixed)
        # Entities that have yet to appear must not show in any feature.
        super().__init__(batch, np.where(batch.closed, np.float32(-1e3), logits), quota=25)

    def features(self, pairs: Pairs) -> np.ndarray:
        questions, (overall, idle) = self.batch.questions, self._source.overall
        by_step = self._by_step[self._which[pairs.question], :, pairs.entity]
        own = np.column_stack(
            [by_step, overall[:, pairs.entity].T, idle[pairs.entity].clip(max=1e6)]
        )
        own[pairs.entity == REST] = np.nan
        asked = np.column_stack([self._source.of_questions(questions), questions[:, 1]])
        return np.hstack([super().features(pairs), own, asked[pairs.question]], dtype=np.float32)


@kernel
def _add_repeats(past: Past, questions: np.ndarray, shares: np.ndarray) -> None:
    """Add to each question's earlier answers, the latest ones most."""
    line = past.timeline
    for q in range(len(questions)):
        for edge in latest(past, questions[q, 0], _MOST_EDGES):
            if line.step[edge] == questions[q, 1]:
                shares[q, line.target[edge]] += 1 / (1 + age_of(past, edge)) ** 2


@kernel
def _count_own(past: Past, questions: np.ndarray) -> np.ndarray:
    n = len(HALF_LIVES)
    counts, left = np.zeros((len(questions), 2 * n), np.float32), np.empty(n, np.float32)
    for q in range(len(questions)):
        before = np.float32(-1)
        for edge in latest(past, questions[q, 0], _MOST_OWN):
            age = age_of(past, edge)
            if age != before:
                before = age
                fade(age, left)
            for i in range(n):
                counts[q, i] += left[i] * (past.timeline.step[edge] == questions[q, 1])
                counts[q, n + i] += left[i]
    return counts
