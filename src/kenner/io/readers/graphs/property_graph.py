"""Nodes and edges with their properties, as two tables with fixed roles."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import polars as pl

from kenner.io.readers.part import Part
from kenner.io.readers.tables.fact_table import DEFAULT_RELATION
from kenner.io.readers.tables.frames import polars_grid, rows_grid
from kenner.io.readers.tables.grid import PLACE, Grid, cell
from kenner.io.readers.tables.vocabulary import FACT_ROLES, parse_column, recognise

# Gremlin's column names, which outrank any property called `id`, `source` or `type`.
ID, FROM, TO, LABEL = "~id", "~from", "~to", "~label"
DIRECTED = "directed"
KEY = "~key"  # of an edge in a multigraph, which may be its relation
GRAPHRAG_MARK = "human_readable_id"  # a column of all its tables

LIGHTRAG_MARKS = {"entity_type", "source_id"}
_LIGHTRAG_BOOKKEEPING = {
    "entity_id",
    "source_id",
    "file_path",
    "created_at",
    "truncate",
    "clusters",
}

Record = dict[Any, Any]


def networkx_grids(graph: Any, name: str) -> list[Grid]:
    nodes = [{ID: node, **properties} for node, properties in graph.nodes(data=True)]
    edges = [{FROM: head, TO: tail, **rest} for head, tail, rest in graph.edges(data=True)]
    if graph.is_multigraph():
        for edge, (_, _, key) in zip(edges, graph.edges(keys=True), strict=True):
            edge[KEY] = key
    return graph_grids(nodes, edges, name, "NetworkX", directed=graph.is_directed())


def graph_grids(
    nodes: list[Record], edges: list[Record], name: str, how: str, *, directed: bool = True
) -> list[Grid]:
    """`directed` holds for the edges that have no DIRECTED of their own."""
    node_grid = rows_grid(nodes, f"{name}, nodes", how)
    edge_grid = rows_grid(edges, f"{name}, edges", how)
    if edges:
        edge_grid = _with_relations(edge_grid)
        if not directed or DIRECTED in (edge_grid.header or ()):
            usual = pl.lit(str(directed).lower())
            edge_grid = with_column(
                edge_grid, DIRECTED, _column(edge_grid, DIRECTED).fill_null(usual)
            )
    return _as_extracted([grid for grid in (node_grid, edge_grid) if grid.rows.height])


def graphrag_piece(grid: Grid, *, of_facts: bool) -> Grid | Part:
    """Of GraphRAG's tables only two hold the graph, and edges name nodes by their titles."""
    titles = set(grid.header or ())
    if GRAPHRAG_MARK not in titles:
        return grid
    if {"source", "target"} <= titles:
        kept = {"source": FROM, "target": TO, "weight": "weight"}
    elif titles & {"title", "name"} and "type" in titles and "community" not in titles:
        kept = {"title" if "title" in titles else "name": ID, "type": "type"}
        kept["description"] = "description"
    elif of_facts:
        return Part(notices=[f"{grid.name} was not read: it is no part of GraphRAG's graph."])
    else:
        return grid
    cells = grid.rows.select(
        _column(grid, old).alias(new) for old, new in kept.items() if old in titles
    )
    return _as_extracted([polars_grid(cells, grid.name, "GraphRAG's table")])[0]


def with_column(grid: Grid, title: str, cells: pl.Expr) -> Grid:
    """In place of any column of that title, else last."""
    header = grid.header or ()
    header += () if title in header else (title,)
    rows = grid.rows.with_columns(cells.alias(str(header.index(title))))
    return replace(grid, rows=rows, header=header)


def _column(grid: Grid, title: str) -> pl.Expr:
    header = grid.header or ()
    return cell(header.index(title)) if title in header else pl.lit(None, pl.String)


def _without(grid: Grid, titles: Iterable[str]) -> Grid:
    header = grid.header or ()
    kept = [i for i, title in enumerate(header) if parse_column(title).name not in titles]
    rows = grid.rows.select(PLACE, *(cell(old).alias(str(new)) for new, old in enumerate(kept)))
    return replace(grid, rows=rows, header=tuple(header[i] for i in kept))


def _with_relations(edges: Grid) -> Grid:
    """A key that is text is the relation, if nothing else is. NetworkX numbers the other keys."""
    key = _column(edges, KEY)
    named_key = pl.when(~key.str.contains(r"^\d+$")).then(key)
    if "relation" not in recognise(edges.header or (), FACT_ROLES):
        if not edges.rows.select(named_key.count()).item():
            return _without(edges, [KEY])
        edges = with_column(edges, LABEL, named_key)
    edges = _without(edges, [KEY])
    column = recognise(edges.header or (), FACT_ROLES)["relation"]
    if not 0 < (unnamed := edges.rows[str(column)].null_count()) < edges.rows.height:
        return edges
    rows = edges.rows.with_columns(cell(column).fill_null(DEFAULT_RELATION))
    return replace(edges, rows=rows).noting(
        f"{edges.name}: edges with no {edges.title(column)} have the relation "
        f"{DEFAULT_RELATION!r}: {unnamed:,}."
    )


def _as_extracted(grids: list[Grid]) -> list[Grid]:
    """Without what LightRAG and GraphRAG add: bookkeeping, and quotes around every text."""
    titles = {parse_column(title).name for grid in grids for title in grid.header or ()}
    texts = pl.exclude(PLACE)
    if titles >= LIGHTRAG_MARKS:
        grids = [_without(grid, _LIGHTRAG_BOOKKEEPING) for grid in grids]
        spaced = texts.str.replace_all('"?<SEP>"?', " ")
        grids = [replace(grid, rows=grid.rows.with_columns(spaced)) for grid in grids]
    if not grids:
        return grids
    names = pl.coalesce(_column(grids[0], ID), _column(grids[0], FROM))
    if (grids[0].rows.select(names.str.contains('^".+"$').mean()).item() or 0) < 0.5:
        return grids
    bare = texts.str.replace('(?s)^"(.+)"$', "$1").str.strip_chars()
    return [replace(grid, rows=grid.rows.with_columns(bare)) for grid in grids]
