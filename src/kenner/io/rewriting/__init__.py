"""Merged copies of a user's own files, in their own formats and with all that they hold."""

import bz2
import gzip
import lzma
import shutil
import stat
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from kenner.graph.graph import Graph
from kenner.io.readers import ReadOptions, read_tables
from kenner.io.readers.formats import ending_of, format_of
from kenner.io.rewriting.opening import REMEDY, open_documents
from kenner.io.rewriting.planning import Plan
from kenner.io.rewriting.sheet import Documents
from kenner.support.errors import InputError, OutputError, UnsupportedError
from kenner.support.files import check_writable, creating_folder, replacing
from kenner.support.progress import notify

_PACKERS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
}


@dataclass(frozen=True)
class Files:
    """One file is copied to a file, and anything else to a new folder."""

    sources: list[Path]
    entities: Path | None
    options: ReadOptions

    @property
    def _all(self) -> list[Path]:
        return [*self.sources, *filter(None, [self.entities])]

    @property
    def _is_one_file(self) -> bool:
        return len(self._all) == 1 and not self._all[0].is_dir()

    def read(self) -> Graph:
        tables = read_tables(*self.sources, entities=self.entities, options=self.options)
        return Graph.from_tables(tables)

    def check_output(self, output: Path) -> None:
        """Fail now, before long work."""
        for path in self._all:
            if not path.exists():
                raise InputError(f"{path}: there is no such file or folder. Check the path.")
            is_same = output.exists() and output.samefile(path)
            if is_same or output.resolve().is_relative_to(path.resolve()):
                raise OutputError(
                    f"{output} would overwrite or change the input {path}. Choose another name."
                )
        if self._is_one_file:
            (source,) = self.sources
            if format_of(output) != format_of(source) or output.suffix == ".zip":
                raise OutputError(
                    f"the copy has the format of {source}, so its name must end in "
                    f".{ending_of(source)} too."
                )
            check_writable(output)
        elif output.exists() and (not output.is_dir() or any(output.iterdir())):
            raise OutputError(f"{output} exists. The copies need a new folder: name another.")
        elif format_of(output) and not output.is_dir():
            raise OutputError(f"there are several files to copy, so name a folder, not {output}.")
        elif len({path.resolve().name for path in self._all}) < len(self._all):
            raise OutputError("two inputs have the same name, so one folder cannot hold both.")
        else:
            check_writable(output, is_folder=True)

    def write_merged(self, source: Graph, cleaned: Graph, output: Path) -> pl.DataFrame:
        """All of it or nothing. Gives the conflicts."""
        plan = Plan(source, cleaned)
        documents = open_documents(self.sources, self.entities, plan, self.options)
        plan.apply([sheet for document in documents.values() for sheet in document.sheets])
        if self._is_one_file:
            with replacing(output) as draft:
                _copy(self.sources[0], copy := draft.with_name(f"copy-{output.name}"), documents)
                self._check_copy(replace(self, sources=[copy]), cleaned)
                copy.replace(draft)
            return plan.conflicts
        with creating_folder(output) as draft:
            is_top = len(self.sources) == 1 and self.sources[0].is_dir() and not self.entities
            copies = {own: draft if is_top else draft / own.resolve().name for own in self._all}
            for path, copy in copies.items():
                _copy(path, copy, documents)
            entities = self.entities and copies[self.entities]
            self._check_copy(
                Files([*map(copies.__getitem__, self.sources)], entities, self.options), cleaned
            )
        return plan.conflicts

    def _check_copy(self, copies: "Files", cleaned: Graph) -> None:
        """It is read back, since ids may be written in ways that the rewriters do not foresee."""
        try:
            copied = replace(copies, options=replace(self.options, encoding=None)).read()
        except InputError as error:
            raise UnsupportedError(f"the merged copy could not be read back: {error}") from None
        # A blank node is named after what is said of it, which a merge may change.
        is_named = ~pl.any_horizontal(pl.col("head", "tail").str.starts_with("_:"))
        wanted, found = (graph.name(graph.known).filter(is_named) for graph in (cleaned, copied))
        missing = wanted.join(found, wanted.columns, "anti")
        gone = cleaned.entities.at(cleaned.entities.gone)
        left = gone.filter(copied.entities.numbers(gone) >= 0)
        if len(left) or len(missing):
            fault = (
                f"still have {left[0]!r}" if len(left) else f"lack ({', '.join(missing.row(0))})"
            )
            raise UnsupportedError(
                f"a merged copy of these files would {fault}, so none was written. {REMEDY}"
            )
        if len(extra := found.join(wanted, wanted.columns, "anti")):
            notify(
                f"Facts that the copy states and the merged graph does not: {len(extra):,}, "
                f"such as ({', '.join(extra.row(0))})."
            )


def _copy(path: Path, copy: Path, documents: Documents) -> None:
    """What is private stays so."""
    mode = path.stat().st_mode & 0o777 | stat.S_IWUSR
    (copy.mkdir if path.is_dir() else copy.touch)(mode, exist_ok=True)
    copy.chmod(mode & copy.stat().st_mode)
    if path.is_dir():
        for inner in path.iterdir():
            if inner.is_symlink() and not inner.is_file():
                (copy / inner.name).symlink_to(inner.resolve())
            elif inner.name != ".git" and (inner.is_file() or inner.is_dir()):
                _copy(inner, copy / inner.name, documents)
    elif path in documents:
        copy.write_bytes(_PACKERS.get(copy.suffix.lower(), bytes)(documents[path].write()))
    else:
        shutil.copyfile(path, copy)
