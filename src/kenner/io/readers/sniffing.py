"""A file's format, where its ending is missing, shared by several formats, or only `.txt`."""

import re
from pathlib import Path

from safetensors import SafetensorError, deserialize

from kenner.io.readers.formats import ending_of, format_of
from kenner.io.readers.options import ReadOptions
from kenner.support.errors import InputError

OPENING_BYTES = 1 << 16
_XML_ROOTS = {b"graphml": "graphml", b"gexf": "gexf", b"sparql": "sparql"}
_XML_ROOT = re.compile(rb"<(?:[\w.-]+:)?([\w.-]+)[\s>/]")
_XML_PROLOG = re.compile(rb"<!--.*?(-->|\Z)|<!ENTITY[^>]*>?", re.DOTALL)
_XML_OPENING = re.compile(rb"\s*<([?!]|[\w:.-]+\s)")
_JSON_LD_KEY = re.compile(rb'"@(context|graph|id)"\s*:')
_SPARQL_JSON = re.compile(rb'"head"\s*:\s*\{[^{}]*"vars"\s*:|"results"\s*:\s*\{[^{}]*"bindings"')
_IRI, _NODE = rb"<[A-Za-z][\w+.-]*:[^<>\s]*>", rb"(?:<[^<>\s]+>|_:\S+)"
_OBJECT = rb'(?:%b|"[^\n]*"(?:\S*>|@[\w-]+)?)' % _NODE
_STATEMENT = rb"(?:%b|_:\S+)[ \t]+%b[ \t]+%b" % (_IRI, _IRI, _OBJECT)
_END = rb"[ \t]*\.[ \t\r]*(?:\n|\Z)"
_COMMENTS = rb"(?:\s|#[^\n]*+)*+"
# How a text starts, for the formats that cannot be taken for a table.
_OPENINGS = {
    "parquet": rb"PAR1\x15",
    "xml": rb"\s*<(\?xml\s|!DOCTYPE\s|(graphml|gexf|sparql|rdf:RDF)\s)",
    "json": rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|\s*\[\s*\[\s*"',
    "gaf": rb'\s*"?!gaf-version',
    "obo": rb"format-version:|\s*\[Term\]\s*id:",
    "ntriples": _COMMENTS + _STATEMENT + _END,
    "nquads": _COMMENTS + _STATEMENT + rb"[ \t]+" + _NODE + _END,
    "turtle": _COMMENTS
    + rb"((?i:@?prefix\s+\S*:|@?base)\s*<|%b +%b +%b%b)" % (_NODE, _NODE, _OBJECT, _END),
    "sparql": rb"\?\w+(\t\?\w+)+\r?\n",
}
# Read as a table, these would give words of their syntax as entities.
_NOT_READ = {
    **dict.fromkeys(["gml", "xgmml", "dot", "gv", "net", "gdf"], "GraphML or GEXF"),
    **dict.fromkeys(["owx", "ofn", "omn"], "RDF/XML or Turtle"),
    **dict.fromkeys(["cypher", "cql"], "CSV or JSON"),
    "sql": "a SQLite file or CSV files",
}
_EXPORT = "Give a table of facts, a database, RDF or a graph export."
# By signature: files that hold no graph that can be read, with what they are and the remedy.
_OTHER_KINDS = {
    rb".{257}ustar(\0|  \0)": "a tar archive. Unpack it, and give its folder.",
    rb"%PDF-\d": f"a PDF document. {_EXPORT}",
    rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP": f"an image. {_EXPORT}",
    rb"\xd0\xcf\x11\xe0\xa1\xb1": (
        "an old Office file, or one with a password. Save it as .xlsx or .csv, without one."
    ),
    rb"SQLite format 3\0": "a packed SQLite database. Unpack it.",
    rb".{8}DUCK.\0\0": "a DuckDB database. Export its tables as Parquet or CSV files.",
    rb"PGDMP[\0-\x02]": "a dump of PostgreSQL. Restore it, or export its tables as CSV files.",
    rb"\x80[\x02-\x05]": "a Python pickle, which kenner never loads. Save it as Parquet or CSV.",
}
_ZIP, _SAFETENSORS = rb"PK\x03\x04", rb'.{4}\0{4}\{"'


def check_kind(path: Path, data: bytes, form: str) -> None:
    """Name a file that is no graph for what it is, before a reader takes it for bad text."""
    for signature, kind in _OTHER_KINDS.items():
        if re.match(signature, data, re.DOTALL):
            raise InputError(f"{path} is {kind}")
    if form != "xlsx" and re.match(_ZIP, data):
        raise InputError(
            f"{path} is a zip archive or an Office document. Of those, kenner reads only workbooks "
            "that end in .xlsx and archives that end in .zip."
        )
    if re.match(_SAFETENSORS, data, re.DOTALL):
        try:
            deserialize(data)
        except SafetensorError:
            raise InputError(
                f"{path} is a saved model that is cut off or damaged. Copy or download it again."
            ) from None
        raise InputError(f"{path} is a saved model or index, not a file of facts. {_EXPORT}")


def format_in(path: Path, data: bytes, options: ReadOptions, *, of_facts: bool) -> str:
    """`data` is the file's content, as UTF-8 unless it is binary or may be a table."""
    form, opening = options.format or format_of(path), data[:OPENING_BYTES]
    opening = opening.removeprefix(b"\xef\xbb\xbf").replace(b"\r", b"\n")
    if form is None and (remedy := _NOT_READ.get(ending_of(path))):
        raise InputError(f"{path}: kenner does not read this format. Export the graph as {remedy}.")
    is_open = of_facts and not (options.format or options.separator)
    if is_open and form in (None, "txt", "tsv", "csv"):
        form = next((own for own, start in _OPENINGS.items() if re.match(start, opening)), form)
    if form == "rdfxml" and not options.format and not _XML_OPENING.match(opening):
        return "turtle"  # as many .owl files are
    if form == "xml" or (form == "rdfxml" and not options.format):
        return _xml_format(path, opening)
    if form == "json" and (_SPARQL_JSON.search(opening)):
        return "sparql"
    return "jsonld" if form == "json" and _JSON_LD_KEY.search(data) else form or "txt"


def is_csv_of_results(opening: bytes) -> bool:
    """Whether the header is one that a query gives, and the rows start with IRIs."""
    header, *rows = opening.decode(errors="ignore").removeprefix("\ufeff").split("\n", 2)
    titles = [title.strip('"\r') for title in header.split(",")]
    if not rows or not all(re.fullmatch(r"\w+", title) for title in titles):
        return False
    if any(f"{title}Label" in titles for title in titles):
        return bool(re.search(r'(^|,)"?https?://', rows[0]))
    is_statement = titles[:3] in (["s", "p", "o"], ["subject", "predicate", "object"])
    two_iris = re.match(r'"?(https?:|urn:|_:)[^,]*,"?(https?|urn):', rows[0])
    return is_statement and set(titles[3:]) <= {"g", "graph"} and bool(two_iris)


def _xml_format(path: Path, opening: bytes) -> str:
    root = _XML_ROOT.search(_XML_PROLOG.sub(b"", opening))
    if root and root[1] in _XML_ROOTS:
        return _XML_ROOTS[root[1]]
    is_rdf = b"22-rdf-syntax-ns#" in opening and not (root and b"ontologyIRI=" in opening)
    if root and root[1] != b"RDF" and not is_rdf:
        raise InputError(
            f"{path}: kenner does not read XML that starts with <{root[1].decode()}>. "
            "Export the graph as GraphML, GEXF or RDF/XML."
        )
    return "rdfxml"
