"""What a graph holds: numbered facts, with the names, types and attributes of what they join."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from kenner.graph.constraint import Constraint
from kenner.graph.facts import no_facts
from kenner.graph.merges import Merges
from kenner.graph.names import Names
from kenner.graph.tables import ATTRIBUTE_SCHEMA
from kenner.graph.times import (
    DATE,
    STEP,
    Precision,
    distinct_events,
    no_events,
    precision_of,
    time_text,
)
from kenner.graph.zones import in_zone
from kenner.support.caching import cached_property
from kenner.support.errors import InputError

_TIME_KINDS = {None: "no times", DATE: "dates", STEP: "whole numbers as times"}
_NUMBERED_ATTRIBUTES = pl.Schema({**ATTRIBUTE_SCHEMA, "entity": pl.Int32()})


@dataclass(frozen=True, eq=False, repr=False)
class Contents:
    """No fact is in two of the four sets of facts.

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
    time_zone: int | None = None  # seconds east of UTC, if the dates came with one zone
    events: np.ndarray = field(default_factory=no_events)
    valid_events: np.ndarray = field(default_factory=no_events)  # history like the others
    retracted_events: np.ndarray = field(default_factory=no_events)
    merges: Merges = field(default_factory=Merges)
    written: "Contents | None" = None  # what it is without its merges, once those are applied
    mapping: Mapping[str, Any] = field(default_factory=dict)  # see `Tables`
    origins: tuple[dict[str, Any], ...] = ()
    constraints: tuple[Constraint, ...] = ()  # the user's shapes and axioms
    rewritten: tuple[str, ...] = ()
    understood: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()

    @property
    def known(self) -> np.ndarray:
        """All facts known to be true."""
        return np.concatenate([self.facts, self.valid])

    @cached_property
    def history(self) -> np.ndarray:
        """All events, the validation ones too."""
        return distinct_events(self.events, self.valid_events)

    @cached_property
    def time_precision(self) -> Precision | None:
        """None unless it has dates."""
        return precision_of(self.history[:, 3]) if self.time_kind == DATE else None

    @property
    def roles(self) -> dict[str, Names]:
        return {"head": self.entities, "relation": self.relations, "tail": self.entities}

    def number(self, rows: pl.DataFrame, *, labels: bool = False) -> np.ndarray:
        """(n, 3) numbers of named rows, negative for unknown names."""
        look_up = Names.match if labels else Names.numbers
        columns = [look_up(names, rows[role]) for role, names in self.roles.items()]
        return np.column_stack(columns)

    def number_events(self, rows: pl.DataFrame, *, labels: bool = False) -> np.ndarray:
        """(n, 4): as `number`, followed by the time."""
        times = rows.get_column("time", default=pl.Series(dtype=pl.Int64)).to_numpy()
        return np.column_stack([self.number(rows, labels=labels), times]).astype(np.int64)

    def in_own_zone(self, rows: pl.DataFrame) -> pl.DataFrame:
        may_be_days = "zone" in rows.columns and self.time_precision != Precision.SECOND
        return in_zone(rows, self.time_zone, may_be_days=may_be_days)

    def time_text(self, time: int, *, clock: bool = False) -> str:
        return time_text(time, self.time_kind or "", self.time_zone, clock=clock)

    def time_texts(self, times: np.ndarray) -> pl.Series:
        distinct_times, which = np.unique(times, return_inverse=True)
        texts = [self.time_text(time) for time in distinct_times.tolist()]
        return pl.Series("time", texts, pl.String).gather(which)

    def name(self, facts: np.ndarray, *, labels: bool = False) -> pl.DataFrame:
        """Numbered facts as the columns head, relation and tail."""
        return pl.DataFrame(
            {
                role: names.at(facts[:, i], labels=labels)
                for i, (role, names) in enumerate(self.roles.items())
            }
        )

    def check_time_kind(self, kind: str | None) -> None:
        if kind != self.time_kind:
            own, given = _TIME_KINDS[self.time_kind], _TIME_KINDS[kind]
            raise InputError(f"the graph's facts have {own}, but the given ones have {given}.")
