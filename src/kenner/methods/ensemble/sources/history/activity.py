"""Who has been busy lately: in the query, its relation or any. It scores every entity."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kenner.graph.past import Past, age_of, decayed_names, latest
from kenner.methods.ensemble.sources.base import REST, Batch, Pairs
from kenner.methods.ensemble.sources.dense import SOFTMAX_FEATURES, DenseSource, FullSoftmax
from kenner.methods.forecasting.activity import MOST_EDGES, QUERY_FEATURES, Activity
from kenner.support.parallel import kernel

_CANDIDATE_FEATURES = (*decayed_names("answers_step"), *decayed_names("answers_any"), "idle")


@dataclass(frozen=True, eq=False)
class ActivitySource(DenseSource):
    activity: Activity

    name = "activity"
    features = (*SOFTMAX_FEATURES, *_CANDIDATE_FEATURES, *QUERY_FEATURES, "step")
    prior_weights: ClassVar = {"log_share": 0.5, "is_rest": 0.0}

    def score(self, batch: Batch) -> "ActivityScores":
        return ActivityScores(self.activity, batch)


class ActivityScores(FullSoftmax):
    def __init__(self, source: Activity, batch: Batch) -> None:
        self._source = source
        distinct, self._which = np.unique(batch.queries[:, 1], return_inverse=True)
        self._by_relation = np.array([*map(source.of_relation, distinct.tolist())])
        mixed = self._by_relation[:, 2:].sum(axis=1) + 0.2 * source.overall[0][2:].sum(axis=0)
        mixed = mixed[self._which] + np.float32(1e-7)
        # A query may have more repeats than there are candidates, and those must not sink.
        _add_repeats(source.past, batch.queries, mixed)
        logits = np.log(mixed, out=mixed)
        # Entities that have yet to appear must not show in any feature.
        super().__init__(batch, np.where(batch.filtered, np.float32(-1e3), logits), quota=25)

    def features(self, pairs: Pairs) -> np.ndarray:
        queries, (overall, idle) = self.batch.queries, self._source.overall
        by_relation = self._by_relation[self._which[pairs.query], :, pairs.entity]
        idle = idle[pairs.entity].clip(max=1e6)
        own = np.column_stack([by_relation, overall[:, pairs.entity].T, idle])
        own[pairs.entity == REST] = np.nan
        asked = np.column_stack([self._source.of_queries(queries), queries[:, 1]])
        return np.hstack([super().features(pairs), own, asked[pairs.query]], dtype=np.float32)


@kernel
def _add_repeats(past: Past, queries: np.ndarray, shares: np.ndarray) -> None:
    """Add to each query's earlier answers, the latest ones most."""
    line = past.timeline
    for q in range(len(queries)):
        for edge in latest(past, queries[q, 0], MOST_EDGES):
            if line.directed[edge] == queries[q, 1]:
                shares[q, line.target[edge]] += 1 / (1 + age_of(past, edge)) ** 2
