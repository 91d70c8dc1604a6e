"""Evidence from the embedding: a score for every entity, and likeness to known answers."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from kenner.evidence.alike import most_alike
from kenner.evidence.dense import SHARE_FEATURES, Shares
from kenner.evidence.embedding.gradient import dot, times_conjugate
from kenner.evidence.embedding.vectors import Vectors
from kenner.evidence.source import REST, Batch, Pairs, Reason
from kenner.evidence.wording import listing
from kenner.graph.graph import Graph
from kenner.graph.index import Index, answer_range, search, spread
from kenner.support.caching import cached_property
from kenner.support.parallel import inner, kernel

_OTHER_END_FEATURES = ("score_from_other_end", "gap_from_other_end", "log_share_from_other_end")
COSINE_FEATURES = (
    "cosine_to_asked",
    "best_cosine_to_known",
    "mean_cosine_to_known",
    "best_cosine_to_peer",
    "mean_cosine_to_peer",
)
_PROPOSED = 80
_USUAL = 24  # of a step's commonest answers, which stand in for a softmax over all entities
_ALIKE = 0.3  # the least cosine of a similar entity that a reason names
_COMPARED = 16  # known answers, or entities with the same answer, that a pair is compared with


@dataclass(frozen=True, eq=False)
class Embedding:
    vectors: Vectors
    index: Index
    # Facts that the vectors were trained on and that no longer hold: their scores are withheld.
    retracted: Index | None = None

    name = "embedding"
    features = (*SHARE_FEATURES, "no_vector", "score", *_OTHER_END_FEATURES, *COSINE_FEATURES)

    @property
    def hunch(self) -> Mapping[str, float]:
        return {"log_share": 0.5, "is_rest": 0.0, "no_vector": 0.0}

    @cached_property
    def usual_answers(self) -> np.ndarray:
        """(steps, _USUAL): each step's commonest answers that have a vector, padded with -1."""
        index = self.index
        groups = np.flatnonzero(self.vectors.scale[index.group_source])
        groups = groups[np.lexsort((-index.group_sizes[groups], index.group_step[groups]))]
        steps = index.group_step[groups]
        place = np.arange(len(groups)) - np.searchsorted(steps, steps)
        usual, kept = np.full((index.n_steps, _USUAL), -1, np.int32), place < _USUAL
        usual[steps[kept] ^ 1, place[kept]] = index.group_source[groups[kept]]
        return usual

    def look(self, batch: Batch) -> "EmbeddingFindings":
        return EmbeddingFindings(self, batch)

    def reasons(self, graph: Graph, entity: int, step: int, answer: int) -> list[Reason]:
        """The entities most like one end for which the fact is stored."""
        if not (alike := most_alike(graph, (entity, step, answer), self.vectors.cosines, _ALIKE)):
            return []
        text = (
            f"{alike.clauses}. The embedding finds {alike.end} similar to {alike.names} "
            f"(cosine {listing([f'{cosine:.2f}' for cosine in alike.cosines])})."
        )
        return [Reason("similar", text, alike.facts)]


class EmbeddingFindings(Shares):
    def __init__(self, source: Embedding, batch: Batch) -> None:
        self._source = source
        absent = source.vectors.scale == 0
        if batch.masked is not None:
            absent |= batch.masked
        self._withheld = np.tile(absent, (len(batch.questions), 1))  # (q, entities)
        if source.retracted is not None:
            source.retracted.mark_answers(batch.questions, self._withheld)
        logits = source.vectors.scores(batch.questions)
        _fill_with_mean(logits, self._withheld)
        super().__init__(batch, logits, _PROPOSED)

    def features(self, pairs: Pairs) -> np.ndarray:
        vectors, question = self._source.vectors, pairs.question
        withheld = self._withheld[question, pairs.entity] & (pairs.entity != REST)
        seen = Pairs(pairs.first, np.where(withheld, REST, pairs.entity))
        index, usual, questions = (
            self._source.index,
            self._source.usual_answers,
            self.batch.questions,
        )
        score = np.where(seen.entity == REST, np.nan, self.logits[question, pairs.entity])
        parts = [
            super().features(pairs),
            np.stack([withheld, score], axis=1),
            _from_other_end(
                vectors.whole, vectors.scale, vectors.relation, index, usual, questions, seen
            ),
            compare(vectors.whole, vectors.inverse_norm, index, questions, seen),
        ]
        return np.hstack(parts)


