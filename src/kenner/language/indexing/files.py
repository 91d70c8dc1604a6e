"""Finding the files of folders, and handing each to the reader of its kind."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import polars as pl

from kenner.language.indexing.chunks import Chunk, frame_of, tidy
from kenner.language.indexing.images import read_image
from kenner.language.indexing.pdf import read_pdf
from kenner.language.indexing.prose import read_html, read_markdown, read_text
from kenner.language.indexing.tables import read_grid, read_objects, read_workbook
from kenner.language.indexing.word import read_word
from kenner.support.errors import InputError
from kenner.support.files import PathLike

MOST_BYTES = 256 << 20
OTHER_KIND = "files of this kind are not read."
_READERS: dict[str, Callable[[Path, str], Iterator[Chunk]]] = {
    ending: reader
    for reader, endings in (
        (read_text, "txt text rst"),
        (read_markdown, "md markdown"),
        (read_html, "html htm xhtml"),
        (read_pdf, "pdf"),
        (read_word, "docx docm dotx"),
        (read_grid, "csv tsv parquet"),
        (read_workbook, "xlsx xlsm"),
        (read_objects, "jsonl ndjson json"),
        (read_image, "png jpg jpeg gif bmp tif tiff webp"),
    )
    for ending in endings.split()
}


def listed_files(sources: Iterable[PathLike], skipped: dict[str, str]) -> list[Path]:
    """Each once, by its full path. Hidden files and the lock files of office programs are left."""

    def note(error: OSError) -> None:
        skipped[tidy(error.filename)] = f"it cannot be listed: {error.strerror}."

    found = []
    for source in sources:
        if not isinstance(source, str | os.PathLike) or not os.path.exists(source):  # noqa: PTH110
            raise InputError(f"{source!s:.200}: there is no such file or folder. Check the path.")
        if not (path := Path(source).resolve()).is_dir():
            found.append(path)
            continue
        for folder, folders, names in os.walk(path, onerror=note):
            folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
            linked = [name for name in folders if Path(folder, name).is_symlink()]
            shown = (name for name in names + linked if not name.startswith((".", "~$")))
            found += [Path(folder, name) for name in shown]
    return sorted(set(found))


def digest_of(path: Path) -> str:
    """Raises for a file that is not to be read."""
    if path.is_dir():
        raise InputError("it is a link to a folder. Name that folder to have it read.")
    if _parts(path)[1] not in _READERS:
        raise InputError(OTHER_KIND)
    if not path.is_file():
        raise InputError("it is a broken link, or not an ordinary file.")
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"it is over the limit of {MOST_BYTES >> 20} MB. Split it.")
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"it cannot be opened: {error.strerror}.") from None


def read_file(path: Path) -> pl.DataFrame:
    stem, ending = _parts(path)
    chunks = frame_of(_READERS[ending](path, tidy(stem.replace("_", " "))))
    if chunks.is_empty():
        raise InputError("it holds no text, or a header with no rows.")
    return chunks


def _parts(path: Path) -> tuple[str, str]:
    plain = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    return plain.stem, plain.suffix[1:].lower()
