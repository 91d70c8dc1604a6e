"""The formats, and the file endings that announce them."""

import re
from pathlib import Path

from kenner.support.errors import InputError

_ENDINGS = {
    "csv": ["csv"],
    "tsv": ["tsv", "tab"],
    "txt": ["txt"],
    "xlsx": ["xlsx", "xlsm"],
    "parquet": ["parquet", "pq"],
    "jsonl": ["jsonl", "ndjson"],
    "json": ["json", "cyjs"],
    "graphml": ["graphml"],
    "gexf": ["gexf"],
    "sif": ["sif"],
    "gaf": ["gaf"],
    "obo": ["obo"],
    "sparql": ["srj", "srx"],
    "xml": ["xml"],
    "turtle": ["ttl"],
    "ntriples": ["nt"],
    "nquads": ["nq"],
    "trig": ["trig"],
    "rdfxml": ["rdf", "owl", "rdfs"],
    "jsonld": ["jsonld"],
}
_BY_ENDING = {ending: name for name, endings in _ENDINGS.items() for ending in endings}
_PACKED = re.compile(r"\.(gz|bz2|xz|zip)$")
FORMATS = tuple(_ENDINGS)


def format_named(name: str) -> str:
    """The format that a user means by `name`, as in "N-Triples", "RDF/XML" or "ttl"."""
    letters = "".join(filter(str.isalpha, name.lower()))
    found = letters if letters in _ENDINGS else _BY_ENDING.get(letters)
    if found is None:
        raise InputError(f"--format {name!r} is not known. Use one of: {', '.join(FORMATS)}.")
    return found


def format_of(path: Path) -> str | None:
    return _BY_ENDING.get(ending_of(path))


def ending_of(path: Path) -> str:
    return _unpacked(path).suffix[1:]


def stem_of(path: Path) -> str:
    """The name in lower case, without its format's ending: `Train.tsv.gz` gives `train`."""
    return _unpacked(path).stem


def _unpacked(path: Path) -> Path:
    return Path(_PACKED.sub("", path.name.lower()))
