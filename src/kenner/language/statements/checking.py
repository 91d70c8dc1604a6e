"""Checking the shortlisted readings with an entailment model, which reads as few as it can."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from kenner.encoders.entailment import shared_entailment
from kenner.language import choice
from kenner.language.relations.comentions import CoMention
from kenner.language.statements.wording import Wording, filled

STATEMENT = ["head", "relation", "tail", "negated"]
_SUPPORT = 6.0  # the log odds of entailment beyond which the model tells nothing apart
_UNWORDED = 3.0  # the support of a reading that cannot be put into words, so that its prior decides
_DOUBT = 1.0  # the support at which a fact is at most as likely as not
_TRIES = 3  # sentences in which one fact is looked for
_CONFIRMED = 0.7  # from this probability on, a fact needs no other sentence
_NAMED = 0.6  # the cosine from which a trigger word names its relation
_STORED = 1.0  # the log odds within which, of two readings of one word, a stored one is taken


def checked(
    readings: pl.DataFrame,
    found: Sequence[CoMention],
    wordings: Mapping[str, Wording],
    entailment: str,
    weights: choice.Weights,
    threshold: float,
) -> pl.DataFrame:
    """The readings that reach `threshold`, with their `probability` and `text_probability`.

    Beside the shortlist's columns they need `STATEMENT`, `linked` and `stored`. Likely repeats of
    a confirmed statement are not read, and come back without a probability.
    """
    waiting = readings.with_columns(support=_SUPPORT)
    waiting = with_probabilities(waiting, weights).filter(pl.col("probability") >= threshold)
    stated = [waiting.clear()]
    for attempt in range(_TRIES):
        is_first = pl.col("prior") == pl.max("prior").over("pair")
        best = waiting.filter(is_first | (attempt == 0)).sort(-pl.col("probability"), "pair")
        is_next = pl.col("pair").is_in(best.unique(STATEMENT, keep="first")["pair"].implode())
        if (batch := waiting.filter(is_next)).is_empty():
            break
        batch = batch.with_columns(support=support(batch, found, wordings, entailment))
        stated.append(
            without_rivals(with_probabilities(batch, weights)).filter(
                pl.col("probability") >= threshold
            )
        )
        confirmed = stated[-1].filter(pl.col("text_probability") >= _CONFIRMED)
        waiting = waiting.filter(~is_next)
        repeats = waiting.filter(is_first).join(confirmed, STATEMENT, "semi")
        stated.append(repeats.filter(pl.col("prior") > 0.5).with_columns(probability=None))
        waiting = waiting.join(repeats, "pair", "anti", maintain_order="left")
    return pl.concat(stated, how="vertical_relaxed")


def support(
    readings: pl.DataFrame,
    found: Sequence[CoMention],
    wordings: Mapping[str, Wording],
    entailment: str,
) -> np.ndarray:
    """The log odds that each one's sentence entails it, or contradicts it if it is `negated`.

    Where a relation's first wording fails, its others are tried.
    """
    premises, hypotheses = [], []
    for row in readings.iter_rows(named=True):
        pair, wording = found[row["pair"]].pair, wordings[row["relation"]]
        names = [pair.mention("head"), pair.mention("tail")][:: -1 if row["turned"] else 1]
        is_reversible = row["is_one_way"] and row["trigger"] >= _NAMED and wording.reverse
        sentences = [*wording.sentences, *([is_reversible] if is_reversible else [])]
        premises.append(" ".join(pair.text.split()))
        hypotheses.append([" ".join(filled(one, *names).split()) for one in sentences])
    counts, negated = np.array(list(map(len, hypotheses))), readings["negated"].to_numpy()
    best = np.where(counts > 0, -_SUPPORT, _UNWORDED)
    for turn in range(counts.max(initial=0)):
        if len(rows := np.flatnonzero((counts > turn) & (best < _UNWORDED))):
            odds = shared_entailment(entailment).log_odds(
                [premises[n] for n in rows], [hypotheses[n][turn] for n in rows]
            )
            best[rows] = np.maximum(best[rows], np.where(negated[rows], odds[:, 1], odds[:, 0]))
    return best.clip(max=_SUPPORT)


def features(readings: pl.DataFrame) -> dict[str, np.ndarray]:
    prior = pl.col("prior").clip(0.01, 0.95)
    table = readings.select(
        "support",
        "coverage",
        "is_inner",
        pl.col("names_between", "words_between").log1p(),
        prior=(prior / (1 - prior)).log(),
    )
    return {column.name: column.to_numpy() for column in table}


def with_probabilities(readings: pl.DataFrame, weights: choice.Weights) -> pl.DataFrame:
    odds = pl.Series(choice.scores(features(readings), weights), dtype=pl.Float64)
    # Nothing makes up for a sentence that does not entail the fact.
    stated = 1 / (1 + (-pl.min_horizontal(odds, pl.col("support") - _DOUBT)).exp())
    return readings.with_columns(
        odds=odds, text_probability=stated, probability=stated * pl.col("linked")
    )


def without_rivals(readings: pl.DataFrame) -> pl.DataFrame:
    """Each pair's best reading, and any other that a word of its own names.

    The model grants that one who died in Vienna lived there, but "died" says only one thing.
    """
    merit = pl.col("odds") + _STORED * pl.col("stored")
    ordered = readings.sort(-merit, maintain_order=True)
    is_best = pl.col("pair").is_first_distinct()
    has_word = pl.struct("pair", "word").is_first_distinct() & (pl.col("trigger") >= _NAMED)
    return ordered.filter(is_best | has_word)
