"""Joining entities: in a model's graph, and in the user's own files."""

import os

import numpy as np
import polars as pl

from kenner.graph.conflicts import conflicts
from kenner.graph.facts import places_in
from kenner.graph.graph import Graph
from kenner.io import merging
from kenner.io.changes import Policy
from kenner.io.readers import ReadOptions, Source
from kenner.io.readers.pairs import read_pairs
from kenner.support.errors import InputError
from kenner.support.progress import notify

ALL = "all"


def with_pairs(
    graph: Graph, merge: Source | None, unmerge: Source | None, options: ReadOptions, policy: Policy
) -> Graph:
    """Of the graph as written."""
    if merge is None and policy.min_probability is not None:
        raise InputError("--min-probability chooses among pairs to merge, and none are given.")
    if unmerge is not None:
        is_all = isinstance(unmerge, str | os.PathLike) and os.fspath(unmerge) == ALL
        graph = merging.unmerge(graph, None if is_all else read_pairs(unmerge, options, graph))
    if merge is not None:
        rows = read_pairs(merge, options, graph)
        if rows.is_empty():
            notify("No pairs are listed, so nothing is merged.")
        graph = merging.merge(graph, rows, policy.min_probability, overrule=policy.overrule)
    return graph


def merges(graph: Graph) -> pl.DataFrame:
    """A row for each name that was merged away, as `other`, with the one that stands for it."""
    written = graph.as_written()
    return pl.concat(
        pl.DataFrame(
            {
                "entity": names.at(kept := names.survivor(names.gone)),
                "other": names.at(names.gone),
                "entity_label": names.at(kept, labels=True),
                "other_label": own.at(names.gone, labels=True),
            }
        )
        .with_columns(kind=pl.lit(names.kind))
        .sort("entity_label", "entity", "other")
        for names, own in ((graph.entities, written.entities), (graph.relations, written.relations))
    )


def facts(graph: Graph) -> pl.DataFrame:
    rows = graph.history if graph.time_kind else graph.known
    table = graph.name(rows)
    if graph.time_kind:
        table = table.with_columns(graph.time_texts(rows[:, 3]))
    if len(graph.weighted):
        places = places_in(graph.weighted, rows[:, :3].astype(np.int32))
        weights = np.append(graph.weights, np.float32("nan"))[places]
        table = table.with_columns(pl.Series("weight", weights, nan_to_null=True))
    if graph.entities.table["label"].count():
        labels = graph.name(rows, labels=True)
        table = table.with_columns(head_label=labels["head"], tail_label=labels["tail"])
    return table


def notify_conflicts(before: Graph, after: Graph) -> None:
    """Of those that are new."""
    if len(new := conflicts(after).join(conflicts(before), "text", "anti", maintain_order="left")):
        notify(f"New conflicts within merged entities: {len(new):,}. The first: {new['text'][0]}")
