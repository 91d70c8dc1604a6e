"""Which histories break a formula, at which events, and how."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from kenner.graph.graph import Graph
from kenner.io.readers import ReadOptions, Source
from kenner.io.readers.options import DETECT
from kenner.logic.deadlines import Duration
from kenner.logic.finite import Clock, FiniteTraces
from kenner.logic.formula import WITHIN, Formula
from kenner.logic.histories import Histories, histories_of
from kenner.logic.parsing import parse, written
from kenner.support.forks import check_not_forked

_FOUND = {"position": pl.Int64, "unmet": pl.String, "due": pl.Int64, "came": pl.Int64}


@dataclass(frozen=True)
class Report:
    """Each table has entity, label, time, happened, line, unmet, due and came: earliest first."""

    checked: int  # cases, or entities that have a history
    events: pl.DataFrame  # every event that breaks the formula
    pending: pl.DataFrame  # events that still wait for something, and are not yet overdue
    is_log: bool  # rather than a graph

    @property
    def breaches(self) -> pl.DataFrame:
        """The first such event of each history."""
        return self.events.unique("entity", keep="first", maintain_order=True)


def check(
    source: Source | Graph,
    formula: str | Formula,
    *,
    role: str = "head",
    case: str | int | None = None,
    activity: str | int | None = None,
    options: ReadOptions = DETECT,
) -> Report:
    """Check an event log, dated facts or a dated model.

    `case` and `activity` name a log's columns. `role` says in whose history a fact stands: its
    head's, its tail's, or any end's.
    """
    check_not_forked()
    formula = parse(formula)
    histories = histories_of(source, formula.atoms, role, options, case=case, activity=activity)
    positions = histories.events.filter(pl.col("position").diff().ne_missing(0))
    cases, times, clocks = (positions[name].to_numpy() for name in ("case", "time", "clock"))
    ends = np.flatnonzero(np.diff(cases, append=-1)).astype(np.int32)
    last = np.repeat(ends, np.diff(ends, prepend=-1))
    atoms = {atom: histories.holds(atom) for atom in formula.atoms}
    due = {
        deadline: Duration.of(deadline).after(clocks, histories.time_kind) + (times - clocks)
        for deadline in formula.deadlines
    }
    broken = at_the_end = _found(FiniteTraces(formula, atoms, last, Clock(times, due)))
    if due and at_the_end.height:
        broken = _found(FiniteTraces(formula, atoms, last, Clock(times, due, times.max())))
    pending = at_the_end.drop_nulls("due").join(broken, ["position", "unmet"], "anti")
    tables = (_named(found, histories, positions) for found in (broken, pending))
    return Report(len(ends), next(tables), next(tables), histories.is_log)


def _found(traces: FiniteTraces) -> pl.DataFrame:
    """`came` is the position that is too late for a deadline, or too early for a negated one."""
    parts = [pl.DataFrame(schema=_FOUND)]
    for number, should_hold, places in traces.breaches():
        unmet = written(traces.formula, number, negated=not should_hold)
        part = pl.DataFrame({"position": places}).with_columns(unmet=pl.lit(unmet))
        operator, operands, deadline = traces.formula.nodes[number]
        if operator == WITHIN:
            holds = traces.values[operands[0]][0]
            there = traces.first(holds)[places]
            came = pl.when(pl.Series(holds[there])).then(pl.Series(there))
            part = part.with_columns(due=traces.clock.due[deadline][places], came=came)
        parts.append(part)
    return pl.concat(parts, how="diagonal_relaxed")


def _named(found: pl.DataFrame, histories: Histories, positions: pl.DataFrame) -> pl.DataFrame:
    events = histories.events.with_columns(pl.col("position").cast(pl.Int64))
    events = events.join(found, "position", "semi", maintain_order="left")
    happened = (
        events.with_columns(name=histories.activities.shown.gather(events["activity"]))
        .unique(["position", "name"], keep="first", maintain_order=True)
        .group_by("position")
        .agg(pl.col("name").str.join(", "))
    )
    found = found.join(happened, "position", maintain_order="left")
    at = positions[found["position"]].drop("position")
    rows = pl.concat([found, at], how="horizontal").sort("time", "position", maintain_order=True)
    came = [positions[name].gather(rows["came"]) for name in ("clock", "zone")]
    cases = rows["case"].to_numpy()
    return rows.select(
        entity=histories.cases.at(cases),
        label=histories.cases.at(cases, labels=True),
        time=histories.time_texts(rows["clock"], rows["zone"]),
        happened="name",
        line="place",
        unmet="unmet",
        due=histories.time_texts(rows["due"] + rows["clock"] - rows["time"], rows["zone"]),
        came=histories.time_texts(*came),
    )
