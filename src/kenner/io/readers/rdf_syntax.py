"""Parsing the RDF formats, with errors that a user can act on."""

import codecs
from collections.abc import Iterator

from pyoxigraph import Quad, RdfFormat, parse

from kenner.io.readers.content import decode
from kenner.io.readers.limits import check_json_depth
from kenner.io.readers.markup import check_xml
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


def statements(data: bytes, name: str, form: str, base_iri: str = BASE_IRI) -> Iterator[Quad]:
    if form == "rdfxml":
        check_xml(data, name)
    else:
        decode(data, name)
    if form == "jsonld":
        check_json_depth(data, name)
    try:
        # pyoxigraph has no loader for remote contexts, so it cannot open a connection.
        yield from parse(data.removeprefix(codecs.BOM_UTF8), SYNTAXES[form], base_iri=base_iri)
    except SyntaxError as error:
        if "LoadDocumentCallback" in error.msg:
            raise InputError(
                f"{name}: its `@context` refers to another document, and kenner opens no other "
                "file or address. Put the context's content in its place, or convert to Turtle."
            ) from None
        place = f", line {error.lineno}" if error.lineno else ""
        reason = error.msg.partition(": ")[2] if error.msg.startswith("Parser error") else error.msg
        raise InputError(
            f"{name}{place}: this {SYNTAXES[form].name} is cut off or not valid ({reason:.200}). "
            "Mend it there, or name the file's real format with --format."
        ) from None
