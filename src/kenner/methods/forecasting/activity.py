"""Who has been busy lately: decayed counts by query, by entity and by relation."""

from dataclasses import dataclass

import numpy as np

from kenner.graph.past import HALF_LIVES, Past, age_of, decayed, decayed_names, fade, latest
from kenner.support.caching import cached_property
from kenner.support.parallel import kernel

MOST_EDGES, _MOST_OWN = 300_000, 2000  # the latest are counted: of all or a relation; of an entity
QUERY_FEATURES = (
    *decayed_names("asked_same"),
    *decayed_names("asked_any"),
    *decayed_names("step"),
)


@dataclass(frozen=True, eq=False)
class Activity:
    past: Past

    @cached_property
    def overall(self) -> tuple[np.ndarray, np.ndarray]:
        """(half-lives, entities) shares of all recent edges, and (entities,) the time since."""
        line = self.past.timeline
        last = int(np.searchsorted(line.time, self.past.end))
        edges = slice(max(last - MOST_EDGES, 0), last)
        idle = np.full(len(line.first_of_entity) - 1, np.inf, np.float32)
        ages = (self.past.now - line.time[edges]) / self.past.unit
        np.minimum.at(idle, line.target[edges], ages.astype(np.float32))
        return self._shares(edges), idle

    def of_relation(self, directed: int) -> np.ndarray:
        """(half-lives, entities): each one's share of the relation's recent answers."""
        return self._shares(self.past.timeline.of_relation(directed, self.past.end)[-MOST_EDGES:])

    def of_queries(self, queries: np.ndarray) -> np.ndarray:
        """(q, QUERY_FEATURES): decayed counts for the query, its entity and its relation."""
        asked, which = np.unique(queries[:, 1], return_inverse=True)
        line, end = self.past.timeline, self.past.end
        recent = (line.of_relation(directed, end)[-MOST_EDGES:] for directed in asked.tolist())
        totals = np.array([decayed(self.past, edges).sum(axis=1) for edges in recent], np.float32)
        own = _count_own(self.past, np.ascontiguousarray(queries[:, :2], np.int32))
        return np.hstack([own, totals.reshape(-1, len(HALF_LIVES))[which]])

    def signs(self, queries: np.ndarray) -> np.ndarray:
        """(q, columns): what hints that a query has any answer now. Saved weights go by place."""
        counts = self.of_queries(queries).astype(float)
        ones = np.ones(len(counts))
        return np.column_stack([np.log(counts + 0.01), counts / (counts + 0.5), ones])

    def _shares(self, edges: np.ndarray | slice) -> np.ndarray:
        line = self.past.timeline
        targets, n_entities = line.target[edges], len(line.first_of_entity) - 1
        counts = np.array([np.bincount(targets, w, n_entities) for w in decayed(self.past, edges)])
        return (counts / (counts.sum(axis=1, keepdims=True) + 1)).astype(np.float32)


@kernel
def _count_own(past: Past, queries: np.ndarray) -> np.ndarray:
    n = len(HALF_LIVES)
    counts, left = np.zeros((len(queries), 2 * n), np.float32), np.empty(n, np.float32)
    for q in range(len(queries)):
        before = np.float32(-1)
        for edge in latest(past, queries[q, 0], _MOST_OWN):
            age = age_of(past, edge)
            if age != before:
                before = age
                fade(age, left)
            for i in range(n):
                counts[q, i] += left[i] * (past.timeline.directed[edge] == queries[q, 1])
                counts[q, n + i] += left[i]
    return counts
