"""Telling whether a table holds facts, entities or both."""

from dataclasses import replace

from kenner.io.readers.options import ReadOptions
from kenner.io.readers.part import Part, joined
from kenner.io.readers.relational import read_wide
from kenner.io.readers.tables.entity_table import lists_entities, read_entity_table
from kenner.io.readers.tables.fact_table import read_fact_table
from kenner.io.readers.tables.grid import Grid, cell
from kenner.io.readers.tables.header import HEADER_DOUBT, with_entity_header, with_fact_header
from kenner.io.readers.tables.readings import NoFactColumnsError
from kenner.io.readers.tables.vocabulary import candidates, names_facts


def read_table(grid: Grid, options: ReadOptions) -> Part:
    """Facts, unless the header says otherwise."""
    grid = with_fact_header(grid, options)
    header = grid.header or ()
    if {"_id", "_start", "_end"} <= set(header):  # APOC puts nodes and edges in one file
        is_edge = cell(header.index("_start")).is_not_null()
        nodes = replace(grid, rows=grid.rows.filter(~is_edge), notices=())
        edges = replace(grid, rows=grid.rows.filter(is_edge))
        return joined([read_names_table(nodes, options), read_fact_table(edges, options)])
    if not options.columns:
        grid = _with_cytoscape_ends(grid)
    titles = {title.lower() for title in header}
    chosen_here = any(str(column).lower() in titles for column in options.columns.values())
    if not chosen_here and lists_entities(grid):
        return read_entity_table(grid, options)
    try:
        return read_fact_table(grid, options)
    except NoFactColumnsError:
        sure = tuple(notice for notice in grid.notices if not notice.endswith(HEADER_DOUBT))
        if not options.columns and (wide := read_wide(replace(grid, notices=sure), options)):
            return wide
        raise


def _with_cytoscape_ends(grid: Grid) -> Grid:
    """Cytoscape's table of edges gives their ends only in a name: `source (interaction) target`."""
    header = grid.header or ()
    names, relations = candidates(header, "sharedname name"), candidates(header, "interaction")
    if not names or not relations or names_facts(header):
        return grid
    ends = cell(names[0]).str.split(" (" + cell(relations[0]) + ") ")
    if not grid.rows.select((ends.list.len() == 2).fill_null(False).all()).item():
        return grid
    rows = grid.rows.with_columns(ends.list.get(i).alias(str(grid.width + i)) for i in range(2))
    return replace(grid, rows=rows, header=(*header, "source", "target"), widths={})


def read_names_table(grid: Grid, options: ReadOptions) -> Part:
    """A table that is known to describe entities, relations or types."""
    if grid.header is None:
        grid = with_entity_header(grid)
    return read_entity_table(grid, options)
