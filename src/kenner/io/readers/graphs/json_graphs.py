"""JSON that holds nodes and edges. Each tool has its own words for the same few things."""

from collections.abc import Iterable, Sequence
from typing import Any

from kenner.io.readers.graphs.property_graph import DIRECTED, FROM, ID, KEY, TO, Record, graph_grids
from kenner.io.readers.tables.grid import Grid
from kenner.io.readers.tables.vocabulary import ENTITY_ROLES, FACT_ROLES, recognise
from kenner.support.errors import InputError

_GRAPH_WRAPPERS = ("elements", "graph", "graphs", "data", "message", "knowledge_graph")
NODE_LISTS = ("nodes", "vertices", "entities")
EDGE_LISTS = ("edges", "links", "relationships", "relations", "rels", "connections")
_PROPERTY_WRAPPERS = ("data", "properties", "attributes", "metadata")
# How the graph was drawn, by Cytoscape and D3, and Cytoscape's copies of `id` and `name`.
_DRAWING = {"position", "selected", "selectable", "grabbable", "pannable", "locked", "removed"}
_DRAWING |= {"group", "SUID", "shared_name", "shared_interaction"}
# OBO Graphs; Neo4j's Arrows; MCP's memory server
_NODE_KEYS = {"lbl": "label", "caption": "label", "observations": "description"}
_EDGE_KEYS = {"sub": FROM, "obj": TO, "kind": "type"}  # OBO Graphs; Hetionet
_NAMING_KEYS = ("id", "@id", "identity", "name")


def json_graph_grids(values: Sequence[Any], name: str) -> list[Grid] | None:
    """Of a file's top-level values. None if they are plain rows."""
    if len(values) == 1 and isinstance(values[0], dict) and (graph := unwrapped(values[0], name)):
        return _listed_graph(graph, name)
    records = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    if not records or not all(isinstance(record, dict) for record in records):
        return None
    memory = records[1:] if str(records[0].get("type")).startswith("_") else records  # a marker
    if memory and all(record.get("type") in ("entity", "relation") for record in memory):
        graph = {"nodes": [], "edges": []}
        for record in memory:
            graph["nodes" if record["type"] == "entity" else "edges"].append(_but(record, "type"))
        return _listed_graph(graph, name, "MCP memory")
    if all(unwrapped(record, name) is record for record in records):  # a graph for each document
        lists = {"nodes": NODE_LISTS, "edges": EDGE_LISTS}
        graph = {
            own: [item for record in records for item in _items(record, keys) or []]
            for own, keys in lists.items()
        }
        if graph["edges"] and all(map(_is_record, graph["edges"])):
            return _listed_graph(graph, name)
    if all(isinstance(record.get("data"), dict) for record in records):
        return _listed_graph(_cytoscape_elements(records), name)
    return None


def name_in(value: Any) -> Any:
    """What a node that is written out in full is called. None if it does not say."""
    if not isinstance(value, dict):
        return value
    names = (value.get(key) for key in _NAMING_KEYS)
    return next((name for name in names if isinstance(name, str)), None)


def unwrapped(document: Record, name: str) -> Record | None:
    if any(_items(document, keys) is not None for keys in (NODE_LISTS, EDGE_LISTS)):
        # A row may have a list of names under one of these keys.
        records = [*(_items(document, NODE_LISTS) or []), *(_items(document, EDGE_LISTS) or [])]
        return document if not records or not all(isinstance(r, str) for r in records) else None
    for key in _GRAPH_WRAPPERS:
        inner = document.get(key)
        if key == "elements" and isinstance(inner, list) and all(map(_is_record, inner)):
            return _but(document, key) | _cytoscape_elements(inner)
        if key == "graphs" and isinstance(inner, list) and inner:
            if len(inner) > 1:
                raise InputError(f"{name} holds {len(inner):,} graphs. Give each in its own file.")
            inner = inner[0]
        if isinstance(inner, dict) and (graph := unwrapped(inner, name)):
            return _but(document, key) | graph
    return None


def _cytoscape_elements(elements: Sequence[Record]) -> Record:
    graph: Record = {"nodes": [], "edges": []}
    for element in elements:
        data = element.get("data")
        is_edge = isinstance(data, dict) and "source" in data and "target" in data
        graph["edges" if is_edge else "nodes"].append(element)
    return graph


def _items(graph: Record, keys: Iterable[str]) -> list[Any] | None:
    """The records under the first of `keys`. They may be kept by their ids."""
    for key in keys:
        if isinstance(items := graph.get(key), list):
            return items
        if isinstance(items, dict) and items and all(map(_is_record, items.values())):
            return [{"id": own} | item for own, item in items.items()]
    return None


def _listed_graph(graph: Record, name: str, how: str = "JSON") -> list[Grid]:
    nodes = [
        _flat(node if isinstance(node, dict) else {"id": node}, _NODE_KEYS)
        for node in _items(graph, NODE_LISTS) or []
    ]
    edges = _items(graph, EDGE_LISTS) or _adjacent(nodes, graph.get("adjacency"))
    if odd := next((i for i, edge in enumerate(edges, 1) if not _is_record(edge)), None):
        edges = _from_sequences(edges, f"{name}, edges, row {odd}")
    edges = [_flat(edge, _EDGE_KEYS) for edge in edges]
    _name_ends(edges)
    if edges and isinstance(edges[0].get(FROM), list) and nodes and "identifier" in nodes[0]:
        _name_by_kind(nodes, edges)
    else:
        _name_nodes(nodes, edges, name)
    for edge in edges:
        if graph.get("multigraph") is True and "key" in edge:
            edge[KEY] = edge.pop("key")
        if edge.pop("undirected", None) is True:  # Graphology
            edge[DIRECTED] = False
    options = graph["options"] if isinstance(graph.get("options"), dict) else {}
    directed = graph.get("directed") is not False and options.get("type") != "undirected"
    return graph_grids(nodes, edges, name, how, directed=directed)


