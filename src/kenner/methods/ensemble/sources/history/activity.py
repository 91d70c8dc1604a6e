"""Who has been busy lately: in the question, its relation or any. It scores every entity."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from kenner.graph.graph import Graph
from kenner.graph.past import Past, age_of, decayed_names, latest
from kenner.graph.wording import Reason
from kenner.methods.ensemble.sources.base import REST, Batch, Pairs
from kenner.methods.ensemble.sources.dense import SHARE_FEATURES, AllShares
from kenner.methods.forecasting.activity import MOST_EDGES, QUERY_FEATURES, Activity
from kenner.support.parallel import kernel

_CANDIDATE_FEATURES = (*decayed_names("answers_step"), *decayed_names("answers_any"), "idle")


@dataclass(frozen=True, eq=False)
class ActivitySource:
    activity: Activity

    name = "activity"
    features = (*SHARE_FEATURES, *_CANDIDATE_FEATURES, *QUERY_FEATURES, "step")

    @property
    def prior_weights(self) -> Mapping[str, float]:
        return {"log_share": 0.5, "is_rest": 0.0}

    def look(self, batch: Batch) -> "ActivityFindings":
        return ActivityFindings(self.activity, batch)

    def reasons(self, graph: Graph, entity: int, directed: int, answer: int) -> list[Reason]:
        return []


class ActivityFindings(AllShares):
    def __init__(self, source: Activity, batch: Batch) -> None:
        self._source = source
        directed_relations, self._which = np.unique(batch.queries[:, 1], return_inverse=True)
        self._by_step = np.array(
            [source.of_relation(directed) for directed in directed_relations.tolist()]
        )
        mixed = self._by_step[:, 2:].sum(axis=1) + 0.2 * source.overall[0][2:].sum(axis=0)
        mixed = mixed[self._which] + np.float32(1e-7)
        # A question may have more repeats than there are candidates, and those must not sink.
        _add_repeats(source.past, batch.queries, mixed)
        logits = np.log(mixed, out=mixed)
        # Entities that have yet to appear must not show in any feature.
        super().__init__(batch, np.where(batch.closed, np.float32(-1e3), logits), quota=25)

    def features(self, pairs: Pairs) -> np.ndarray:
        queries, (overall, idle) = self.batch.queries, self._source.overall
        by_relation = self._by_step[self._which[pairs.query], :, pairs.entity]
        own = np.column_stack(
            [by_relation, overall[:, pairs.entity].T, idle[pairs.entity].clip(max=1e6)]
        )
        own[pairs.entity == REST] = np.nan
        asked = np.column_stack([self._source.of_queries(queries), queries[:, 1]])
        return np.hstack([super().features(pairs), own, asked[pairs.query]], dtype=np.float32)


@kernel
def _add_repeats(past: Past, queries: np.ndarray, shares: np.ndarray) -> None:
    """Add to each question's earlier answers, the latest ones most."""
    line = past.timeline
    for q in range(len(queries)):
        for edge in latest(past, queries[q, 0], MOST_EDGES):
            if line.directed[edge] == queries[q, 1]:
                shares[q, line.target[edge]] += 1 / (1 + age_of(past, edge)) ** 2
