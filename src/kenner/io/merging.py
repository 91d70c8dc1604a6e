"""Applying a user's pairs to a graph: which of them to join, and undoing that."""

from dataclasses import replace

import numpy as np
import polars as pl

from kenner.graph.graph import Graph
from kenner.graph.merges import Merges, Pairs, are_among
from kenner.graph.names import Names
from kenner.graph.spelling import IRI_START
from kenner.io.writers.findings import LIKELY
from kenner.support.errors import InputError
from kenner.support.progress import notify

_SAME, _PROBABILITY = pl.col("same"), pl.col("probability")
_FIELDS = {"entity": "entities", "relation": "relations"}


def merge(
    graph: Graph, rows: pl.DataFrame, least: float | None = None, *, overrule: bool = False
) -> Graph:
    """The graph as written, with the decisions in `rows`, which `read_pairs` gave."""
    if least is not None and not 0 <= least <= 1:
        raise InputError(f"--min-probability must be from 0 to 1, not {least}.")
    rows, merges = _chosen(_numbered(graph, rows), least), graph.merges
    for names, pairs in graph.decided_pairs:
        own = rows.filter(kind=names.kind)
        stays_apart = are_among(_pairs(own), pairs.different) & own["same"].is_null().to_numpy()
        if stays_apart.any() and not overrule:
            notify(
                f"Pairs that were called different earlier stay apart: {stays_apart.sum():,}, such "
                f"as {_example(names, _pairs(own)[stays_apart])}. --overrule joins them."
            )
            own = own.filter(~stays_apart)
        same, different = (_pairs(own.filter(_SAME.fill_null(True) == s)) for s in (True, False))
        pairs, barred = pairs.deciding(same, different)
        if len(barred):
            notify(
                "Pairs that stay apart, since they would join others that were called different: "
                f"{len(barred):,}, such as {_example(names, barred)}."
            )
        merges = _with(merges, names, pairs)
    return graph.with_merges(merges).as_written()


def unmerge(graph: Graph, rows: pl.DataFrame | None) -> Graph:
    """The graph as written, without its decisions on these pairs, or on any."""
    if not graph.merges:
        raise InputError("nothing is merged in this model, so there is nothing to undo.")
    if rows is None:
        return graph.with_merges(Merges()).as_written()
    rows, merges = _numbered(graph, rows), graph.merges
    for names, pairs in graph.decided_pairs:
        own = rows.filter(kind=names.kind)
        joined = own.filter(pl.coalesce(_SAME, _PROBABILITY >= LIKELY, True))
        pairs = pairs.forgetting(_pairs(own)).parting(_pairs(joined), len(names))
        merges = _with(merges, names, pairs)
    undone = graph.with_merges(merges).as_written()
    if undone.pair_decisions().height == graph.pair_decisions().height:
        notify("None of these pairs was merged, so nothing is undone.")
    return undone


def _with(merges: Merges, names: Names, pairs: Pairs) -> Merges:
    return replace(merges, **{_FIELDS[names.kind]: pairs})  # type: ignore[arg-type]


def _numbered(graph: Graph, rows: pl.DataFrame) -> pl.DataFrame:
    """The rows whose names are known, in numbers. Without a `kind`, entities go first."""
    if inverses := (rows["kind"] == "inverse").sum():
        notify(f"Relations that are each other's inverse are not merged: {inverses:,}.")
        rows = rows.filter(pl.col("kind").ne_missing("inverse"))
    entities, relations = (
        np.column_stack([_matched(names, rows[end]) for end in ("entity", "other")])
        for names in (graph.entities, graph.relations)
    )
    is_relation = np.asarray((relations >= 0).all(axis=1) & ~(entities >= 0).all(axis=1))
    is_relation = (rows["kind"] == "relation").fill_null(pl.Series(is_relation)).to_numpy()
    numbers = np.where(is_relation[:, None], relations, entities)
    if not (named := (numbers >= 0).all(axis=1)).all():
        row = int(np.argmin(named))
        names = graph.relations if is_relation[row] else graph.entities
        first = names.complaint(rows[row, int(np.argmax(numbers[row] < 0))], suggest=True)
        if not named.any():
            raise InputError(
                f"no pair has two names of this graph: {first}. If the pairs match two graphs, "
                "add the other one in the same command."
            )
        notify(
            f"Pairs with an unknown or ambiguous name are left out: {(~named).sum():,}. "
            f"The first: {first}."
        )
    kinds = pl.Series(np.where(is_relation, "relation", "entity"), dtype=pl.String)
    # In RDF a property may also be described as an entity, and it is one thing in both places.
    is_both = (np.hstack([entities, relations]) >= 0).all(axis=1)
    is_both &= (
        graph.relations.at(relations[:, 0]).str.contains(IRI_START).fill_null(False).to_numpy()
    )
    parts = [
        (numbers, kinds, named),
        (entities, "entity", is_both),
        (relations, "relation", is_both),
    ]
    rows = pl.concat(
        rows.with_columns(entity=own[:, 0], other=own[:, 1], kind=pl.lit(kind)).filter(
            pl.Series(np.asarray(wanted))
        )
        for own, kind, wanted in parts
    )
    return rows.filter(pl.col("entity") != pl.col("other")).unique(maintain_order=True)


def _matched(names: Names, texts: pl.Series) -> np.ndarray:
    numbers = names.match(texts)
    return np.where(numbers == -1, names.match(texts.str.strip_chars()), numbers)


def _chosen(rows: pl.DataFrame, least: float | None) -> pl.DataFrame:
    """Those with a verdict, and the likely ones of the others; the surest first."""
    undecided = _SAME.is_null()
    if least is None and rows["same"].any() and (unseen := rows["same"].null_count()):
        notify(
            f"Some pairs were accepted, so those without a verdict are not merged: {unseen:,}. "
            "--min-probability P merges them too, from that probability on."
        )
        rows = rows.filter(~undecided)
    least = LIKELY if least is None else least
    likely = rows.filter(~undecided | (least <= _PROBABILITY).fill_null(True))
    if unlikely := rows.height - likely.height:
        notify(
            f"Pairs with a probability under {least:g} are not merged: {unlikely:,}. "
            "--min-probability sets that bound."
        )
    return likely.sort(undecided, -_PROBABILITY.fill_null(1), maintain_order=True)


def _pairs(rows: pl.DataFrame) -> np.ndarray:
    return np.column_stack([rows["entity"], rows["other"]]).astype(np.int32)


def _example(names: Names, pairs: np.ndarray) -> str:
    return " and ".join(map(repr, names.at(pairs[0], labels=True)))
