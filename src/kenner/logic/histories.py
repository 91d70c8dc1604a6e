"""The history of each case in an event log, or of each entity in a dated graph."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from kenner.graph.graph import Graph
from kenner.graph.names import Names
from kenner.graph.tables import NAME_SCHEMA
from kenner.graph.times import DATE, time_text
from kenner.io import changes, model_file, store
from kenner.io.readers import ReadOptions, Source, read_tables
from kenner.io.readers.addresses import address_of
from kenner.io.readers.event_logs import EventLog, read_event_log
from kenner.io.readers.event_logs.columns import folded
from kenner.io.readers.event_logs.instants import A_SECOND
from kenner.io.readers.sources import single_sources
from kenner.support.errors import InputError, UnknownNameError

_ROLES = {"head": [0], "tail": [2], "any": [0, 2]}
_IN_ORDER = 0.95  # of a log's steps in time must go one way, for its rows to count as ordered


@dataclass(frozen=True)
class Histories:
    """Positions, laid end to end. Each has one event, or several that happen at once."""

    # Sorted: case and activity (numbers), clock, zone, time, place (in a file) and position.
    events: pl.DataFrame
    cases: Names
    activities: Names
    time_kind: str
    is_log: bool
    named: Callable[[str], Sequence[int]]  # the activities that an atom stands for

    def holds(self, atom: str) -> np.ndarray:
        """(positions,)"""
        holds = np.zeros(self.events["position"][-1] + 1, bool)
        own = self.events.filter(pl.col("activity").is_in(self.named(atom)))
        holds[own["position"].to_numpy()] = True
        return holds

    def time_texts(self, clocks: pl.Series, zones: pl.Series) -> pl.Series:
        """As `time_text` writes one. A null stays."""
        if self.time_kind != DATE:
            return clocks.cast(pl.String)
        texts = clocks.cast(pl.Datetime("us")).dt.strftime("%Y-%m-%dT%H:%M:%S")
        endings = {
            zone: time_text(1, DATE, zone).removeprefix(time_text(1, DATE))
            for zone in zones.fill_null(0).unique()
        }
        texts += zones.fill_null(0).replace_strict(endings).cast(pl.String)
        return texts.str.replace("T00:00:00.*", "")


def histories_of(
    source: Source | Graph,
    atoms: Sequence[str],
    role: str,
    options: ReadOptions,
    **columns: str | int | None,
) -> Histories:
    if role not in _ROLES:
        raise InputError(f"unknown role {role!r}. Choose from: {', '.join(_ROLES)}")
    is_named = any(column is not None for column in columns.values())
    if isinstance(source, str | Path) and store.MODEL.holds(source):
        source = model_file.read_graph(source)
    if not isinstance(source, Graph) and not address_of(source):
        singles = list(single_sources(source))
        if len(singles) == 1 and role == "head":
            log = read_event_log(singles[0], options, atoms, **columns)
            if log is not None:
                return _of_log(log)
        source = singles
    if is_named:
        raise InputError("--case-column and --activity-column are for one table, with no --role.")
    if not isinstance(source, Graph):
        tables = read_tables(source, options=replace(options, event_times="any"))
        source = changes.add(Graph(), tables, changes.Policy(allow_gap=True))
    return _of_graph(source, role)


def _of_graph(graph: Graph, role: str) -> Histories:
    """An entity has a position for each time at which it has a fact."""
    if not graph.time_kind:
        raise InputError("these facts have no times. Name their time column with --time-column.")
    rows = np.vstack([graph.history[:, [end, 1, 3]] for end in _ROLES[role]])
    events = pl.DataFrame(rows, ["case", "activity", "clock"], orient="row").with_columns(
        pl.col("clock") * (A_SECOND if graph.time_kind == DATE else 1),
        zone=pl.lit(graph.time_zone, pl.Int32),
        place=pl.lit(None, pl.UInt32),
    )
    events = _with_time(events).sort("case", "time", "activity")
    return Histories(
        events.with_columns(position=pl.struct("case", "time").rle_id()),
        graph.entities,
        graph.relations,
        graph.time_kind,
        False,
        lambda atom: [graph.relations.find(atom)],
    )


def _of_log(log: EventLog) -> Histories:
    """Events at one time follow the order of their rows if it means anything, and else coincide."""
    if log.events.is_empty():
        raise InputError("no event is left to check.")
    cases, activities = (_names(kind, log.events[kind]) for kind in ("case", "activity"))
    events = _with_time(log.events).with_columns(
        pl.col(names.kind).cast(pl.Enum(names.ids)).to_physical().cast(pl.Int64)
        for names in (cases, activities)
    )
    events = events.sort("case", maintain_order=True)
    steps = events.select(pl.col("time").diff().filter(pl.col("case").diff() == 0)).to_series()
    rising, falling = int((steps > 0).sum()), int((steps < 0).sum())
    if falling:
        events = events.reverse() if falling > rising else events
        events = events.sort("case", "time", maintain_order=True)
    is_ordered = max(rising, falling) >= _IN_ORDER * (rising + falling)
    position = pl.int_range(pl.len()) if is_ordered else pl.struct("case", "time").rle_id()
    keys = activities.table.select(folded(pl.col("id"))).to_series()

    def named(atom: str) -> list[int]:
        if not (found := (keys == pl.select(folded(pl.lit(atom))).item()).arg_true().to_list()):
            raise UnknownNameError(activities.complaint(atom, suggest=True))
        return found

    events = events.with_columns(position=position)
    return Histories(events, cases, activities, log.time_kind, True, named)


def _names(kind: str, cells: pl.Series) -> Names:
    ids = cells.unique(maintain_order=True).to_frame("id")
    return Names(kind, pl.concat([NAME_SCHEMA.to_frame(), ids], how="diagonal"))


def _with_time(events: pl.DataFrame) -> pl.DataFrame:
    """In one zone. A time that names none is in that of the row before."""
    zone = pl.col("zone").forward_fill().backward_fill().fill_null(0).cast(pl.Int64)
    return events.with_columns(time=pl.col("clock") - zone * A_SECOND)
