"""A zip archive of several files, as a folder."""

import tempfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from kenner.io.readers.content import read_bytes, zip_members
from kenner.io.readers.folders import is_note
from kenner.io.readers.part import Part
from kenner.support.errors import InputError

_MOST_FILES = 100_000


def is_zip(source: object) -> bool:
    return isinstance(source, Path) and source.suffix.lower() == ".zip" and not source.is_dir()


def read_archive(path: Path, read: Callable[[Path], list[Part]]) -> list[Part]:
    """What `read` makes of the unpacked files, with their places in the archive as names."""
    members = members_of(path)
    with tempfile.TemporaryDirectory(prefix="kenner-") as place:
        root = Path(place)
        try:
            for inner, data in members.items():
                (root / inner).parent.mkdir(parents=True, exist_ok=True)
                (root / inner).write_bytes(data)
        except (OSError, ValueError) as error:
            raise InputError(f"{path} cannot be unpacked ({error}). Unpack it yourself.") from None
        top = root
        while (
            len(entries := list(top.iterdir())) == 1
            and entries[0].is_dir()
            and "=" not in entries[0].name
        ):
            top = entries[0]
        if len(files := [inner for inner in members if not is_note(Path(inner))]) == 1:
            top = root / files[0]
        try:
            parts = read(top)
        except InputError as error:
            raise InputError(str(error).replace(place, str(path))) from None
    for part in parts:
        for lines in (part.understood, part.notices):
            lines[:] = [line.replace(place, str(path)) for line in lines]
    return parts


def members_of(path: Path) -> dict[PurePosixPath, bytes]:
    """By paths that stay within the archive."""
    members = {}
    for inner, data in zip_members(read_bytes(path), str(path)).items():
        steps = inner.replace("\\", "/").replace(":", "_").split("/")
        members[PurePosixPath(*(step for step in steps if step.strip(".")))] = data
    if len(members) > _MOST_FILES:
        raise InputError(f"{path} holds more than {_MOST_FILES:,} files, which is the limit.")
    if inner_zip := next((inner for inner in members if inner.suffix.lower() == ".zip"), None):
        raise InputError(f"{path} holds another archive, {inner_zip}. Unpack it yourself.")
    return members
