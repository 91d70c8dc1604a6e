"""Applying a user's additions, retractions and false facts to a graph as written."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from kenner.graph.facts import among, as_frame, as_rows, distinct, fully_named, no_facts, without
from kenner.graph.graph import Graph
from kenner.graph.tables import FACT_SCHEMA, Tables
from kenner.graph.times import events_among, events_without
from kenner.io import aliases, merging, timing
from kenner.io.readers import ReadOptions, Source, read_facts
from kenner.io.readers.relational.mapping import cell_relations
from kenner.io.readers.tables.id_spaces import id_spaces_of
from kenner.support.errors import InputError
from kenner.support.progress import notify

# Above any real schema; a file past it nearly always has its columns mixed up.
_MOST_RELATIONS = 20_000
_MOST_FACTS = 100_000_000


@dataclass(frozen=True)
class Policy:
    """What the user insists on, where new facts clash with a graph."""

    overrule: bool = False  # facts that were retracted or marked false become true again
    names: str | None = None  # what a name is that is also a known label; None lets the file show
    allow_gap: bool = False  # times may lie far from all others
    min_probability: float | None = None  # from which a pair without a verdict is merged

    def __post_init__(self) -> None:
        if self.names not in (None, aliases.IDS, aliases.LABELS):
            raise InputError(f"--names must be ids or labels, not {self.names!r}.")


CAUTIOUS = Policy()


def check_size(graph: Graph) -> None:
    if len(graph.relations) > _MOST_RELATIONS:
        raise InputError(
            f"the graph has {len(graph.relations):,} relations, and the limit is "
            f"{_MOST_RELATIONS:,}. See with `kenner inspect` whether the right column was taken "
            "for the relation, and name it with --relation-column."
        )
    if (size := max(len(graph.facts), len(graph.events))) > _MOST_FACTS:
        raise InputError(
            f"the graph has {size:,} facts, and the limit is {_MOST_FACTS:,}. Fit on a part of it."
        )


def suited(options: ReadOptions, graph: Graph) -> ReadOptions:
    """For files that go with `graph`, which are read as its own were."""
    options = replace(
        options,
        model_mapping=graph.mapping if len(graph.entities) else None,
        id_spaces=id_spaces_of(graph),
        known_relations=frozenset(graph.relations.ids),
        event_times=graph.time_kind,
    )
    return options if graph.time_kind else replace(options, time=False)


def read_rows(
    graph: Graph,
    source: Source,
    options: ReadOptions,
    split: str | None = None,
    *,
    every_row: bool = False,
) -> pl.DataFrame:
    """Named facts in file order. With `every_row`, also those that the source denies.

    If they and `graph` are dated they have a `time`, and perhaps an `until`: see `with_spans`.
    """
    tables = _read(graph, source, options, split, every_row)
    if tables.facts.is_empty():
        raise InputError("the given facts are all marked as false, so none of them can be used.")
    return timing.with_spans(graph, tables.facts)


def read_false_rows(graph: Graph, source: Source, options: ReadOptions) -> pl.DataFrame:
    """The rows of a file of wrong facts. If it tells right from wrong, only the wrong ones."""
    tables = _read(graph, source, replace(options, retracts=True), None, False)
    if tables.false.is_empty() and tables.accepted.is_empty():
        return timing.with_spans(graph, tables.facts)
    if tables.facts.height:
        notify(f"Rows that their file calls true are left out: {tables.facts.height:,}.")
    return timing.with_spans(graph, tables.false)


def read_verdicts(graph: Graph, source: Source, options: ReadOptions) -> tuple[np.ndarray, ...]:
    """The numbered facts that a file calls true, and those that it calls false."""
    tables = _read(graph, source, replace(options, retracts=True), None, False)
    if tables.false.is_empty() and tables.accepted.is_empty():
        raise InputError("the decisions hold no verdict. Add a column `verdict`, with yes or no.")
    parts = (
        _named(graph, own.select(*FACT_SCHEMA), "Decisions") for own in (tables.facts, tables.false)
    )
    return tuple(own.to_numpy().astype(np.int32).reshape(-1, 3) for own in parts)


def _read(
    graph: Graph, source: Source, options: ReadOptions, split: str | None, every_row: bool
) -> Tables:
    tables = read_facts(
        source, suited(options, graph), split=split, every_row=every_row, held=graph
    )
    for notice in tables.notices:
        notify(notice)
    if tables.time_kind:
        graph.check_time_kind(tables.time_kind)
    return tables


def add(graph: Graph, tables: Tables, policy: Policy = CAUTIOUS) -> Graph:
    """`graph` with what `tables` say. What was retracted or marked false stays so."""
    before, valid = graph, tables.valid
    if tables.time_kind == graph.time_kind and graph.time_kind:
        tables, valid = _on_calendar(graph, tables), timing.on_calendar(graph, valid)
    # Validation facts come second, because they may use labels that the others bring.
    tables = aliases.by_id(graph, replace(tables, valid=valid.clear()), policy.names)
    graph = graph.extended(tables)
    if valid.height:
        second = Tables(
            valid=valid,
            false=tables.false,
            relations=tables.relations,
            undirected=tables.undirected,
            time_kind=tables.time_kind,
            notices=[*graph.notices],
        )
        graph = graph.extended(aliases.by_id(graph, second, policy.names))
    for notice in graph.notices:
        notify(notice)
    graph = _without_old_cells(before, _with_denied_events(graph, tables), tables)
    accepted = graph.number(tables.accepted)
    graph = _settled(before, graph, policy, accepted)
    return graph.overruling(_stated(graph, tables) if policy.overrule else accepted)


def merge(graph: Graph, other: Graph, policy: Policy = CAUTIOUS) -> Graph:
    """As `add`, for a graph that is already read."""
    other = other.as_written()
    joined = _settled(graph, graph.merged(other), policy, no_facts())
    if other.merges and joined.merges is not other.merges:
        return merging.merge(joined, other.pair_decisions().with_columns(probability=1.0))
    return joined


def _stated(graph: Graph, tables: Tables) -> np.ndarray:
    """The facts or events that `tables` give and the graph has taken."""
    if not graph.merges:
        return no_facts()
    if graph.time_kind:
        return events_among(graph.history, graph.number_events(graph.in_own_zone(tables.facts)))
    return among(graph.number(tables.facts), graph.known)


def _settled(before: Graph, after: Graph, policy: Policy, accepted: np.ndarray) -> Graph:
    """`after`, once its times are checked and the decisions in `before` hold again.

    `accepted` facts are later decisions, and so overrule those.
    """
    if after.time_kind and not policy.allow_gap:
        timing.check_gaps(before, after)
    if policy.overrule:
        return after
    accepted = after.with_mirrors(accepted)
    if after.time_kind:
        retracted = events_without(events_among(before.retracted_events, after.history), accepted)
        false = before.false
    else:
        retracted, false = (
            without(among(own, after.known), accepted) for own in (before.retracted, before.false)
        )
    for facts, state in ((retracted, "retracted"), (false, "marked false")):
        if len(facts):
            notify(
                f"Facts that were {state} earlier stay out: {len(facts):,}, such as "
                f"({', '.join(after.name(facts[:1]).row(0))}). To make such facts true again, "
                "add them with --overrule."
            )
    return (after.retracting(retracted) if len(retracted) else after).denying(false)


def retract(graph: Graph, rows: pl.DataFrame) -> Graph:
    held, absent = _held(graph, _named(graph, rows, "Facts to retract"))
    if absent:
        notify(f"Facts to retract that the model does not hold: {absent:,}.")
    if graph.time_kind and "time" not in rows.columns:
        notify(f"The facts to retract have no times, so all their events go: {len(held):,}.")
    return graph.retracting(held)


def deny(graph: Graph, rows: pl.DataFrame) -> Graph:
    named = _named(graph, rows.select(*FACT_SCHEMA), "False facts")
    facts = distinct(named.to_numpy().astype(np.int32))
    denied = graph.denying(facts)
    if stored := len(among(facts, graph.known)):
        notify(f"Facts that are given as false and so are no longer held: {stored:,}.")
    return denied


def _named(graph: Graph, rows: pl.DataFrame, what: str) -> pl.DataFrame:
    """The distinct rows whose names are known, in numbers, with any `time` and `until`."""
    numbers = graph.number(rows, labels=True)
    if not (named := fully_named(numbers)).all():
        notify(f"{what} with an unknown or ambiguous name are left out: {(~named).sum():,}.")
    times = (rows[column] for column in ("time", "until") if column in rows.columns)
    return as_frame(numbers).with_columns(times).filter(named).unique(maintain_order=True)


def _held(graph: Graph, rows: pl.DataFrame) -> tuple[np.ndarray, int]:
    """The stored facts or events that numbered rows stand for, and how many stand for none.

    A row that is not stored as it is written stands for the same fact under any merged name.
    """
    stored = graph.history if graph.time_kind else graph.known
    found = _matches(as_frame(stored), rows.with_row_index("row"))
    if graph.merges.join_any:
        folded = as_frame(graph.folded(rows.select(*FACT_SCHEMA).to_numpy()))
        others = rows.with_columns(folded).with_row_index("row").join(found, "row", "anti")
        found = pl.concat([found, _matches(as_frame(graph.folded(stored)), others)])
    return stored[np.unique(found["place"])], rows.height - found["row"].n_unique()


def _matches(stored: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """(row, place): each row, and the place of each stored fact or event that it covers."""
    wanted = rows.cast(dict.fromkeys(FACT_SCHEMA, stored["head"].dtype))
    stored = stored.with_row_index("place")
    if "until" in rows.columns:
        found = stored.join(wanted.rename({"time": "since"}), on=[*FACT_SCHEMA])
        found = found.filter(pl.col("time").is_between("since", "until", closed="left"))
    else:
        found = stored.join(wanted, on=rows.drop("row").columns)
    return found.select("row", "place")


def _on_calendar(graph: Graph, tables: Tables) -> Tables:
    facts = timing.on_calendar(graph, tables.facts)
    if cut := (facts["time"] != graph.in_own_zone(tables.facts)["time"]).sum():
        notify(f"The model counts in days, so times of day are left out: {cut:,}.")
    return replace(tables, facts=facts)


def _with_denied_events(graph: Graph, tables: Tables) -> Graph:
    """A dated graph has no false facts, so it takes a denial as a retraction."""
    if not graph.time_kind or tables.false.is_empty():
        return graph
    notify("A dated graph keeps no false facts, so a denial only takes out an event of its time.")
    if "time" not in tables.false.columns:
        return graph
    rows = timing.with_spans(graph, tables.false.drop_nulls("time"))
    return graph.retracting(_held(graph, _named(graph, rows, "Denied facts"))[0])


def _without_old_cells(before: Graph, after: Graph, tables: Tables) -> Graph:
    """A cell of a relational table has one value, so a new one replaces the old."""
    if not tables.mapping or not len(before.facts) or after.time_kind:
        return after
    given = after.number(tables.facts)
    cells = after.relations.numbers(pl.Series(cell_relations(tables.mapping), dtype=pl.String))
    filled = as_frame(given[np.isin(given[:, 1], cells)])
    rivals = as_frame(before.known).join(filled, on=["head", "relation"], how="semi")
    old = among(without(as_rows(rivals, np.int32), given), after.known)
    if len(old):
        notify(f"Facts replaced by the new value of their cell: {len(old):,}.")
    if len(gone := without(_no_longer_given(before, after, tables, given, cells), old)):
        notify(
            f"Facts that the tables no longer have stay in the model: {len(gone):,}, such as "
            f"({', '.join(after.name(gone[:1]).row(0))}). To drop them, fit a new model."
        )
    # This is no decision: the cell may get its old value back.
    return replace(after.retracting(old), retracted=after.retracted)


def _no_longer_given(
    before: Graph, after: Graph, tables: Tables, given: np.ndarray, cells: np.ndarray
) -> np.ndarray:
    """Of emptied cells and, where most of a table is given again, of its deleted rows."""
    absent = without(before.known, given)  # (facts, 3)
    size = len(after.relations)
    lacking, held = (np.bincount(own[:, 1], minlength=size) for own in (absent, before.known))
    is_given_again = (2 * lacking <= held)[absent[:, 1]]
    rows = after.entities.numbers(tables.entities["id"])
    return absent[is_given_again | (np.isin(absent[:, 1], cells) & np.isin(absent[:, 0], rows))]
