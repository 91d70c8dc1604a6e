"""How likely a question is to have any answer at a time: what `score` adds to `predict`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from kenner.evidence.history.activity import QUESTION_FEATURES, Activity
from kenner.graph.index import Index
from kenner.ranking.losses import logistic_loss
from kenner.ranking.scorer import fit_weights

_DRAWN = 20_000  # questions, over all moments


@dataclass(frozen=True)
class Occurrence:
    """A logistic regression on how busy the question, its entity and its relation have been."""

    weights: Sequence[float]

    def chances(self, activity: Activity, questions: np.ndarray) -> np.ndarray:
        return np.asarray(expit((_columns(activity, questions) * self.weights).sum(axis=1)))


def fit_occurrence(
    moments: Sequence[tuple[Activity, Index]], rng: np.random.Generator
) -> Occurrence:
    """Questions are drawn without a look at their answers, so no rate has to be corrected for."""
    columns, true = [np.empty((0, 2 * len(QUESTION_FEATURES) + 1))], [np.empty(0, bool)]
    for activity, truth in moments:
        questions = np.concatenate(list(_drawn(activity, _DRAWN // len(moments) // 3 + 1, rng)))
        columns.append(_columns(activity, questions))
        true.append(truth.answer_counts(questions) > 0)
    rows, labels = np.vstack(columns), np.concatenate(true)
    weights = fit_weights(rows, lambda z: logistic_loss(z, labels), np.zeros(rows.shape[1]), 0.3)
    return Occurrence(weights.tolist())


def _drawn(activity: Activity, count: int, rng: np.random.Generator) -> Iterable[np.ndarray]:
    """Forward questions: of recent facts, of any earlier facts, and with their parts mixed."""
    line = activity.past.timeline
    last = int(np.searchsorted(line.time, activity.past.end))
    for edges in (
        last - np.ceil(last ** rng.random(count)).astype(int),
        rng.integers(last, size=count),
    ):
        backward = line.step[edges] % 2
        yield np.column_stack(
            [
                np.where(backward, line.target[edges], line.source[edges]),
                line.step[edges] - backward,
            ]
        )
    yield np.column_stack([line.source[rng.integers(last, size=count)], line.step[edges] // 2 * 2])


def _columns(activity: Activity, questions: np.ndarray) -> np.ndarray:
    counts = activity.of_questions(questions).astype(float)
    return np.column_stack([np.log(counts + 0.01), counts / (counts + 0.5), np.ones(len(counts))])
