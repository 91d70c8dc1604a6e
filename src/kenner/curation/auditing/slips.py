"""The slips that people and extractors make, planted in a copy of a graph's facts."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from kenner.curation.auditing.texts import Texts
from kenner.graph.facts import (
    as_facts,
    distinct,
    forward_edges,
    fully_named,
    places_in,
    reverse,
    without,
)
from kenner.graph.graph import Graph
from kenner.graph.index import group_by
from kenner.graph.patterns import MOSTLY


class Slip(IntEnum):
    """A *kind* is a slip at one end of a fact: 2 * slip at its tail, and one more at its head."""

    OTHER = 0  # the value of another fact of the relation, so often a common one
    RARE = 1  # any one of the relation's values, so often a rare one
    NAMESAKE = 2
    WRONG_TYPE = 3  # any entity at all
    SECOND = 4  # another fact's value, beside the right one
    STALE = 5  # a similar entity's value, beside the right one
    GARBLED = 6  # its two kinds are at neither end


SWAPPED, WRONG_RELATION = 2 * Slip.GARBLED, 2 * Slip.GARBLED + 1
KINDS = 2 * len(Slip)
_ADDING = Slip.SECOND, Slip.STALE


class Planted(NamedTuple):
    facts: np.ndarray  # all those of the copy
    slips: np.ndarray  # (n, 3)
    kinds: np.ndarray  # (n,)


class Planter:
    """For a graph without validation facts."""

    def __init__(self, graph: Graph, texts: Texts, rng: np.random.Generator) -> None:
        self._graph, self._texts, self._rng = graph, texts, rng
        index = graph.index
        self._groups = group_by(index.group_relation, index.n_directed)
        self._edges = group_by(index.edge_relation, index.n_directed)

    def copies(
        self, rate: float | np.ndarray, count: int, mix: np.ndarray | None = None
    ) -> list[Planted]:
        """In each, a share `rate` of the facts meets with a slip; by default, of any kind alike."""
        facts, rng = self._graph.facts, self._rng
        copy, places = np.nonzero(rng.random((count, len(facts))) < rate)
        right, kinds = facts[places], rng.choice(KINDS, len(places), p=mix)
        slips = self._slipped(right, kinds)
        # The drawn fact gives the wrong relation, so that a rare one is no likelier to be wrong.
        own = kinds == WRONG_RELATION
        right[own] = self._of_other_relations(right[own])
        slips[own, ::2] = right[own, ::2]
        made = fully_named(slips)
        made[made] = ~self._graph.index.holds(forward_edges(slips[made]))
        owns = (made & (copy == number) for number in range(count))
        return [self._planted(right[own], slips[own], kinds[own]) for own in owns]

    def _planted(self, right: np.ndarray, slips: np.ndarray, kinds: np.ndarray) -> Planted:
        """Where a graph stores twins, a slip may be made once or copied to its twin."""
        graph = self._graph
        is_copied = np.isin(slips[:, 1], graph.undirected) | (self._rng.random(len(slips)) < 0.5)
        is_replaced = ~np.isin(kinds // 2, _ADDING)
        twins = graph.patterns.twins(right[is_copied & is_replaced], MOSTLY)
        rest = without(graph.facts, np.vstack([right[is_replaced], twins]))
        facts = distinct(rest, slips, graph.patterns.twins(slips[is_copied], MOSTLY))
        return Planted(facts, slips, kinds)

    def _slipped(self, facts: np.ndarray, kinds: np.ndarray) -> np.ndarray:
        """With a -1 where the slip cannot be made."""
        forward = forward_edges(facts)
        edges = np.where(kinds[:, None] % 2, reverse(forward), forward)
        values = {
            Slip.OTHER: self._common_values,
            Slip.RARE: self._any_values,
            Slip.NAMESAKE: self._namesakes,
            Slip.WRONG_TYPE: self._any_entities,
            Slip.SECOND: self._common_values,
            Slip.STALE: self._peers_values,
        }
        for slip, draw in values.items():
            own = kinds // 2 == slip
            edges[own, 2] = draw(edges[own])
        slips = as_facts(edges)
        slips[kinds == SWAPPED] = facts[kinds == SWAPPED, ::-1]
        return slips

    def _within(self, first: np.ndarray, lists: np.ndarray) -> np.ndarray:
        """A random position in each of these lists of a CSR array."""
        return self._rng.integers(first[lists], first[lists + 1])

    def _common_values(self, edges: np.ndarray) -> np.ndarray:
        first, order = self._edges
        return np.asarray(self._graph.index.target[order[self._within(first, edges[:, 1])]])

    def _any_values(self, edges: np.ndarray) -> np.ndarray:
        first, order = self._groups
        groups = order[self._within(first, edges[:, 1] ^ 1)]
        return np.asarray(self._graph.index.group_source[groups])

    def _any_entities(self, edges: np.ndarray) -> np.ndarray:
        return self._rng.choice(np.flatnonzero(self._graph.index.degrees), len(edges))

    def _namesakes(self, edges: np.ndarray) -> np.ndarray:
        pairs, found = self._texts.namesakes(edges[:, 2]), np.full(len(edges), -1)
        first, order = group_by(np.ascontiguousarray(pairs[:, 0]), len(self._graph.entities))
        own = first[edges[:, 2]] < first[edges[:, 2] + 1]
        found[own] = pairs[order[self._within(first, edges[own, 2])], 1]
        return found

    def _peers_values(self, edges: np.ndarray) -> np.ndarray:
        """A peer shares a fact with the edge's source."""
        index, found = self._graph.index, np.full(len(edges), -1)
        shared = index.mirror[self._within(index.first_edge[index.first_group], edges[:, 0])]
        peers = index.target[self._within(index.first_edge, shared)]
        groups = places_in(
            np.column_stack([index.queries, np.zeros_like(index.group_source)]),
            np.column_stack([peers, edges[:, 1], np.zeros_like(peers)]),
        )
        found[groups >= 0] = index.target[self._within(index.first_edge, groups[groups >= 0])]
        return found

    def _of_other_relations(self, facts: np.ndarray) -> np.ndarray:
        """Facts that could be mistaken for these: others at one of their ends, or near it."""
        index, rng = self._graph.index, self._rng
        first = index.first_edge[index.first_group]
        ends = np.where(rng.random(len(facts)) < 0.5, facts[:, 0], facts[:, 2])
        ends = np.where(rng.random(len(facts)) < 0.3, index.target[self._within(first, ends)], ends)
        edges = self._within(index.first_edge, self._within(index.first_group, ends))
        return as_facts(np.column_stack([ends, index.edge_relation[edges], index.target[edges]]))
