"""Uploaded files: kept in a scratch folder, known by a random id, and shown as they were read."""

import os
import re
import secrets
import shutil
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

from kenner.api.storage import looks_like_model
from kenner.graph.graph import Graph
from kenner.io.readers import ReadOptions, read_tables
from kenner.io.readers.folders import sort_folder
from kenner.io.readers.grid import PLACE, Grid
from kenner.io.readers.header import with_fact_header
from kenner.io.readers.sources import open_source
from kenner.server import limits
from kenner.server.limits import Refusal
from kenner.support.errors import InputError, KennerError

_ROWS_SHOWN, _COLUMNS_SHOWN, _CELL_SHOWN, _NAME_BYTES = 6, 60, 200, 150


class Uploads:
    def __init__(self, folder: Path) -> None:
        self._folder, self._turn = folder, threading.Lock()
        self._kept: dict[str, Path] = {}

    def add(self, files: Sequence[tuple[str, IO[bytes]]], in_use: str | None) -> dict[str, Any]:
        """The oldest upload makes room, unless it is `in_use`."""
        names = [_plain_name(name) for name, _ in files]
        if len(names) > limits.UPLOAD_FILES:
            raise Refusal(413, f"an upload may have {limits.UPLOAD_FILES} files at most.")
        if len({name.casefold() for name in names}) < len(names):
            raise InputError("two of the files have the same name. Rename one.")
        folder = self._folder / secrets.token_hex(8)
        try:
            folder.mkdir()
            for name, (_, content) in zip(names, files, strict=True):
                with (folder / name).open("xb") as copy:
                    shutil.copyfileobj(content, copy)
        except OSError as error:
            shutil.rmtree(folder, ignore_errors=True)
            raise Refusal(507, f"cannot keep the upload: {error.strerror}.") from error
        with self._turn:
            self._kept[folder.name] = folder
            for old in [name for name in self._kept if name != in_use][: -limits.UPLOADS_KEPT]:
                shutil.rmtree(self._kept.pop(old), ignore_errors=True)
        return self.describe(folder.name)

    def describe(self, upload: str) -> dict[str, Any]:
        source = self.source(upload)
        files = sorted(self._kept[upload].iterdir())
        return {
            "id": upload,
            "files": [{"name": path.name, "bytes": path.stat().st_size} for path in files],
            "is_model": source.is_file() and looks_like_model(source),
        }

    def source(self, upload: str) -> Path:
        """The one file, or else the folder, whose files have the roles that their names say."""
        if upload not in self._kept:
            raise Refusal(404, "this upload is no longer kept. Upload the files again.")
        files = list(self._kept[upload].iterdir())
        return files[0] if len(files) == 1 else self._kept[upload]

    def without_paths(self, text: str) -> str:
        """A reader's message, with files called what the user calls them."""
        folder = re.escape(f"{self._folder}{os.sep}") + r"[0-9a-f]{16}"
        return re.sub(folder, "the upload", re.sub(folder + re.escape(os.sep), "", text))

    def inspect(self, upload: str, options: ReadOptions) -> dict[str, Any]:
        """A file that cannot be read still shows its first rows, so that its columns can be set."""
        source = self.source(upload)
        try:
            graph = Graph.from_tables(read_tables(source, options=options))
        except KennerError as error:
            return {"error": self.without_paths(str(error)), "table": _table(source, options, ())}
        summary = graph.summary()
        for lines in ("understood", "notices"):
            summary[lines] = list(map(self.without_paths, summary[lines]))
        facts = graph.events if graph.time_kind else graph.facts
        facts = facts[:: max(len(facts) // _ROWS_SHOWN, 1)][:_ROWS_SHOWN]
        examples = graph.name(facts, labels=True)
        if graph.time_kind:
            examples = examples.with_columns(graph.time_texts(facts[:, 3]))
        table = _table(source, options, graph.understood)
        return {"summary": summary, "examples": examples.rows(), "table": table}


def _plain_name(given: str) -> str:
    """The name without any folder, and with nothing that a file system treats specially."""
    name = re.sub(r"[^\w .()+-]", "_", re.split(r"[/\\]", given)[-1])
    return name.encode()[-_NAME_BYTES:].decode(errors="ignore").strip(". ") or "upload"


def _table(source: Path, options: ReadOptions, understood: Sequence[str]) -> dict[str, Any] | None:
    """The top of the first table of facts, and the role that each of its columns was given."""
    if source.is_dir():
        files = sort_folder(source, any_ending=options.format is not None)
        source = next(iter(files["train"] + files["other"] + files["relations"]), source)
    try:
        grids = [p for p in open_source(source, options, of_facts=True) if isinstance(p, Grid)]
        grids = [with_fact_header(grid, options) for grid in grids]
    except KennerError:
        return None
    lines = {line.partition(": ")[0]: line for line in understood if "; head = " in line}
    if (grid := next((g for g in [*(g for g in grids if g.name in lines), *grids]), None)) is None:
        return None
    columns = range(min(grid.width, _COLUMNS_SHOWN))
    rows = grid.rows.drop(PLACE).head(_ROWS_SHOWN).rows()
    return {
        "file": source.name,
        "columns": [(grid.header and grid.header[i]) or f"column {i + 1}" for i in columns],
        "rows": [[(row[i] or "")[:_CELL_SHOWN] for i in columns] for row in rows],
        "roles": {
            role: i + 1
            for role in ("head", "relation", "tail", "time")
            for i in columns
            if re.search(f" {role} = {re.escape(grid.title(i))}[,;]", lines.get(grid.name, ""))
        },
    }
