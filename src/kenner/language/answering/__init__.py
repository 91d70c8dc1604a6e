"""Questions over an index: multi-hop answers from its passages, tables and images."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from kenner.language.answering.settings import TOP, Settings
from kenner.language.asking.examples import Questions, read_examples
from kenner.language.indexing import open_index, require_dependencies
from kenner.language.llm import LanguageModel, language_model
from kenner.language.loading import loaded
from kenner.support.errors import InputError
from kenner.support.files import PathLike
from kenner.support.progress import Deadline, progress_bars
from kenner.support.settings import checked_seed, parse_settings

if TYPE_CHECKING:
    from kenner.language.answering.evaluation import IndexEvaluation
    from kenner.language.answering.pipeline import Answer, Pipeline, Result
    from kenner.language.answering.tuning import Tuning
    from kenner.language.indexing.contents import Index

_MOST_PASSAGES = 200


class Options(TypedDict, total=False):
    method: str
    tuning: "Tuning | PathLike | None"  # what `learn` gave
    settings: Mapping[str, Any] | None
    top: int  # passages that come with each answer
    retrieve: bool  # gives only those, and loads no reader
    llm: LanguageModel | str | None  # reads the passages, in place of the reader


def ask(index: "Index | PathLike", question: str, **options: Unpack[Options]) -> "Answer":
    """The answer to a question in English, with its evidence."""
    if not isinstance(question, str) or not question.strip():
        raise InputError('the question is empty. Ask one, such as "Who directed Jaws?"')
    require_dependencies()
    from kenner.language.answering.pipeline import TOO_LONG, too_long

    if too_long(question):
        raise InputError(f"{TOO_LONG} Shorten it.")
    return _runner(index, **options)(question).answer


def ask_many(
    index: "Index | PathLike", questions: Questions, **options: Unpack[Options]
) -> Iterator["Answer"]:
    """As `ask`, for a file or a list of questions, in order."""
    examples = read_examples(questions, answered=False)
    run = _runner(index, **options)
    return (run(example.question).answer for example in examples)


def evaluate(
    index: "Index | PathLike", examples: Questions, **options: Unpack[Options]
) -> "IndexEvaluation":
    """Recall, exact match and F1. An example with no answers is one that should get none."""
    read = read_examples(examples, answered=False)
    if not any(example.answers for example in read):
        raise InputError('no question has "answers". Give them, to compare with.')
    run = _runner(opened := loaded(index, open_index), **options)
    from kenner.language.answering.evaluation import evaluate_answers

    with progress_bars():
        return evaluate_answers(run, opened, read, options.get("method") == "implicit-decomp")


def learn(
    index: "Index | PathLike",
    examples: Questions,
    *,
    settings: Mapping[str, Any] | None = None,
    minutes: float | None = None,
    seed: int = 0,
) -> "Tuning":
    """Fine-tune on questions with their `answers`, and with `evidence` or `type` where known."""
    read, deadline = read_examples(examples, answered=False), Deadline.in_minutes(minutes)
    opened = loaded(index, open_index)
    from kenner.language.answering.training import Training, TrainingSettings

    own = parse_settings(TrainingSettings, settings or {})
    with progress_bars():
        return Training(opened, read, own, checked_seed(seed)).run(deadline)


def _runner(
    index: "Index | PathLike",
    *,
    top: int = TOP,
    retrieve: bool = False,
    llm: LanguageModel | str | None = None,
    **how: Any,
) -> "Callable[[str], Result]":
    if not 1 <= top <= _MOST_PASSAGES:
        raise InputError(f"--top must be from 1 to {_MOST_PASSAGES} for an index, not {top}.")
    if retrieve and llm:
        raise InputError("--retrieve writes no answer, and so takes no --llm.")
    if (retrieve or llm) and how.get("method") == "implicit-decomp":
        raise InputError("--method implicit-decomp takes neither --retrieve nor --llm.")
    llm = language_model(llm)
    return partial(pipeline_for(index, **how).run, top=top, retrieve=retrieve, llm=llm)


def pipeline_for(
    index: "Index | PathLike",
    method: str = "default",
    tuning: "Tuning | PathLike | None" = None,
    settings: Mapping[str, Any] | None = None,
) -> "Pipeline":
    own, opened = parse_settings(Settings, settings or {}), loaded(index, open_index)
    from kenner.language.answering.pipeline import shared_pipeline
    from kenner.language.answering.tuning import UNTUNED, Tuning

    learned = UNTUNED if tuning is None else loaded(tuning, Tuning.load)
    return shared_pipeline(opened, method, own, learned)
