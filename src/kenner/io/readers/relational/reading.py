"""The ways in: a database, tables side by side, or one wide table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from kenner.io.readers.addresses import Address
from kenner.io.readers.options import ReadOptions
from kenner.io.readers.part import Part, joined, listed
from kenner.io.readers.relational.conversion import convert
from kenner.io.readers.relational.graphs import has_two_ends, hold_a_graph, lists_nodes, says_graph
from kenner.io.readers.relational.inference import infer
from kenner.io.readers.relational.mapping import Mappings, from_data, from_file
from kenner.io.readers.relational.table import Table, table_of, top_of
from kenner.io.readers.tables.entity_table import lists_entities
from kenner.io.readers.tables.grid import Grid
from kenner.io.readers.tables.vocabulary import names_facts
from kenner.support.errors import InputError

_SQLITE_MAGIC = b"SQLite format 3\0"
_FEWEST_COLUMNS = 4  # of a wide table that has no key


def is_database(source: object) -> bool:
    if not isinstance(source, Path):
        return isinstance(source, Address)
    try:
        if not source.is_file():  # a pipe can be read only once
            return False
        with source.open("rb") as file:
            return file.read(len(_SQLITE_MAGIC)) == _SQLITE_MAGIC
    except OSError:
        return False


def open_database(source: Path | Address, options: ReadOptions) -> Sequence[Grid | Part]:
    """What a database or an endpoint says, or its tables if they hold facts as a file would."""
    if isinstance(source, Address) and source.is_web:
        from kenner.io.readers.rdf.endpoint import read_endpoint

        return [read_endpoint(source)]
    from kenner.io.readers.relational.database import database_tables

    given = _given_mappings(options)
    tables, notices = database_tables(source, given)
    if not tables:
        raise InputError(" ".join([f"{source} has no table to read.", *notices]))
    if options.columns or (given is None and hold_a_graph(tables)):
        filled = [table.grid for table in tables if table.grid.rows.height]
        return [*filled, Part(notices=notices)]
    return [joined([_read(tables, given or infer(tables), options), Part(notices=notices)])]


def with_related(
    pieces: Sequence[Grid | Part], options: ReadOptions, *, alone: bool
) -> Sequence[Grid | Part]:
    """`pieces`, with one part in place of the tables among them, if those are relational.

    Tables of entities count as relational only if they are `alone`, with no facts to describe.
    """
    grids = [piece for piece in pieces if isinstance(piece, Grid)]
    others = [piece for piece in pieces if not isinstance(piece, Grid)]
    if not grids or options.columns or options.header is False:
        return pieces
    if (given := _given_mappings(options)) is not None:
        return [*_by_mapping(grids, given, options), *others]
    tops = {id(grid): top_of(grid) for grid in grids}
    headed = [top for top in tops.values() if top]
    nameless = [grid.name for grid in grids if not tops[id(grid)]]
    describe_facts = not alone or bool(nameless) or any(part.facts.height for part in others)
    are_entities = all(map(lists_nodes, headed))
    if describe_facts if are_entities else len(headed) == 1:
        return pieces
    if any(says_graph(top.header) for top in headed):
        return pieces
    tables = [table for grid in grids if tops[id(grid)] and (table := table_of(grid))]
    if hold_a_graph(tables) or (len(tables) == 1 and not lists_entities(tables[0].grid)):
        return pieces
    mappings = infer(tables)
    if not any(own.ends if are_entities else own.references for own in mappings.values()):
        return pieces
    notices = [f"Not read, since they have no header: {listed(nameless)}."] if nameless else []
    return [_read(tables, mappings, options), Part(notices=notices), *others]


def read_sheets(sheets: Sequence[Grid], options: ReadOptions) -> Sequence[Grid | Part] | None:
    """A workbook's sheets as tables, if they refer to each other or a mapping names them."""
    pieces = with_related(sheets, options, alone=True)
    mappings = [own for p in pieces if isinstance(p, Part) for own in p.mapping.values()]
    is_mapped = mappings and (options.mapping or options.model_mapping)
    return pieces if is_mapped or any("references" in own for own in mappings) else None


