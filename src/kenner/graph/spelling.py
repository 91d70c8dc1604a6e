"""Spellings that are one name: a text's Unicode forms, and a W3C term's IRI and prefixed name."""

import polars as pl

_NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
}
RDF_TYPE = _NAMESPACES["rdf"] + "type"
# What kenner puts before a name that is no IRI, and before its own terms. No name can become one
# of those, because a name's colons are percent-encoded.
OWN_BASE, OWN_RESULT = "urn:kenner:", "urn:kenner:result:"
IRI_START = r"^[A-Za-z][A-Za-z0-9+.-]*://"


def expanded_name(name: str) -> str:
    """The IRI of a W3C term such as `rdf:type`. Any other name stays as it is."""
    prefix, colon, rest = name.partition(":")
    return _NAMESPACES[prefix] + rest if colon and prefix in _NAMESPACES else name


def canonical(names: pl.Series) -> pl.Series:
    """The spelling by which names are compared."""
    is_prefixed = names.str.contains(f"^({'|'.join(_NAMESPACES)}):")
    may_differ = (is_prefixed | (names.str.len_bytes() != names.str.len_chars())).arg_true()
    if may_differ.is_empty():
        return names
    spelt = names.gather(may_differ).str.normalize("NFC")
    for prefix, namespace in _NAMESPACES.items():
        spelt = spelt.str.replace(f"^{prefix}:", namespace)
    return names.clone().scatter(may_differ, spelt)
