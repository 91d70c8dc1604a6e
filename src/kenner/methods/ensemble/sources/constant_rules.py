"""Rules with constants, counted when asked: what holds for entities that share a fact.

From the asked entity's side: of the entities with one of its atoms, the share that have the
candidate as an answer. From the candidate's side: of the entities with one of its atoms, the
share that are known answers.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kenner.graph.graph import Graph
from kenner.graph.index import Index, answer_range, edge_range, spread
from kenner.graph.wording import Reason, clause
from kenner.learn.algebra import dot
from kenner.methods.ensemble.sources import sparse
from kenner.methods.ensemble.sources.atoms import SMOOTHING, UnaryAtoms, best_rule
from kenner.methods.ensemble.sources.base import REST, Batch, Pairs, Source
from kenner.support.parallel import in_place

_COLUMNS = ("best", "summed", "vote", "nearest")
_BEST, _SUMMED, _VOTE, _NEAREST = range(len(_COLUMNS))
_COMPARED = (_BEST, _SUMMED, _VOTE)
ASKED_FEATURES = sparse.feature_names(_COLUMNS, _COMPARED)  # from the atoms of the asked entity
_CANDIDATE_FEATURES = ("candidate_best", "candidate_summed", "candidate_mean", "candidate_common")

# Sample sizes. Those of holders and known answers grow with the sample factor.
_ATOMS, _HOLDERS, _ANSWERS = 48, 64, 12
_KNOWN_ANSWERS, _CANDIDATE_ATOMS = 64, 96
_VOTERS, _VOTES = 30, 100


@dataclass(frozen=True, eq=False)
class ConstantRules(Source):
    index: Index
    atoms: UnaryAtoms
    sample_factor: int = 1

    name = "peers"
    features = (*ASKED_FEATURES, *_CANDIDATE_FEATURES)
    prior_weights: ClassVar = {"best_log": 0.1, "vote_over_best": 0.3, "candidate_best": 0.5}

    def score(self, batch: Batch) -> "_ConstantRuleScores":
        reached = sparse.Reached.room_for(batch, len(_COLUMNS))
        most = self.sample_factor * _HOLDERS
        scratch = (
            *np.zeros((2, self.index.n_entities), np.float32),
            *(np.empty(size, np.int32) for size in (most * _ANSWERS, most * _ATOMS, _VOTERS)),
            np.empty(_VOTERS, np.float32),
        )
        _from_asked_side(self.index, self.atoms, most, batch.queries, scratch, reached)
        return _ConstantRuleScores(batch, reached, _COMPARED, ((_SUMMED, 15), (_VOTE, 25)), self)

    def reasons(self, graph: Graph, entity: int, directed: int, answer: int) -> list[Reason]:
        index, reasons = self.index, []
        for edge in ((entity, directed, answer), (answer, directed ^ 1, entity)):
            # A stored fact is an atom of its own ends, and no reason for itself.
            stored = slice(*edge_range(index, edge[0]))
            other = (index.edge_relation[stored] != edge[1]) | (index.target[stored] != edge[2])
            if rule := best_rule(index, self.atoms, self.atoms.of(edge[0])[other], edge):
                along, constant = index.group_relation[rule.atom] ^ 1, index.group_source[rule.atom]
                own = [(holder, along, constant) for holder in (edge[0], *rule.examples)]
                opening, condition = clause(graph, *own[0]), clause(graph, "X", along, constant)
                reasons.append(rule.reason(graph, self.name, opening, condition, own))
        return reasons


@dataclass(frozen=True)
class _ConstantRuleScores(sparse.SparseScores):
    source: ConstantRules

    def features(self, pairs: Pairs) -> np.ndarray:
        index, atoms = self.source.index, self.source.atoms
        most = self.source.sample_factor**2 * _KNOWN_ANSWERS
        shared = np.full((len(pairs.entity), len(_CANDIDATE_FEATURES)), np.nan, np.float32)
        tally = np.zeros(len(atoms.first_holder), np.uint16)
        tallied = np.empty(min(most * 4 * _CANDIDATE_ATOMS, len(atoms.atom)), np.int32)
        _from_candidate_side(index, atoms, most, self.batch.queries, pairs, tally, tallied, shared)
        return np.hstack([super().features(pairs), shared])


@in_place
def _from_asked_side(
    index: Index,
    atoms: UnaryAtoms,
    most_holders: int,
    queries: np.ndarray,
    scratch: tuple[np.ndarray, ...],
    reached: sparse.Reached,
) -> None:
    first, listed, values, slot = reached
    first_atom, atom_of, first_holder, holder = atoms
    target = index.target
    tally, likeness, tallied, met, voters, weights = scratch
    for q in range(len(queries)):
        asked, directed = queries[q, 0], queries[q, 1]
        sparse.start_query(first, q)
        n_met, n_atoms = 0, first_atom[asked + 1] - first_atom[asked]
        atoms_taken = min(n_atoms, _ATOMS)
        for t in range(atoms_taken):
            atom = atom_of[first_atom[asked] + spread(t, atoms_taken, n_atoms, 0)]
            n_holders = first_holder[atom + 1] - first_holder[atom]
            holders_taken = min(n_holders, most_holders)
            rarity = 1 / np.log(1.0 + n_holders) ** 2
            answering, n_tallied = 0, 0
            for h in range(holders_taken):
                similar = holder[first_holder[atom] + spread(h, holders_taken, n_holders, asked)]
                if similar == asked or not (index.relation_bits[similar] >> (directed & 63)) & 1:
                    continue
                first_edge, last_edge = answer_range(index, similar, directed)
                n_answers = last_edge - first_edge
                if n_answers == 0:
                    continue
                answering += 1
                if likeness[similar] == 0:
                    met[n_met], n_met = similar, n_met + 1
                likeness[similar] += rarity
                taken = min(n_answers, _ANSWERS)
                for a in range(taken):
                    answer = target[first_edge + spread(a, taken, n_answers, similar)]
                    if tally[answer] == 0:
                        tallied[n_tallied], n_tallied = answer, n_tallied + 1
                    tally[answer] += 1
            for answer in tallied[:n_tallied]:
                confidence, tally[answer] = tally[answer] / (answering + SMOOTHING), 0
                row = sparse.row_of(first, listed, values, slot, q, answer)
                values[row, _BEST] = max(values[row, _BEST], confidence)
                values[row, _SUMMED] += confidence * confidence

        for v in range(_VOTERS):
            weights[v] = 0
        for similar in met[:n_met]:
            size = (first_atom[similar + 1] - first_atom[similar]) * np.float32(n_atoms)
            weight, likeness[similar] = likeness[similar] / size**0.25, 0
            if weight > weights[-1]:
                sparse.offer(voters, weights, similar, weight)
        total = dot(weights, weights)
        for v in range(min(n_met, _VOTERS)):
            first_edge, last_edge = answer_range(index, voters[v], directed)
            taken = min(last_edge - first_edge, _VOTES)
            for a in range(taken):
                answer = target[first_edge + spread(a, taken, last_edge - first_edge, asked)]
                row = sparse.row_of(first, listed, values, slot, q, answer)
                values[row, _VOTE] += weights[v] * weights[v] / total
                values[row, _NEAREST] = max(values[row, _NEAREST], weights[v])


@in_place
def _from_candidate_side(
    index: Index,
    atoms: UnaryAtoms,
    most_known: int,
    queries: np.ndarray,
    pairs: Pairs,
    tally: np.ndarray,  # scratch: how many known answers have each atom
    tallied: np.ndarray,  # scratch
    out: np.ndarray,
) -> None:
    first_atom, atom_of, first_holder, _ = atoms
    for q in range(len(queries)):
        first_edge, last_edge = answer_range(index, queries[q, 0], queries[q, 1])
        n_known = last_edge - first_edge
        if n_known == 0:
            continue
        known_taken, n_tallied = min(n_known, most_known), 0
        for k in range(known_taken):
            known = index.target[first_edge + spread(k, known_taken, n_known, 0)]
            n_atoms = first_atom[known + 1] - first_atom[known]
            taken = min(n_atoms, 4 * _CANDIDATE_ATOMS)
            for t in range(taken):
                atom = atom_of[first_atom[known] + spread(t, taken, n_atoms, 0)]
                tallied[n_tallied], n_tallied = atom, n_tallied + 1
                tally[atom] += 1

        for pair in range(pairs.first[q], pairs.first[q + 1]):
            entity = pairs.entity[pair]
            if entity == REST:
                continue
            n_atoms = first_atom[entity + 1] - first_atom[entity]
            taken = min(n_atoms, _CANDIDATE_ATOMS)
            best = summed = common = 0.0
            for t in range(taken):
                atom = atom_of[first_atom[entity] + spread(t, taken, n_atoms, 0)]
                if tally[atom]:
                    # One sampled answer with a rare atom does not stand for several.
                    holding = 1 + (tally[atom] - 1) * n_known / known_taken
                    share = holding / (first_holder[atom + 1] - first_holder[atom] + SMOOTHING)
                    best, summed = max(best, share), summed + share
                    common += tally[atom] / known_taken
            out[pair, 0], out[pair, 1] = best, summed * n_atoms / max(taken, 1)
            out[pair, 2], out[pair, 3] = summed / max(taken, 1), common / max(taken, 1)
        for atom in tallied[:n_tallied]:
            tally[atom] = 0
