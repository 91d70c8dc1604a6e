"""Microsoft GraphRAG's tables: its entities and relationships, and all that refers to them."""

import io
from pathlib import Path

import numpy as np
import polars as pl

from kenner.io.readers.content import read_bytes
from kenner.io.readers.formats import format_of
from kenner.io.readers.graphs.property_graph import GRAPHRAG_MARK
from kenner.io.rewriting.combining import Style, first, joining
from kenner.io.rewriting.planning import Plan
from kenner.io.rewriting.sheet import Document, Documents, Sheet
from kenner.io.rewriting.tables import edited, parquet_bytes

_OWN_OR_RECOUNTED = """human_readable_id frequency degree combined_degree source_degree
    target_degree rank x y description_embedding name_embedding graph_embedding"""
_STYLE = Style(
    dict.fromkeys(_OWN_OR_RECOUNTED.split(), first) | {"description": joining("\n"), "weight": sum},
    inherited=("description", "text_unit_ids"),
)
_ENDS = {"head": "source", "tail": "target"}


def open_graphrag(paths: list[Path], plan: Plan) -> Documents:
    """Those of the files that are its tables and that a merge changes."""
    files = {path: read_bytes(path) for path in paths if format_of(path) == "parquet"}
    files = {
        p: own
        for p, own in files.items()
        if GRAPHRAG_MARK in pl.read_parquet_schema(io.BytesIO(own))
    }
    frames = {path: pl.read_parquet(io.BytesIO(data)) for path, data in files.items()}
    sheets = {path: sheet for path, own in frames.items() if (sheet := _sheet(own))}

    def merged(path: Path) -> pl.DataFrame:
        sheet, frame = sheets[path], frames[path]
        return edited(frame, sheet, np.arange(frame.height)).filter(sheet.is_kept)

    def write(path: Path) -> bytes:
        frame = merged(path) if path in sheets else frames[path]
        for own, sheet in sheets.items():
            if "id" in frames[own].columns:
                frame = _referring(frame, frames[own]["id"], sheet)
        titles = _titles(plan)
        frame = frame.with_columns(pl.col("^(sub|ob)ject_id$").replace(titles))
        edges = [
            merged(own).select(*_ENDS.values()) for own, s in sheets.items() if not s.lists_nodes
        ]
        if path in sheets and edges:
            frame = _recounted(frame, sheets[path], pl.concat(edges))
        return parquet_bytes(frame)

    refers = {"entity_ids", "relationship_ids", "subject_id"}
    return {
        path: Document([sheets[path]] if path in sheets else [], lambda path=path: write(path))  # type: ignore[misc]
        for path, frame in frames.items()
        if path in sheets or refers & set(frame.columns)
    }


def _sheet(frame: pl.DataFrame) -> Sheet | None:
    columns = set(frame.columns)
    if set(_ENDS.values()) <= columns:
        titles = _ENDS
    elif columns & {"title", "name"} and "type" in columns and "community" not in columns:
        titles = {"id": "title" if "title" in columns else "name"}
    else:
        return None
    return Sheet(frame.select(**titles), titles, lambda row: frame.row(row, named=True), _STYLE)


def _titles(plan: Plan) -> dict[str, str]:
    names = plan.cleaned.entities
    return dict(zip(names.at(names.gone), names.at(names.survivor(names.gone)), strict=True))


def _referring(frame: pl.DataFrame, ids: pl.Series, sheet: Sheet) -> pl.DataFrame:
    """A merged entity is in each community and text unit that one of its members was in."""
    column = "entity_ids" if sheet.lists_nodes else "relationship_ids"
    if column not in frame.columns or sheet.is_kept.all():
        return frame
    dropped = np.flatnonzero(~sheet.is_kept)
    leaders = pl.Series([sheet.taken_into.get(row) for row in dropped.tolist()], dtype=pl.Int64)
    kept = pl.element().replace(ids.gather(dropped), ids.gather(leaders)).drop_nulls()
    frame = frame.with_columns(pl.col(column).list.eval(kept.unique(maintain_order=True)))
    if sheet.lists_nodes and "size" in frame.columns:
        return frame.with_columns(size=pl.col(column).list.len().cast(frame["size"].dtype))
    return frame


def _recounted(frame: pl.DataFrame, sheet: Sheet, edges: pl.DataFrame) -> pl.DataFrame:
    """GraphRAG ranks by degree, which counts an entity's neighbours in either direction."""
    both = pl.concat([edges, edges.select(source="target", target="source")]).unique()
    names, counts = both["source"].value_counts()

    def degree(column: str) -> pl.Expr:
        return pl.col(column).replace_strict(names, counts, default=0)

    if sheet.lists_nodes:
        counted = {"degree": degree(sheet.titles["id"])}
        if "text_unit_ids" in frame.columns and "frequency" in frame.columns:
            is_merged = np.isin(np.flatnonzero(sheet.is_kept), [*sheet.values])
            units = pl.col("text_unit_ids").list.len()
            counted["frequency"] = pl.when(pl.Series(is_merged)).then(units).otherwise("frequency")
    else:
        counted = {f"{end}_degree": degree(end) for end in _ENDS.values()}
        counted |= dict.fromkeys(("combined_degree", "rank"), degree("source") + degree("target"))
    return frame.with_columns(
        own.cast(frame[name].dtype).alias(name) for name, own in counted.items() if name in frame
    )
