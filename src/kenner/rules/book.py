"""Path rules, and the prefix trees in which rules with a common start share their walk."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kenner.io.schema import Array, As, Record
from kenner.support.caching import cached_property

LONGEST = 6  # hops in a body
# Added to a rule's count of predictions, so that 2 out of 2 is not certainty.
SMOOTHING = 10


class Trie(NamedTuple):
    """For each head, the tree of its rules' bodies, as nodes in depth-first order."""

    first_node: np.ndarray  # (directed relations + 1,)
    directed: np.ndarray  # (nodes,)
    depth: np.ndarray  # (nodes,) from 1
    after: np.ndarray  # (nodes,) the first node past this one's subtree
    rule: np.ndarray  # (nodes,) the rule that ends here, or -1


@dataclass(frozen=True, eq=False)
class RuleBook:
    """Rule i: if `body[i]` leads from x to y, then y answers (x, `head[i]`). Sorted by both."""

    head: np.ndarray  # (rules,) int32 directed relations
    body: np.ndarray  # (rules, LONGEST) int32 directed relations, padded with -1
    support: np.ndarray  # (rules,) int32: predictions that were stored facts
    predictions: np.ndarray  # (rules,) int32: counted from entities that have the head relation

    @classmethod
    def of(
        cls, head: np.ndarray, body: np.ndarray, support: np.ndarray, predictions: np.ndarray
    ) -> "RuleBook":
        order = np.lexsort((*body.T[::-1], head))
        return cls(*(part[order].astype(np.int32) for part in (head, body, support, predictions)))

    @classmethod
    def uncounted(cls, directed: int, bodies: np.ndarray) -> "RuleBook":
        """A rule for each distinct body."""
        bodies = np.unique(bodies.reshape(-1, LONGEST), axis=0)
        zeros = np.zeros(len(bodies), np.int32)
        return cls.of(zeros + directed, bodies, zeros, zeros)

    @classmethod
    def joined(cls, books: list["RuleBook"]) -> "RuleBook":
        columns = zip(*(book._columns for book in books), strict=True)
        return cls.of(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.head)

    def select(self, rules: np.ndarray) -> "RuleBook":
        return RuleBook.of(*(column[rules] for column in self._columns))

    @property
    def _columns(self) -> tuple[np.ndarray, ...]:
        return self.head, self.body, self.support, self.predictions

    @cached_property
    def confidence(self) -> np.ndarray:
        return (self.support / (self.predictions + SMOOTHING)).astype(np.float32)

    @cached_property
    def length(self) -> np.ndarray:
        return (self.body >= 0).sum(axis=1)

    def trie(self, n_directed: int) -> Trie:
        keys = np.column_stack([self.head, self.body])
        differs = np.diff(keys, axis=0, prepend=-2) != 0
        # A rule opens a node at each hop from the first that differs from the rule before it.
        opens = np.logical_or.accumulate(differs, axis=1)[:, 1:] & (self.body >= 0)
        rule, position = np.nonzero(opens)
        depth = position + 1
        after = np.empty(len(rule), np.int32)
        for level in range(1, LONGEST + 1):
            ends = np.append(np.flatnonzero(depth <= level), len(rule))
            nodes = np.flatnonzero(depth == level)
            after[nodes] = ends[np.searchsorted(ends, nodes, side="right")]
        return Trie(
            first_node=np.searchsorted(self.head[rule], np.arange(n_directed + 1)).astype(np.int32),
            directed=self.body[rule, position],
            depth=depth.astype(np.int32),
            after=after,
            rule=np.where(depth == self.length[rule], rule, -1).astype(np.int32),
        )


def _checked(head: np.ndarray, body: np.ndarray, **counts: np.ndarray) -> RuleBook:
    used = body >= 0
    if (np.diff(head) < 0).any() or (used[:, :-1] < used[:, 1:]).any():
        raise ValueError("the rules are out of order")
    return RuleBook(head, body, **counts)


RULES = Record(
    _checked,
    {
        "rules.head": As("head", Array(np.int32, ("rules",), below="directed")),
        "rules.body": As("body", Array(np.int32, ("rules", LONGEST), below="directed", least=-1)),
        "rules.support": As("support", Array(np.int32, ("rules",))),
        "rules.predictions": As("predictions", Array(np.int32, ("rules",))),
    },
)
