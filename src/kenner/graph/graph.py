"""The graph: numbered facts, with the names, types and attributes of what they join."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from kenner.graph.facts import distinct, forward_edges, fully_named, no_facts, without
from kenner.graph.names import Names
from kenner.graph.tables import ATTRIBUTE_SCHEMA, Tables
from kenner.graph.times import (
    DATE,
    STEP,
    distinct_events,
    events_without,
    facts_of,
    no_events,
    time_text,
)
from kenner.support.caching import cached_property
from kenner.support.errors import InputError
from kenner.support.sizes import is_large

if TYPE_CHECKING:
    from kenner.graph.index import Index
    from kenner.graph.patterns import Patterns

RDF_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_TIME_KINDS = {None: "no times", DATE: "dates", STEP: "whole numbers as times"}
_NUMBERED_ATTRIBUTES = pl.Schema({**ATTRIBUTE_SCHEMA, "entity": pl.Int32()})


@dataclass
class _Built:
    """An index, shared by all copies of a graph that have the same facts and sizes."""

    facts: np.ndarray | None = None
    sizes: tuple[int, int] = (0, 0)
    index: "Index | None" = None


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """An immutable knowledge graph. No fact is in two of its four sets of facts.

    In a dated graph `facts` holds what happened at any time, and the other three are empty.
    """

    entities: Names = field(default_factory=lambda: Names.empty("entity"))
    relations: Names = field(default_factory=lambda: Names.empty("relation"))
    types: Names = field(default_factory=lambda: Names.empty("type"))
    # Each is (n, 3) int32: head, relation, tail; distinct and sorted.
    facts: np.ndarray = field(default_factory=no_facts)  # the evidence
    valid: np.ndarray = field(default_factory=no_facts)  # known to be true, but never evidence
    false: np.ndarray = field(default_factory=no_facts)  # known to be false
    retracted: np.ndarray = field(default_factory=no_facts)  # once stored, now unknown
    weighted: np.ndarray = field(default_factory=no_facts)  # the facts that came with a weight
    weights: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))  # one for each
    # The relations whose facts hold both ways. Each of the four sets has both directions of them.
    undirected: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    # (n, 2) int32: entity, type; distinct and sorted.
    typed: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.int32))
    attributes: pl.DataFrame = field(default_factory=_NUMBERED_ATTRIBUTES.to_frame)
    time_kind: str | None = None  # see `kenner.graph.times`
    events: np.ndarray = field(default_factory=no_events)
    valid_events: np.ndarray = field(default_factory=no_events)  # history like the others
    understood: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    _built: _Built = field(default_factory=_Built)

    def __post_init__(self) -> None:
        sizes = len(self.entities), len(self.relations)
        if self._built.facts is not self.facts or self._built.sizes != sizes:
            object.__setattr__(self, "_built", _Built(self.facts, sizes))

    @classmethod
    def from_tables(cls, tables: Tables) -> "Graph":
        return cls().extended(tables)

    def extended(self, tables: Tables) -> "Graph":
        """This graph with everything in `tables` added. Existing numbers stay as they are."""
        rows = pl.concat([tables.facts, tables.valid], how="diagonal")
        described = [tables.entities["id"], tables.types["entity"], tables.attributes["entity"]]
        named = replace(
            self,
            entities=self.entities.extended(
                pl.concat([rows["head"].unique(), rows["tail"].unique(), *described]),
                tables.entities,
            ),
            relations=self.relations.extended(rows["relation"], tables.relations),
            types=self.types.extended(tables.types["type"], tables.type_names),
        )
        if rows.height and len(self.facts):
            self.check_time_kind(tables.time_kind)
        add = named._with_events if tables.time_kind else named._with_facts
        grown, n_distinct, overlap = add(tables)

        notices = list(tables.notices)
        if repeats := tables.facts.height - n_distinct:
            notices.append(f"Rows that repeat an earlier fact count once: {repeats:,}.")
        if overlap:
            notices.append(
                f"Validation facts that are also training facts are used for training: {overlap:,}."
            )
        return replace(
            grown,
            typed=named._typed_with(tables.types),
            attributes=named._attributes_with(tables.attributes),
            understood=tuple(tables.understood),
            notices=tuple(notices),
        )

    def _with_facts(self, tables: Tables) -> tuple["Graph", int, int]:
        """Also how many distinct facts `tables` has, and how many of its `valid` ones are held."""
        added, added_valid = (distinct(self.number(part)) for part in (tables.facts, tables.valid))
        facts = distinct(self.facts, added)
        fresh_valid = without(added_valid, facts)
        asserted = np.concatenate([added, added_valid])
        grown = replace(
            self,
            facts=facts,
            valid=distinct(without(self.valid, added), fresh_valid),
            false=without(self.false, asserted),
            retracted=without(self.retracted, asserted),
        )
        return grown, len(added), len(added_valid) - len(fresh_valid)

    def _with_events(self, tables: Tables) -> tuple["Graph", int, int]:
        added, added_valid = (
            distinct_events(self.number_events(part)) for part in (tables.facts, tables.valid)
        )
        events = distinct_events(self.events, added)
        fresh_valid = events_without(added_valid, events)
        valid = distinct_events(events_without(self.valid_events, added), fresh_valid)
        dated = replace(self, time_kind=tables.time_kind).with_history(events, valid)
        return dated, len(added), len(added_valid) - len(fresh_valid)

    def with_history(self, events: np.ndarray, valid_events: np.ndarray) -> "Graph":
        facts = distinct(facts_of(events), facts_of(valid_events))
        return replace(self, facts=facts, events=events, valid_events=valid_events)

    def check_time_kind(self, kind: str | None) -> None:
        if kind != self.time_kind:
            own, given = _TIME_KINDS[self.time_kind], _TIME_KINDS[kind]
            raise InputError(f"the graph's facts have {own}, but the given ones have {given}.")

    def undated(self) -> "Graph":
        """The same facts without their times."""
        if self.time_kind is None:
            return self
        facts = distinct(facts_of(self.events))
        valid = without(self.facts, facts)
        timeless = {"time_kind": None, "events": no_events(), "valid_events": no_events()}
        return replace(self, facts=facts, valid=valid, **timeless)  # type: ignore[arg-type]

    @cached_property
    def history(self) -> np.ndarray:
        """All events, the validation ones too."""
        return distinct_events(self.events, self.valid_events)

    def merged(self, other: "Graph") -> "Graph":
        """This graph with everything in `other` added, matching them by id."""
        if not len(self.entities):
            return other
        entities = other.entities
        tables = Tables(
            facts=other._rows(other.events if other.time_kind else other.facts),
            valid=other._rows(other.valid_events if other.time_kind else other.valid),
            time_kind=other.time_kind,
            entities=entities.table,
            relations=other.relations.table,
            type_names=other.types.table,
            types=pl.DataFrame(
                {
                    "entity": entities.at(other.typed[:, 0]),
                    "type": other.types.at(other.typed[:, 1]),
                }
            ),
            attributes=other.attributes.with_columns(
                entity=entities.ids.gather(other.attributes["entity"])
            ),
        )
        both = self.extended(tables)
        false = both.number(other.name(other.false))
        return both.denying(false[fully_named(false)])

    def retracting(self, facts: np.ndarray) -> "Graph":
        """This graph without `facts`, or events. Those that it did not hold are ignored."""
        if self.time_kind:
            return self.with_history(
                *(events_without(e, facts) for e in (self.events, self.valid_events))
            )
        held = without(facts, without(facts, self.known))
        return replace(
            self,
            facts=without(self.facts, held),
            valid=without(self.valid, held),
            retracted=distinct(self.retracted, held),
        )

    def denying(self, facts: np.ndarray) -> "Graph":
        """This graph with `facts` known to be false."""
        if self.time_kind and len(facts):
            raise InputError(
                "a dated graph takes no false facts: whatever it does not list did not happen. "
                "Leave --false out, or ignore the times with --no-time."
            )
        rest = self.retracting(facts)
        return replace(
            rest, false=distinct(self.false, facts), retracted=without(rest.retracted, facts)
        )

    @property
    def known(self) -> np.ndarray:
        """All facts known to be true."""
        return np.concatenate([self.facts, self.valid])

    @property
    def is_described(self) -> bool:
        """Whether any entity has a type or an attribute."""
        return bool(len(self.typed) or self.attributes.height)

    @cached_property
    def looping_relations(self) -> np.ndarray:
        """Those that link some entity to itself."""
        return np.unique(self.facts[self.facts[:, 0] == self.facts[:, 2], 1])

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
        """(q, entities) bool: the answers to each query that are known to be true or false."""
        marks = np.zeros((len(queries), len(self.entities)), bool)
        for index in self._true_indexes + self._false_indexes:
            index.mark_answers(queries, marks)
        return marks

    def number(self, rows: pl.DataFrame, *, labels: bool = False) -> np.ndarray:
        """(n, 3) numbers of named rows, negative for unknown names."""
        look_up = Names.match if labels else Names.numbers
        columns = [look_up(names, rows[role]) for role, names in self.roles.items()]
        return np.column_stack(columns)

    def number_events(self, rows: pl.DataFrame, *, labels: bool = False) -> np.ndarray:
        """(n, 4): as `number`, followed by the time."""
        times = rows.get_column("time", default=pl.Series(dtype=pl.Int64)).to_numpy()
        return np.column_stack([self.number(rows, labels=labels), times]).astype(np.int64)

    def time_texts(self, times: np.ndarray) -> pl.Series:
        distinct_times, which = np.unique(times, return_inverse=True)
        texts = [time_text(time, self.time_kind or "") for time in distinct_times.tolist()]
        return pl.Series("time", texts, pl.String).gather(which)

    def _rows(self, facts: np.ndarray) -> pl.DataFrame:
        """Facts or events as `Tables` holds them."""
        return self.name(facts).with_columns(pl.Series("time", time) for time in facts.T[3:])

    def name(self, facts: np.ndarray, *, labels: bool = False) -> pl.DataFrame:
        """Numbered facts as the columns head, relation and tail."""
        return pl.DataFrame(
            {
                role: names.at(facts[:, i], labels=labels)
                for i, (role, names) in enumerate(self.roles.items())
            }
        )

    def summary(self) -> dict[str, Any]:
        """What `kenner inspect` reports."""
        times = np.unique(self.history[:, 3])
        span = self.time_texts(times[[0, -1]]).to_list() if len(times) else [None, None]
        return {
            "facts": len(self.events if self.time_kind else self.facts),
            "entities": len(self.entities),
            "relations": len(self.relations),
            "validation_facts": len(self.valid) + len(self.valid_events),
            "times": len(times),
            "first_time": span[0],
            "last_time": span[1],
            "labels": self.entities.table["label"].count(),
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

    @property
    def roles(self) -> dict[str, Names]:
        return {"head": self.entities, "relation": self.relations, "tail": self.entities}

    def attribute(self, entity: int, name: str) -> str:
        """The entity's values of one attribute, as written."""
        return ", ".join(self.attributes.filter(entity=entity, attribute=name)["value"])

    def members(self, type_name: str) -> np.ndarray:
        """The entities of a type, given in an entity table or by `rdf:type` facts."""
        relation = self.relations.numbers(pl.Series([RDF_TYPE]))[0]
        known = self.known
        stated = known[known[:, 1] == relation]
        class_names = self.entities.table[np.unique(stated[:, 2])]
        types = self.types.extended(class_names["id"], class_names)
        wanted = types.find(type_name)
        classes = types.numbers(self.entities.ids.gather(stated[:, 2]))
        return np.union1d(self.typed[self.typed[:, 1] == wanted, 0], stated[classes == wanted, 0])

    def _typed_with(self, rows: pl.DataFrame) -> np.ndarray:
        added = [self.entities.numbers(rows["entity"]), self.types.numbers(rows["type"])]
        return np.unique(np.concatenate([self.typed, np.column_stack(added)]), axis=0)

    def _attributes_with(self, rows: pl.DataFrame) -> pl.DataFrame:
        """New values replace an entity's old values of the same attribute."""
        added = rows.with_columns(entity=pl.Series(self.entities.numbers(rows["entity"]))).unique()
        kept = self.attributes.join(added, on=["entity", "attribute"], how="anti")
        return pl.concat([kept, added]).sort("entity", "attribute", "value", "kind")

    def __repr__(self) -> str:
        sizes = (
            f"{part}={len(getattr(self, part))}" for part in ("facts", "entities", "relations")
        )
        return f"Graph({', '.join(sizes)})"
