"""Uploaded files: kept in a scratch folder, known by a random id, and shown as they were read."""

import os
import re
import secrets
import shutil
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from kenner import Graph, Model, ReadOptions
from kenner.api.examples import example_facts
from kenner.api.files import kind_of
from kenner.api.inspecting import first_table, mappable_tables, mapping_text, read_graph
from kenner.api.measuring import TestFile
from kenner.server import limits
from kenner.server.limits import Refusal
from kenner.support.errors import InputError, KennerError

_NAME_BYTES = 150
_EXAMPLES = 6


class Uploads:
    def __init__(self, folder: Path) -> None:
        self._folder, self._turn = folder, threading.Lock()
        self._kept: dict[str, Path] = {}
        self._options: dict[str, dict[str, Any]] = {}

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
                self._options.pop(old, None)
        return self.describe(folder.name)

    def describe(self, upload: str) -> dict[str, Any]:
        source = self.source(upload)
        files = sorted(self._kept[upload].iterdir())
        return {
            "id": upload,
            "files": [{"name": path.name, "bytes": path.stat().st_size} for path in files],
            "is_model": kind_of(source) == "model",
            "options": self._options.get(upload, {}),
        }

    def remember(self, upload: str, options: dict[str, Any]) -> None:
        """So that corrections outlive a reload of the page."""
        self.source(upload)
        self._options[upload] = options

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
            graph = read_graph(source, options=options)
        except KennerError as error:
            reading = {"table": first_table(source, options, ())}
            if "--skip-bad-rows" in str(error):  # the other rows show how the file is understood
                with suppress(KennerError):
                    lenient = replace(options, skip_bad_rows=True)
                    reading = _reading(source, lenient, read_graph(source, options=lenient))
            return reading | {"error": self.without_paths(str(error))}
        summary = graph.summary()
        for lines in ("understood", "notices"):
            summary[lines] = list(map(self.without_paths, summary[lines]))
        examples = example_facts(graph, _EXAMPLES).rows()
        found = {"summary": summary, "notices": summary["notices"], "examples": examples}
        return found | _reading(source, options, graph)

    def inspect_test(self, upload: str, options: ReadOptions, model: Model) -> dict[str, Any]:
        """As `inspect`, with an `error` wherever measuring on it would be refused."""
        source, found = self.source(upload), dict[str, Any]()
        understood: Sequence[str] = ()
        try:
            test = TestFile.read(model.graph, source, options)
            understood = test.tables.understood
            found["test"] = {"new": test.new, "held": test.held, "unknown": test.unknown}
            found["examples"] = test.examples(model.graph, _EXAMPLES)
            found["notices"] = list(map(self.without_paths, test.tables.notices))
            test.check()
        except KennerError as error:
            found["error"] = self.without_paths(str(error))
        return found | {"table": first_table(source, options, understood, ["test"])}

    def tables(self, upload: str, options: ReadOptions) -> list[dict[str, Any]]:
        source = self.source(upload)
        try:
            return mappable_tables(source, options)
        except KennerError as error:
            raise InputError(self.without_paths(str(error))) from None


def _reading(source: Path, options: ReadOptions, graph: Graph) -> dict[str, Any]:
    mapping = mapping_text(graph) if graph.mapping else None
    return {"table": first_table(source, options, graph.understood), "mapping": mapping}


def _plain_name(given: str) -> str:
    """The name without any folder, and with nothing that a file system treats specially."""
    name = re.sub(r"[^\w .()+-]", "_", re.split(r"[/\\]", given)[-1])
    return name.encode()[-_NAME_BYTES:].decode(errors="ignore").strip(". ") or "upload"
