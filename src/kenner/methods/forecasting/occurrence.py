"""How likely a query is to have any answer at a time: what `score` adds to `predict`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from kenner.graph.index import Index
from kenner.learn.linear import fit_weights
from kenner.learn.losses import logistic_loss
from kenner.methods.forecasting.activity import Activity

_DRAWN = 20_000  # queries, over all moments


@dataclass(frozen=True)
class Occurrence:
    """A logistic regression on how busy the query, its entity and its relation have been."""

    weights: Sequence[float]

    def chances(self, activity: Activity, queries: np.ndarray) -> np.ndarray:
        return np.asarray(expit((activity.signs(queries) * self.weights).sum(axis=1)))


def fit_occurrence(
    moments: Sequence[tuple[Activity, Index]], rng: np.random.Generator
) -> Occurrence:
    """Queries are drawn without a look at their answers, so no rate has to be corrected for."""
    columns, true = [], []
    for activity, truth in moments:
        queries = np.concatenate(list(_drawn(activity, _DRAWN // len(moments) // 3 + 1, rng)))
        columns.append(activity.signs(queries))
        true.append(truth.answer_counts(queries) > 0)
    rows, labels = np.vstack(columns), np.concatenate(true)
    weights = fit_weights(rows, lambda z: logistic_loss(z, labels), np.zeros(rows.shape[1]), 0.3)
    return Occurrence(weights.tolist())


def _drawn(activity: Activity, count: int, rng: np.random.Generator) -> Iterable[np.ndarray]:
    """Forward queries: of recent facts, of any earlier facts, and with their parts mixed."""
    line = activity.past.timeline
    last = int(np.searchsorted(line.time, activity.past.end))
    recent = last - np.ceil(last ** rng.random(count)).astype(int)
    for edges in (recent, rng.integers(last, size=count)):
        backward = line.directed[edges] % 2
        heads = np.where(backward, line.target[edges], line.source[edges])
        yield np.column_stack([heads, line.directed[edges] - backward])
    entities = line.source[rng.integers(last, size=count)]
    yield np.column_stack([entities, line.directed[edges] // 2 * 2])
