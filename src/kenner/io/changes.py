"""Applying a user's additions, retractions and false facts to a graph."""

from dataclasses import replace

import numpy as np
import polars as pl

from kenner.graph.facts import distinct, fully_named, without
from kenner.graph.graph import Graph
from kenner.graph.names import Names
from kenner.graph.tables import Tables
from kenner.graph.times import distinct_events, events_without
from kenner.io.readers import ReadOptions, Source, read_facts
from kenner.support.errors import InputError
from kenner.support.progress import notify

# Above any real schema; a file past it nearly always has its columns mixed up.
_MOST_RELATIONS = 20_000
_MOST_FACTS = 100_000_000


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
    """For files that go with `graph`: an undated one has no use for their times."""
    return options if graph.time_kind else replace(options, time=False)


def read_rows(
    graph: Graph, source: Source, options: ReadOptions, split: str | None = None
) -> pl.DataFrame:
    """Named facts in file order, with a `time` if they and `graph` are dated.

    What the reader set aside is passed on as notices.
    """
    tables = read_facts(source, suited(options, graph), split=split)
    for notice in tables.notices:
        notify(notice)
    if tables.time_kind:
        graph.check_time_kind(tables.time_kind)
    return tables.facts


def add(graph: Graph, tables: Tables) -> Graph:
    """A label that is no id stands for its entity or relation, as it does in a question."""
    # A row with a label of its own declares a new id, whatever other entities are called.
    declared = tables.entities.drop_nulls("label")["id"]

    def by_id(rows: pl.DataFrame, *entity_columns: str) -> pl.DataFrame:
        if not len(graph.entities):  # spares a large first read its copies
            return rows
        ids = [_ids(graph.entities, rows[column], declared) for column in entity_columns]
        if "relation" in rows.columns:
            ids.append(_ids(graph.relations, rows["relation"], declared.clear()))
        return rows.with_columns(ids)

    # Validation facts come second, because they may use labels that the others bring.
    graph = graph.extended(
        replace(
            tables,
            facts=by_id(tables.facts, "head", "tail"),
            valid=tables.valid.clear(),
            false=by_id(tables.false, "head", "tail"),
            weights=by_id(tables.weights, "head", "tail"),
            entities=by_id(tables.entities, "id"),
            types=by_id(tables.types, "entity"),
            attributes=by_id(tables.attributes, "entity"),
        )
    )
    if tables.valid.height:
        valid = by_id(tables.valid, "head", "tail")
        graph = graph.extended(
            Tables(
                valid=valid,
                false=by_id(tables.false, "head", "tail"),
                weights=by_id(tables.weights, "head", "tail"),
                undirected=tables.undirected,
                relations=tables.relations,
                time_kind=tables.time_kind,
                notices=[*graph.notices],
            )
        )
    for notice in graph.notices:
        notify(notice)
    return graph


def retract(graph: Graph, rows: pl.DataFrame) -> Graph:
    facts = _named(graph, rows, "Facts to retract")
    if absent := len(
        events_without(facts, graph.history) if "time" in rows else without(facts, graph.known)
    ):
        notify(f"Facts to retract that the model does not hold: {absent:,}.")
    return graph.retracting(facts)


def deny(graph: Graph, rows: pl.DataFrame) -> Graph:
    facts = _named(graph, rows.drop("time", strict=False), "False facts")
    if stored := len(facts) - len(without(facts, graph.known)):
        notify(f"Facts that are given as false and so are no longer held: {stored:,}.")
    return graph.denying(facts)


def _named(graph: Graph, rows: pl.DataFrame, what: str) -> np.ndarray:
    numbers = (graph.number_events if "time" in rows else graph.number)(rows, labels=True)
    named = fully_named(numbers)
    if not named.all():
        notify(f"{what} with an unknown or ambiguous name are left out: {(~named).sum():,}.")
    return (distinct_events if "time" in rows else distinct)(numbers[named])


def _ids(names: Names, given: pl.Series, declared: pl.Series) -> pl.Series:
    """`given`, with labels turned into ids, except the `declared` ones."""
    is_new_id = given.is_in(declared.implode()).to_numpy()
    numbers = np.where(is_new_id, names.numbers(given), names.match(given))
    if (ambiguous := numbers == names.AMBIGUOUS).any():
        raise InputError(names.complaint(given[int(ambiguous.argmax())]))
    ids = names.at(numbers).fill_null(given)
    if len(by_label := given.filter(ids != given).unique(maintain_order=True)):
        notify(
            f"Names taken as the label of a known {names.kind}: {len(by_label):,}, "
            f"such as {by_label[0]!r}."
        )
    return ids.alias(given.name)
