"""A graph as SHACL sees it, where facts, types and attributes are all statements.

A *node* is an entity's number. After those come the types that are no entities, then the literals.
Every set of nodes is a rising array.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from kenner.graph.constraint import Step, Steps
from kenner.graph.contents import Contents
from kenner.graph.facts import pair_keys
from kenner.graph.patterns import by_relation
from kenner.graph.spelling import RDF_TYPE, canonical, expanded_name
from kenner.support.caching import cached_property

SUBCLASS, OWL_CLASS = expanded_name("rdfs:subClassOf"), expanded_name("owl:Class")
NO_NODES = np.empty(0, np.int64)


class Walked(NamedTuple):
    """Facts seen from the end that a path starts at."""

    row: np.ndarray
    focus: np.ndarray
    value: np.ndarray


class Pairs:
    """Distinct (focus, value) pairs of nodes, in order."""

    def __init__(self, focus: np.ndarray, value: np.ndarray) -> None:
        self.keys = rising(pair_keys(focus, value))
        self.focus, self.value = self.keys >> 32, self.keys & 0xFFFFFFFF

    def __len__(self) -> int:
        return len(self.keys)

    def holds(self, focus: np.ndarray, value: np.ndarray) -> np.ndarray:
        return has(self.keys, pair_keys(focus, value))

    def counts(self, nodes: np.ndarray) -> np.ndarray:
        return np.asarray(self.focus.searchsorted(nodes, "right") - self.focus.searchsorted(nodes))

    def of(self, node: int) -> np.ndarray:
        return self.value[self.focus.searchsorted(node) : self.focus.searchsorted(node, "right")]

    def frame(self, focus: str = "focus", value: str = "value") -> pl.DataFrame:
        return pl.DataFrame({focus: self.focus, value: self.value})


class Statements:
    def __init__(self, graph: Contents) -> None:
        self.graph = graph
        self.first_literal = len(graph.entities) + len(graph.types)
        self._below: dict[tuple[str, ...], np.ndarray] = {}
        self._pairs: dict[tuple[Steps, bool], Pairs] = {}
        self._members: dict[tuple[tuple[str, ...], bool], np.ndarray] = {}

    @cached_property
    def _relations(self) -> dict[str, int]:
        """Also by canonical name, so that `rdf:type` is found however it is spelt."""
        ids = self.graph.relations.ids
        numbers = self.graph.relations.numbers(ids).tolist()  # a merged one has another's
        return {name: numbers[i] for own in (canonical(ids), ids) for i, name in enumerate(own)}

    @cached_property
    def type_nodes(self) -> np.ndarray:
        own = self.graph.entities.numbers(self.graph.types.ids)
        return np.where(own < 0, len(self.graph.entities) + np.arange(len(own)), own)

    @cached_property
    def _nodes(self) -> dict[str, int]:
        """It begins with the types, and gains each entity that is looked up."""
        ids, nodes = self.graph.types.ids, self.type_nodes.tolist()
        return {
            name: nodes[place] for own in (canonical(ids), ids) for place, name in enumerate(own)
        }

    def relation(self, predicate: str) -> int:
        """Its number, or -1."""
        return self._relations.get(predicate, -1)

    def knows(self, predicate: str) -> bool:
        is_type = expanded_name(predicate) == RDF_TYPE
        return is_type or predicate in self._relations or predicate in self.attributes

    def nodes(self, names: Sequence[str]) -> np.ndarray:
        """Of the types and entities that the graph has."""
        self.look_up(names)
        nodes = np.array([self._nodes[name] for name in names], np.int64)
        return rising(nodes[nodes >= 0])

    def look_up(self, names: Iterable[str]) -> None:
        """One search for many names is as quick as one for each."""
        if new := [name for name in dict.fromkeys(names) if name not in self._nodes]:
            numbers = self.graph.entities.numbers(pl.Series(new))
            self._nodes.update(zip(new, numbers.tolist(), strict=True))

    def names(self, nodes: np.ndarray, *, labels: bool = False) -> pl.Series:
        entities, types = self.graph.entities, self.graph.types
        parts = [own.shown if labels else own.ids for own in (entities, types)]
        if nodes.max(initial=0) >= self.first_literal:
            parts.append(self.literals["value"])
        return pl.concat(parts, rechunk=False).gather(nodes)

    @cached_property
    def literals(self) -> pl.DataFrame:
        """Row i (value, kind, number) is the node `first_literal` + i."""
        return self._numbered.unique("node", keep="first").sort("node")["value", "kind", "number"]

    @cached_property
    def _numbered(self) -> pl.DataFrame:
        """Two spellings of one number or date are one literal."""
        meaning = pl.struct(
            "kind", "number", text=pl.when(pl.col("number").is_null()).then("value")
        )
        node = meaning.rank("dense").cast(pl.Int64) + self.first_literal - 1
        return self.graph.attributes.with_columns(node=node)

    @cached_property
    def attributes(self) -> dict[str, pl.DataFrame]:
        """Each one's (entity, node)."""
        parts = self._numbered["attribute", "entity", "node"].partition_by(
            "attribute", as_dict=True
        )
        return {str(name): part for (name,), part in sorted(parts.items())}

    @cached_property
    def _facts(self) -> tuple[np.ndarray, np.ndarray]:
        """The known facts by relation, and where each relation's begin."""
        known = self.graph.known
        known = known[np.argsort(known[:, 1], kind="stable")]
        return known, known[:, 1].searchsorted(np.arange(len(self.graph.relations) + 1))

    def pairs(self, steps: Steps, *, individual: bool = False) -> Pairs:
        """`individual` leaves out the links between classes that stand for OWL's restrictions."""
        if (steps, individual) not in self._pairs:
            ends = [self._ends(step, individual) for step in steps]
            self._pairs[steps, individual] = Pairs(*np.vstack([np.empty((0, 2), int), *ends]).T)
        return self._pairs[steps, individual]

    def _ends(self, step: Step, individual: bool) -> np.ndarray:
        parts, (known, first) = [np.empty((0, 2), int)], self._facts
        if (relation := self.relation(step.predicate)) >= 0:
            facts = known[first[relation] : first[relation + 1]]
            parts.append(facts[self._counted(facts, step, individual), ::2])
        if expanded_name(step.predicate) == RDF_TYPE:
            entities, types = self.graph.typed.T
            parts.append(np.column_stack([entities, self.type_nodes[types]]))
        elif step.predicate in self.attributes:
            parts.append(self.attributes[step.predicate]["entity", "node"].to_numpy())
        return np.vstack(parts)[:, :: -1 if step.inverse else 1]

    def _counted(self, facts: np.ndarray, step: Step, individual: bool) -> np.ndarray:
        if individual and step.predicate in self.graph.rewritten:
            return ~has(self.members((OWL_CLASS,)), facts[:, 0])
        return np.ones(len(facts), bool)

    def walk(self, facts: np.ndarray, steps: Steps, *, individual: bool = False) -> Walked:
        parts = [np.empty((0, 3), int)]
        for step in steps:
            rows = np.flatnonzero(facts[:, 1] == self.relation(step.predicate))
            rows = rows[self._counted(facts[rows], step, individual)]
            parts.append(np.column_stack([rows, facts[rows][:, :: -2 if step.inverse else 2]]))
        return Walked(*np.vstack(parts).T)

    def facts_of(self, steps: Steps, focus: np.ndarray, value: np.ndarray) -> np.ndarray:
        """(steps, n, 3): the fact by which each step would join each pair."""
        facts = np.empty((len(steps), len(focus), 3), np.int64)
        for own, step in zip(facts, steps, strict=True):
            own[:, 0], own[:, 2] = (value, focus) if step.inverse else (focus, value)
            own[:, 1] = self.relation(step.predicate)
        return facts

    def are_stored(self, facts: np.ndarray) -> np.ndarray:
        stored, ids = np.zeros(len(facts), bool), self.graph.relations.ids
        for relation, own in by_relation(facts):
            stored[own] = self.pairs((Step(ids[relation]),)).holds(facts[own, 0], facts[own, 2])
        return stored

    @property
    def typing(self) -> Pairs:
        return self.pairs((Step(RDF_TYPE),))

    @cached_property
    def _upward(self) -> sparse.csr_array:
        return self._matrix(self.pairs((Step(SUBCLASS),)))

    @cached_property
    def _downward(self) -> sparse.csr_array:
        return self._upward.T.tocsr()

    @cached_property
    def _instances(self) -> sparse.csr_array:
        return self._matrix(self.typing).T.tocsr()

    def _matrix(self, pairs: Pairs) -> sparse.csr_array:
        own = pairs.value < self.first_literal
        links = np.ones(own.sum(), bool), (pairs.focus[own], pairs.value[own])
        return sparse.csr_array(links, (self.first_literal,) * 2)

    def above(self, classes: np.ndarray) -> np.ndarray:
        """The classes, with all their superclasses."""
        return _reached(self._upward, classes)

    def below(self, classes: np.ndarray) -> np.ndarray:
        return _reached(self._downward, classes)

    def subclasses(self, classes: tuple[str, ...]) -> np.ndarray:
        """The named classes, with all below them."""
        if classes not in self._below:
            self._below[classes] = self.below(self.nodes(classes))
        return self._below[classes]

    def topmost(self, classes: np.ndarray) -> np.ndarray:
        """Enough of the classes for all the others to lie below them."""
        top = classes[~has(rising(self._downward[classes].indices), classes)]
        return rising(top, classes[~has(self.below(top), classes)])

    def members(self, classes: tuple[str, ...], *, deep: bool = False) -> np.ndarray:
        """The instances of any of the classes or their subclasses; if `deep`, those classes too."""
        if (classes, deep) not in self._members:
            below = self.subclasses(classes)
            instances = self._instances[below].indices
            self._members[classes, deep] = rising(np.append(instances, below if deep else NO_NODES))
        return self._members[classes, deep]

    def classes_of(self, nodes: np.ndarray, *, deep: bool = False) -> np.ndarray:
        """All that any of the nodes is a member of."""
        stated = self.typing.value[has(nodes, self.typing.focus)]
        return self.above(np.append(stated, nodes if deep else NO_NODES))


def has(nodes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Whether each of `wanted` is in the rising `nodes`."""
    if not len(nodes):
        return np.zeros(len(wanted), bool)
    return np.asarray(nodes[nodes.searchsorted(wanted).clip(max=len(nodes) - 1)] == wanted)


def rising(*parts: np.ndarray) -> np.ndarray:
    """The distinct numbers, none of them negative."""
    numbers = np.sort(np.concatenate([NO_NODES, *parts]))
    return numbers[np.diff(numbers, prepend=-1) != 0]


def incidence(sets: Sequence[np.ndarray], n_nodes: int) -> sparse.csr_array:
    """(nodes, sets): 1 where the node is in the set."""
    first = np.cumsum([0, *map(len, sets)])
    parts = np.ones(first[-1], np.int32), np.concatenate([NO_NODES, *sets]), first
    return sparse.csc_array(parts, (n_nodes, len(sets))).tocsr()


def _reached(links: sparse.csr_array, start: np.ndarray) -> np.ndarray:
    seen = fresh = rising(start[start < links.shape[0]])
    while links.nnz and len(fresh):
        onward = rising(links[fresh].indices)
        fresh = onward[~has(seen, onward)]
        seen = rising(seen, fresh)
    return seen
