"""Files for Neo4j's import whose header is in a file of its own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kenner.io.readers.content import read_bytes
from kenner.io.readers.formats import stem_of
from kenner.support.errors import InputError

_HEADER_WORD = re.compile(r"[-_. ]?headers?(?![a-z])[-_. ]?")
_NEO4J_HEADER = re.compile(rb":(ID|START_ID)\b", re.IGNORECASE)
_PART_NUMBER = re.compile(r"[-_. ]?(part|data|rows|content)?[-_. ]?\d*")
_LONGEST_HEADER = 1 << 20


@dataclass(frozen=True)
class Headed:
    header: Path
    rows: Path


def with_headers(sources: Sequence[Any]) -> list[Any]:
    """`actors.csv` and `actors-part2.csv` go with `actors-header.csv`."""
    paths = [source for source in sources if isinstance(source, Path)]
    headers = {path: _HEADER_WORD.sub("", stem_of(path)) for path in paths if _is_header(path)}
    headed = {}
    for path in paths:
        stem = stem_of(path)
        fitting = [
            header
            for header, start in headers.items()
            if stem.startswith(start) and _PART_NUMBER.fullmatch(stem, len(start))
        ]
        if fitting and path not in headers:
            header = max(fitting, key=lambda own: (own.parent == path.parent, len(headers[own])))
            headed[path] = Headed(header, path)
    if unused := sorted(headers.keys() - {pair.header for pair in headed.values()}):
        raise InputError(
            f"{unused[0]} is only a header, and no file of rows is named after it. Give it with "
            f"a file called {headers[unused[0]] or 'part1'}.csv, or put it above its rows."
        )
    return [
        headed.get(source, source) if isinstance(source, Path) else source
        for source in sources
        if not (isinstance(source, Path) and source in headers)
    ]


def _is_header(path: Path) -> bool:
    if not (_HEADER_WORD.search(stem_of(path)) and path.is_file()):
        return False
    if path.stat().st_size > _LONGEST_HEADER:
        return False
    text = read_bytes(path).strip()
    return b"\n" not in text and bool(_NEO4J_HEADER.search(text))
