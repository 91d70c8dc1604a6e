"""The verbs on text that take more than one kind of thing: a model, its file, or an index.

Questions go to `language.asking` for a model and to `language.answering` for an index, and the
options are those of the functions there.
"""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, TypeAlias

import polars as pl

from kenner.api import extracting
from kenner.api.lifecycle import load
from kenner.api.model import Model
from kenner.language import answering, asking
from kenner.language.asking.examples import Questions
from kenner.language.indexing import index_with_changes
from kenner.support.files import PathLike
from kenner.support.forks import check_not_forked

if TYPE_CHECKING:
    from kenner.language.answering.pipeline import Answer
    from kenner.language.indexing.contents import Index

Asked: TypeAlias = "Model | Index | PathLike"  # a path is an index's


def ask(model: Asked, question: str, **options: Any) -> "asking.Reply | Answer":
    """Answer a question in words."""
    check_not_forked()
    if isinstance(model, Model):
        return asking.ask(model.snapshot(), question, **options)
    return answering.ask(model, question, **options)


def ask_many(
    model: Asked, questions: Questions, **options: Any
) -> "Iterator[asking.Reply | Answer]":
    check_not_forked()
    if isinstance(model, Model):
        return asking.ask_many(model.snapshot(), questions, **options)
    return answering.ask_many(model, questions, **options)


def learn_questions(model: Asked, examples: Questions, **options: Any) -> Any:
    """A phrasebook for a model, or a tuning for an index."""
    check_not_forked()
    if isinstance(model, Model):
        return asking.learn_questions(model.snapshot(), examples, **options)
    return answering.learn(model, examples, **options)


def evaluate_questions(model: Asked, examples: Questions, **options: Any) -> dict[str, Any]:
    check_not_forked()
    if isinstance(model, Model):
        return asking.evaluate_questions(model.snapshot(), examples, **options).to_dict()
    return answering.evaluate(model, examples, **options).to_dict()


def extract(model: Model | PathLike | None, *documents: Any, **options: Any) -> pl.DataFrame:
    """The facts that documents state. With `new_entities=True` they may be of entities that the
    model lacks, and the model may be None. The other options are those of `language.extracting`.
    """
    if model is None:
        return extracting.extract(None, *documents, **options)
    return (model if isinstance(model, Model) else load(model)).extract(*documents, **options)


def index_counts(*sources: PathLike, **options: Any) -> tuple[dict[str, int], dict[str, Any]]:
    """As `kenner.index`, but gives how much the index holds and how many files changed."""
    index, changes = index_with_changes(*sources, **options)
    return index.sizes, asdict(changes)