def _adjacent(nodes: list[Record], neighbours: Any) -> list[Any]:
    """NetworkX's adjacency data has a list of neighbours for each node."""
    if not isinstance(neighbours, list):
        return []
    return [
        {FROM: node.get("id"), TO: other["id"], **_but(other, "id")}
        for node, others in zip(nodes, neighbours, strict=False)
        if isinstance(others, list)
        for other in others
        if _is_record(other) and "id" in other
    ]


def _from_sequences(edges: list[Any], place: str) -> list[Record]:
    if all(isinstance(edge, list) and len(edge) == 2 for edge in edges):
        return [{FROM: head, TO: tail} for head, tail in edges]
    if all(isinstance(edge, list) and len(edge) == 3 for edge in edges):
        if all(_is_record(edge[2]) for edge in edges):
            return [{FROM: head, TO: tail, **rest} for head, tail, rest in edges]
        return [dict(zip(("column 1", "column 2", "column 3"), e, strict=True)) for e in edges]
    raise InputError(f"{place}: this is not a record. Give every edge a `source` and a `target`.")


def _flat(record: Record, renamed: dict[str, str]) -> Record:
    """The record's own keys outrank its properties."""
    flat = record
    for key in _PROPERTY_WRAPPERS:
        if isinstance(inner := record.get(key), dict):
            flat = inner | _but(flat, key)
            if key == "data":
                flat = {own: value for own, value in flat.items() if own not in _DRAWING}
    if flat.get("type") in ("entity", "relation") and f"{flat['type']}Type" in flat:
        flat = _but(flat, "type")  # MCP's memory server
    if isinstance(said := flat.get("observations"), list):
        flat["observations"] = "\n".join(map(str, said))
    if renamed.keys().isdisjoint(flat):
        return flat
    return {
        (key if renamed.get(key) in flat else renamed.get(key, key)): v for key, v in flat.items()
    }


def _keys(records: Iterable[Record]) -> list[str]:
    return list({key: None for record in records for key in record})


def _name_ends(edges: list[Record]) -> None:
    keys = _keys(edges)
    roles = recognise(keys, FACT_ROLES)
    if edges and isinstance(edges[0].get("source_id"), list):  # Hetionet
        roles = {"head": keys.index("source_id"), **recognise(keys, {"tail": "targetid"})}
    for role, title in (("head", FROM), ("tail", TO)):
        if role in roles:
            key = keys[roles[role]]
            for edge in edges:
                edge[title] = name_in(edge.pop(key, None))


def _name_by_kind(nodes: list[Record], edges: list[Record]) -> None:
    """In a hetnet such as Hetionet, an id is a kind and an identifier."""
    for node in nodes:
        node[ID] = f"{node.get('kind')}::{node.pop('identifier', None)}"
    for edge in edges:
        head, tail = (end if isinstance(end, list) else [] for end in (edge[FROM], edge.get(TO)))
        direction = edge.pop("direction", None)
        head, tail = (tail, head) if direction == "backward" else (head, tail)
        edge[FROM], edge[TO] = ("::".join(map(str, end)) for end in (head, tail))
        # Between two kinds "both" only means that the kinds tell the direction.
        edge[DIRECTED] = direction != "both" or head[:1] != tail[:1]


def _name_nodes(nodes: list[Record], edges: list[Record], name: str) -> None:
    """By the key whose values the edges use. D3's edges may use the nodes' positions."""
    if not nodes:
        return
    keys = _keys(nodes)
    roles = recognise(keys, ENTITY_ROLES)
    choices = [keys[roles[role]] for role in ("id", "label") if role in roles]
    choices += [key for key in ("key", "name") if key in keys]
    ends = {str(edge.get(end)) for edge in edges for end in (FROM, TO)}
    used = {key: len(ends & {str(node.get(key)) for node in nodes}) for key in choices}
    best = max(used, key=used.__getitem__, default=None)
    by_place = not (best and used[best]) and ends and ends <= set(map(str, range(len(nodes))))
    if by_place:
        names = [node.get(best) for node in nodes]
        if not all(isinstance(own, str) for own in names) or len(set(names)) < len(names):
            names, best = list(range(len(nodes))), None
        for edge in edges:
            edge[FROM], edge[TO] = names[int(edge[FROM])], names[int(edge[TO])]
    elif best is None:
        raise InputError(f"{name}: its nodes have no `id` and no `name`. Give each node an `id`.")
    for place, node in enumerate(nodes):
        node[ID] = place if best is None else node.pop(best, None)


def _is_record(value: Any) -> bool:
    return isinstance(value, dict)


def _but(record: Record, key: str) -> Record:
    rest = record.copy()
    del rest[key]
    return rest
