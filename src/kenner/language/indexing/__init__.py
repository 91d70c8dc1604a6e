"""An index of a folder's passages, tables and images, which `ask` searches."""

from pathlib import Path
from typing import TYPE_CHECKING

from kenner.encoders import DEFAULT_ENCODER, DEFAULT_IMAGE_MODEL
from kenner.encoders.hub import lasting
from kenner.io import store
from kenner.support.errors import InputError, ModelFileError, OutputError
from kenner.support.extras import require
from kenner.support.files import PathLike, check_writable
from kenner.support.forks import check_not_forked
from kenner.support.progress import notify, progress_bars

if TYPE_CHECKING:
    from kenner.language.indexing.building import Changes
    from kenner.language.indexing.contents import Index

_NEEDED = ("bm25s", "Stemmer", "pypdfium2", "pdfplumber", "selectolax", "PIL", "mammoth")


def index(
    *sources: PathLike,
    output: PathLike | None = None,
    encoder: str | None = None,
    image_model: str | None = None,
) -> "Index":
    """Index files and folders. If `output` is an index already, only what changed is read."""
    return index_with_changes(*sources, output=output, encoder=encoder, image_model=image_model)[0]


def index_with_changes(
    *sources: PathLike, output: PathLike | None, encoder: str | None, image_model: str | None
) -> tuple["Index", "Changes"]:
    check_not_forked()
    require_dependencies()
    from kenner.language.indexing.building import Changes, build
    from kenner.language.indexing.files import listed_files

    if not sources:
        raise InputError("give the files or folders to index.")
    changes = Changes()
    paths = listed_files(sources, changes.skipped)
    earlier = None if output is None else _replaced(Path(output))
    encoder = encoder or (earlier.encoder if earlier else DEFAULT_ENCODER)
    image_model = image_model or (earlier.image_model if earlier else DEFAULT_IMAGE_MODEL)
    others = [path for path in paths if output is None or path != Path(output).resolve()]
    with progress_bars():
        built = build(others, earlier, lasting(encoder), lasting(image_model), changes)
    if output is not None:
        built.save(output)
    return built, changes


def open_index(path: PathLike) -> "Index":
    require_dependencies()
    from kenner.language.indexing.contents import Index

    return Index.load(path)


def require_dependencies() -> None:
    require("text", "an index", *_NEEDED)


def _replaced(output: Path) -> "Index | None":
    """The index that is there. Nothing else is ever overwritten."""
    check_writable(output)
    if not output.exists() or not output.stat().st_size:
        return None
    if not store.INDEX.holds(output):
        raise OutputError(f"{output} exists and is not a kenner index. Choose another name.")
    try:
        return open_index(output)
    except ModelFileError as error:
        if error.__cause__ is None:  # whole, but of a newer format
            raise
        notify(f"{output} is damaged, so every file is read again.")
        return None
