"""Which files of a folder to read, and as what."""

import re
from collections import defaultdict
from pathlib import Path

from kenner.io.readers.formats import ending_of, format_of, stem_of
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
_NAME_MAPS = {"entity2id": "entity map", "relation2id": "relation map"}
_DATABASES = ("sqlite", "sqlite3", "db")
_PART_FILE = re.compile(r"part-\d{5}")
# Where a folder has all the files of one line, they hold its graph, and the rest is bookkeeping.
_WORKING_FOLDERS = (
    ("entities.parquet", "relationships.parquet"),  # GraphRAG
    ("create_final_entities.parquet", "create_final_relationships.parquet"),
    ("graph_chunk_entity_relation.graphml",),  # LightRAG
)
_GRAPHRAG_FILES = ("communities.parquet", "text_units.parquet", "documents.parquet", "stats.json")


def sort_folder(folder: Path, *, any_ending: bool = False) -> dict[str, list[Path]]:
    """The folder's entries by use, each in order of name.

    The uses are "train", "valid", "test", "entities", "relations", "types", "entity map",
    "relation map", "other" (any other readable file) and "unread".
    """
    entries = entries_of(folder)
    readable = {
        path: stem_of(path)
        for path in _graph_files(entries)
        if (is_partitioned(path) if path.is_dir() else any_ending or format_of(path))
        if not _NOT_FACTS.search(stem_of(path))
    }
    readable = readable or {p: stem_of(p) for p in entries if ending_of(p) in _DATABASES}
    stems = set(readable.values())
    uses = defaultdict(list)
    for path in entries:
        uses[_use(readable[path], stems) if path in readable else "unread"].append(path)
    return uses


def entries_of(folder: Path) -> list[Path]:
    try:
        return sorted(p for p in folder.iterdir() if not p.name.startswith((".", "~$")))
    except OSError as error:
        raise InputError(
            f"{folder} cannot be listed: {error.strerror}. Check its permissions."
        ) from None


def is_partitioned(folder: Path) -> bool:
    """Whether the folder is one table, in the files or subfolders that Spark writes."""
    try:
        entries = [path for path in entries_of(folder) if not path.name.startswith("_")]
    except InputError:
        return False
    return (
        bool(entries)
        and all(
            "=" in path.name if path.is_dir() else _PART_FILE.match(path.name)
            for path in entries
            if not is_note(path)
        )
        and not all(map(is_note, entries))
    )


def is_note(path: Path) -> bool:
    return stem_of(path) in ("readme", "license", "licence", "changelog", "notice")


def split_named(word: str) -> str | None:
    return _SPLITS.get(word.lower())


def _graph_files(entries: list[Path]) -> list[Path]:
    names = {path.name for path in entries}
    for kept in _WORKING_FOLDERS:
        is_plain = kept[0] == "entities.parquet" and names.isdisjoint(_GRAPHRAG_FILES)
        if names >= set(kept) and not is_plain:
            return [path for path in entries if path.name in kept]
    return entries


def _use(stem: str, stems: set[str]) -> str:
    if stem in _NAME_TABLES:
        return stem
    if stem in _NAME_MAPS:
        return _NAME_MAPS[stem]
    if stem in ("nodes", "vertices"):
        return "entities"
    for word in _WORD.finditer(stem):
        if split := _SPLITS.get(word[0]):
            # `kg_train` beside `kg_test` is a split, but `train_stations` alone is not.
            before, after = stem[: word.start()], stem[word.end() :]
            siblings = sum(before + other + after in stems for other in _SPLITS)
            if stem.removesuffix("2id") == word[0] or siblings > 1 or split == "test":
                return split
    return "other"
