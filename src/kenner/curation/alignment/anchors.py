"""Anchors: the pairs of nodes that are taken to be one, and that lend their neighbours support."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from kenner.curation.alignment.sides import Side
from kenner.curation.matching.names import squashed
from kenner.curation.matching.pairs import Pairs, keys_of, looked_up, places
from kenner.graph.facts import pair_keys

LEAST_CHANCE = 0.05
_SHORTEST, _LONG = 3, 9  # characters of a value: any two columns share short ones


@dataclass(frozen=True)
class Anchors:
    nodes: Pairs  # the pairs of entities come first, sorted
    chance: np.ndarray
    rarity: np.ndarray  # from 0 to 1: how seldom such a value is in two graphs by accident
    n_matches: int = 0  # the pairs of entities
    # For two of those that support each other, by `pair_keys`: the first's chance without that.
    _mutual: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    _apart: np.ndarray = field(default_factory=lambda: np.empty(0))

    @classmethod
    def of_values(cls, sides: tuple[Side, Side]) -> "Anchors":
        """Equal values; and a value with the entity of that name, since graphs differ in that."""
        left, right = map(_keyed_nodes, sides)
        pairs = pl.concat(
            [
                left.filter("is_value").join(right, on="key"),
                left.filter(~pl.col("is_value")).join(right.filter("is_value"), on="key"),
            ]
        ).sort("node", "node_right")
        length = pairs["key"].str.len_bytes().to_numpy().astype(float)
        rarity = ((length - _SHORTEST) / (_LONG - _SHORTEST)).clip(0, 1)
        nodes = pairs.select("node", "node_right").to_numpy().astype(np.int32)
        return cls(nodes, np.ones(len(nodes)), rarity)

    def with_matches(
        self, pairs: Pairs, chance: np.ndarray, supported: tuple[np.ndarray, Pairs, np.ndarray]
    ) -> "Anchors":
        """These values and the likely `pairs`.

        `supported` has rows of `pairs`, a pair that supports each, and its chance without that.
        """
        kept = np.flatnonzero(chance >= LEAST_CHANCE)
        rows, supporters, apart = supported
        first, second = places(kept, rows), places(keys_of(pairs[kept]), keys_of(supporters))
        mutual = np.flatnonzero((first >= 0) & (second >= 0))
        keys = pair_keys(first[mutual], second[mutual])
        order = np.argsort(keys)
        return Anchors(
            np.concatenate([pairs[kept], self.nodes]),
            np.concatenate([chance[kept], self.chance]),
            np.concatenate([np.ones(len(kept)), self.rarity]),
            len(kept),
            keys[order],
            apart[mutual[order]],
        )

    def apart_from(self, anchors: np.ndarray, pairs: Pairs) -> np.ndarray:
        """Each anchor's chance less what it owes to the pair, so that no two prove each other."""
        supporter = places(keys_of(self.nodes[: self.n_matches]), keys_of(pairs))
        rows, chance = np.flatnonzero(supporter >= 0), self.chance[anchors]
        keys = pair_keys(anchors[rows], supporter[rows])
        chance[rows] = np.minimum(chance[rows], looked_up(self._mutual, self._apart, keys, 1))
        return chance

    def matched(self, side: int, n_nodes: int) -> np.ndarray:
        """(nodes,) the chance that each node of one side has an anchor."""
        return np.bincount(self.nodes[:, side], self.chance, n_nodes).clip(0, 1)


def _keyed_nodes(side: Side) -> pl.DataFrame:
    """The values, and the entities whose name no other has."""
    nodes = pl.concat([squashed(side.names), side.values]).to_frame("key").with_row_index("node")
    nodes = nodes.with_columns(is_value=pl.col("node") >= len(side))
    return nodes.filter(pl.len().over("key", "is_value") == 1, pl.col("key") != "")
