"""Scoring a writer against reference texts."""

from dataclasses import dataclass, field, fields
from itertools import zip_longest
from statistics import fmean
from types import SimpleNamespace
from typing import Any

import polars as pl

from kenner.language.writing.coverage import readings
from kenner.language.writing.examples import Example, read_examples
from kenner.language.writing.writer import Writer, Written, writer_from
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
    return scores(
        read, [Written(d.text, set(d.brief.facts), d.named, d.invented()) for d in drafts]
    )


def scores(examples: list[Example], written: list[Written]) -> WritingScores:
    from sacrebleu import corpus_bleu, corpus_chrf

    texts = [one.text for one in written]
    streams: Any = list(zip_longest(*(example.texts for example in examples)))
    entities = sum(len(example.brief.entities) for example in examples)
    facts = sum(len(example.brief.facts) for example in examples)
    return WritingScores(
        len(examples),
        corpus_bleu(texts, streams, force=True).score,  # `force`: no warning about tokenised text
        corpus_chrf(texts, streams).score,
        _meteor(texts, examples),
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


def _meteor(texts: list[str], examples: list[Example]) -> float:
    """By exact words and stems. Synonyms would need WordNet, which no install brings."""
    from nltk.translate.meteor_score import meteor_score
    from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

    spaced, no_synonyms = Tokenizer13a(), SimpleNamespace(synsets=lambda word: ())
    return 100 * fmean(
        meteor_score(
            [spaced(reference).split() for reference in example.texts],
            spaced(text).split(),
            wordnet=no_synonyms,
        )
        for text, example in zip(texts, examples, strict=True)
    )
