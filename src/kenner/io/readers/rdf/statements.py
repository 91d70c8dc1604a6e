"""From the RDF syntaxes to a table of statements."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import islice

import polars as pl
from pyoxigraph import Quad, RdfFormat, Triple, parse, serialize

from kenner.io.readers.content import check_xml
from kenner.io.readers.limits import check_json_depth
from kenner.support.errors import InputError

SYNTAXES = {
    "turtle": RdfFormat.TURTLE,
    "ntriples": RdfFormat.N_TRIPLES,
    "nquads": RdfFormat.N_QUADS,
    "trig": RdfFormat.TRIG,
    "rdfxml": RdfFormat.RDF_XML,
    "jsonld": RdfFormat.JSON_LD,
}
# The same for every file, so that names hold no local path and agree between train and test.
BASE_IRI = "file:///"
# A link has a `tail`, a literal has a `value`, and a statement about a quoted triple has neither.
STATEMENT_SCHEMA = pl.Schema(
    dict.fromkeys(["head", "relation", "tail", "value", "datatype", "language", "graph"], pl.String)
)
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
OWL = "http://www.w3.org/2002/07/owl#"
SKOS = "http://www.w3.org/2004/02/skos/core#"
XSD = "http://www.w3.org/2001/XMLSchema#"
OBO = "http://purl.obolibrary.org/obo/"
OBO_IN_OWL = "http://www.geneontology.org/formats/oboInOwl#"

_BY_LINE = ("ntriples", "nquads")
_BATCH_ROWS, _BATCH_LINES = 100_000, 200
_AFTER_LITERAL = r"^(?:\^\^<(?<datatype>[^>]*)>|@(?<language>\S+))?(?: (?<graph>\S+))?$"


def statements(
    data: bytes, name: str, form: str, base_iri: str = BASE_IRI, skipped: list[int] | None = None
) -> Iterator[Quad]:
    """Given `skipped`, the bad lines of N-Triples and N-Quads are listed there and passed over."""
    if form == "rdfxml":
        check_xml(data, name)
    if form == "jsonld":
        check_json_depth(data, name)
    data = data.removeprefix(codecs.BOM_UTF8)
    if skipped is not None and form in _BY_LINE:
        yield from _good_lines(data, SYNTAXES[form], skipped)
        return
    try:
        # pyoxigraph has no loader for remote contexts, so it cannot open a connection.
        yield from parse(data, SYNTAXES[form], base_iri=base_iri)
    except SyntaxError as error:
        raise _refusal(error, name, form) from None


def _good_lines(data: bytes, syntax: RdfFormat, skipped: list[int]) -> Iterator[Quad]:
    """Line by line around a fault, or an open quote would take the next lines with it."""
    lines = data.split(b"\n")
    for start in range(0, len(lines), _BATCH_LINES):
        batch = lines[start : start + _BATCH_LINES]
        try:
            yield from list(parse(b"\n".join(batch), syntax))
        except SyntaxError:
            for number, line in enumerate(batch, start + 1):
                try:
                    yield from list(parse(line, syntax))
                except SyntaxError:
                    skipped.append(number)


def statement_table(quads: Iterable[Quad] | Iterable[Triple]) -> pl.DataFrame:
    """Written as N-Quads and split by Polars, which is faster than asking for each term."""
    remaining, batches = iter(quads), [STATEMENT_SCHEMA.to_frame()]
    while text := serialize(islice(remaining, _BATCH_ROWS), format=RdfFormat.N_QUADS):  # type: ignore[arg-type]
        batches.append(_split(text.decode()))
    return pl.concat(batches)


def _split(nquads: str) -> pl.DataFrame:
    lines = pl.Series("line", [nquads.removesuffix(" .\n")]).str.split(" .\n").explode()
    terms = lines.str.splitn(" ", 3).struct.rename_fields(["head", "relation", "rest"])
    table, rest = terms.struct.unnest(), pl.col("rest")
    is_literal = rest.str.starts_with('"')
    ends = pl.when(~is_literal & ~rest.str.starts_with("<<")).then(rest).str.splitn(" ", 2)
    # The escapes of canonical N-Quads are those of JSON.
    quoted = pl.when(is_literal).then(rest).str.extract('^(".*")')
    table = table.with_columns(ends=ends, quoted=quoted).with_columns(
        after=rest.str.slice(pl.col("quoted").str.len_chars()).str.extract_groups(_AFTER_LITERAL)
    )
    after, ends = pl.col("after").struct, pl.col("ends")
    return table.select(
        head=_bare(pl.col("head")),
        relation=_bare(pl.col("relation")),
        tail=_bare(ends.struct[0]),
        value=pl.col("quoted").str.json_decode(pl.String),
        datatype=after["datatype"],
        language=after["language"],
        graph=pl.coalesce(ends.struct[1], after["graph"]),
    )


def _bare(term: pl.Expr) -> pl.Expr:
    return term.str.strip_prefix("<").str.strip_suffix(">")


def _refusal(error: SyntaxError, name: str, form: str) -> InputError:
    if "LoadDocumentCallback" in error.msg:
        return InputError(
            f"{name}: its `@context` refers to another document, and kenner opens no other "
            "file or address. Put the context's content in its place, or convert to Turtle."
        )
    place = f", line {error.lineno}" if error.lineno else ""
    reason = error.msg.partition(": ")[2] if error.msg.startswith("Parser error") else error.msg
    skip = "leave such lines out with --skip-bad-rows, " * (form in _BY_LINE)
    return InputError(
        f"{name}{place}: this {SYNTAXES[form].name} is cut off or not valid ({reason:.200}). "
        f"Mend it there, {skip}or name the file's real format with --format."
    )
