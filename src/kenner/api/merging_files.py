"""Merged copies of a user's own files, with no model."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kenner.api import merging
from kenner.api.model import Model
from kenner.graph.facts import as_rows, distinct, fully_named, places_in, without
from kenner.graph.graph import Graph
from kenner.graph.merges import Merges, Pairs
from kenner.graph.names import Names
from kenner.graph.times import events_among, facts_of
from kenner.io import changes
from kenner.io.model_file import read_graph
from kenner.io.readers import ReadOptions, Source
from kenner.io.readers.addresses import address_of
from kenner.io.readers.options import DETECT
from kenner.io.rewriting import Files
from kenner.io.rewriting.opening import REMEDY
from kenner.io.writers.findings import LIKELY
from kenner.support.errors import InputError, OutputError, UnsupportedError
from kenner.support.files import PathLike
from kenner.support.progress import notify

_UNREVIEWED = 0.9  # a wrong merge costs more than a missed one, and nobody has seen these pairs


@dataclass(frozen=True)
class Merged:
    graph: Graph
    merges: pl.DataFrame  # as `Model.merges`
    conflicts: pl.DataFrame  # as `Model.conflicts`, for the copies


def merge(
    *sources: PathLike,
    output: PathLike,
    pairs: Source | None = None,
    model: Model | PathLike | None = None,
    entities: PathLike | None = None,
    min_probability: float | None = None,
    options: ReadOptions = DETECT,
    **reading: Any,
) -> Merged:
    """Write copies of files, in their own formats, in which doubled entities are one.

    The `pairs` are as for `Model.update`. A `model` gives its merges, and takes out the facts that
    it has retracted or marked false. With neither, the surest of `duplicates` are merged. `output`
    is a file for one file, and else a new folder. Any other keyword is one of `read`'s.
    """
    if not sources or not all(isinstance(own, str | os.PathLike) for own in sources):
        raise InputError("give the files or the folder to merge.")
    if any(map(address_of, sources)):
        raise UnsupportedError(f"kenner never writes to a database. {REMEDY}")
    paths = [Path(own).expanduser() for own in sources]
    files = Files(paths, Path(entities) if entities else None, replace(options, **reading))
    files.check_output(target := Path(output))
    for own in (pairs, model):
        is_file = isinstance(own, str | os.PathLike) and Path(own).exists() and target.exists()
        if is_file and target.samefile(own):  # type: ignore[arg-type]
            raise OutputError(f"{target} would overwrite the input {own}. Choose another name.")
    graph = source = files.read()
    if source.mapping:
        raise UnsupportedError(f"kenner cannot write merged copies of relational tables. {REMEDY}")
    if model is not None:
        graph = _as_decided(graph, model.graph if isinstance(model, Model) else read_graph(model))
    elif pairs is None:
        pairs, min_probability = _surest(source, min_probability), 0
    policy = changes.Policy(min_probability=min_probability)
    graph = merging.with_pairs(graph, pairs, None, files.options, policy).with_merges()
    return Merged(graph, merging.merges(graph), files.write_merged(source, graph, target))


def _surest(graph: Graph, least: float | None) -> pl.DataFrame:
    from kenner.api.duplicates import duplicates
    from kenner.curation.matching.listing import DOUBTFUL

    least = _UNREVIEWED if least is None else least
    if not LIKELY <= least <= 1:  # below it, the pairs no longer form consistent groups
        raise InputError(f"without --pairs, --min-probability must be from 0.5 to 1, not {least}.")
    found = duplicates(graph, min_probability=DOUBTFUL).filter(pl.col("probability") >= LIKELY)
    sure = found.filter(pl.col("probability") >= least)
    if unsure := found.height - sure.height:
        notify(
            f"Likely pairs that are not merged, since their probability is under {least:g}: "
            f"{unsure:,}. Review them with `kenner duplicates` and give them as --pairs, or lower "
            "--min-probability."
        )
    return sure


def _as_decided(graph: Graph, model: Graph) -> Graph:
    """With the model's merges and its decisions against facts, as far as `graph` has the names."""
    written = model.as_written()
    if not (graph.entities.numbers(written.entities.ids) >= 0).any():
        raise InputError("the model knows none of the entities in these files.")
    entities, relations = (
        _pairs(getattr(graph, own), getattr(written, own)) for own in ("entities", "relations")
    )
    graph = graph.with_merges(Merges(entities, relations)).as_written()
    held = graph.name(graph.known)
    in_model = model.number(held)
    is_out = fully_named(in_model) & (places_in(_decided_against(model), in_model) >= 0)
    if len(added := model.name(model.known).join(model.name(in_model), held.columns, "anti")):
        notify(
            f"Facts that only the model has are not added to the copy: {len(added):,}. "
            "`kenner export --facts` writes all of its facts."
        )
    out = graph.known[is_out]
    return graph.retracting(events_among(graph.history, out) if graph.time_kind else out)


def _decided_against(model: Graph) -> np.ndarray:
    if model.time_kind:
        return without(distinct(facts_of(model.retracted_events)), model.facts)
    return np.vstack([model.false, model.retracted])


def _pairs(names: Names, merged: Names) -> Pairs:
    """If the files lack a group's survivor, the first member that they have is kept."""
    own = np.arange(len(merged))
    rows = pl.DataFrame({"into": merged.survivor(own), "other": names.numbers(merged.ids)})
    rows = rows.sort(pl.lit(rows["into"] != own), maintain_order=True).filter(pl.col("other") >= 0)
    rows = rows.select(pl.first("other").over("into").alias("kept"), "other")
    return Pairs(as_rows(rows.filter(pl.col("kept") != pl.col("other")), np.int32))