def read_wide(grid: Grid, options: ReadOptions) -> Part | None:
    """A table of records, one a row, or None if it is not clearly one."""
    is_for_a_model = options.model_mapping is not None
    if options.header is False or is_for_a_model or not (table := table_of(grid)):
        return None
    if says_graph(table.header):
        return None
    mapping = infer([table])[table.name]
    if not mapping.ends or mapping.link:
        return None
    if len(mapping.key) != 1 and (len(table.columns) < _FEWEST_COLUMNS or has_two_ends(table)):
        return None
    return _read([table], {table.name: mapping}, options)


def _given_mappings(options: ReadOptions) -> Mappings | None:
    if isinstance(options.mapping, Mapping):
        return from_data(options.mapping, "the mapping")
    if options.mapping is not None:
        return from_file(options.mapping)
    return from_data(options.model_mapping) if options.model_mapping else None


def _by_mapping(grids: list[Grid], given: Mappings, options: ReadOptions) -> list[Grid | Part]:
    """Beside a model's own tables, an update may bring files of facts."""
    is_models = options.mapping is None
    found = [_as_mapped(grid, given, by_columns=is_models or len(grids) == 1) for grid in grids]
    tables = [table for table in found if table]
    rest = [grid for grid, table in zip(grids, found, strict=True) if not table]
    names = listed(grid.name for grid in rest)
    if not tables and not is_models:
        raise InputError(
            f"the mapping is for the tables {listed(given)}, and not for {names}. A table needs a "
            "header, and is named after its file."
        )
    if not tables:
        return [*rest]
    of_facts = [g for g in rest if is_models and (top := top_of(g)) and names_facts(top.header)]
    unread = [grid.name for grid in rest if not any(grid is own for own in of_facts)]
    notices = [f"Not read, since the mapping lacks them: {listed(unread)}."] if unread else []
    return [_read(tables, given, options), Part(notices=notices), *of_facts]


def _as_mapped(grid: Grid, given: Mappings, *, by_columns: bool) -> Table | None:
    """The table under its name in the mapping. `new-orders.csv` is known by its columns."""
    if (top := top_of(grid)) is None:
        return None
    columns = set(top.columns)
    names = [name for name in given if name == top.name]
    names = names or [name for name in given if name.lower() == top.name.lower()]
    if names and says_graph(top.header) and columns.isdisjoint(given[names[0]].read):
        return None  # findings, saved under the name of their table
    if not names and by_columns:
        names = [
            n for n, own in given.items() if {*own.read} <= columns <= {*own.read, *own.ignored}
        ]
    if len(names) > 1:
        raise InputError(
            f"{grid.name} could be any of the tables {listed(names)}. Name it after one."
        )
    table = table_of(grid) if names else None
    return table and replace(table, name=names[0])


def _read(tables: list[Table], mappings: Mappings, options: ReadOptions) -> Part:
    for one, other in combinations(tables, 2):
        if one.name == other.name:
            raise InputError(
                f"{one.grid.name} and {other.grid.name} are both the table {one.name!r}. "
                "Give one of them, or rename one."
            )
    notices = []
    for table in tables:
        mapping = mappings[table.name]
        mapping.schema = table.declared.schema or mapping.schema
        if options.model_mapping and options.mapping is None:  # the first export may have had none
            mapping.empty = sorted({*mapping.empty, *(set(table.empty_marks) - {"NA"})})
    absent = [name for name in mappings if all(name != table.name for table in tables)]
    if absent and options.mapping is not None:
        notices.append(f"Tables that the mapping names, but that were not given: {listed(absent)}.")
    if options.model_mapping:
        # Row numbers change from one export to the next, and would join unlike rows.
        held = [t for t in tables if t.name in options.model_mapping]
        if loose := [t for t in held if not (mappings[t.name].key or mappings[t.name].link)]:
            names = listed(table.grid.name for table in loose)
            why = "without a key, rows cannot be matched with the model's"
            if len(loose) == len(tables):
                raise InputError(f"{names}: {why}. Fit a new model on the whole table.")
            notices.append(f"Not read, since {why}: {names}.")
            tables = [table for table in tables if table not in loose]
    part = convert(tables, mappings, skip_bad_rows=options.skip_bad_rows)
    return joined([part, Part(notices=notices)])
