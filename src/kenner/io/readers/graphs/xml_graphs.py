"""GraphML and GEXF."""

from collections import defaultdict
from collections.abc import Mapping
from xml.etree.ElementTree import Element, ParseError, XMLParser, fromstring

from kenner.io.readers.content import check_xml
from kenner.io.readers.graphs.property_graph import (
    DIRECTED,
    FROM,
    ID,
    KEY,
    LABEL,
    TO,
    Record,
    graph_grids,
)
from kenner.io.readers.limits import check_xml_entities
from kenner.io.readers.tables.grid import Grid
from kenner.support.errors import InputError

_IS_DIRECTED = {"directed": "true", "undirected": "false", "mutual": "false"}
_BOOLEANS = {"true": "true", "1": "true", "false": "false", "0": "false"}


def graphml_grids(data: bytes, name: str) -> list[Grid]:
    root, space = _parsed(data, name, "graphml")
    keys = root.findall(space + "key")
    titles = {key.get("id"): _title(key) for key in keys}
    if "_labels" in titles.values():  # Neo4j's export, where `label` is the relationship's type
        edge_keys = (key.get("id") for key in keys if key.get("for") == "edge")
        titles |= {key: LABEL for key in edge_keys if titles[key] in ("label", "label:string")}
    defaults = {
        kind: {
            titles[key.get("id")]: key.findtext(space + "default")
            for key in keys
            if key.get("for", "all") in (kind, "all") and key.findtext(space + "default")
        }
        for kind in ("node", "edge")
    }
    nodes = [
        _with_data({ID: node.get("id"), **defaults["node"]}, node, space, titles)
        for node in root.iter(space + "node")
    ]
    edges, ids = [], []
    for graph in root.iter(space + "graph"):
        usual = "false" if graph.get("edgedefault") == "undirected" else None
        for edge in graph.findall(space + "edge"):
            record = {FROM: edge.get("source"), TO: edge.get("target"), **defaults["edge"]}
            if directed := _BOOLEANS.get(edge.get("directed", ""), usual):
                record[DIRECTED] = directed
            edges.append(_with_data(record, edge, space, titles))
            ids.append(edge.get("id"))
    if len(set(ids)) < len(ids) and all(ids):  # NetworkX writes a multigraph's keys as ids
        edges = [edge | {KEY: key} for edge, key in zip(edges, ids, strict=True)]
    grids = graph_grids(nodes, edges, name, "GraphML")
    if grids and (hyperedges := sum(1 for _ in root.iter(space + "hyperedge"))):
        grids[-1] = grids[-1].noting(f"{name}: hyperedges set aside: {hyperedges:,}.")
    return grids


def gexf_grids(data: bytes, name: str) -> list[Grid]:
    root, space = _parsed(data, name, "gexf")
    titles: dict[str | None, dict[str | None, str]] = defaultdict(dict)
    defaults: dict[str | None, Record] = defaultdict(dict)
    for group in root.iter(space + "attributes"):
        for declared in group:
            title = _typed(declared.get("title") or declared.get("id", ""), declared.get("type"))
            title = KEY if title.startswith("networkx_key") else title
            titles[group.get("class")][declared.get("id")] = title
            if default := declared.findtext(space + "default"):
                defaults[group.get("class")][title] = default

    def with_values(record: Record, element: Element, kind: str) -> Record:
        record = {title: text for title, text in record.items() if text} | defaults[kind]
        for values in element.findall(space + "attvalues"):
            for value in values:
                key = value.get("for") or value.get("id")
                record[titles[kind].get(key, key)] = value.get("value")
        return record

    nodes = []
    for node in root.iter(space + "node"):
        label = node.get("label") if node.get("label") != node.get("id") else None
        nodes.append(with_values({ID: node.get("id"), "label": label}, node, "node"))
    edges = []
    for edge in root.iter(space + "edge"):
        record = {FROM: edge.get("source"), TO: edge.get("target"), LABEL: edge.get("kind")}
        record |= {"label": edge.get("label"), "weight": edge.get("weight")}
        record["time"] = edge.get("timestamp") or edge.get("start")
        kind = edge.get("type", "")  # NetworkX puts an edge's own `type` here
        record |= {DIRECTED: _IS_DIRECTED[kind]} if kind in _IS_DIRECTED else {"type": kind}
        edges.append(with_values(record, edge, "edge"))
    directed = any(g.get("defaultedgetype") == "directed" for g in root.findall(space + "graph"))
    return graph_grids(nodes, edges, name, "GEXF", directed=directed)


def _parsed(data: bytes, name: str, root_name: str) -> tuple[Element, str]:
    """The root, and its namespace as it stands in front of each tag."""
    check_xml_entities(data, name)
    try:
        root = fromstring(data, XMLParser(encoding="utf-8"))
    except ParseError as error:
        check_xml(data, name)  # which words the usual faults better
        raise InputError(f"{name}: {error}. Mend the XML there, or export it again.") from None
    if not root.tag.endswith(root_name):
        raise InputError(
            f"{name} has no <{root_name}> around its content. Name its real format with --format."
        )
    return root, root.tag.removesuffix(root_name)


def _typed(title: str, declared: str | None) -> str:
    """As in `founded:int`."""
    known = ("string", "int", "integer", "long", "float", "double", "boolean", "date")
    return f"{title}:{declared}" if declared in known else title


def _title(key: Element) -> str:
    """What yEd shows in a shape is the label."""
    if key.get("yfiles.type") in ("nodegraphics", "edgegraphics"):
        return "label"
    title = key.get("attr.name") or key.get("id", "")
    # Neo4j's export, as in ":Person:Actor"
    return "_labels" if title == "labels" else _typed(title, key.get("attr.type"))


def _with_data(
    record: Record, element: Element, space: str, titles: Mapping[str | None, str]
) -> Record:
    if label := element.get("label") if FROM in record else None:  # Neo4j's export
        record[LABEL] = label
    for data in element.findall(space + "data"):
        text = data.text
        if len(data):
            text = next((part.text for part in data.iter() if part.tag.endswith("Label")), None)
        if text and (text := text.strip()):
            key = data.get("key", "")
            record[titles.get(key, "_labels" if key == "labels" else key)] = text
    return record
