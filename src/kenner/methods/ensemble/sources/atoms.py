"""Unary atoms, and the rules that have one as their body.

A unary atom says something of one entity X: a fact with a constant, such as born_in(X, Lyon), a
type, or an attribute's value. Its *holders* are the entities of which it is true.
"""

from typing import NamedTuple

import numpy as np

from kenner.graph.graph import Graph
from kenner.graph.index import Index
from kenner.graph.wording import Edge, Reason, cite, clause, label, listing, rule_record
from kenner.support.parallel import kernel

SMOOTHING = 4  # added to the count of entities with an atom
_FAINTEST_RULE, _LEAST_LIFT = 0.1, 0.3


class UnaryAtoms(NamedTuple):
    """Entities and their atoms, as CSR in both directions."""

    first_atom: np.ndarray  # (entities + 1,)
    atom: np.ndarray
    first_holder: np.ndarray  # (atoms + 1,)
    holder: np.ndarray

    @classmethod
    def of_facts(cls, index: Index) -> "UnaryAtoms":
        """An atom is the group of edges that lead back to everything that has it."""
        return cls(
            index.first_edge[index.first_group], index.mirror, index.first_edge, index.target
        )

    def of(self, entity: int) -> np.ndarray:
        return self.atom[self.first_atom[entity] : self.first_atom[entity + 1]]

    def holders(self, atom: int) -> np.ndarray:
        return self.holder[self.first_holder[atom] : self.first_holder[atom + 1]]


class CountedRule(NamedTuple):
    """Of `cases` other holders of `atom` with the edge's relation, `support` have its target."""

    edge: Edge
    atom: int
    support: int
    cases: int
    examples: list[int]

    @property
    def confidence(self) -> float:
        return self.support / (self.cases + SMOOTHING)

    def reason(
        self, graph: Graph, kind: str, opening: str, condition: str, grounds: list[Edge]
    ) -> Reason:
        _, directed, answer = self.edge
        examples = listing([label(graph, example) for example in self.examples])
        rule = f"{clause(graph, 'X', directed, answer)} if {condition}"
        record = rule_record(rule, self.support, self.cases, self.confidence, such_as=examples)
        cited = [*grounds, *((example, directed, answer) for example in self.examples)]
        text = f"{opening}. {record}"
        return Reason(kind, text, cite(graph, cited), self.confidence, self.support)


def best_rule(index: Index, atoms: UnaryAtoms, own: np.ndarray, edge: Edge) -> CountedRule | None:
    """Of the source's `own` atoms, the one whose other holders most often have the edge too."""
    entity, directed, answer = edge
    has_relation, has_edge = np.zeros((2, index.n_entities), bool)
    has_relation[index.group_source[index.group_relation == directed]] = True
    has_edge[index.answers(answer, directed ^ 1)] = True
    has_relation[entity] = has_edge[entity] = False
    support, cases = (_count_holders(atoms, own, marked) for marked in (has_edge, has_relation))
    confidence = support / (cases + SMOOTHING) * (support > 1)
    usual = np.count_nonzero(has_edge) / (np.count_nonzero(has_relation) + SMOOTHING)
    # A rule must say more than that the answer is a common one.
    if confidence.max(initial=0) < max(_FAINTEST_RULE, usual + _LEAST_LIFT * min(usual, 1 - usual)):
        return None
    best = int(confidence.argmax())
    holders = atoms.holders(own[best])
    examples = holders[has_edge[holders]][:2].tolist()
    return CountedRule(edge, int(own[best]), int(support[best]), int(cases[best]), examples)


@kernel
def _count_holders(atoms: UnaryAtoms, chosen: np.ndarray, marked: np.ndarray) -> np.ndarray:
    counts = np.zeros(len(chosen), np.int64)
    for n, atom in enumerate(chosen):
        for holder in atoms.holder[atoms.first_holder[atom] : atoms.first_holder[atom + 1]]:
            counts[n] += marked[holder]
    return counts
