"""Scoring a writer against reference texts."""

from dataclasses import dataclass, field, fields
from typing import Any

import polars as pl

from kenner.evaluation.texts import text_metrics
from kenner.language.writing.coverage import Written, readings
from kenner.language.writing.examples import Example, read_examples
from kenner.language.writing.writer import Writer, writer_from
from kenner.support.extras import require
from kenner.support.files import PathLike


@dataclass(frozen=True)
class WritingScores:
    examples: int
    bleu: float
    chrf: float
    meteor: float
    mentioned: float | None  # the share of the input entities that the texts name
    covered: float | None  # the share of the input facts that they seem to state
    invented: int  # names and numbers that are not in the input
    texts: pl.DataFrame = field(repr=False, compare=False)  # a row an example

    def to_dict(self) -> dict[str, Any]:
        return {one.name: getattr(self, one.name) for one in fields(self) if one.repr}


def evaluate_writer(
    *examples: Any,
    writer: Writer | PathLike | None = None,
    method: str | None = None,
    encoder: str | None = None,
) -> WritingScores:
    """Write a text for each example, and score it. Without a writer, the rules write."""
    require("text", "scoring texts", "sacrebleu", "nltk")
    read = read_examples(*examples)
    briefs = [example.brief for example in read]
    if (chosen := writer_from(writer, method, encoder)) is not None:
        return scores(read, chosen.write(briefs))
    drafts = readings(briefs, [brief.draft() for brief in briefs])
    return scores(read, [Written.of([draft]) for draft in drafts])


def scores(examples: list[Example], written: list[Written]) -> WritingScores:
    texts = [one.text for one in written]
    entities = sum(len(example.brief.entities) for example in examples)
    facts = sum(len(example.brief.facts) for example in examples)
    return WritingScores(
        len(examples),
        *text_metrics(texts, [example.texts for example in examples]),
        sum(len(one.named) for one in written) / entities if entities else None,
        sum(len(one.covered) for one in written) / facts if facts else None,
        sum(len(one.invented) for one in written),
        pl.DataFrame(
            {
                "text": texts,
                "reference": [example.texts[0] for example in examples],
                "facts": [len(example.brief.facts) for example in examples],
                "covered": [len(one.covered) for one in written],
                "invented": ["; ".join(one.invented) for one in written],
            }
        ),
    )
