"""The graph, with the indexes that answer questions about its facts."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from kenner.graph.deprecation import successors
from kenner.graph.facts import forward_edges, without
from kenner.graph.merging import Mergeable
from kenner.graph.spelling import RDF_TYPE
from kenner.support.caching import cached_property
from kenner.support.sizes import is_large

if TYPE_CHECKING:
    from kenner.graph.checking.checker import Checker
    from kenner.graph.index import Index
    from kenner.graph.patterns import Patterns


@dataclass
class _Built:
    """An index, shared by all copies of a graph that have the same facts and sizes."""

    facts: np.ndarray | None = None
    sizes: tuple[int, int] = (0, 0)
    index: "Index | None" = None


@dataclass(frozen=True, eq=False, repr=False)
class Graph(Mergeable):
    """An immutable knowledge graph. `Contents` lists what it holds."""

    _built: _Built = field(default_factory=_Built)

    def __post_init__(self) -> None:
        sizes = len(self.entities), len(self.relations)
        if self._built.facts is not self.facts or self._built.sizes != sizes:
            object.__setattr__(self, "_built", _Built(self.facts, sizes))

    @property
    def is_described(self) -> bool:
        """Whether any entity has a type or an attribute."""
        return bool(len(self.typed) or self.attributes.height)

    @cached_property
    def looping_relations(self) -> np.ndarray:
        """Those that link some entity to itself."""
        return np.unique(self.facts[self.facts[:, 0] == self.facts[:, 2], 1])

    @cached_property
    def successors(self) -> np.ndarray:
        """For each entity, the one to use today: itself, unless it is deprecated."""
        return successors(self)

    def in_current_terms(self, facts: np.ndarray) -> np.ndarray:
        """The unknown facts that these become when each deprecated term gives way."""
        current = facts.copy()
        current[:, ::2] = self.successors[facts[:, ::2]]
        makes_loop = (current[:, 0] == current[:, 2]) & (facts[:, 0] != facts[:, 2])
        current = current[(current >= 0).all(axis=1) & ~makes_loop]
        return without(current[~np.logical_or(*self.status(current))], self.retracted)

    def has_deprecated(self, facts: np.ndarray) -> np.ndarray:
        return np.asarray((self.successors[facts[:, ::2]] != facts[:, ::2]).any(axis=1))

    def demote_self(self, queries: np.ndarray, scores: np.ndarray) -> None:
        """Put each asked entity last in its row, unless the relation links some entity to itself.

        Under a symmetric relation, most models put each entity nearest to itself.
        """
        rows = np.flatnonzero(~np.isin(queries[:, 1] // 2, self.looping_relations))
        scores[rows, queries[rows, 0]] = scores[rows].min(axis=1)

    @cached_property
    def index(self) -> "Index":
        """Of the evidence."""
        if self._built.index is None:
            self._built.index = self.index_of(self.facts)
        return self._built.index

    def with_index(self, index: "Index") -> "Graph":
        """This graph, spared building the index that it was saved with."""
        index.check(len(self.entities), len(self.facts))
        return replace(self, _built=replace(self._built, index=index))

    def index_of(self, facts: np.ndarray) -> "Index":
        from kenner.graph.index import build_index  # reading a graph should not wait for Numba

        return build_index(facts, len(self.entities), len(self.relations))

    @cached_property
    def patterns(self) -> "Patterns":
        """Of the known facts. On a large graph the few validation facts are not worth an index."""
        from kenner.graph.patterns import Patterns

        is_whole = not len(self.valid) or is_large(len(self.entities))
        return Patterns(self.index if is_whole else self.index_of(self.known))

    @cached_property
    def checker(self) -> "Checker":
        """Of the user's constraints."""
        from kenner.graph.checking.checker import Checker

        return Checker.of(self, self.constraints)

    @cached_property
    def _true_indexes(self) -> list["Index"]:
        return [self.index, self.index_of(self.valid)] if len(self.valid) else [self.index]

    @cached_property
    def _false_indexes(self) -> list["Index"]:
        return [self.index_of(self.false)] if len(self.false) else []

    def status(self, facts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of `facts` are known to be true, and which to be false."""
        edges, none = forward_edges(facts), np.zeros(len(facts), bool)
        true, false = (
            np.logical_or.reduce([none, *(index.holds(edges) for index in indexes)])
            for indexes in (self._true_indexes, self._false_indexes)
        )
        return true, false

    def answer_counts(self, queries: np.ndarray) -> np.ndarray:
        """How many answers to each query are known to be true."""
        return np.sum([index.answer_counts(queries) for index in self._true_indexes], axis=0)

    def known_answers(self, entity: int, directed: int) -> np.ndarray:
        return np.concatenate([index.answers(entity, directed) for index in self._true_indexes])

    def settled(self, queries: np.ndarray) -> np.ndarray:
        """(q, entities) bool: the answers to each query that are known to be true or false.

        So are the entities that were merged away.
        """
        marks = np.zeros((len(queries), len(self.entities)), bool)
        marks[:, self.entities.gone] = True
        for index in self._true_indexes + self._false_indexes:
            index.mark_answers(queries, marks)
        return marks

    def summary(self) -> dict[str, Any]:
        """What `kenner inspect` reports."""
        times = np.unique(self.history[:, 3])
        span = self.time_texts(times[[0, -1]]).to_list() if len(times) else [None, None]
        return {
            "facts": len(self.events if self.time_kind else self.facts),
            "entities": len(self.entities) - len(self.entities.gone),
            "relations": len(self.relations) - len(self.relations.gone),
            "validation_facts": len(self.valid) + len(self.valid_events),
            "times": len(times),
            "first_time": span[0],
            "last_time": span[1],
            "labels": self.entities.table["label"].filter(self.entities.is_kept).count(),
            "types": len(self.types),
            "attribute_values": self.attributes.height,
            "understood": list(self.understood),
            "notices": list(self.notices),
        }

    def to_frame(self) -> pl.DataFrame:
        """The facts by name, with their times if they are dated."""
        if self.time_kind:
            return self.name(self.events).with_columns(self.time_texts(self.events[:, 3]))
        return self.name(self.facts)

    def attribute(self, entity: int, name: str) -> str:
        """The entity's values of one attribute, as written."""
        return ", ".join(self.attributes.filter(entity=entity, attribute=name)["value"])

    @cached_property
    def type_relation(self) -> int:
        """The number of `rdf:type`, or -1."""
        return int(self.relations.numbers(pl.Series([RDF_TYPE]))[0])

    def members(self, type_name: str) -> np.ndarray:
        """The entities of a type, given in an entity table or by `rdf:type` facts."""
        known = self.known
        stated = known[known[:, 1] == self.type_relation]
        class_names = self.entities.table[np.unique(stated[:, 2])]
        types = self.types.extended(class_names["id"], class_names)
        wanted = types.find(type_name)
        classes = types.numbers(self.entities.ids.gather(stated[:, 2]))
        return np.union1d(self.typed[self.typed[:, 1] == wanted, 0], stated[classes == wanted, 0])

    def __repr__(self) -> str:
        entities, relations = (len(own) - len(own.gone) for own in (self.entities, self.relations))
        return f"Graph(facts={len(self.facts)}, {entities=}, {relations=})"
