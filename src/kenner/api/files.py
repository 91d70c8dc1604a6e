"""What comes before long work: what a named file holds, and whether one may be written."""

import os
import re
import sys
from pathlib import Path
from typing import Any, Literal

from kenner.api.rendering.plots import check_plot
from kenner.io import store, writers
from kenner.io.readers.content import plain_text, read_bytes
from kenner.io.readers.folders import sort_folder
from kenner.io.readers.formats import FORMATS
from kenner.support.errors import OutputError
from kenner.support.files import check_writable

_SAVED = {
    "model": store.MODEL,
    "index": store.INDEX,
    "tuning": store.TUNING,
    "phrasebook": store.PHRASEBOOK,
    "linker": store.LINKER,
    "extractor": store.EXTRACTOR,
    "writer": store.WRITER,
    "ltl": store.LTL,
}
_PATH_LIKE = re.compile(r"[\w.~/\\:-]*|.*\.[A-Za-z]\w{1,7}|[.~]*[/\\].*", re.ASCII)


def check_output(path: Path, kind: str) -> None:
    """Fail unless a "plot", a "table", "facts", "suspects", "matches" or such a saved file fits."""
    if kind == "plot":
        check_plot(path)
    elif kind == "suspects" and writers.is_script(path):
        raise OutputError(
            f"cannot write {path}: these facts are only suspected, and no script removes a fact "
            "on a guess. Write a table such as .csv, or reject the wrong ones in `kenner serve` "
            "and export the decisions as a script."
        )
    elif kind in ("facts", "suspects", "table", "matches"):
        writers.check_output(path, facts=kind in ("facts", "suspects"), matches=kind == "matches")
    else:
        check_writable(path)
        # A slip such as `fit my.csv -o my.csv` must not cost the user their data.
        is_ours = (kind, path.suffix) == ("model", ".kenner") or _SAVED[kind].holds(path)
        if path.exists() and path.stat().st_size and not is_ours:
            raise OutputError(
                f"{path} exists and is not a kenner model of this kind. Choose another name."
            )


def passed_over(folder: Path) -> list[Path]:
    """The tables in a folder of facts that are not read, since it has a training file."""
    files = sort_folder(folder)
    return files["other"] if files["train"] else []


def readable_formats() -> list[str]:
    return list(FORMATS)


def is_script(path: Path | None) -> bool:
    return path is not None and writers.is_script(path)


def kind_of(path: Path) -> str | None:
    """Which kind of saved file this is, such as "model" or "index", if it is one."""
    return next((name for name, kind in _SAVED.items() if kind.holds(path)), None)


def model_checksum(path: Path) -> str:
    return store.MODEL.metadata(path).get("crc32", "")


def kind_of_test(path: Path) -> Literal["questions", "queries", "facts"]:
    from kenner.language.asking import holds_questions
    from kenner.query.evaluation import holds_queries

    return "questions" if holds_questions(path) else "queries" if holds_queries(path) else "facts"


def query_text(given: str) -> str:
    """SPARQL, which is given itself or as the name of a file."""
    is_file = given.lower().endswith((".rq", ".sparql")) and "{" not in given
    return plain_text(read_bytes(Path(given)), given) if is_file else given


def text_source(argument: str) -> Any:
    """A file if it is one or is written like one, so that a mistyped path is an error."""
    from kenner.language.documents import Document, decoded

    if argument == "-":
        return decoded(sys.stdin.buffer.read(), "standard input")
    if argument and (os.path.lexists(argument) or _PATH_LIKE.fullmatch(argument)):
        return Path(argument)
    return Document(argument)
