"""Facts as Cypher that Neo4j and Kùzu both run. It links nodes that exist, and makes none."""

import re
from typing import Any

import polars as pl

from kenner.io.writers.findings import Changes, remark
from kenner.io.writers.nodes import Node, find_nodes
from kenner.support.errors import OutputError
from kenner.support.progress import notify

_ESCAPES = str.maketrans({"\\": r"\\", "'": r"\'", "\n": r"\n", "\r": r"\r", "\t": r"\t"})
# Neo4j turns \u0060 into a backtick before it looks for the end of a name.
_NO_NAME = re.compile(r"\\u|[\x00-\x1f]")


def script(changes: Changes) -> tuple[str, int]:
    """Also how many facts it changes."""
    found = find_nodes(changes.graph, changes.entities())
    nodes = {name: node for name, node in found.items() if node is not None}
    changes = changes.without(
        pl.Series([name for name in found if name not in nodes], dtype=pl.String),
        "the export gave that node neither a key property nor a name of its own",
    )
    if changes.count and not changes.graph.origins:
        notify("No source named the nodes' key, so the script finds them by their property `id`.")
    undirected = changes.undirected

    def statement(row: dict[str, Any], *, adds: bool) -> str:
        head, tail = nodes[row["head"]], nodes[row["tail"]]
        edge = f":{_name(row['relation'])}{_time(row.get('time'))}"
        where = f"WHERE {_test('h', head)} AND {_test('t', tail)}"
        ends, both_ways = (_pattern("h", head), _pattern("t", tail)), row["relation"] in undirected
        if not adds:
            return f"MATCH {ends[0]}-[r{edge}]->{ends[1]} {where} DELETE r;\n"
        where += f" AND NOT EXISTS {{ MATCH (t)-[{edge}]->(h) }}" * both_ways
        return f"{remark(row, '//')}MATCH {', '.join(ends)} {where} MERGE (h)-[{edge}]->(t);\n"

    statements = [statement(row, adds=False) for row in changes.removed.iter_rows(named=True)]
    statements += [statement(row, adds=True) for row in changes.added.iter_rows(named=True)]
    return "".join(statements), changes.count


def _pattern(variable: str, node: Node) -> str:
    return f"({variable}:{_name(node.label)})" if node.label else f"({variable})"


def _test(variable: str, node: Node) -> str:
    keys = ", ".join(f"{variable}.{_name(key)}" for key in node.keys)
    return f"{keys if len(node.keys) == 1 else f'coalesce({keys})'} = {_value(node.value)}"


def _time(text: str | None) -> str:
    if text is None:
        return ""
    return f" {{time: {_value(int(text) if re.fullmatch('-?[0-9]{1,18}', text) else text)}}}"


def _value(value: str | int) -> str:
    return str(value) if isinstance(value, int) else f"'{value.translate(_ESCAPES)}'"


def _name(text: str) -> str:
    if _NO_NAME.search(text):
        raise OutputError(
            f"Cypher has no safe way to write {text[:60]!r} as a relationship type, label or key. "
            "Rename it, or use a table format such as .csv."
        )
    return f"`{text.replace('`', '``')}`"
