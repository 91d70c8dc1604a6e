"""Easier tests than ranking every entity, for comparison with the papers that use them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kenner.core.contract import Ranks
from kenner.core.rows import map_rows
from kenner.evaluation.ranks import Ranked, fair_ranks
from kenner.graph.facts import both_ways, forward_edges
from kenner.graph.graph import Graph
from kenner.graph.index import Index
from kenner.support.parallel import slices


@dataclass(frozen=True)
class TargetFiltered:
    """Offers only entities that already answer the relation. Any other true answer is a miss."""

    method: Ranks

    @property
    def graph(self) -> Graph:
        return self.method.graph

    def rank(self, queries: np.ndarray, allowed: np.ndarray | None) -> np.ndarray:
        scores, index = self.method.rank(queries, allowed), self.graph.index
        for directed in np.unique(queries[:, 1]):
            others = np.ones(index.n_entities, bool)
            others[index.group_source[index.group_relation == directed ^ 1]] = False
            scores[np.ix_(queries[:, 1] == directed, others)] = -np.inf
        return scores

    def answer_shares(
        self, query: np.ndarray, scores: np.ndarray, answers: np.ndarray
    ) -> np.ndarray:
        return np.full(len(answers), np.nan)  # the calibration is for all entities


def rank_in_batches(
    method: Ranks, facts: np.ndarray, truth: Index, size: int, tails_only: bool
) -> Iterator[Ranked]:
    """Each answer among those of `size` shuffled test facts, less repeats and other true ones."""
    graph, facts = method.graph, np.random.default_rng(0).permutation(facts)
    for part in slices(len(facts), size):
        both = [forward_edges(facts[part])] if tails_only else np.split(both_ways(facts[part]), 2)
        for edges in both:
            offered = np.unique(edges[:, 2])
            rows = map_rows(
                lambda queries: method.rank(queries, None),
                np.ascontiguousarray(edges[:, :2]),
                len(graph.entities),
                lambda _, row, offered=offered: row[offered],  # type: ignore[misc]
            )
            for (entity, directed, answer), row in zip(edges.tolist(), rows, strict=True):
                true = np.append(
                    graph.known_answers(entity, directed), truth.answers(entity, directed)
                )
                ranks = fair_ranks(row[offered == answer], row[~np.isin(offered, true)])
                yield Ranked(entity, directed, np.array([answer]), ranks, np.nan, False)
