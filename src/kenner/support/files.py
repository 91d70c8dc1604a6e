"""Writing files so that a crash leaves the old file or the new one, never a part of either."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kenner.support.errors import OutputError

PathLike = str | os.PathLike[str]


@contextmanager
def _draft_beside(path: PathLike) -> Iterator[tuple[Path, Path]]:
    """An empty file in the target's folder, and the target with its links followed."""
    target = Path(path).resolve()
    draft = target.with_name(f".kenner-{secrets.token_hex(6)}.tmp")
    try:
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise OutputError(f"cannot write {path}: it is not a writable file. Use another path.")
        draft.touch(exist_ok=False)
        try:
            yield draft, target
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise OutputError(
            f"cannot write {path}: {error.strerror or error}. "
            "Choose a path in a folder that exists, is writable and has room."
        ) from error


def check_writable(path: PathLike) -> None:
    """Fail now, before long work, if `path` could not be replaced afterwards."""
    with _draft_beside(path):
        pass


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that atomically takes the place of `path` if the block succeeds."""
    with _draft_beside(path) as (draft, target):
        mode = (target if target.exists() else draft).stat().st_mode
        draft.chmod(mode)  # before writing, so that a private file stays private
        yield draft
        draft.chmod(mode)  # again: some libraries write a file of their own and rename it
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(target)


def stamp(file: PathLike | int) -> tuple[int, int, int] | None:
    """What changes when a file, by path or descriptor, is written or replaced. None if missing."""
    try:
        status = os.stat(file)  # noqa: PTH116
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