@kernel
def _fill_with_mean(logits: np.ndarray, withheld: np.ndarray) -> None:
    for q in range(len(logits)):
        row, missing = logits[q], withheld[q]
        total, count = np.float32(0), 0
        for entity in range(len(row)):
            total += np.float32(0) if missing[entity] else row[entity]
            count += not missing[entity]
        mean = np.float32(total / max(count, 1))
        for entity in range(len(row)):
            row[entity] = mean if missing[entity] else row[entity]


@kernel
def _from_other_end(
    whole: np.ndarray,
    scale: np.ndarray,
    relation: np.ndarray,
    index: Index,
    usual: np.ndarray,
    questions: np.ndarray,
    pairs: Pairs,
) -> np.ndarray:
    """The asked entity as an answer to the candidate's own question, against its usual answers."""
    out = np.full((len(pairs.entity), len(_OTHER_END_FEATURES)), np.nan, np.float32)
    back = np.empty((1 + _USUAL, whole.shape[1]), np.float32)
    for q in range(len(questions)):
        asked, step = questions[q, 0], questions[q, 1] ^ 1
        rivals = usual[step][(usual[step] >= 0) & (usual[step] != asked)]
        # Re <t, r, conj(h)> is a plain dot product of t with h * conj(r).
        for place in range(1 + len(rivals)):
            answer = rivals[place - 1] if place else asked
            times_conjugate(whole[answer], relation[step], back[place])
            back[place] *= scale[answer]
        for pair in range(pairs.first[q], pairs.first[q + 1]):
            entity = pairs.entity[pair]
            if entity == REST:
                continue
            own = dot(back[0], whole[entity]) * scale[entity]
            first, last = answer_range(index, entity, step)
            best, total = np.float32(-60), np.float32(1)
            for place in range(len(rivals)):
                if search(index.target, first, last, rivals[place]) < 0:
                    lead = dot(back[place + 1], whole[entity]) * scale[entity] - own
                    best, total = max(best, lead), total + np.exp(min(lead, np.float32(60)))
            out[pair, 0], out[pair, 1], out[pair, 2] = own, -best, -np.log(total)
    return out


@kernel
def compare(
    whole: np.ndarray, inverse_norm: np.ndarray, index: Index, questions: np.ndarray, pairs: Pairs
) -> np.ndarray:
    out = np.full((len(pairs.entity), len(COSINE_FEATURES)), np.nan, np.float32)
    for q in range(len(questions)):
        asked, step = questions[q, 0], questions[q, 1]
        first, last = answer_range(index, asked, step)
        for pair in range(pairs.first[q], pairs.first[q + 1]):
            row, entity = out[pair], pairs.entity[pair]
            if entity == REST:
                continue
            row[0] = dot(whole[asked], whole[entity]) * inverse_norm[asked] * inverse_norm[entity]
            row[1], row[2] = _likeness(whole, inverse_norm, index.target[first:last], entity)
            peers_first, peers_last = answer_range(index, entity, step ^ 1)
            peers = index.target[peers_first:peers_last]
            row[3], row[4] = _likeness(whole, inverse_norm, peers, asked)
    return out


@inner
def _likeness(
    whole: np.ndarray, inverse_norm: np.ndarray, others: np.ndarray, entity: int
) -> tuple[float, float]:
    """The best and the mean cosine between `entity` and a sample of `others`."""
    taken = min(len(others), _COMPARED)
    if taken == 0:
        return np.nan, np.nan
    best, total = -1.0, 0.0
    for i in range(taken):
        other = others[spread(i, taken, len(others), 0)]
        cosine = dot(whole[entity], whole[other]) * inverse_norm[entity] * inverse_norm[other]
        best, total = max(best, cosine), total + cosine
    return best, total / taken
