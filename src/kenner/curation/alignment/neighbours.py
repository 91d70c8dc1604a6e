"""What matched neighbours and shared values say about a pair, and which pairs they bring up."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kenner.curation.alignment.anchors import Anchors
from kenner.curation.alignment.sides import Side
from kenner.curation.alignment.slots import Agreement
from kenner.curation.matching import vectors
from kenner.curation.matching.pairs import (
    Pairs,
    best_of_each,
    crossed,
    keys_of,
    pairs_of,
    places,
)
from kenner.graph.facts import pair_keys

_PROPOSED = 4  # pairs for each entity
_PRODUCTS_AN_EDGE, _LEAST_PRODUCTS = 4, 1_000_000
_FAINT = 1e-3  # the chance, by one neighbour alone, below which it says next to nothing
_MOST_PRIOR, _LEAST_PRIOR = 0.6, 0.01


@dataclass(frozen=True)
class Shared:
    """A row for each pair and anchor of which both ends are neighbours; sorted by pair."""

    pair: np.ndarray
    anchor: np.ndarray
    edges: Pairs  # the two that agree best
    chance: np.ndarray  # of the anchor, leaving out what it owes to this pair
    telling: np.ndarray  # the chance of the pair by these two edges alone, if the anchor is right
    # Two entities may be joined by several edges. These are all the pairs of them.
    all_rows: np.ndarray
    all_edges: Pairs


class Neighbours:
    """The evidence of one round, given its anchors and what is known of the slots."""

    def __init__(self, sides: tuple[Side, Side], anchors: Anchors, agreement: Agreement) -> None:
        self.sides, self.anchors, self.agreement = sides, anchors, agreement
        left, right = (side.groups for side in sides)
        self._anchor, self._groups = crossed((left.starts, right.starts), anchors.nodes)
        slots = np.column_stack([left.slots[self._groups[:, 0]], right.slots[self._groups[:, 1]]])
        self._slot_keys, self._slot_pair = np.unique(keys_of(slots), return_inverse=True)
        self._rates = self._slot_rates()

    def proposals(self) -> Pairs:
        """For each entity, the few with which it shares the most telling neighbours."""
        left, right = (side.groups for side in self.sides)
        products = left.sizes[self._groups[:, 0]] * right.sizes[self._groups[:, 1]]
        telling = self._rates[self._slot_pair] / np.sqrt(products)
        strength = np.log1p(self.anchors.chance[self._anchor] * telling / _FAINT)
        order = np.flatnonzero(strength > 0.5)
        order = order[np.argsort(-strength[order], kind="stable")]
        edges = sum(len(side.edges) for side in self.sides)
        kept = order[np.cumsum(products[order]) <= _LEAST_PRODUCTS + _PRODUCTS_AN_EDGE * edges]
        shape = len(left.sizes), len(right.sizes)
        joined = sparse.csr_array((strength[kept], tuple(self._groups[kept].T)), shape)
        # An entity with many neighbours shares some with anything.
        first, second = (
            sparse.diags_array((vectors.sizes(side.members) + 1.0) ** -0.5) @ side.members
            for side in (left, right)
        )
        scores = sparse.coo_array(first @ joined @ second.T)
        best = [best_of_each(end, scores.data, _PROPOSED) for end in scores.coords]
        return np.column_stack(scores.coords)[best[0] | best[1]].astype(np.int32)

    def shared(self, pairs: Pairs) -> Shared:
        left, right = self.sides
        pair, anchor, links = self._shared_links(pairs)
        rows, edges = crossed((left.link_starts, right.link_starts), links)
        slots = pair_keys(left.edges[edges[:, 0], 2], right.edges[edges[:, 1], 2])
        sizes = [
            side.groups.crowds[side.groups.of_edge[own]]
            for side, own in zip(self.sides, edges.T, strict=True)
        ]
        telling = self._rates[places(self._slot_keys, slots)] / np.sqrt(sizes[0] * sizes[1])
        best = best_of_each(rows, telling, 1)
        chance = self.anchors.apart_from(anchor, pairs[pair])
        return Shared(pair, anchor, edges[best], chance, telling[best], rows, edges)

    def features(
        self, pairs: Pairs, shared: Shared
    ) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """Of each pair; and of each row of `shared`, those that its pair would have without it."""
        pair, count = shared.pair, len(pairs)
        alone = np.log1p(shared.chance * shared.telling / _FAINT)
        further = np.sqrt(shared.chance) * np.log1p(
            shared.chance * shared.telling * min(map(len, self.sides))
        )
        is_first = best_of_each(pair, alone, 1)
        is_second = best_of_each(pair, alone, 2) & ~is_first

        def total(values: np.ndarray) -> np.ndarray:
            return np.bincount(pair, values, count)

        best, second = total(alone * is_first), total(alone * is_second)
        rest, number = total(further * ~is_first), total(shared.chance * (shared.telling > 0))
        missed = self._missed(pairs, shared)
        lost = np.where(is_first, total(further * is_second)[pair], further)
        without = _support(
            np.where(is_first, second[pair], best[pair]),
            rest[pair] - lost,
            number[pair] - shared.chance * (shared.telling > 0),
            missed[pair],
        )
        return _support(best, rest, number, missed), without

    def counted(
        self, pairs: Pairs, chance: np.ndarray, shared: Shared, apart: np.ndarray
    ) -> Agreement:
        """The slots' agreement, given each pair's `chance` and that `apart` from each shared row.

        An edge does not count for a match that rests on it, or any two slots would come to agree.
        """
        weight = apart * shared.chance
        circular = chance[shared.pair] * self.anchors.chance[shared.anchor] - weight
        cases, repeated, slots = [], [], []
        for end, side in enumerate(self.sides):
            entity, node, slot = side.edges.T
            matched = np.bincount(pairs[:, end], chance, len(side))
            could = matched[entity] * self.anchors.matched(end, side.n_nodes)[node]
            rows, edges = _distinct_edges(shared, end)
            count = len(side.slots)
            repeated.append(np.bincount(slot[edges], weight[rows], count))
            total = np.bincount(slot, could, count) - np.bincount(
                slot[edges], circular[rows], count
            )
            cases.append(np.maximum(total, repeated[-1]))
            slots.append(slot[shared.all_edges[:, end]])
        keys, which = np.unique(pair_keys(*slots), return_inverse=True)
        together = np.bincount(which, weight[shared.all_rows], len(keys))
        return Agreement(pairs_of(keys), together, (cases[0], cases[1]), (repeated[0], repeated[1]))

    def _slot_rates(self) -> np.ndarray:
        """Before any edge is counted, slots that lead to the same nodes are taken to agree."""
        slots, weight = pairs_of(self._slot_keys), self.anchors.chance[self._anchor]
        sizes = [
            side.groups.sizes[own] for side, own in zip(self.sides, self._groups.T, strict=True)
        ]
        alike = np.minimum(*sizes) / np.maximum(*sizes) * self.anchors.rarity[self._anchor]
        both = np.bincount(self._slot_pair, weight * alike, len(slots))
        reached = []
        for end, side in enumerate(self.sides):
            matched = np.repeat(
                self.anchors.matched(end, side.n_nodes), np.diff(side.groups.starts)
            )
            reached.append(np.bincount(side.groups.slots, matched, len(side.slots))[slots[:, end]])
        prior = _LEAST_PRIOR + _MOST_PRIOR * both / (np.sqrt(reached[0] * reached[1]) + 1)
        are_names = (slots == [side.name_slot for side in self.sides]).all(axis=1)
        return np.asarray(self.agreement.rates(slots, prior) * ~are_names)

    def _shared_links(self, pairs: Pairs) -> tuple[np.ndarray, np.ndarray, Pairs]:
        left, right = (  # (entities, anchors)
            side.links[:, nodes].tocsr()
            for side, nodes in zip(self.sides, self.anchors.nodes.T, strict=True)
        )
        found = [np.empty((0, 4), np.int32)]
        entries = vectors.sizes(left)[pairs[:, 0]] + vectors.sizes(right)[pairs[:, 1]]
        for part in vectors.batches(entries):
            first, second = left[pairs[part, 0]], right[pairs[part, 1]]
            own, other = first * second.sign(), first.sign() * second
            row = vectors.owners(own) + part.start
            found.append(np.column_stack([row, own.indices, own.data - 1, other.data - 1]))
        rows = np.concatenate(found)
        return rows[:, 0], rows[:, 1], rows[:, 2:]

    def _missed(self, pairs: Pairs, shared: Shared) -> np.ndarray:
        """(pairs, 2) by side: the surprise at the matched neighbours that the other end lacks."""
        missed = np.empty((len(pairs), 2))
        for end, side in enumerate(self.sides):
            entity, node, slot = side.edges.T
            expected = self.anchors.matched(end, side.n_nodes)[node] * (node < len(side))
            surprise = -np.log1p(-expected * self.agreement.repeat_rates(end)[slot])
            rows, edges = _distinct_edges(shared, end)
            share = self.anchors.chance[shared.anchor[rows]] / expected[edges].clip(1e-6)
            met = np.bincount(shared.pair[rows], surprise[edges] * share, len(pairs))
            missed[:, end] = np.bincount(entity, surprise, len(side))[pairs[:, end]] - met
        return missed.clip(0)


def _distinct_edges(shared: Shared, end: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row of `shared` with each of its edges on one side, once."""
    first = np.flatnonzero(np.diff(shared.all_rows, prepend=-1))
    other = shared.all_edges[:, 1 - end]
    kept = other == other[first][shared.all_rows]
    return shared.all_rows[kept], shared.all_edges[kept, end]


def _support(
    best: np.ndarray, rest: np.ndarray, number: np.ndarray, missed: np.ndarray
) -> dict[str, np.ndarray]:
    """Neighbours are far from independent, so each further one counts for less."""
    best, number, rest, fewer, more = (
        own.clip(0).astype(np.float32)
        for own in (best, number, rest, np.minimum(*missed.T), np.maximum(*missed.T))
    )
    return {
        "best_neighbour": best,
        "sure_neighbour": (best - 4).clip(0),
        "second_neighbour": np.log1p(rest),
        "more_neighbours": np.sqrt(rest + 1) - 1,
        "shared_part": number / (number + fewer + more + 1),
        "both_miss": np.log1p(fewer / (number + 1)),
        "one_misses": np.log1p(more / (number + 1)),
    }
