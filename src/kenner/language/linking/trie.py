"""A prefix trie of tokenised names in four flat arrays.

Nodes are numbered level by level, so a node's children are neighbours, sorted by their token.
"""

from typing import NamedTuple

import numpy as np

from kenner.io.schema import Array, Record

ROOT = 0


class Trie(NamedTuple):
    """8 bytes a node and 8 a name. Each name must end in a token that stands nowhere else."""

    token: np.ndarray  # (nodes,) the one that leads to the node
    first_child: np.ndarray  # (nodes + 1,)
    leaf: np.ndarray  # (names,) sorted
    entity: np.ndarray  # (names,) whose name ends at that leaf

    @classmethod
    def build(cls, tokens: np.ndarray, lengths: np.ndarray, entities: np.ndarray) -> "Trie":
        """From all names' tokens, end to end. O(tokens · log names)."""
        width = int(tokens.max()) + 1
        starts = np.cumsum(lengths, dtype=np.int64) - lengths
        node, going = np.zeros(len(lengths), np.int64), np.arange(len(lengths))
        levels, parents, nodes = [np.zeros(1, np.int32)], [], 1
        for depth in range(int(lengths.max())):
            going = going[lengths[going] > depth]
            edges = node[going] * width + tokens[starts[going] + depth]
            distinct, which = np.unique(edges, return_inverse=True)
            node[going], nodes = nodes + which, nodes + len(distinct)
            levels.append((distinct % width).astype(np.int32))
            parents.append((distinct // width).astype(np.int32))
        children = np.bincount(np.concatenate(parents), minlength=nodes)
        first_child = np.cumsum(np.concatenate([[1], children]), dtype=np.int32)
        # Two names of one entity may be tokenised alike, and must not count twice.
        leaf, entity = np.divmod(np.unique(node << 32 | entities), 1 << 32)
        return cls(
            np.concatenate(levels), first_child, leaf.astype(np.int32), entity.astype(np.int32)
        )

    def children(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(place of the parent in `nodes`, child), for all the children."""
        return _ranges(self.first_child[nodes], self.first_child[nodes + 1])

    def is_leaf(self, nodes: np.ndarray) -> np.ndarray:
        return self.first_child[nodes] == self.first_child[nodes + 1]

    def bearers(self, leaves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(place in `leaves`, entity), for all who bear those names."""
        wanted = leaves.astype(np.int32)  # else NumPy converts all of `leaf`
        place, names = _ranges(
            *(np.searchsorted(self.leaf, wanted, side) for side in ("left", "right"))
        )
        return place, self.entity[names]

    def checked(self) -> "Trie":
        """Raise ValueError unless every walk ends, within the arrays."""
        nodes, first = len(self.token), self.first_child
        is_whole = len(first) == nodes + 1 and (first[0], first[-1]) == (1, nodes)
        if not (is_whole and len(self.leaf) and (first[1:] >= first[:-1]).all()):
            raise ValueError("its arrays are no trie")
        return self


SCHEMA = Record(
    Trie,
    {
        "token": Array(np.int32, (None,), below="tokens"),
        "first_child": Array(np.int32, (None,)),
        "leaf": Array(np.int32, ("names",)),
        "entity": Array(np.int32, ("names",), below="entities"),
    },
)


def _ranges(first: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sizes = last - first
    owner = np.repeat(np.arange(len(first)), sizes)
    return owner, np.arange(len(owner)) + (first - (np.cumsum(sizes) - sizes))[owner]
