"""The formats, and the file endings that announce them."""

from pathlib import Path

from kenner.support.errors import InputError

_ENDINGS = {
    "csv": ["csv"],
    "tsv": ["tsv", "tab"],
    "txt": ["txt"],
    "xlsx": ["xlsx", "xlsm"],
    "parquet": ["parquet", "pq"],
    "jsonl": ["jsonl", "ndjson"],
    "json": ["json"],
    "graphml": ["graphml"],
    "xml": ["xml"],
    "turtle": ["ttl"],
    "ntriples": ["nt"],
    "nquads": ["nq"],
    "trig": ["trig"],
    "rdfxml": ["rdf", "owl", "rdfs"],
    "jsonld": ["jsonld"],
}
_BY_ENDING = {ending: name for name, endings in _ENDINGS.items() for ending in endings}
FORMATS = tuple(_ENDINGS)


def format_named(name: str) -> str:
    """The format that a user means by `name`, as in "N-Triples", "RDF/XML" or "ttl"."""
    letters = "".join(filter(str.isalpha, name.lower()))
    found = letters if letters in _ENDINGS else _BY_ENDING.get(letters)
    if found is None:
        raise InputError(f"--format {name!r} is not known. Use one of: {', '.join(FORMATS)}.")
    return found


def format_of(path: Path) -> str | None:
    return _BY_ENDING.get(_without_gz(path).suffix[1:])


def stem_of(path: Path) -> str:
    """The name in lower case, without its format's ending: `Train.tsv.gz` gives `train`."""
    return _without_gz(path).stem


def _without_gz(path: Path) -> Path:
    return Path(path.name.lower().removesuffix(".gz"))
