"""Files of questions, with or without their answers."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from kenner.io.readers.content import plain_text, read_bytes
from kenner.language.records import records
from kenner.support.errors import InputError
from kenner.support.files import PathLike

MOST_QUESTIONS = 200_000
_TABLES = {".csv", ".tsv"}
_EVIDENCE = ("evidence", "supporting_titles")

# A file, a table, or rows: each a question, a (question, answers) pair or a mapping.
Questions = PathLike | pl.DataFrame | Iterable[Any]


class Example(NamedTuple):
    question: str
    answers: tuple[str, ...]  # ids or labels; for an index, texts
    evidence: tuple[str, ...] = ()  # for an index: the titles or files that hold the answer
    type: str | None = None  # for an index: which kinds of evidence its hops need


def holds_questions(path: PathLike) -> bool:
    """Whether this file starts with a question and its answers."""
    if not Path(path).is_file() or {".jsonl", *_TABLES}.isdisjoint(_suffixes(path)):
        return False
    try:
        return bool(_example(*next(_file_rows(Path(path)))).answers)
    except (InputError, StopIteration):
        return False


def read_examples(source: Questions, *, answered: bool = True) -> list[Example]:
    if isinstance(source, str | os.PathLike):
        name, rows = str(source), _file_rows(Path(source))
    else:
        listed = source.iter_rows(named=True) if isinstance(source, pl.DataFrame) else source
        name, rows = "the input", ((f"row {n}", row) for n, row in enumerate(listed, 1))
    examples = []
    for place, row in rows:
        examples.append(example := _example(place, row))
        if answered and not example.answers:
            raise InputError(f'{place}: the question has no "answers". Give at least one.')
        if len(examples) > MOST_QUESTIONS:
            raise InputError(f"{name} has over {MOST_QUESTIONS:,} questions. Split it.")
    if not examples:
        raise InputError(f"{name} holds no questions.")
    return examples


def _suffixes(path: PathLike) -> list[str]:
    return [suffix.lower() for suffix in Path(path).suffixes]


def _file_rows(path: Path) -> Iterator[tuple[str, Any]]:
    suffixes = _suffixes(path)
    if not _TABLES.isdisjoint(suffixes):
        for row in records(path, ("question",)):
            lists = {
                "answers": str(row.get("answers", "answer") or "").split("|"),
                "evidence": str(row.get(*_EVIDENCE) or "").split("|"),
            }
            yield row.place, {**row.fields, **lists}
        return
    text = plain_text(read_bytes(path), str(path))
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                is_json = ".jsonl" in suffixes or line.lstrip().startswith("{")
                yield f"{path}, line {number}", json.loads(line) if is_json else line
            except (ValueError, RecursionError):
                raise InputError(f"{path}, line {number}: this is not one JSON object.") from None


def _example(place: str, row: Any) -> Example:
    evidence, kind = None, None
    if isinstance(row, Mapping):
        evidence, kind = row.get(_EVIDENCE[0], row.get(_EVIDENCE[1])), row.get("type")
        row = row.get("question"), row.get("answers", row.get("answer"))
    question, answers = row if isinstance(row, tuple | list) and len(row) == 2 else (row, None)
    if not isinstance(question, str) or not question.strip():
        raise InputError(f'{place}: there is no "question".')
    if (named := _names(answers)) is None:
        raise InputError(f'{place}: "answers" must be a name, or a list of names.')
    # Evidence in another form, such as the objects that `ask` prints, is left unused.
    return Example(question, named, _names(evidence) or (), kind if isinstance(kind, str) else None)


def _names(given: Any) -> tuple[str, ...] | None:
    listed = given if isinstance(given, list | tuple | set) else [given]
    if not all(isinstance(name, str | int | float | None) for name in listed):
        return None
    names = (str(n).encode(errors="replace").decode().strip() for n in listed if n is not None)
    return tuple(dict.fromkeys(filter(None, names)))
