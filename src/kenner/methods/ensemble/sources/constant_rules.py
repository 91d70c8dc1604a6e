"""Rules with constants, counted when asked: what holds for entities that share a fact.

From the asked entity's side: of the entities with one of its traits, the share that have the
candidate as an answer. From the candidate's side: of the entities with one of its traits, the
share that are known answers.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from kenner.graph.graph import Graph
from kenner.graph.index import Index, answer_range, edge_range, spread
from kenner.graph.wording import Reason, clause
from kenner.methods.ensemble.sources.base import REST, Batch, Pairs
from kenner.methods.ensemble.sources.sparse import (
    Reached,
    SparseFindings,
    feature_names,
    offer,
    row_of,
    start_question,
)
from kenner.methods.ensemble.sources.traits import DOUBT, Traits, strongest_pattern
from kenner.support.parallel import kernel

_COLUMNS = ("best", "summed", "vote", "nearest")
_BEST, _SUMMED, _VOTE, _NEAREST = range(len(_COLUMNS))
_COMPARED = (_BEST, _SUMMED, _VOTE)
ASKED_FEATURES = feature_names(_COLUMNS, _COMPARED)  # from the traits of the asked entity
_CANDIDATE_FEATURES = ("candidate_best", "candidate_summed", "candidate_mean", "candidate_common")

# Sample sizes. Those of holders and known answers grow with the detail.
_TRAITS, _HOLDERS, _ANSWERS = 48, 64, 12
_KNOWN_ANSWERS, _CANDIDATE_TRAITS = 64, 96
_VOTERS, _VOTES = 30, 100


@dataclass(frozen=True, eq=False)
class Peers:
    index: Index
    traits: Traits
    detail: int = 1

    name = "peers"
    features = (*ASKED_FEATURES, *_CANDIDATE_FEATURES)

    @property
    def prior_weights(self) -> Mapping[str, float]:
        return {"best_log": 0.1, "vote_over_best": 0.3, "candidate_best": 0.5}

    def look(self, batch: Batch) -> "_PeerFindings":
        reached = Reached.room_for(batch, len(_COLUMNS))
        _ask_peers(self.index, self.traits, self.detail * _HOLDERS, batch.queries, reached)
        return _PeerFindings(batch, reached, _COMPARED, ((_SUMMED, 15), (_VOTE, 25)), self)

    def reasons(self, graph: Graph, entity: int, directed: int, answer: int) -> list[Reason]:
        reasons = []
        for edge in ((entity, directed, answer), (answer, directed ^ 1, entity)):
            # A stored fact is a trait of its own ends, and no reason for itself.
            first, last = edge_range(self.index, edge[0])
            other = (self.index.edge_relation[first:last] != edge[1]) | (
                self.index.target[first:last] != edge[2]
            )
            if pattern := strongest_pattern(
                self.index, self.traits, self.traits.of(edge[0])[other], edge
            ):
                back, shared = (
                    self.index.group_relation[pattern.trait],
                    self.index.group_source[pattern.trait],
                )
                own = [(holder, back ^ 1, shared) for holder in (edge[0], *pattern.examples)]
                condition = clause(graph, "X", back ^ 1, shared)
                reasons.append(
                    pattern.reason(graph, "peers", clause(graph, *own[0]), condition, own)
                )
        return reasons


@dataclass(frozen=True)
class _PeerFindings(SparseFindings):
    source: Peers

    def features(self, pairs: Pairs) -> np.ndarray:
        index, traits = self.source.index, self.source.traits
        most = self.source.detail**2 * _KNOWN_ANSWERS
        shared = _share_with_known(index, traits, most, self.batch.queries, pairs)
        return np.hstack([super().features(pairs), shared])


@kernel
def _ask_peers(
    index: Index, traits: Traits, most_holders: int, queries: np.ndarray, reached: Reached
) -> None:
    first, listed, values, slot = reached
    first_trait, trait_of, first_holder, holder = traits
    target = index.target
    tally, likeness = np.zeros(len(slot), np.float32), np.zeros(len(slot), np.float32)
    tallied = np.empty(most_holders * _ANSWERS, np.int32)
    peers = np.empty(_TRAITS * most_holders, np.int32)
    for q in range(len(queries)):
        asked, directed = queries[q, 0], queries[q, 1]
        start_question(first, q)
        n_peers, n_traits = 0, first_trait[asked + 1] - first_trait[asked]
        traits_taken = min(n_traits, _TRAITS)
        for t in range(traits_taken):
            trait = trait_of[first_trait[asked] + spread(t, traits_taken, n_traits, 0)]
            n_holders = first_holder[trait + 1] - first_holder[trait]
            holders_taken = min(n_holders, most_holders)
            rarity = 1 / np.log(1.0 + n_holders) ** 2
            answering, n_tallied = 0, 0
            for h in range(holders_taken):
                peer = holder[first_holder[trait] + spread(h, holders_taken, n_holders, asked)]
                if peer == asked or not (index.relation_bits[peer] >> (directed & 63)) & 1:
                    continue
                first_edge, last_edge = answer_range(index, peer, directed)
                n_answers = last_edge - first_edge
                if n_answers == 0:
                    continue
                answering += 1
                if likeness[peer] == 0:
                    peers[n_peers], n_peers = peer, n_peers + 1
                likeness[peer] += rarity
                taken = min(n_answers, _ANSWERS)
                for a in range(taken):
                    answer = target[first_edge + spread(a, taken, n_answers, peer)]
                    if tally[answer] == 0:
                        tallied[n_tallied], n_tallied = answer, n_tallied + 1
                    tally[answer] += 1
            for answer in tallied[:n_tallied]:
                confidence, tally[answer] = tally[answer] / (answering + DOUBT), 0
                row = row_of(first, listed, values, slot, q, answer)
                values[row, _BEST] = max(values[row, _BEST], confidence)
                values[row, _SUMMED] += confidence * confidence

        voters, weights = np.full(_VOTERS, -1, np.int32), np.zeros(_VOTERS, np.float32)
        for peer in peers[:n_peers]:
            size = (first_trait[peer + 1] - first_trait[peer]) * np.float32(n_traits)
            weight, likeness[peer] = likeness[peer] / size**0.25, 0
            if weight > weights[-1]:
                offer(voters, weights, peer, weight)
        total = (weights * weights).sum()
        for v in range(min(n_peers, _VOTERS)):
            first_edge, last_edge = answer_range(index, voters[v], directed)
            taken = min(last_edge - first_edge, _VOTES)
            for a in range(taken):
                answer = target[first_edge + spread(a, taken, last_edge - first_edge, asked)]
                row = row_of(first, listed, values, slot, q, answer)
                values[row, _VOTE] += weights[v] * weights[v] / total
                values[row, _NEAREST] = max(values[row, _NEAREST], weights[v])


@kernel
def _share_with_known(
    index: Index, traits: Traits, most_known: int, queries: np.ndarray, pairs: Pairs
) -> np.ndarray:
    first_trait, trait_of, first_holder, _ = traits
    out = np.full((len(pairs.entity), len(_CANDIDATE_FEATURES)), np.nan, np.float32)
    tally = np.zeros(len(first_holder), np.uint16)  # known answers with each trait
    tallied = np.empty(min(most_known * 4 * _CANDIDATE_TRAITS, len(trait_of)), np.int32)
    for q in range(len(queries)):
        first_edge, last_edge = answer_range(index, queries[q, 0], queries[q, 1])
        n_known = last_edge - first_edge
        if n_known == 0:
            continue
        known_taken, n_tallied = min(n_known, most_known), 0
        for k in range(known_taken):
            known = index.target[first_edge + spread(k, known_taken, n_known, 0)]
            n_traits = first_trait[known + 1] - first_trait[known]
            taken = min(n_traits, 4 * _CANDIDATE_TRAITS)
            for t in range(taken):
                trait = trait_of[first_trait[known] + spread(t, taken, n_traits, 0)]
                tallied[n_tallied], n_tallied = trait, n_tallied + 1
                tally[trait] += 1

        for pair in range(pairs.first[q], pairs.first[q + 1]):
            entity = pairs.entity[pair]
            if entity == REST:
                continue
            n_traits = first_trait[entity + 1] - first_trait[entity]
            taken = min(n_traits, _CANDIDATE_TRAITS)
            best = summed = common = 0.0
            for t in range(taken):
                trait = trait_of[first_trait[entity] + spread(t, taken, n_traits, 0)]
                if tally[trait]:
                    # One sampled answer with a rare trait does not stand for several.
                    holding = 1 + (tally[trait] - 1) * n_known / known_taken
                    share = holding / (first_holder[trait + 1] - first_holder[trait] + DOUBT)
                    best, summed = max(best, share), summed + share
                    common += tally[trait] / known_taken
            out[pair, 0], out[pair, 1] = best, summed * n_traits / max(taken, 1)
            out[pair, 2], out[pair, 3] = summed / max(taken, 1), common / max(taken, 1)
        for trait in tallied[:n_tallied]:
            tally[trait] = 0
    return out
