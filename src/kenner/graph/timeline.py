"""A dated graph laid out for kernels, and the view of it from one moment."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from kenner.graph.checking.checker import Checker
from kenner.graph.facts import both_ways, no_facts
from kenner.graph.graph import Graph
from kenner.graph.index import Index, group_by
from kenner.graph.times import facts_of
from kenner.support.parallel import kernel


class Timeline(NamedTuple):
    """Events as edges from both ends, sorted by time, directed relation and target.

    Adding or removing later events never changes the order of earlier ones.
    """

    source: np.ndarray  # (edges,) int32
    directed: np.ndarray
    target: np.ndarray
    time: np.ndarray  # (edges,) int64
    first_of_entity: np.ndarray  # (entities + 1,) into `by_entity`
    by_entity: np.ndarray  # (edges,) each source's edges, oldest first
    first_of_relation: np.ndarray  # (directed relations + 1,) into `by_relation`
    by_relation: np.ndarray

    @classmethod
    def of(cls, graph: Graph) -> "Timeline":
        edges, time = both_ways(facts_of(graph.history)), np.tile(graph.history[:, 3], 2)
        order = np.lexsort((edges[:, 0], edges[:, 2], edges[:, 1], time))
        source, directed, target = np.ascontiguousarray(edges[order].T)
        groups = group_by(source, len(graph.entities)), group_by(directed, 2 * len(graph.relations))
        return cls(source, directed, target, time[order], *groups[0], *groups[1])

    def first_times(self) -> np.ndarray:
        """(entities,) when each was first met; the largest integer if never."""
        first = np.full(len(self.first_of_entity) - 1, np.iinfo(np.int64).max)
        np.minimum.at(first, self.source, self.time)
        return first

    def of_relation(self, directed: int, end: int) -> np.ndarray:
        """The directed relation's edges before the time `end`, oldest first."""
        return earlier(self.time, self.first_of_relation, self.by_relation, directed, end)

    def of_entity(self, entity: int, end: int) -> np.ndarray:
        return earlier(self.time, self.first_of_entity, self.by_entity, entity, end)

    def events(self, edges: np.ndarray) -> np.ndarray:
        """(n, 4): each edge as source, directed relation, target and time."""
        return np.column_stack([part[edges] for part in self[:4]])


@kernel
def earlier(
    time: np.ndarray, first: np.ndarray, edges: np.ndarray, key: int, end: int
) -> np.ndarray:
    """Those of one entity's or relation's edges that lie before the time `end`."""
    low, high = first[key], first[key + 1]
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if time[edges[middle]] < end else (low, middle)
    return edges[first[key] : low]


@dataclass(frozen=True, eq=False, repr=False)
class Upcoming(Graph):
    """A dated graph just before some time: no fact of that time is known, and an entity that has
    not appeared yet is no answer."""

    unborn: np.ndarray = field(default_factory=lambda: np.empty(0, bool))  # (entities,)
    no_edges: Index | None = None  # shared, because a view is made for each time
    whole_checker: Checker | None = None  # the user's constraints speak of the facts of all times

    @classmethod
    def of(cls, graph: Graph) -> Self:
        names = graph.entities, graph.relations, graph.types
        no_edges = graph.index_of(no_facts())
        return cls(
            *names,
            typed=graph.typed,
            time_kind=graph.time_kind,
            time_zone=graph.time_zone,
            constraints=graph.constraints,
            no_edges=no_edges,
            whole_checker=graph.checker,
        )

    @property
    def checker(self) -> Checker:
        assert self.whole_checker is not None
        return self.whole_checker

    @property
    def index(self) -> Index:
        assert self.no_edges is not None
        return self.no_edges

    def settled(self, queries: np.ndarray) -> np.ndarray:
        return np.tile(self.unborn, (len(queries), 1))
