"""An index of a folder's passages, tables and images, which `ask` searches."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from kenner.api.storage import looks_like_model
from kenner.encoders import DEFAULT_ENCODER, DEFAULT_IMAGE_MODEL
from kenner.encoders.hub import lasting
from kenner.language import saving
from kenner.support.errors import InputError, ModelFileError, OutputError
from kenner.support.extras import require
from kenner.support.files import PathLike, check_writable
from kenner.support.progress import notify, progress_bars

if TYPE_CHECKING:
    from kenner.language.library.building import Changes
    from kenner.language.library.contents import Library

_NEEDED = ("bm25s", "usearch", "Stemmer", "pypdfium2", "selectolax", "PIL")


def index(
    *sources: PathLike,
    output: PathLike | None = None,
    encoder: str | None = None,
    image_model: str | None = None,
) -> "Library":
    """Index files and folders. If `output` is an index already, only what changed is read."""
    return index_with_changes(*sources, output=output, encoder=encoder, image_model=image_model)[0]


def index_with_changes(
    *sources: PathLike, output: PathLike | None, encoder: str | None, image_model: str | None
) -> tuple["Library", "Changes"]:
    require_libraries()
    from kenner.language.library.building import Changes, build
    from kenner.language.library.files import listed_files

    if not sources:
        raise InputError("give the files or folders to index.")
    changes = Changes()
    paths = listed_files(sources, changes.skipped)
    earlier = None if output is None else _replaced(Path(output))
    encoder = encoder or (earlier.encoder if earlier else DEFAULT_ENCODER)
    image_model = image_model or (earlier.image_model if earlier else DEFAULT_IMAGE_MODEL)
    others = [path for path in paths if output is None or path != Path(output).resolve()]
    with progress_bars():
        library = build(others, earlier, lasting(encoder), lasting(image_model), changes)
    if output is not None:
        library.save(output)
    return library, changes


def open_index(path: PathLike) -> "Library":
    require_libraries()
    from kenner.language.library.contents import Library

    return Library.load(path)


def is_index(path: PathLike) -> bool:
    return os.path.isfile(path) and looks_like_model(path, saving.mark("index"))  # noqa: PTH113


def require_libraries() -> None:
    require("text", "an index", *_NEEDED)


def _replaced(output: Path) -> "Library | None":
    """The index that is there. Nothing else is ever overwritten."""
    check_writable(output)
    if not output.exists() or not output.stat().st_size:
        return None
    if not is_index(output):
        raise OutputError(f"{output} exists and is not a kenner index. Choose another name.")
    try:
        return open_index(output)
    except ModelFileError as error:
        if error.__cause__ is None:  # whole, but of a newer format
            raise
        notify(f"{output} is damaged, so every file is read again.")
        return None
