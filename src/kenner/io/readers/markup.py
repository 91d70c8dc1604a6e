"""What RDF/XML and GraphML share: a check that the XML is whole and harmless."""

from xml.parsers import expat

from kenner.io.readers.content import plain_text
from kenner.io.readers.limits import check_xml_entities
from kenner.support.errors import InputError


def check_xml(data: bytes, name: str) -> None:
    """The RDF/XML parser takes a file that is cut off between elements for a whole one."""
    plain_text(data, name)
    check_xml_entities(data, name)
    try:
        expat.ParserCreate("utf-8", namespace_separator=" ").Parse(data, True)
    except expat.ExpatError as error:
        raise InputError(
            f"{name}, line {error.lineno}, column {error.offset + 1}: this XML is cut off or not "
            f"well formed ({expat.ErrorString(error.code)}). Mend it there, or export it again."
        ) from None
