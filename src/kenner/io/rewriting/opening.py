"""Handing each of the user's files to the rewriter of its format."""

from pathlib import Path

from kenner.io.readers.archives import is_zip
from kenner.io.readers.content import read_bytes, to_utf8
from kenner.io.readers.files import open_headed
from kenner.io.readers.folders import entries_of, sort_folder
from kenner.io.readers.formats import format_of
from kenner.io.readers.graphs.split_headers import Headed, with_headers
from kenner.io.readers.options import ReadOptions
from kenner.io.readers.rdf.statements import SYNTAXES
from kenner.io.readers.sniffing import format_in
from kenner.io.readers.tables.delimited import read_delimited
from kenner.io.rewriting import lightrag
from kenner.io.rewriting.graphml import open_graphml
from kenner.io.rewriting.graphrag import open_graphrag
from kenner.io.rewriting.node_link import open_json
from kenner.io.rewriting.planning import Plan
from kenner.io.rewriting.rdf import open_rdf
from kenner.io.rewriting.sheet import Document, Documents
from kenner.io.rewriting.tables import open_delimited, open_parquet
from kenner.support.errors import UnsupportedError

REMEDY = (
    "Merge in a model instead, with `kenner fit --merge`, and write its facts with "
    "`kenner export --facts`."
)
_SNAPSHOT = "graph.graphml"  # GraphRAG's


def open_documents(
    sources: list[Path], entities: Path | None, plan: Plan, options: ReadOptions
) -> Documents:
    """The files that may change, among the sources and within them."""
    files, of_names = [path for path in sources if not path.is_dir()], {entities}
    beside = []  # the files that are not read for the graph, but may refer to it
    for folder in filter(Path.is_dir, sources):
        uses = sort_folder(folder, any_ending=options.format is not None)
        facts = uses["train"] or uses["other"] + uses["relations"]
        files += [*facts, *uses["valid"], *uses["test"], *uses["entities"]]
        of_names |= set(uses["entities"])
        beside += [path for path in entries_of(folder) if path.is_file()]
    documents = open_graphrag([*dict.fromkeys(files + beside)], plan)
    files += [path for path in beside if documents and path.name == _SNAPSHOT]
    for source in with_headers([*dict.fromkeys([*files, *filter(None, [entities])])]):
        if isinstance(source, Headed):
            (grid,) = open_headed(source, options)
            document = open_delimited(source.rows, grid, plan, options, of_names=False)
            documents[source.rows] = document
        elif source not in documents:
            documents[source] = _opened(source, plan, options, source in of_names)
            if source.name == lightrag.GRAPH_FILE:
                own = [path for path in beside if path.parent == source.parent]
                documents |= lightrag.open_stores(own, *documents[source].sheets)
    return documents


def _opened(path: Path, plan: Plan, options: ReadOptions, of_names: bool) -> Document:
    name = str(path)
    if of_names:  # the other options describe the files of facts
        options = ReadOptions(encoding=options.encoding)
    form = "zip" if is_zip(path) or path.is_dir() else options.format or format_of(path)
    data = b"" if form in ("zip", "xlsx") else read_bytes(path)
    if form == "parquet":
        return open_parquet(data, name, plan, options, of_names=of_names)
    if form not in ("zip", "xlsx"):
        if not data.strip():
            return Document([], lambda: data)
        text = to_utf8(data, name, options.encoding)[0]
        form = format_in(path, text, options, of_facts=not of_names)
        if form in ("csv", "tsv", "txt"):
            grid = read_delimited(data, name, form, options)
            return open_delimited(path, grid, plan, options, of_names=of_names)
        if form in SYNTAXES:
            return open_rdf(text, form, plan)
        if form == "graphml":
            return open_graphml(text, plan)
        if form in ("json", "jsonl") and (document := open_json(text.decode(), name, plan)):
            return document
    raise UnsupportedError(
        f"kenner cannot write a merged copy of {path}. It can of delimited text, Parquet, RDF, "
        f"GraphML and node-link JSON. {REMEDY}"
    )
