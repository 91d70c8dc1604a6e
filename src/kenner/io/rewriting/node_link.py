"""JSON: node-link graphs, as NetworkX, D3 and Cytoscape write them, and lists of records."""

import json
import re
from itertools import count
from typing import Any

from kenner.io.readers.graphs.json_graphs import EDGE_LISTS, NODE_LISTS, unwrapped
from kenner.io.readers.tables.frames import as_text, texts
from kenner.io.readers.tables.vocabulary import FACT_ROLES, recognise
from kenner.io.rewriting.combining import Record
from kenner.io.rewriting.planning import Plan
from kenner.io.rewriting.sheet import Document, Sheet, relation_title, text_keys

_INDENT = re.compile(r"\s*[\[{]\r?\n([ \t]+)")
_WRAPPER = "data"  # Cytoscape's, around all that an element says
_ID_KEYS = ("id", "@id", "key", "name", "label", "title", "identifier")


def open_json(text: str, name: str, plan: Plan) -> Document | None:
    """None if it has another form."""
    try:
        document, by_line = json.loads(text), False
    except json.JSONDecodeError:
        try:
            document, by_line = [json.loads(own) for own in text.split("\n") if own.strip()], True
        except json.JSONDecodeError:
            return None
    graph = unwrapped(document, name) if isinstance(document, dict) else {"edges": document}
    graph = graph or {}
    lists = [graph[key] for key in (*NODE_LISTS, *EDGE_LISTS) if key in graph]
    if isinstance(document, dict) and isinstance(document.get("elements"), list):
        lists = [document["elements"]]
    if not all(isinstance(own, list) and all(isinstance(r, dict) for r in own) for own in lists):
        return None
    records = [_inner(record) for own in lists for record in own]
    edge_lists = [graph[key] for key in EDGE_LISTS if key in graph]
    keys = list({key: None for own in edge_lists for record in own for key in _inner(record)})
    ends = {role: keys[i] for role, i in recognise(keys, FACT_ROLES).items() if role != "relation"}
    nodes: list[Record] = []
    edges: list[Record] = []
    for record in records:
        (edges if len(ends) == 2 and set(ends.values()) <= set(record) else nodes).append(record)
    if not records or (not edges and isinstance(document, dict)):
        return None
    key = max(_ID_KEYS, key=lambda own: plan.named_share(texts(n.get(own) for n in nodes), "id"))
    by_place = _name_positions(nodes, edges, key, ends, plan)
    ends |= relation_title(edges, plan.named_share)
    parts = [(own, roles) for own, roles in ((nodes, {"id": key}), (edges, ends)) if own]
    sheets = [
        Sheet(text_keys(own, roles), roles, own.__getitem__, has_fixed_columns=False)
        for own, roles in parts
    ]
    sheets[-1].is_undirected = is_undirected = graph.get("directed") is False
    as_written = {
        as_text(r.get(t)): r.get(t) for own, roles in parts for r in own for t in roles.values()
    }

    def write() -> bytes:
        dropped = set()
        for sheet, (own, roles) in zip(sheets, parts, strict=True):
            for row in sheet.changed_rows.tolist():
                for title, value in sheet.changes(row).items():
                    own[row][title] = (
                        as_written.get(value, value) if title in roles.values() else value
                    )
            dropped |= {id(r) for r, kept in zip(own, sheet.is_kept, strict=True) if not kept}
        for own in [*lists, nodes, edges]:
            own[:] = [record for record in own if id(_inner(record)) not in dropped]
        if "multigraph" in graph and _has_parallel_edges(edges, ends, is_undirected):
            graph["multigraph"] = True
        places = {node[key]: place for place, node in enumerate(nodes)} if by_place else {}
        for edge in edges if by_place else ():
            edge |= {ends[end]: places[edge[ends[end]]] for end in ("head", "tail")}
        indent = found[1] if (found := _INDENT.match(text)) else None
        values = document if by_line else [document]
        lines = (json.dumps(own, ensure_ascii=text.isascii(), indent=indent) for own in values)
        return "".join(f"{line}\n" for line in lines).encode()

    return Document(sheets, write)


def _inner(record: Record) -> Record:
    inner = record.get(_WRAPPER)
    return inner if isinstance(inner, dict) and not {"id", "source"} & set(record) else record


def _name_positions(
    nodes: list[Record], edges: list[Record], key: str, ends: dict[str, str], plan: Plan
) -> bool:
    """D3's edges may give the positions of their nodes, which change as nodes go."""
    given = [edge[title] for edge in edges for title in ends.values()]
    if not given or not all(type(own) is int and 0 <= own < len(nodes) for own in given):
        return False
    if plan.named_share(texts(given), "id") or not all(key in node for node in nodes):
        return False
    for edge in edges:
        edge |= {title: nodes[edge[title]][key] for title in ends.values()}
    return True


def _has_parallel_edges(edges: list[Record], ends: dict[str, str], is_undirected: bool) -> bool:
    """It also gives each a key of its own, since NetworkX keeps one edge a key."""
    taken: dict[tuple[str, ...], list[Any]] = {}
    for edge in edges:
        pair = [str(edge[ends[end]]) for end in ("head", "tail")]
        keys = taken.setdefault(tuple(sorted(pair) if is_undirected else pair), [])
        if "key" in edge and edge["key"] in keys:
            edge["key"] = next(n for n in count() if n not in keys)
        keys.append(edge.get("key"))
    return len(taken) < len(edges)
