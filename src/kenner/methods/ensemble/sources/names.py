"""Evidence from the words in names and descriptions, with no encoder."""

from dataclasses import dataclass
from typing import ClassVar

from kenner.graph.graph import Graph
from kenner.graph.wording import Reason, label, listing
from kenner.methods.ensemble.sources.alike import most_alike
from kenner.methods.ensemble.sources.base import Batch, Source
from kenner.methods.ensemble.sources.similarity import TableScores, table_features, votes
from kenner.methods.ensemble.sources.structure import nearness
from kenner.methods.ensemble.sources.text.lexicon import OVERLAPS
from kenner.methods.ensemble.sources.vocabulary import Vocabulary

# Each table, and how many candidates it proposes.
_QUOTAS = dict.fromkeys(OVERLAPS, 5) | {
    "alike_and_near": 15,
    "vote": 15,
    "near_vote": 5,
    "like_answers": 10,
}
_ALIKE = 0.4  # the least cosine that a reason mentions


@dataclass(frozen=True, eq=False)
class NameLikeness(Source):
    graph: Graph

    name = "names"
    features = table_features(_QUOTAS)
    prior_weights: ClassVar = {
        "alike_and_near_log": 0.3,
        "vote_log": 0.1,
        "name_within": 0.5,
        "name_around": 0.5,
        "candidate_named": 0.5,
        "asked_named": 0.5,
    }

    def score(self, batch: Batch) -> TableScores:
        index, queries = self.graph.index, batch.queries
        vocabulary = Vocabulary.of(self.graph.entities)
        overlaps = vocabulary.lexicon.overlaps(queries[:, 0])
        likeness = vocabulary.likeness(overlaps)
        alike_and_near = likeness.multiply(nearness(index, batch).sqrt()).tocsr()
        tables = [
            *overlaps,
            alike_and_near,
            votes(index, queries, likeness),
            votes(index, queries, alike_and_near.sqrt()),
            vocabulary.words.to_answers(index, queries),
        ]
        return TableScores(batch, tables, _QUOTAS.values())

    def reasons(self, graph: Graph, entity: int, directed: int, answer: int) -> list[Reason]:
        vocabulary, found = Vocabulary.of(graph.entities), []
        if entity != answer and (shared := vocabulary.shared_words(entity, answer)):
            ends = f"{label(graph, entity)} and {label(graph, answer)}"
            words = listing([f'"{word}"' for word in shared])
            found.append(Reason(self.name, f"The names or descriptions of {ends} share {words}."))
        if alike := most_alike(graph, (entity, directed, answer), vocabulary.words.between, _ALIKE):
            text = f"{alike.clauses}. {alike.end} is named or described like {alike.names}."
            found.append(Reason(self.name, text, alike.facts))
        return found
