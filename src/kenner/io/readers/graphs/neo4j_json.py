"""Neo4j's JSON, from the Browser, APOC or the HTTP API: nodes and relationships, at any depth."""

import re
from collections.abc import Iterable
from typing import Any

from kenner.io.readers.graphs.property_graph import FROM, ID, LABEL, TO, Record, graph_grids
from kenner.io.readers.tables.grid import Grid

_MARKS = re.compile(rb'"(labels|identity)"\s*:|"type"\s*:\s*"relationship"')
_ENDS = (("start", "end"), ("startNode", "endNode"), ("startNodeElementId", "endNodeElementId"))
_NODE_KEYS = {"identity", "id", "elementId", "type", "labels", "properties"}


def neo4j_grids(data: bytes, values: list[Any], name: str) -> list[Grid] | None:
    """None if the file holds no node or relationship."""
    if not _MARKS.search(data):
        return None
    nodes: dict[str, Record] = {}
    edges: dict[object, Record] = {}

    def add_node(value: Record, key: str) -> None:
        labels = (
            ";".join(map(str, value["labels"])) if isinstance(value.get("labels"), list) else None
        )
        nodes[key] = {ID: key, LABEL: labels} | _properties(value)

    def visit(items: Iterable[Any]) -> None:
        for value in items:
            if isinstance(value, list):
                visit(value)
            elif not isinstance(value, dict):
                continue
            elif _is_node(value):
                add_node(value, _id(value))
            elif edge := _relationship(value):
                edges[_id(value)] = edge
                for key, end in ((edge[FROM], value.get("start")), (edge[TO], value.get("end"))):
                    if key not in nodes and isinstance(end, dict) and _is_node(end):
                        add_node(end, key)
            else:
                visit(value.values())

    visit(values)
    if not edges and (not nodes or _is_edge_list(values)):
        return None
    if not edges and (linked := _linked_in_rows(values)):
        edges = dict(enumerate(linked))
    return graph_grids(list(nodes.values()), list(edges.values()), name, "Neo4j's JSON")


def _is_node(value: Record) -> bool:
    is_marked = isinstance(value.get("labels"), list) or value.get("type") == "node"
    return is_marked and value.keys() <= _NODE_KEYS and bool(_id(value))


def _is_edge_list(values: list[Any]) -> bool:
    """Whether the nodes stand beside edges of some other form."""
    return isinstance(values[0], dict) and any(key in values[0] for key in ("edges", "links"))


def _linked_in_rows(values: list[Any]) -> list[Record]:
    """The rows of `RETURN a, type(r), b`."""
    rows = values[0] if isinstance(values[0], list) else values
    edges = []
    for row in rows:
        cells = list(row.values()) if isinstance(row, dict) else []
        ends = [cell for cell in cells if isinstance(cell, dict) and _is_node(cell)]
        kinds = [cell for cell in cells if isinstance(cell, str)]
        if len(cells) != 3 or len(ends) != 2 or len(kinds) != 1:
            return []
        edges.append({FROM: _id(ends[0]), TO: _id(ends[1]), LABEL: kinds[0]})
    return edges


def _relationship(value: Record) -> Record | None:
    kind = value.get("label") if value.get("type") == "relationship" else value.get("type")
    if isinstance(kind, str) and _id(value):
        for start, end in _ENDS:
            if start in value and end in value:
                ends = {FROM: _id(value[start]), TO: _id(value[end]), LABEL: kind}
                return ends | _properties(value) if value.get("properties") else ends
    return None


def _id(value: Any) -> str:
    if isinstance(value, dict) and "low" not in value:
        value = value.get("identity") or value.get("id") or value.get("elementId")
    return value if isinstance(value, str) else str(_plain(value)) if value else ""


def _properties(value: Record) -> Record:
    properties = value.get("properties")
    return {key: _plain(v) for key, v in properties.items()} if isinstance(properties, dict) else {}


def _plain(value: Any) -> Any:
    """The JavaScript driver writes a whole number as its two halves, and a date in parts."""
    if not isinstance(value, dict):
        return value
    parts = {key: str(_plain(part)) for key, part in value.items()}
    if all(re.fullmatch(r"-?\d{1,10}", part) for part in parts.values()):
        if parts.keys() == {"low", "high"}:
            return (int(parts["high"]) << 32) + int(parts["low"]) % 2**32
        if parts.keys() >= {"year", "month", "day"}:
            return "{year:0>4}-{month:0>2}-{day:0>2}".format(**parts)
    return value
