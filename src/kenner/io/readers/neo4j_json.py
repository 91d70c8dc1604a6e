"""Neo4j's JSON, from the Browser, APOC or the HTTP API: nodes and relationships, at any depth."""

import re
from typing import Any

from kenner.io.readers.grid import Grid
from kenner.io.readers.property_graph import FROM, ID, LABEL, TO, Record, graph_grids

_MARKS = re.compile(rb'"(labels|identity|startNodeElementId)"\s*:')
_IDS = ("identity", "id", "elementId")
_ENDS = (("start", "end"), ("startNode", "endNode"), ("startNodeElementId", "endNodeElementId"))
_NODE_KEYS = {*_IDS, "type", "labels", "properties"}


def neo4j_grids(data: bytes, values: list[Any], name: str) -> list[Grid] | None:
    """None if the file holds no node or relationship."""
    if not _MARKS.search(data):
        return None
    nodes: dict[str, Record] = {}
    edges: dict[object, Record] = {}

    def visit(value: Any) -> None:
        if isinstance(value, dict):
            if _is_node(value):
                if "properties" in value or _id(value) not in nodes:  # an end may be a mere stub
                    labels = ";".join(map(str, value["labels"]))
                    nodes[_id(value)] = {ID: _id(value), LABEL: labels} | _properties(value)
                return
            if edge := _relationship(value):
                edges[_id(value) or len(edges)] = edge
                value = {key: value.get(key) for key in _ENDS[0]}
            value = list(value.values())
        for item in value:
            if isinstance(item, dict | list):
                visit(item)

    visit(values)
    if not edges and (not nodes or _is_edge_list(values)):
        return None
    if not edges and (linked := _linked_in_rows(values)):
        edges = dict(enumerate(linked))
    return graph_grids(list(nodes.values()), list(edges.values()), name, "Neo4j's JSON")


def _is_node(value: Record) -> bool:
    return isinstance(value.get("labels"), list) and value.keys() <= _NODE_KEYS and bool(_id(value))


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
                ends = {FROM: _id(value[start]), TO: _id(value[end])}
                return ends | {LABEL: kind} | _properties(value)
    return None


def _id(value: Any) -> str:
    if not isinstance(value, dict):
        return "" if value is None else str(value)
    if value.keys() == {"low", "high"}:
        return str(_plain(value))
    return next((_id(value[key]) for key in _IDS if key in value), "")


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
