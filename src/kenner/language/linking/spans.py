"""The table of mentions that both linkers work on."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from kenner.io.weights import read_weights
from kenner.language.documents import Document
from kenner.language.linking.catalogue import Catalogue
from kenner.language.linking.lexicon import initials_in
from kenner.language.mentions import keys_of
from kenner.support.errors import InputError
from kenner.support.progress import notify

# From documents and their spans to each span's entity and its probability.
Choose = Callable[[Sequence[Document], pl.DataFrame], tuple[np.ndarray, np.ndarray]]

REASONED_WEIGHTS = read_weights(Path(__file__).with_name("reasoned_weights.json"))
NONE = -1  # as an entity: nothing in the catalogue
FULLER = ("antecedent", "longer")  # see `placed`
_PASSAGE = 10_000  # characters within which mentions bear on each other
_LONGEST_MENTION = 500  # characters
_MOST_WORDS = 5  # a short form has fewer
_SCHEMA = {"text": pl.Int32, "start": pl.Int64, "end": pl.Int64, "mention": pl.String}
_PERSON = r"^\p{Lu}[^\s,]*(?: \p{Lu}[^\s,]*){0,2} (\p{Lu}\p{Ll}[\w'-]*)$"
_COMPANY = r"^(?:The )?(\p{Lu}[^\s,]+).* (?:Inc|Corp|Corporation|Co|Company|Ltd|[Pp]lc|AG|GmbH)\.?$"


def given_spans(documents: Sequence[Document]) -> pl.DataFrame:
    """(text, start, end, mention, answer), in the order given."""
    rows = []
    for number, (text, source, spans) in enumerate(documents):
        for start, end, answer in spans or ():
            if end - start > _LONGEST_MENTION:
                raise InputError(
                    f"{source}: the span {start}:{end} is longer than a mention may be, "
                    f"{_LONGEST_MENTION} characters."
                )
            rows.append((number, start, end, text[start:end], answer))
    return pl.DataFrame(rows, _SCHEMA | {"answer": pl.String}, orient="row")


def examples_in(documents: Sequence[Document], catalogue: Catalogue) -> pl.DataFrame:
    """As `given_spans`, with each answer as an entity's number, or NONE."""
    spans, entities = given_spans(documents), catalogue.graph.entities
    numbers = entities.match(spans["answer"])
    if not (numbers >= 0).any():
        raise InputError(
            "no example names an entity of the catalogue. Give each row a `text`, and `mentions` "
            "with `start`, `end` and `entity`."
        )
    unknown = (numbers < 0) & spans["answer"].is_not_null().to_numpy()
    if unknown.any():
        first = entities.complaint(spans["answer"].filter(unknown)[0])
        notify(f"Examples left out: {unknown.sum():,}. The first: {first}.")
    return spans.with_columns(
        answer=pl.Series(catalogue.current(np.maximum(numbers, NONE)))
    ).filter(~unknown)


def placed(spans: pl.DataFrame) -> pl.DataFrame:
    """With `span`, the row's number; `passage`; and the spans that a short mention may stand for.

    `antecedent` is the closest mention with the full name of a person with this surname, or of a
    company with this first word; `longer` is any other full name that begins with the mention;
    `fuller` is the closest name of the same `tag` that begins or ends with it, or has its letters
    as initials.
    """
    spans = spans.with_row_index("span").with_columns(
        pl.col("mention").str.replace_all(r"\s+", " ").str.strip_chars(),
        passage=pl.struct("text", pl.col("start") // _PASSAGE).rank("dense") - 1,
    )
    ordered, mention = spans.sort("start"), pl.col("mention")
    shortenings = {
        "antecedent": pl.coalesce(mention.str.extract(_COMPANY), surname(mention)),
        "longer": mention.str.extract(r"^(\p{Lu}\S+) \p{Lu}"),
    }
    for name, short in shortenings.items():
        full = ordered.select(
            "passage", "start", pl.col("span").alias(name), mention=short
        ).drop_nulls()
        ordered = ordered.with_columns(_closest(ordered, full, name, "mention"))
    return ordered.with_columns(_fuller(ordered)).sort("span")


def with_full_names(spans: pl.DataFrame) -> pl.DataFrame:
    """With `name`: the fuller name that a surname or initials stand for, or else the mention."""
    spans = placed(spans.with_columns(tag=pl.lit(None, pl.String)))
    mention = pl.col("mention")
    return spans.with_columns(name=mention.gather(pl.col("fuller")).fill_null(mention))


def _fuller(ordered: pl.DataFrame) -> pl.Series:
    mention, words, size = pl.col("mention"), pl.col("words"), pl.col("size")
    key, tag = keys_of(mention), pl.col("tag")
    full = ordered.filter(mention.str.contains(r"\p{Lu}.* .*\p{Lu}")).select(
        "passage", "start", "tag", "mention", fuller="span", words=key.str.split(" ")
    )
    parts = full.with_columns(size=pl.int_ranges(1, words.list.len().clip(0, _MOST_WORDS)))
    parts = parts.explode("size").drop_nulls("size")
    initials = mention.str.extract_all(r"\b\p{Lu}").list.join("")
    shortened = [
        parts.with_columns(key=words.list.head(size).list.join(" ")),
        parts.with_columns(key=words.list.tail(size).list.join(" ")),
        full.with_columns(key=initials, tag=pl.lit("")),
    ]
    forms = pl.concat(own.select("passage", "start", "fuller", "key", "tag") for own in shortened)
    forms = forms.sort("start", "fuller")
    letters = initials_in(mention).str.to_uppercase()
    by_words, by_letters = (
        _closest(ordered.with_columns(key=own, tag=kind), forms, "fuller", "key", "tag")
        for own, kind in ((key, tag), (letters, pl.lit("")))
    )
    untagged = pl.when(ordered["tag"].is_null()).then(ordered["antecedent"])
    return pl.select(pl.coalesce(by_words, by_letters, untagged).alias("fuller")).to_series()


def _closest(ordered: pl.DataFrame, others: pl.DataFrame, name: str, *alike: str) -> pl.Series:
    """For each span, `name` of the last of the others in its passage, or else of the next."""
    before, after = (
        ordered.join_asof(
            others, on="start", by=["passage", *alike], strategy=side, check_sortedness=False
        )[name]
        for side in ("backward", "forward")
    )
    return before.fill_null(after)


def surname(mentions: pl.Expr) -> pl.Expr:
    """The last word of what is written like a person's full name."""
    return mentions.str.extract(_PERSON)
