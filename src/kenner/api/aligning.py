"""Matching the entities, or the relations, of two graphs."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from kenner.api.graphs import graph_of
from kenner.curation.alignment import aligner, listing
from kenner.curation.alignment.sides import sides_of
from kenner.curation.alignment.texts import Texts
from kenner.curation.matching.pairs import among, distinct_pairs, no_pairs
from kenner.graph.graph import Graph
from kenner.graph.spelling import IRI_START
from kenner.io.readers import ReadOptions, Source
from kenner.io.readers.options import DETECT
from kenner.io.readers.pairs import read_pairs
from kenner.support.errors import InputError
from kenner.support.progress import notify, progress_bars

if TYPE_CHECKING:
    from kenner.api.model import Model

_SIDES = ("left", "right")
_WORTH_ADVICE = 0.2  # the share of the smaller graph that is matched, below which a notice helps


def align(
    left: "Source | Graph | Model",
    right: "Source | Graph | Model",
    *,
    examples: Source | None = None,
    left_entities: Source | None = None,
    right_entities: Source | None = None,
    encoder: str | None = None,
    relations: bool = False,
    min_probability: float = 0.5,
    top: int | None = None,
    why: bool = False,
    options: ReadOptions = DETECT,
    **reading: Any,
) -> pl.DataFrame:
    """Each `entity` of the left graph with the `other` in the right one that is the same thing.

    `examples` are pairs that are known to match or, by a verdict, not to. `encoder` names a
    sentence encoder, for names in other languages. `relations` lists those in place of entities.
    """
    if not 0 <= min_probability <= 1:
        raise InputError(f"--min-probability must be from 0 to 1, not {min_probability}.")
    if top is not None and top < 1:
        raise InputError(f"--top must be at least 1, not {top}.")
    options = replace(options, **reading)
    with progress_bars():
        graphs = _read(left, left_entities, options), _read(right, right_entities, options)
        given = _examples(graphs, examples, options)
        sides = sides_of(*(graph.compacted() for graph in graphs))
        texts = Texts(*sides, _encoded([side.graph for side in sides], encoder))
        last = aligner.last_round(sides, texts, given)
    if (last.chance >= 0.5).sum() < _WORTH_ADVICE * min(map(len, sides)):
        _advise(texts, examples is not None, encoder is not None)
    if relations:
        table = listing.relations(sides, last, min_probability, top, why)
    else:
        table = listing.entities(sides, last, given, min_probability, top, why)
    names = _source_name(left), _source_name(right)
    first, second = names if all(names) and names[0] != names[1] else _SIDES
    return table.with_columns(entity_source=pl.lit(first), other_source=pl.lit(second))


def _read(source: Any, entities: Source | None, options: ReadOptions) -> Graph:
    graph = graph_of([source], entities, options, need_facts=False)
    if not len(graph.entities):
        raise InputError(f"{_source_name(source) or 'one of the graphs'} holds no entities.")
    return graph


def _source_name(source: Any) -> str:
    """A file's name without its endings. An address gives none, since it may hold a password."""
    is_path = isinstance(source, str | os.PathLike) and "://" not in str(source)
    name = Path(source).name.partition(".")[0] if is_path else ""
    return name if name.isprintable() else ""


def _examples(
    graphs: tuple[Graph, Graph], source: Source | None, options: ReadOptions
) -> aligner.Examples:
    """Those given, and the entities that have the same IRI in both graphs."""
    left, right = (graph.compacted().entities for graph in graphs)
    same = different = no_pairs()
    if source is not None:
        rows = read_pairs(source, options)
        rows = rows.filter(pl.col("kind").fill_null("entity") == "entity")
        # In a list of kenner's own, a row that nobody has judged is only a guess.
        if rows["same"].count():
            rows = rows.filter(pl.col("same").is_not_null() | pl.col("probability").is_null())
        rows = rows.filter(
            pl.col("same").is_not_null() | (pl.col("probability").fill_null(1) >= 0.5)
        )
        pairs = _numbered(graphs, rows)
        is_known, is_same = (pairs >= 0).all(axis=1), rows["same"].fill_null(True).to_numpy()
        different = distinct_pairs(pairs[is_known & ~is_same])
        same = distinct_pairs(pairs[is_known & is_same])
        if len(both := same[among(same, different)]):
            first, second = left.shown[int(both[0, 0])], right.shown[int(both[0, 1])]
            raise InputError(f"the examples both accept and reject {first!r} with {second!r}.")
    iris = np.flatnonzero(left.ids.str.contains(IRI_START))
    equal = np.column_stack([iris, right.numbers(left.ids.gather(iris))]).astype(np.int32)
    equal = equal[equal[:, 1] >= 0]
    equal = equal[~among(equal, different)]
    return aligner.Examples(distinct_pairs(same, equal), different, equal)


def _numbered(graphs: tuple[Graph, Graph], rows: pl.DataFrame) -> np.ndarray:
    """(rows, 2) negative where a name is unknown. The two columns may come in either order."""

    def numbers(graph: Graph, names: pl.Series) -> np.ndarray:
        ids = graph.entities.at(graph.entities.match(names))  # a merged id still resolves
        # The row of a table that has the key 7 may have been given the id "orders:7".
        keyed = graph.entities.table.select("id", key=pl.col("id").str.extract(r"^[^:]+:(.+)"))
        keyed = keyed.drop_nulls().unique("key", keep="none")
        ids = ids.fill_null(
            names.replace_strict(keyed["key"], keyed["id"], default=None, return_dtype=pl.String)
        )
        return graph.compacted().entities.numbers(ids)

    readings = [
        np.column_stack(
            [numbers(graph, rows[end]) for graph, end in zip(graphs, ends, strict=True)]
        )
        for ends in (("entity", "other"), ("other", "entity"))
    ]
    pairs = max(readings, key=lambda reading: (reading >= 0).all(axis=1).sum())
    unknown = np.flatnonzero((pairs < 0).any(axis=1))
    if len(unknown) == len(pairs):
        raise InputError(
            "no example names an entity of each graph. Give a table with a left id or label and a "
            "right one in each row."
        )
    # A header of titles that the reader does not know looks like one more pair.
    if len(unknown := unknown[(unknown > 0) | (pairs[0] >= 0).any()]):
        first, second = rows.row(int(unknown[0]))[:2]
        notify(
            f"Examples with an unknown or ambiguous name are left out: {len(unknown):,}, "
            f"such as {first!r:.60} with {second!r:.60}."
        )
    return pairs


def _encoded(graphs: list[Graph], encoder: str | None) -> np.ndarray | None:
    if encoder is None:
        return None
    from kenner.encoders.entities import entity_texts
    from kenner.encoders.text import shared_encoder

    texts = pl.concat(entity_texts(graph.entities) for graph in graphs)
    return shared_encoder(encoder).vectors(texts.to_list())


def _advise(texts: Texts, has_examples: bool, has_encoder: bool) -> None:
    remedies = [f"give {'more' if has_examples else 'a few'} known pairs with --examples"]
    if not texts.are_named:
        remedies.insert(0, "give their names with --left-entities and --right-entities")
    elif not has_encoder:
        remedies.append("compare names across languages with --encoder")
    notify(f"Few entities have a partner. If you expected more, {', or '.join(remedies)}.")
