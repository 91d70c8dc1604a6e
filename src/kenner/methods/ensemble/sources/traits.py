"""Traits, and the patterns that link them to facts.

A *trait* is something that entities can share: a fact seen from one end, such as (born in, Lyon),
a type, or an attribute's value.
"""

from typing import NamedTuple

import numpy as np

from kenner.graph.graph import Graph
from kenner.graph.index import Index
from kenner.graph.wording import Edge, Reason, cite, clause, label, listing
from kenner.support.parallel import kernel

DOUBT = 4  # added to the count of entities with a trait
_FAINTEST_PATTERN, _LEAST_LIFT = 0.1, 0.3


class Traits(NamedTuple):
    """Entities and their traits, as CSR in both directions."""

    first_trait: np.ndarray  # (entities + 1,)
    trait: np.ndarray
    first_holder: np.ndarray  # (traits + 1,)
    holder: np.ndarray

    @classmethod
    def of_facts(cls, index: Index) -> "Traits":
        """A trait is the group of edges that lead back to everything that has it."""
        return cls(
            index.first_edge[index.first_group], index.mirror, index.first_edge, index.target
        )

    def of(self, entity: int) -> np.ndarray:
        return self.trait[self.first_trait[entity] : self.first_trait[entity + 1]]

    def holders(self, trait: int) -> np.ndarray:
        return self.holder[self.first_holder[trait] : self.first_holder[trait + 1]]


class Pattern(NamedTuple):
    """Of the `cases` other entities with `trait` and the edge's step, `support` have its target."""

    edge: Edge
    trait: int
    support: int
    cases: int
    examples: list[int]

    @property
    def confidence(self) -> float:
        return self.support / (self.cases + DOUBT)

    def reason(
        self, graph: Graph, kind: str, opening: str, condition: str, grounds: list[Edge]
    ) -> Reason:
        _, directed, answer = self.edge
        examples = listing([label(graph, example) for example in self.examples])
        text = (
            f'{opening}. The rule "{clause(graph, "X", directed, answer)} if {condition}" held in '
            f"{self.support:,} of {self.cases:,} cases, such as {examples} "
            f"(confidence {self.confidence:.2f})."
        )
        cited = [*grounds, *((example, directed, answer) for example in self.examples)]
        return Reason(kind, text, cite(graph, cited), self.confidence, self.support)


def strongest_pattern(index: Index, traits: Traits, own: np.ndarray, edge: Edge) -> Pattern | None:
    """Of the source's `own` traits, the one whose other holders most often have the edge too."""
    entity, directed, answer = edge
    has_step, has_edge = np.zeros((2, index.n_entities), bool)
    has_step[index.group_source[index.group_relation == directed]] = True
    has_edge[index.answers(answer, directed ^ 1)] = True
    has_step[entity] = has_edge[entity] = False
    support, cases = (_count_holders(traits, own, marked) for marked in (has_edge, has_step))
    merit = support / (cases + DOUBT) * (support > 1)
    usual = np.count_nonzero(has_edge) / (np.count_nonzero(has_step) + DOUBT)
    # A pattern must say more than that the answer is a common one.
    if merit.max(initial=0) < max(_FAINTEST_PATTERN, usual + _LEAST_LIFT * min(usual, 1 - usual)):
        return None
    best = int(merit.argmax())
    holders = traits.holders(own[best])
    examples = holders[has_edge[holders]][:2].tolist()
    return Pattern(edge, int(own[best]), int(support[best]), int(cases[best]), examples)


@kernel
def _count_holders(traits: Traits, chosen: np.ndarray, marked: np.ndarray) -> np.ndarray:
    counts = np.zeros(len(chosen), np.int64)
    for n, trait in enumerate(chosen):
        for holder in traits.holder[traits.first_holder[trait] : traits.first_holder[trait + 1]]:
            counts[n] += marked[holder]
    return counts
