"""Writing files so that a crash leaves the old file or the new one, never a part of either."""

import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from kenner.support.errors import OutputError
from kenner.support.progress import notify

PathLike = str | os.PathLike[str]

_SCRATCH = ".kenner-{}.tmp"
_DRAFT, _IN_USE = "draft", "lock"
_ABANDONED_SECONDS = 3600
_LOCK_ERRORS = OSError, NotImplementedError  # the latter where a file system has no locks


def check_writable(path: PathLike, *, is_folder: bool = False) -> None:
    """Fail now, before long work, if `path` could not be replaced afterwards."""
    with _scratch_beside(path, is_folder=is_folder):
        pass


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that atomically takes the place of `path` if the block succeeds.

    It lies in a folder of its own, which so also catches the temporary files of libraries.
    """
    from filelock import FileLock

    with _scratch_beside(path) as (scratch, target), ExitStack() as held:
        _sweep(target.parent)
        with suppress(*_LOCK_ERRORS):  # where no one can lock, no one sweeps
            held.enter_context(FileLock(scratch / _IN_USE))
        (draft := scratch / _DRAFT).touch()
        mode = (target if target.exists() else draft).stat().st_mode
        draft.chmod(mode)  # before writing, so that a private file stays private
        yield draft
        draft.chmod(mode)  # again: some libraries write a file of their own and rename it
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(target)


@contextmanager
def creating_folder(path: PathLike) -> Iterator[Path]:
    """Yield a scratch folder that becomes `path`, which is new or empty, if the block succeeds."""
    with _scratch_beside(path, is_folder=True) as (scratch, target):
        (draft := scratch / "folder").mkdir()
        yield draft
        draft.replace(target)


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Hold the right to rewrite a file. The system frees it if the process dies."""
    from filelock import FileLock, Timeout

    check_writable(path)
    target = Path(path).resolve()
    lock = FileLock(marker := target.with_name(f".{target.name}.lock"))
    try:
        try:
            lock.acquire(timeout=0)
        except Timeout:
            notify(f"Waiting for another process to finish writing {path}.")
            lock.acquire()
    except _LOCK_ERRORS as error:
        raise OutputError(
            f"cannot lock {path} through {marker.name}: {getattr(error, 'strerror', 0) or error}. "
            "Remove that file if no one is writing, or choose another path."
        ) from error
    try:
        yield
    finally:
        # Before releasing it: whoever then locks the removed file sees that, and makes a new one.
        with suppress(OSError):
            marker.unlink()
        lock.release()


def stamp(file: PathLike | int) -> tuple[int, int, int] | None:
    """What changes when a file, by path or descriptor, is written or replaced. None if missing."""
    try:
        status = os.stat(file)  # noqa: PTH116
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


@contextmanager
def _scratch_beside(path: PathLike, *, is_folder: bool = False) -> Iterator[tuple[Path, Path]]:
    """An empty folder beside the target, and the target with its links followed."""
    target = Path(path).resolve()
    scratch = target.parent / _SCRATCH.format(secrets.token_hex(6))
    try:
        is_writable = target.is_dir() == is_folder and os.access(target, os.W_OK)
        if target.exists() and not (is_writable and (is_folder or target.is_file())):
            raise OutputError(f"cannot write {path}: it is not a writable file. Use another path.")
        scratch.mkdir()
        try:
            yield scratch, target
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise OutputError(
            f"cannot write {path}: {error.strerror or error}. "
            "Choose a path in a folder that exists, is writable and has room."
        ) from error


def _sweep(folder: Path) -> None:
    """Remove what killed writers left. A living one holds its lock from before it has a draft."""
    from filelock import FileLock

    for scratch in folder.glob(_SCRATCH.format("[0-9a-f]" * 12)):
        with suppress(*_LOCK_ERRORS):
            status = scratch.lstat()
            is_old = time.time() - status.st_mtime > _ABANDONED_SECONDS
            if scratch.is_symlink() or not (is_old or (scratch / _DRAFT).exists()):
                continue
            if scratch.is_dir():
                with FileLock(scratch / _IN_USE, timeout=0):
                    pass
                shutil.rmtree(scratch)
            else:  # releases up to 0.4.0 left plain files
                scratch.unlink()
