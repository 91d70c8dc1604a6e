"""Holding out what was added since an earlier export, to learn from it and to be measured on it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kenner.evaluation.splits import Split, is_reserved
from kenner.graph.facts import pair_keys, without
from kenner.graph.graph import Graph
from kenner.graph.index import Index

FEWEST_ADDED = 20  # facts; with fewer, nothing is learned from them or measured on them
_MOST_HELD_OUT, _LARGEST_SHARE = 5000, 0.25  # of the graph's facts
_PARTS, _GROUPS = 8, 4
_MOST_REPORTED, _REPORTED_SHARE = 1500, 0.1  # queries; of the graph's


class Difference(NamedTuple):
    added: np.ndarray  # (n, 3) new facts among the entities and relations of those that stayed
    about_new: int  # the other new facts
    stayed: int


def difference(graph: Graph, earlier: np.ndarray) -> Difference:
    """A new entity's facts were never missing, and holding them out would cut it off."""
    new = without(graph.facts, earlier)
    stayed = without(graph.facts, new)
    is_old = np.isin(new[:, [0, 2]], stayed[:, [0, 2]]).all(axis=1) & np.isin(
        new[:, 1], stayed[:, 1]
    )
    return Difference(new[is_old], int((~is_old).sum()), len(stayed))


@dataclass(frozen=True, eq=False)
class AdditionSplit:
    """The added facts in parts, each to be ranked with all the others as evidence.

    Their queries fall into groups. Those of one group are ranked by what the others taught.
    """

    graph: Graph
    added: np.ndarray  # (n, 3)
    part: np.ndarray  # (n,) -1 for those that are never held out
    answers: Index  # of those that are held out
    group: np.ndarray  # (queries of `answers`,)
    reported: np.ndarray  # (queries of `answers`,) bool

    n_parts, n_groups = _PARTS, _GROUPS

    @classmethod
    def of(cls, graph: Graph, added: np.ndarray, seed: int) -> "AdditionSplit":
        rng = np.random.default_rng(seed)
        ends = np.sort(added[:, [0, 2]], axis=1)  # twins share them, and so their part
        pair = np.unique(ends, axis=0, return_inverse=True)[1].ravel()
        place = rng.permutation(pair.max() + 1)[pair]
        most = int(np.clip(_LARGEST_SHARE * len(graph.facts), 1, _MOST_HELD_OUT))
        held = place <= np.sort(place)[:most][-1]
        answers = graph.index_of(added[held])
        turn = rng.permutation(len(answers.queries))
        # Each query that is reported on is one fewer for the other folds to teach.
        affordable = min(_MOST_REPORTED, _REPORTED_SHARE * len(graph.index.group_source))
        part = np.where(held, place % _PARTS, -1)
        return cls(graph, added, part, answers, turn % _GROUPS, turn < affordable)

    @property
    def rest(self) -> Graph:
        """Without any part: what the evidence is trained on."""
        return replace(self.graph, facts=without(self.graph.facts, self.added[self.part >= 0]))

    def parts(self) -> Iterator[Split]:
        for number in np.unique(self.part[self.part >= 0]):
            held_out = self.added[self.part == number]
            yield Split(replace(self.graph, facts=without(self.graph.facts, held_out)), held_out)

    def groups(self, queries: np.ndarray) -> np.ndarray:
        """The group of each query of a held-out fact."""
        return np.asarray(self.group[np.searchsorted(_keys(self.answers.queries), _keys(queries))])

    def is_reported(self, queries: np.ndarray) -> np.ndarray:
        return np.isin(_keys(queries), _keys(self.answers.queries[self.reported]))

    def is_reserved(self, queries: np.ndarray) -> np.ndarray:
        """The queries that the folds of random facts must not teach."""
        return np.asarray(is_reserved(queries) | self.is_reported(queries))


def _keys(queries: np.ndarray) -> np.ndarray:
    return pair_keys(queries[:, 0], queries[:, 1])
