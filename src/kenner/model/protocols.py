"""Easier tests than ranking every entity, for comparison with the papers that use them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kenner.graph.facts import both_ways, forward_edges
from kenner.graph.graph import Graph
from kenner.graph.index import Index
from kenner.model.contract import Answerer, Assessment
from kenner.model.ranks import Ranked, fair_ranks
from kenner.model.rows import map_rows
from kenner.support.parallel import slices


@dataclass(frozen=True)
class TargetFiltered:
    """Offers only entities that already answer the relation. Any other true answer is a miss."""

    method: Answerer

    @property
    def graph(self) -> Graph:
        return self.method.graph

    def rank(self, questions: np.ndarray, allowed: np.ndarray | None) -> np.ndarray:
        scores, index = self.method.rank(questions, allowed), self.graph.index
        for step in np.unique(questions[:, 1]):
            others = np.ones(index.n_entities, bool)
            others[index.group_source[index.group_step == step ^ 1]] = False
            scores[np.ix_(questions[:, 1] == step, others)] = -np.inf
        return scores

    def probabilities(
        self, question: np.ndarray, scores: np.ndarray, answers: np.ndarray
    ) -> np.ndarray:
        return np.full(len(answers), np.nan)  # the calibration is for all entities

    def assess(self, facts: np.ndarray, n_missing: float) -> Assessment:
        return self.method.assess(facts, n_missing)


def rank_in_batches(
    method: Answerer, facts: np.ndarray, truth: Index, size: int, tails_only: bool
) -> Iterator[Ranked]:
    """Each answer among those of `size` shuffled test facts, less repeats and other true ones."""
    graph, facts = method.graph, np.random.default_rng(0).permutation(facts)
    for part in slices(len(facts), size):
        both = [forward_edges(facts[part])] if tails_only else np.split(both_ways(facts[part]), 2)
        for edges in both:
            offered = np.unique(edges[:, 2])
            rows = map_rows(
                lambda questions: method.rank(questions, None),
                np.ascontiguousarray(edges[:, :2]),
                len(graph.entities),
                lambda _, row, offered=offered: row[offered],  # type: ignore[misc]
            )
            for (entity, step, answer), row in zip(edges.tolist(), rows, strict=True):
                true = np.append(graph.known_answers(entity, step), truth.answers(entity, step))
                ranks = fair_ranks(row[offered == answer], row[~np.isin(offered, true)])
                yield Ranked(step, ranks, np.nan, False)
