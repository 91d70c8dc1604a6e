"""The entities and relations that are in a graph twice."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from kenner.api.graphs import graph_of
from kenner.curation.matching.listing import list_duplicates
from kenner.graph.graph import Graph
from kenner.graph.tables import PAIR_SCHEMA
from kenner.io.readers import ReadOptions, Source
from kenner.io.readers.options import DETECT
from kenner.io.readers.pairs import read_pairs
from kenner.support.errors import InputError
from kenner.support.progress import notify


def duplicates(
    *sources: Any,
    entities: Source | None = None,
    top: int | None = None,
    min_probability: float = 0.5,
    relations: bool = False,
    decisions: Source | None = None,
    encoder: str | None = None,
    why: bool = False,
    options: ReadOptions = DETECT,
    **reading: Any,
) -> pl.DataFrame:
    """The pairs of entities that are probably one thing, in files, a graph or a model.

    The likeliest come first, and `entity` is the one with more facts. `relations` adds doubled
    relations. `decisions` is a table of pairs with verdicts, which teach and are not listed again.
    `encoder` names a sentence encoder, to compare meanings too.
    """
    if top is not None:
        from kenner.core.records import check_top  # which brings in Numba

        check_top(top)
    if not 0 <= min_probability <= 1:
        raise InputError(f"--min-probability must be from 0 to 1, not {min_probability}.")
    options = replace(options, **reading)
    graph = _graph(sources, entities, options)
    return list_duplicates(
        graph,
        PAIR_SCHEMA.to_frame() if decisions is None else _decided(decisions, graph, options),
        top=top,
        min_probability=min_probability,
        relations=relations,
        encoder=encoder,
        why=why,
    )


def _graph(sources: Sequence[Any], entities: Source | None, options: ReadOptions) -> Graph:
    """A table that gives no facts may still list entities."""
    try:
        return graph_of(sources, entities, options)
    except InputError:
        if not len((graph := graph_of(sources, entities, options, need_facts=False)).entities):
            raise
        return graph


def _decided(source: Source, graph: Graph, options: ReadOptions) -> pl.DataFrame:
    rows = read_pairs(source, options, graph)
    if rows.height and not rows["same"].count():
        raise InputError(
            "the decisions have no verdicts. Add a column `verdict` with accepted or rejected."
        )
    rows = rows.drop_nulls("same")
    for kind, own in rows.group_by(pl.col("kind").fill_null("entity") == "entity"):
        names, given = (
            graph.entities if kind[0] else graph.relations,
            own["entity"].append(own["other"]),
        )
        if len(unknown := given.filter(names.match(given) < 0)):
            first = names.complaint(unknown[0], suggest=True)
            notify(
                f"Names in the decisions that are left out: {len(unknown):,}. The first: {first}."
            )
    return rows
