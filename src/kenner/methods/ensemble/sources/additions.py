"""Evidence from the facts added since an earlier export: where the curators are at work."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from kenner.graph.facts import without
from kenner.graph.graph import Graph
from kenner.graph.index import Index
from kenner.graph.wording import Reason, cite, clause, listing
from kenner.methods.ensemble.sources.base import Batch, Source
from kenner.methods.ensemble.sources.similarity import (
    Similarity,
    TableScores,
    table_features,
    votes,
)
from kenner.methods.ensemble.sources.structure import nearness
from kenner.methods.ensemble.sources.text.lexicon import tf_idf
from kenner.methods.ensemble.sources.vocabulary import Vocabulary
from kenner.support.caching import cached_property

# Each table, and how many candidates it proposes.
_QUOTAS = {
    "answer_count": 40,
    "any_count": 0,
    "near_vote": 10,
    "neighbour_vote": 10,
    "neighbour_answers": 10,
    "added_vote": 10,
    "added_answers": 10,
    "name_vote": 10,
    "name_answers": 10,
}
_COUNT_UNIT = 0.01  # so that a count has the scale of the other tables
_CITED = 2


@dataclass(frozen=True, eq=False)
class Additions(Source):
    graph: Graph
    added: np.ndarray  # (n, 3); those that the graph does not hold are passed over
    reads_names: bool

    name = "additions"
    features = table_features(_QUOTAS)
    prior_weights: ClassVar = {}

    def score(self, batch: Batch) -> TableScores:
        index, queries, asked = self._index, batch.queries, batch.queries[:, 0]
        tables = [
            self._counts[queries[:, 1]],
            sparse.csr_array(index.degrees[None] * _COUNT_UNIT)[np.zeros(len(queries), int)],
            votes(index, queries, nearness(self.graph.index, batch).power(0.25)),
        ]
        for similarity in self._similarities:
            tables += [
                votes(index, queries, similarity.to(asked)),
                similarity.to_answers(index, queries),
            ]
        tables += [sparse.csr_array(batch.filtered.shape)] * (len(_QUOTAS) - len(tables))
        return TableScores(batch, tables, _QUOTAS.values())

    def reasons(self, graph: Graph, entity: int, directed: int, answer: int) -> list[Reason]:
        found = []
        for own, along, other in ((entity, directed, answer), (answer, directed ^ 1, entity)):
            gained = self._index.answers(own, along)
            if len(gained := gained[gained != other]) >= _CITED:
                edges = [(own, along, end) for end in gained[:_CITED].tolist()]
                text = (
                    f"Since the earlier export, {len(gained):,} facts like this were added, "
                    f"such as {listing([clause(graph, *edge) for edge in edges])}."
                )
                found.append(Reason(self.name, text, cite(graph, edges), support=len(gained)))
        return sorted(found, key=lambda reason: -(reason.support or 0))[:1]

    @cached_property
    def _index(self) -> Index:
        return self.graph.index_of(without(self.added, without(self.added, self.graph.facts)))

    @cached_property
    def _counts(self) -> sparse.csr_array:
        """(directed relations, entities): how often each entity was added as an answer."""
        index = self._index
        cells = index.group_sizes * _COUNT_UNIT, (index.group_relation ^ 1, index.group_source)
        return sparse.csr_array(cells, (index.n_directed, index.n_entities), dtype=np.float32)

    @cached_property
    def _similarities(self) -> list[Similarity]:
        by_name = [Vocabulary.of(self.graph.entities).words] if self.reads_names else []
        return [_by_neighbours(self.graph.index), _by_neighbours(self._index), *by_name]


def _by_neighbours(index: Index) -> Similarity:
    """An entity counts among its own neighbours, so that linked ones are alike too."""
    size = index.n_entities
    edges = (
        np.ones(len(index.target), np.float32),
        index.target,
        index.first_edge[index.first_group],
    )
    linked = (
        sparse.csr_array(edges, (size, size)) + sparse.eye_array(size, dtype=np.float32)
    ).sign()
    return Similarity(*tf_idf(linked))
