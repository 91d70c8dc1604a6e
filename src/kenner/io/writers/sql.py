"""Facts as SQL that SQLite and PostgreSQL both run."""

from typing import Any

from kenner.io.relational_sql import fill_script
from kenner.io.sql_quoting import quoted_name, quoted_text
from kenner.io.writers.findings import FACT_COLUMNS, Changes, remark
from kenner.io.writers.nodes import as_stored

_TABLE = quoted_name("facts")


def script(changes: Changes) -> tuple[str, int]:
    """Also how many facts it changes."""
    if mapping := changes.graph.mapping:
        return fill_script(changes.added, mapping, changes.removed)
    columns = [name for name in (*FACT_COLUMNS, "time") if name in changes.added.columns]
    names, undirected = [quoted_name(column) for column in columns], changes.undirected

    added, removed = (as_stored(changes.graph, rows) for rows in (changes.added, changes.removed))

    def is_stored(row: dict[str, Any]) -> str:
        turned = row | {"head": row["tail"], "tail": row["head"]}
        return " OR ".join(
            " AND ".join(_equals(column, fact[column]) for column in columns)
            for fact in ([row, turned] if row["relation"] in undirected else [row])
        )

    lines = [
        "BEGIN;",
        f"CREATE TABLE IF NOT EXISTS {_TABLE} ({', '.join(f'{name} TEXT' for name in names)});",
        *(f"DELETE FROM {_TABLE} WHERE {is_stored(row)};" for row in removed.iter_rows(named=True)),
        *(
            f"{remark(row, '--')}INSERT INTO {_TABLE} ({', '.join(names)}) "
            f"SELECT {', '.join(_value(row[column]) for column in columns)} "
            f"WHERE NOT EXISTS (SELECT 1 FROM {_TABLE} WHERE {is_stored(row)});"
            for row in added.iter_rows(named=True)
        ),
        "COMMIT;\n",
    ]
    return "\n".join(lines), changes.count


def _value(text: str | None) -> str:
    return "NULL" if text is None else quoted_text(text)


def _equals(column: str, text: str | None) -> str:
    # Named with its table, since SQLite takes a lone unknown name in double quotes for a string.
    return f"{_TABLE}.{quoted_name(column)} {'IS' if text is None else '='} {_value(text)}"
