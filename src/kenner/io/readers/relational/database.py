"""The tables of a database, with their declared keys."""

import warnings
from collections import defaultdict
from collections.abc import Container
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa

from kenner.io.readers.addresses import Address
from kenner.io.readers.part import listed
from kenner.io.readers.relational.connections import connected
from kenner.io.readers.relational.mapping import Reference
from kenner.io.readers.relational.table import Declared, Table
from kenner.io.readers.tables.grid import Grid, numbered_rows
from kenner.support.errors import InputError

_BATCH_ROWS = 50_000
_MOST_ROWS = 100_000_000  # in one table
# SQLAlchemy also lists partitions, whose rows their parent has, and the tables of a text index.
_OWN_TABLES = {
    "sqlite": """SELECT '', name, true FROM pragma_table_list
        WHERE schema = 'main' AND type = 'table' AND name NOT LIKE 'sqlite!_%' ESCAPE '!'""",
    "postgresql": """SELECT CASE WHEN pg_table_is_visible(c.oid) THEN '' ELSE nspname END, relname,
            has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE')
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE relkind IN ('r', 'p') AND relnatts > 0
            AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid)
            AND nspname !~ '^pg_' AND nspname <> 'information_schema'
            AND NOT EXISTS (SELECT FROM pg_depend
                WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')""",
}


def database_tables(
    source: Path | Address, wanted: Container[str] | None
) -> tuple[list[Table], list[str]]:
    """The `wanted` tables, or all, in order of name; and notices of the others."""
    tables: list[Table] = []
    unread = defaultdict(list)
    with connected(source) as connection, warnings.catch_warnings():
        warnings.simplefilter("ignore", sa.exc.SAWarning)  # of unknown types; all are read as text
        listing = connection.execute(sa.text(_OWN_TABLES[connection.dialect.name]))
        for schema, name, is_readable in sorted(map(tuple, listing)):
            if wanted is not None and _full_name(schema, name) not in wanted:
                unread["the mapping lacks"].append(_full_name(schema, name))
            elif not is_readable:
                unread["the user may not select from"].append(_full_name(schema, name))
            else:
                tables.append(_table(connection, schema, name, str(source)))
    notices = [
        f"{source}: not read, since {why} them: {listed(own)}." for why, own in unread.items()
    ]
    return [_with_sound_references(table, tables) for table in tables], notices


def _full_name(schema: str | None, table: str) -> str:
    return f"{schema}.{table}" if schema else table


def _table(connection: sa.Connection, schema: str, name: str, source: str) -> Table:
    inspector, place = sa.inspect(connection), (name, schema or None)
    columns = inspector.get_columns(*place)
    key = inspector.get_pk_constraint(*place)["constrained_columns"]
    references = [
        Reference(
            own["constrained_columns"],
            _full_name(own["referred_schema"], own["referred_table"]),
            own["referred_columns"],
        )
        for own in inspector.get_foreign_keys(*place)
    ]
    keys = {*key, *(column for own in references for column in own.columns)}
    names = [own["name"] for own in columns]
    binary = [c["name"] for c in columns if isinstance(c["type"], sa.LargeBinary)]
    binary = [column for column in binary if column not in keys]
    table = sa.table(name, *map(sa.column, names), schema=schema or None)
    is_sqlite = connection.dialect.name == "sqlite"
    title = f"{source}, table {_full_name(schema, name)!r}"
    texts = [sa.null() if own.name in binary else _text(own, is_sqlite) for own in table.columns]
    cells = _fetched(connection, table, texts, title)
    # SQLite's row id needs no value.
    serial = key if is_sqlite and len(key) == 1 else []
    required = [
        own["name"]
        for own in columns
        if not (own["nullable"] or own.get("default") or own.get("identity") or own.get("computed"))
        if own["name"] not in serial
    ]
    unquoted = _holding_no_text(connection, table) if is_sqlite else []
    how = "SQLite" if is_sqlite else "PostgreSQL"
    grid = Grid(title, how, numbered_rows(cells), header=tuple(names))
    declared = Declared(key, references, schema, unquoted, binary, required)
    return Table(_full_name(schema, name), grid, declared)


def _text(column: sa.ColumnClause[Any], is_sqlite: bool) -> sa.ColumnElement[Any]:
    """The database's own spelling of a value, which it takes back in a statement."""
    text = sa.cast(column, sa.Text)
    if not is_sqlite:
        return text
    return sa.case((sa.func.typeof(column) == "blob", sa.func.quote(column)), else_=text)


def _holding_no_text(connection: sa.Connection, table: sa.TableClause) -> list[str]:
    """In a SQLite column that was declared without a type, 7 does not equal '7'."""
    has_text = [sa.func.max(sa.func.typeof(own) == "text") for own in table.columns]
    found = connection.execute(sa.select(*has_text)).one()
    return [own.name for own, is_text in zip(table.columns, found, strict=True) if not is_text]


def _fetched(
    connection: sa.Connection, table: sa.TableClause, texts: list[Any], title: str
) -> pl.DataFrame:
    beyond = sa.select(sa.literal(1)).select_from(table).offset(_MOST_ROWS).limit(1)
    if connection.execute(beyond).first():
        raise InputError(
            f"{title} has more than {_MOST_ROWS:,} rows, which is the limit. Give --mapping a file "
            "that leaves it out."
        )
    schema = pl.Schema({str(i): pl.String for i in range(len(texts))})
    query = sa.select(*(text.label(f"c{i}") for i, text in enumerate(texts))).select_from(table)
    rows = connection.execute(query.execution_options(yield_per=_BATCH_ROWS))
    batches = (
        pl.DataFrame([*zip(*own, strict=True)], schema, orient="col") for own in rows.partitions()
    )
    return pl.concat([schema.to_frame(), *batches])


def _with_sound_references(table: Table, tables: list[Table]) -> Table:
    """SQLite ignores the case of names in a foreign key, and lets it name what does not exist."""
    parents = {own.name.lower(): own for own in tables} | {own.name: own for own in tables}
    sound = {}
    for own in table.declared.references:
        if parent := parents.get(own.table) or parents.get(own.table.lower()):
            to = _spelt(own.to, parent) if own.to else parent.declared.key
            if len(columns := _spelt(own.columns, table)) == len(to) == len(own.columns):
                sound[own.name] = Reference(columns, parent.name, to)
    return replace(table, declared=replace(table.declared, references=list(sound.values())))


def _spelt(columns: list[str], table: Table) -> list[str]:
    own = {column.lower(): column for column in table.columns}
    return [c if c in table.columns else own[c.lower()] for c in columns if c.lower() in own]
