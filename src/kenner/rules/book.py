"""Path rules, and the prefix trees in which rules with a common start share their walk."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from kenner.support.caching import cached_property

LONGEST = 6  # steps in a body
# Added to a rule's count of predictions, so that 2 out of 2 is not certainty.
DOUBT = 10


class Trie(NamedTuple):
    """For each asked step, the tree of its rules' bodies, as nodes in depth-first order."""

    first_node: np.ndarray  # (steps + 1,)
    directed: np.ndarray  # (nodes,)
    depth: np.ndarray  # (nodes,) from 1
    after: np.ndarray  # (nodes,) the first node past this one's subtree
    rule: np.ndarray  # (nodes,) the rule that ends here, or -1


@dataclass(frozen=True, eq=False)
class RuleBook:
    """Rule i: if `body[i]` leads from x to y, then y answers (x, `head[i]`). Sorted by both."""

    head: np.ndarray  # (rules,) int32 steps
    body: np.ndarray  # (rules, LONGEST) int32 steps, padded with -1
    support: np.ndarray  # (rules,) int32: predictions that were stored facts
    predictions: np.ndarray  # (rules,) int32: counted from entities that have the head step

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

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], n_directed: int) -> "RuleBook":
        book = cls(*(arrays[f"rules.{part.name}"] for part in fields(cls)))
        book.check(n_directed)
        return book

    def arrays(self) -> dict[str, np.ndarray]:
        return {f"rules.{part.name}": getattr(self, part.name) for part in fields(self)}

    def __len__(self) -> int:
        return len(self.head)

    def check(self, n_directed: int) -> None:
        """Raise ValueError unless these are sorted rules over `n_directed` steps."""
        used = self.body >= 0
        if len(self) and not (
            self.body.shape == (len(self), LONGEST)
            and self.support.shape == self.predictions.shape == self.head.shape
            and 0 <= self.head.min() <= max(self.head.max(), self.body.max()) < n_directed
            and (np.diff(self.head) >= 0).all()
            and (used[:, :-1] >= used[:, 1:]).all()
        ):
            raise ValueError("the rules do not match the graph")

    def select(self, rules: np.ndarray) -> "RuleBook":
        return RuleBook.of(*(column[rules] for column in self._columns))

    @property
    def _columns(self) -> tuple[np.ndarray, ...]:
        return self.head, self.body, self.support, self.predictions

    @cached_property
    def confidence(self) -> np.ndarray:
        return (self.support / (self.predictions + DOUBT)).astype(np.float32)

    @cached_property
    def length(self) -> np.ndarray:
        return (self.body >= 0).sum(axis=1)

    def trie(self, n_directed: int) -> Trie:
        keys = np.column_stack([self.head, self.body])
        differs = np.diff(keys, axis=0, prepend=-2) != 0
        # A rule opens a node at each step from the first that differs from the rule before it.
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
