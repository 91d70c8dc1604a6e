"""Which files of a folder to read, and as what."""

import re
from collections import defaultdict
from pathlib import Path

from kenner.io.readers.formats import format_of, stem_of
from kenner.support.errors import InputError

_SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["valid", "validation", "val", "dev"], "valid"),
    **dict.fromkeys(["test", "testing"], "test"),
}
_NAME_TABLES = {"entities", "relations", "types"}
_NOT_FACTS = re.compile(
    r"(?<![a-z])(negatives?|open_world|readme|licen[cs]e|changelog|notice|requirements)(?![a-z])"
)
_WORD = re.compile(r"[a-z]+")


def sort_folder(folder: Path, *, any_ending: bool = False) -> dict[str, list[Path]]:
    """The folder's entries by use, each in order of name.

    The uses are "train", "valid", "test", "entities", "relations", "types", "other" (any other
    readable file) and "unread".
    """
    try:
        entries = sorted(p for p in folder.iterdir() if not p.name.startswith((".", "~$")))
    except OSError as error:
        raise InputError(
            f"{folder} cannot be listed: {error.strerror}. Check its permissions."
        ) from None
    readable = {
        path: stem_of(path)
        for path in entries
        if not path.is_dir() and (any_ending or format_of(path))
        if not _NOT_FACTS.search(stem_of(path))
    }
    stems = set(readable.values())
    uses = defaultdict(list)
    for path in entries:
        uses[_use(readable[path], stems) if path in readable else "unread"].append(path)
    return uses


def _use(stem: str, stems: set[str]) -> str:
    if stem in _NAME_TABLES:
        return stem
    if stem in ("nodes", "vertices"):
        return "entities"
    for word in _WORD.finditer(stem):
        if split := _SPLITS.get(word[0]):
            # `kg_train` beside `kg_test` is a split, but `train_stations` alone is not.
            before, after = stem[: word.start()], stem[word.end() :]
            siblings = sum(before + other + after in stems for other in _SPLITS)
            if stem == word[0] or siblings > 1 or split == "test":
                return split
    return "other"
