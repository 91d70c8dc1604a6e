"""GraphML files and NetworkX graphs: nodes and edges, each with its properties."""

from collections.abc import Iterable, Mapping
from typing import Any
from xml.etree import ElementTree

from kenner.io.readers.content import check_xml
from kenner.io.readers.frames import rows_grid
from kenner.io.readers.grid import Grid
from kenner.io.readers.vocabulary import FACT_ROLES, recognise
from kenner.support.errors import InputError

# Gremlin's column names, which outrank any property called `id` or `source`.
_ID, _FROM, _TO = "~id", "~from", "~to"

Record = dict[Any, Any]


def networkx_grids(graph: Any, name: str) -> list[Grid]:
    nodes = [{_ID: node, **properties} for node, properties in graph.nodes(data=True)]
    edges = [{_FROM: head, _TO: tail, **rest} for head, tail, rest in graph.edges(data=True)]
    titles = list({str(title) for edge in edges for title in edge})
    if graph.is_multigraph() and "relation" not in recognise(titles, FACT_ROLES):
        for edge, (_, _, key) in zip(edges, graph.edges(keys=True), strict=True):
            if isinstance(key, str):  # NetworkX numbers the edges that were given no key
                edge["relation"] = key
    return _grids(nodes, edges, name, "NetworkX", 0 if graph.is_directed() else len(edges))


def graphml_grids(data: bytes, name: str) -> list[Grid]:
    check_xml(data, name)
    try:
        root = ElementTree.fromstring(data, ElementTree.XMLParser(encoding="utf-8"))
    except ElementTree.ParseError as error:
        raise InputError(f"{name}: {error}. Mend the XML there, or export it again.") from None
    keys = root.findall("{*}key")
    titles = {key.get("id"): _title(key) for key in keys}

    def records(kind: str, elements: Iterable[ElementTree.Element], **ends: str) -> list[Record]:
        defaults = {
            _title(key): key.findtext("{*}default")
            for key in keys
            if key.get("for", "all") in (kind, "all") and key.findtext("{*}default")
        }
        return [
            {column: element.get(end) for end, column in ends.items()}
            | defaults
            | _properties(element, titles)
            for element in elements
        ]

    edges: list[ElementTree.Element] = []
    undirected = 0
    for graph in root.iterfind(".//{*}graph"):
        usual = "false" if graph.get("edgedefault") == "undirected" else "true"
        edges += (own := graph.findall("{*}edge"))
        undirected += sum(edge.get("directed", usual) in ("false", "0") for edge in own)
    nodes = records("node", root.iterfind(".//{*}graph/{*}node"), id=_ID)
    grids = _grids(
        nodes, records("edge", edges, source=_FROM, target=_TO), name, "GraphML", undirected
    )
    if hyperedges := len(root.findall(".//{*}hyperedge")):
        grids[1] = grids[1].noting(f"{name}: hyperedges set aside: {hyperedges:,}.")
    return grids


def _title(key: ElementTree.Element) -> str:
    """A typed column name, as in `founded:int`. What yEd shows in a shape is the label."""
    if key.get("yfiles.type") in ("nodegraphics", "edgegraphics"):
        return "label"
    title = key.get("attr.name") or key.get("id", "")
    if title == "labels":  # Neo4j's export, as in ":Person:Actor"
        return "_labels"
    return f"{title}:{key.get('attr.type')}" if key.get("attr.type") else title


def _properties(element: ElementTree.Element, titles: Mapping[str | None, str]) -> Record:
    found = {}
    for data in element.iterfind("{*}data"):
        shown = (part.text for part in data.iter() if part.tag.endswith("Label"))
        text = next(shown, None) if len(data) else data.text
        if text and text.strip():
            key = data.get("key", "")
            found[titles.get(key, "_labels" if key == "labels" else key)] = text.strip()
    return found


def _grids(
    nodes: list[Record], edges: list[Record], name: str, how: str, undirected: int
) -> list[Grid]:
    edge_grid = rows_grid(edges, f"{name}, edges", how)
    if undirected:
        edge_grid = edge_grid.noting(
            f"{name}: each undirected edge was read as one fact, from its first end to its "
            f"second: {undirected:,}."
        )
    return [rows_grid(nodes, f"{name}, nodes", how), edge_grid]
