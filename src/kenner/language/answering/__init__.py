"""Questions over an index: multi-hop answers from its passages, tables and images."""

import os
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kenner.language.answering.settings import Settings
from kenner.language.asking.examples import Questions, read_examples
from kenner.language.library import open_index, require_libraries
from kenner.language.saving import checked_seed
from kenner.support.errors import InputError
from kenner.support.files import PathLike
from kenner.support.progress import Deadline, progress_bars
from kenner.support.settings import parse_settings

if TYPE_CHECKING:
    from kenner.language.answering.asker import Answer, Asker
    from kenner.language.answering.evaluation import IndexEvaluation
    from kenner.language.answering.tuned import Tuning
    from kenner.language.library.contents import Library


def ask(
    index: "Library | PathLike",
    question: str,
    *,
    method: str = "default",
    tuning: "Tuning | PathLike | None" = None,
    settings: Mapping[str, Any] | None = None,
) -> "Answer":
    """The answer to a question in English, with its evidence. `tuning` is what `learn` gave."""
    if not isinstance(question, str) or not question.strip():
        raise InputError('the question is empty. Ask one, such as "Who directed Jaws?"')
    require_libraries()
    from kenner.language.answering.asker import TOO_LONG, too_long

    if too_long(question):
        raise InputError(f"{TOO_LONG} Shorten it.")
    return asker_for(index, method, tuning, settings).attempt(question).answer


def ask_many(
    index: "Library | PathLike",
    questions: Questions,
    *,
    method: str = "default",
    tuning: "Tuning | PathLike | None" = None,
    settings: Mapping[str, Any] | None = None,
) -> Iterator["Answer"]:
    """As `ask`, for a file or a list of questions, in order."""
    examples = read_examples(questions, answered=False)
    asker = asker_for(index, method, tuning, settings)
    return (asker.attempt(example.question).answer for example in examples)


def evaluate(
    index: "Library | PathLike",
    examples: Questions,
    *,
    method: str = "default",
    tuning: "Tuning | PathLike | None" = None,
    settings: Mapping[str, Any] | None = None,
) -> "IndexEvaluation":
    """Recall, exact match and F1. An example with no answers is one that should get none."""
    read = read_examples(examples, answered=False)
    if not any(example.answers for example in read):
        raise InputError('no question has "answers". Give them, to compare with.')
    asker = asker_for(index, method, tuning, settings)
    from kenner.language.answering import evaluation

    with progress_bars():
        return evaluation.evaluate(asker, read)


def learn(
    index: "Library | PathLike",
    examples: Questions,
    *,
    settings: Mapping[str, Any] | None = None,
    minutes: float | None = None,
    seed: int = 0,
) -> "Tuning":
    """Fine-tune on questions with their `answers`, and with `evidence` or `type` where known."""
    read, deadline = read_examples(examples, answered=False), Deadline.in_minutes(minutes)
    library = _opened(index)
    from kenner.language.answering import learning

    own = parse_settings(learning.Learning, settings or {})
    with progress_bars():
        return learning.learn(library, read, own, deadline, checked_seed(seed))


def asker_for(
    index: "Library | PathLike",
    method: str = "default",
    tuning: "Tuning | PathLike | None" = None,
    settings: Mapping[str, Any] | None = None,
) -> "Asker":
    own, library = parse_settings(Settings, settings or {}), _opened(index)
    if isinstance(tuning, str | os.PathLike):
        tuning = _kept_tuning(*_version(tuning))
    return _kept_asker(library, method, own, tuning)


def _opened(index: "Library | PathLike") -> "Library":
    return _kept_index(*_version(index)) if isinstance(index, str | os.PathLike) else index


def _version(path: PathLike) -> tuple[Path, int]:
    """A file is read again only once it has changed."""
    return Path(path).absolute(), Path(path).stat().st_mtime_ns if os.access(path, os.R_OK) else 0


@lru_cache(maxsize=1)
def _kept_index(path: Path, changed: int) -> "Library":
    return open_index(path)


@lru_cache(maxsize=1)
def _kept_tuning(path: Path, changed: int) -> "Tuning":
    from kenner.language.answering.tuned import Tuning

    return Tuning.load(path)


@lru_cache(maxsize=1)
def _kept_asker(
    library: "Library", method: str, settings: Settings, tuning: "Tuning | None"
) -> "Asker":
    from kenner.language.answering.asker import Asker
    from kenner.language.answering.tuned import Tuning

    return Asker(library, method, settings, tuning or Tuning())
