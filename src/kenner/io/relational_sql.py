"""Facts about relational tables as SQL that fills empty cells and adds links.

Each statement checks the data as it is when it runs, so none overwrites a value or adds a row
twice.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import polars as pl

from kenner.io.readers.relational.ids import parts_of
from kenner.io.readers.relational.mapping import Reference, from_data
from kenner.io.sql_quoting import quoted_name, quoted_text
from kenner.support.progress import notify

_BARE = re.compile(r"-?[0-9]+(\.[0-9]+)?(e[+-]?[0-9]+)?|X'([0-9A-F]{2})*'")

Values = dict[str, str]  # SQL expressions, by column


class _NoStatementError(Exception):
    """Its text completes "Facts left out of the SQL because ..."."""


def fill_script(
    added: pl.DataFrame, mapping: Mapping[str, Any], removed: pl.DataFrame | None = None
) -> tuple[str, int]:
    """One transaction and its number of statements. A cell gets its first value in `added`."""
    schema, left_out = _Schema(mapping), Counter[str]()

    def statements(facts: pl.DataFrame, write: Callable[[str, str, str], str]) -> list[str]:
        lines = []
        for row in facts.iter_rows(named=True):
            try:
                line = write(row["head"], row["relation"], row["tail"])
            except _NoStatementError as why:
                left_out[str(why)] += 1
                continue
            chance = row.get("probability")
            lines.append(line + (f"  -- probability {chance:.3f}" if type(chance) is float else ""))
        return lines

    lines = [] if removed is None else statements(removed, schema.removal)
    lines += statements(added, schema.addition)
    for why, count in left_out.items():
        notify(f"Facts left out of the SQL because {why}: {count:,}.")
    return "\n".join(["-- For SQLite and PostgreSQL.", "BEGIN;", *lines, "COMMIT;", ""]), len(lines)


class _Schema:
    def __init__(self, mapping: Mapping[str, Any]) -> None:
        self._tables = from_data(mapping)
        self._cells = {
            f"{name}.{end}": (name, end) for name, own in self._tables.items() for end in own.ends
        }
        self._filled: set[tuple[str, str]] = set()

    def addition(self, head: str, relation: str, tail: str) -> str:
        if link := self._link(head, relation, tail):
            table = self._name(relation)
            if required := self._tables[relation].required:
                raise _NoStatementError(f"a new row of {relation} also needs {', '.join(required)}")
            return (
                f"INSERT INTO {table} ({', '.join(map(quoted_name, link))}) "
                f"SELECT {', '.join(link.values())} "
                f"WHERE NOT EXISTS (SELECT 1 FROM {table} WHERE {_equal(link)});"
            )
        name, key, values = self._cell(head, relation, tail)
        if (head, relation) in self._filled:
            raise _NoStatementError("a likelier value goes into the same cell")
        self._filled.add((head, relation))
        marks = ", ".join(map(quoted_text, ["", *self._tables[name].empty]))
        empty = {
            c: f"COALESCE(TRIM(CAST({quoted_name(c)} AS TEXT)), '') IN ({marks})" for c in values
        }
        guards = list(empty.values())
        if len(values) > 1:  # the filled part of a composite reference must agree
            guards = [f"({empty[c]} OR {_equal({c: value})})" for c, value in values.items()]
            guards.append(f"({' OR '.join(empty.values())})")
        where = " AND ".join([_equal(key), *guards])
        return f"UPDATE {self._name(name)} SET {_equal(values, ', ')} WHERE {where};"

    def removal(self, head: str, relation: str, tail: str) -> str:
        if link := self._link(head, relation, tail):
            return f"DELETE FROM {self._name(relation)} WHERE {_equal(link)};"
        name, key, values = self._cell(head, relation, tail)
        emptied = _equal(dict.fromkeys(values, "NULL"), ", ")
        return f"UPDATE {self._name(name)} SET {emptied} WHERE {_equal(key | values)};"

    def _link(self, head: str, relation: str, tail: str) -> Values | None:
        if relation not in self._tables or not (ends := self._tables[relation].link):
            return None
        first, second = self._end(relation, ends[0], head), self._end(relation, ends[1], tail)
        _check_agree(first, second)
        return first | second

    def _cell(self, head: str, relation: str, tail: str) -> tuple[str, Values, Values]:
        """The table, the row's key, and the values that the fact puts into the row."""
        if relation not in self._cells:
            raise _NoStatementError("their relation is no column or link table")
        name, end = self._cells[relation]
        key, values = self._literals(name, self._key(name, head)), self._end(name, end, tail)
        _check_agree(key, values)
        if not (values := {c: value for c, value in values.items() if c not in key}):
            raise _NoStatementError("their column is a key")
        return name, key, values

    def _end(self, table: str, name: str, entity: str) -> Values:
        end = self._tables[table].ends[name]
        if not isinstance(end, Reference):
            return self._literals(table, {name: _parts(entity, end, 1)[0]})
        key, pairs = self._key(end.table, entity), list(zip(end.columns, end.to, strict=True))
        if set(end.to) == set(key):
            return self._literals(table, {column: key[to] for column, to in pairs})
        row = f"FROM {self._name(end.table)} WHERE {_equal(self._literals(end.table, key))}"
        return {column: f"(SELECT {quoted_name(to)} {row})" for column, to in pairs}

    def _key(self, table: str, entity: str) -> dict[str, str]:
        if not (key := self._tables[table].key):
            raise _NoStatementError(f"the table {table} has no key")
        return dict(zip(key, _parts(entity, table, len(key)), strict=True))

    def _literals(self, table: str, texts: dict[str, str]) -> Values:
        bare = self._tables[table].unquoted
        return {
            column: text if column in bare and _BARE.fullmatch(text) else quoted_text(text)
            for column, text in texts.items()
        }

    def _name(self, table: str) -> str:
        schema = self._tables[table].schema
        parts = [schema, table.removeprefix(f"{schema}.")] if schema else [table]
        return ".".join(map(quoted_name, parts))


def _parts(entity: str, space: str, width: int) -> list[str]:
    if (parts := parts_of(entity, space, width)) is None:
        raise _NoStatementError("their head or tail belongs to another table or column")
    return parts


def _check_agree(one: Values, other: Values) -> None:
    if any(other.get(column, value) != value for column, value in one.items()):
        raise _NoStatementError("their two ends differ in a column that they share")


def _equal(values: Values, between: str = " AND ") -> str:
    return between.join(f"{quoted_name(column)} = {value}" for column, value in values.items())
