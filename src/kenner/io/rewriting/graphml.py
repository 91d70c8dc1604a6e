"""GraphML. All that kenner does not read, such as drawings and comments, stays where it is."""

from itertools import count
from xml.etree.ElementTree import Element, SubElement, TreeBuilder, tostring
from xml.parsers import expat

from kenner.io.readers.graphs.property_graph import LIGHTRAG_MARKS
from kenner.io.rewriting.combining import PLAIN, Record
from kenner.io.rewriting.lightrag import LIGHTRAG
from kenner.io.rewriting.planning import Plan
from kenner.io.rewriting.sheet import Document, Sheet, relation_title, text_keys

_OWN = "@"  # before the title of what is an attribute of the element, and no <data> in it


def open_graphml(text: bytes, plan: Plan) -> Document:
    root = _parsed(text)
    space = root.tag.removesuffix("graphml")
    keys = root.findall(space + "key")
    titles = {key.get("id", ""): key.get("attr.name") or key.get("id", "") for key in keys}
    style = LIGHTRAG if set(titles.values()) >= LIGHTRAG_MARKS else PLAIN
    graphs = list(root.iter(space + "graph"))
    is_undirected = all(graph.get("edgedefault") == "undirected" for graph in graphs)
    nodes, edges = ([e for g in graphs for e in g.findall(space + own)] for own in ("node", "edge"))

    def record(element: Element) -> Record:
        data = (own for own in element.findall(space + "data") if not len(own))
        values = {titles.get(key := own.get("key", ""), key): own.text for own in data}
        return {_OWN + name: own for name, own in element.attrib.items()} | values

    node_records, edge_records = [*map(record, nodes)], [*map(record, edges)]
    ends = {"head": "@source", "tail": "@target"} | relation_title(edge_records, plan.named_share)
    if ends.get("relation") != "@id":
        for own in edge_records:
            own.pop("@id", None)
    sheets = [
        Sheet(text_keys(records, roles), roles, records.__getitem__, style, has_fixed_columns=False)
        for records, roles in ((node_records, {"id": "@id"}), (edge_records, ends))
    ]
    sheets[1].is_undirected = is_undirected and all("directed" not in e.attrib for e in edges)

    def edit(element: Element, changes: Record) -> None:
        kind = element.tag.removeprefix(space)
        ids = {
            titles[k.get("id", "")]: k.get("id")
            for k in keys
            if k.get("for", "all") in (kind, "all")
        }
        for title, value in changes.items():
            if title.startswith(_OWN):
                element.set(title[1:], value)
                continue
            key = ids.get(title) or title
            data = next((d for d in element.findall(space + "data") if d.get("key") == key), None)
            (SubElement(element, space + "data", key=key) if data is None else data).text = value

    def write() -> bytes:
        dropped = set()
        for sheet, elements in zip(sheets, (nodes, edges), strict=True):
            for row in sheet.changed_rows.tolist():
                edit(elements[row], sheet.changes(row))
            for row, leader in sheet.taken_into.items():
                elements[leader].extend(elements[row].findall(space + "graph"))
            dropped |= {own for own, kept in zip(elements, sheet.is_kept, strict=True) if not kept}
        for graph in graphs:
            graph[:] = [element for element in graph if element not in dropped]
        _tell_apart([edge for edge in edges if edge not in dropped], is_undirected)
        return bytes(tostring(root, "utf-8", xml_declaration=True)) + b"\n"

    return Document(sheets, write)


def _parsed(text: bytes) -> Element:
    """With prefixes as they are written, which ElementTree's own parser would replace."""
    builder, parser = TreeBuilder(insert_comments=True), expat.ParserCreate("utf-8")
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler, parser.CommentHandler = builder.data, builder.comment
    parser.Parse(text, True)
    return builder.close()


def _tell_apart(edges: list[Element], is_undirected: bool) -> None:
    """NetworkX takes an id for the key among parallel edges, and keeps one edge a key."""
    taken = set()
    for edge in edges:
        if "id" in edge.attrib:
            ends = [edge.get("source", ""), edge.get("target", "")]
            pair = tuple(sorted(ends) if is_undirected else ends)
            if (pair, edge.get("id")) in taken:
                edge.set("id", next(str(n) for n in count() if (pair, str(n)) not in taken))
            taken.add((pair, edge.get("id")))
