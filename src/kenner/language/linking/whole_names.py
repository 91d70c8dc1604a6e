"""What a tagger adds to the catalogue's own names: where each name ends, and what kind it is."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from kenner.encoders.tagging import shared_tagger
from kenner.language.documents import sentence_starts
from kenner.language.mentions import valid_text

CAPITAL = r"[\p{Lu}&&\p{Latin}]"  # the tagger knows no other script
_JOINT = r"(?:[ -]| (?:of|for|de|van|von|and|&)(?: the)? )"
_PLACE = ["text", "start", "end"]
_SURE = 0.7  # that something is a name
_LONGEST_NAME = 100  # characters
_OPENING = 40  # characters of an entity's text, beyond its label


def with_whole_names(spans: pl.DataFrame, texts: Sequence[str], every_name: bool) -> pl.DataFrame:
    """A found span that is part of a longer name gives way to that name, which has no `entities`.

    With `every_name` the other names of the texts are added too. Without it, only the sentences in
    which a span has a capitalised neighbour are read, which is far quicker.
    """
    names = _names(texts, None if every_name else spans.filter(has_neighbour(spans, texts)))
    names = names.filter(~pl.col("name").is_in(_lists(spans, names).implode()))
    names = names.with_columns(name=pl.int_range(pl.len(), dtype=pl.UInt32))
    met = _overlaps(spans, names)
    is_inside = (pl.col("start") >= pl.col("from")) & (pl.col("end") <= pl.col("to"))
    is_part = is_inside & (pl.col("end") - pl.col("start") + 1 < pl.col("to") - pl.col("from"))
    spelt = met.filter(~is_part)["name"].implode()
    parts = met.filter(is_part, ~pl.col("name").is_in(spelt))
    wanted = (
        ~pl.col("name").is_in(spelt)
        if every_name
        else pl.col("name").is_in(parts["name"].implode())
    )
    added = names.filter(wanted, pl.col("mention").str.contains(r"\w.*\w"))
    kept = _tagged(spans, met).filter(~pl.int_range(pl.len()).is_in(parts["row"].implode()))
    both = pl.concat([kept, added.select(*_PLACE, "mention", "tag")], how="diagonal")
    return both.sort("text", "start")


def with_tags(spans: pl.DataFrame, texts: Sequence[str]) -> pl.DataFrame:
    """With `tag`: PER, LOC, ORG, MISC, or null for what is no name."""
    names = _names(texts, spans.filter(pl.col("mention").str.contains(CAPITAL)))
    return _tagged(spans, _overlaps(spans, names))


def entity_tags(labels: Sequence[str], texts: Sequence[str]) -> pl.Series:
    """The tag of each label, with which its text begins."""
    openings = [text[: len(label) + _OPENING] for label, text in zip(labels, texts, strict=True)]
    spans = pl.DataFrame({"mention": labels}, {"mention": pl.String}).select(
        text=pl.int_range(pl.len(), dtype=pl.Int32),
        start=pl.lit(0, pl.Int64),
        end=pl.col("mention").str.replace(r"[,(].*", "").str.len_chars().cast(pl.Int64),
    )
    names = _joined(shared_tagger().names(openings), openings) if openings else _no_names()
    return _tagged(spans, _overlaps(spans, names))["tag"]


def has_neighbour(spans: pl.DataFrame, texts: Sequence[str]) -> pl.Series:
    """Whether each span has a capital, and so has a word that could be of the same name."""
    places = spans.select(_PLACE).rows()
    before, after = (
        pl.Series([valid_text(side) for side in sides], dtype=pl.String)
        for sides in (
            [texts[n][max(start - 40, 0) : start] for n, start, _ in places],
            [texts[n][end : end + 12] for n, _, end in places],
        )
    )
    beside = before.str.contains(rf"{CAPITAL}(\w*|\.){_JOINT}$")
    beside |= after.str.contains(f"^{_JOINT}{CAPITAL}")
    return beside & spans["mention"].str.contains(CAPITAL)


def _names(texts: Sequence[str], near: pl.DataFrame | None) -> pl.DataFrame:
    """(name, text, start, end, mention, tag), in all sentences or in those of the spans `near`."""
    rows = []
    wanted = None if near is None else dict(near.group_by("text").agg("start").iter_rows())
    for number in range(len(texts)) if wanted is None else sorted(wanted):
        text = valid_text(texts[number])
        bounds = np.append(sentence_starts(text), len(text))
        chosen = np.arange(len(bounds) - 1)
        if wanted is not None:
            chosen = np.unique(np.searchsorted(bounds[:-1], wanted[number], "right") - 1)
        rows += [(number, bounds[n], text[bounds[n] : bounds[n + 1]]) for n in chosen]
    schema = {"text": pl.Int32, "at": pl.Int64, "sentence": pl.String}
    sentences = pl.DataFrame(rows, schema, orient="row")
    sentences = sentences.filter(pl.col("sentence").str.contains(CAPITAL))
    if (distinct := sentences["sentence"].unique().sort()).is_empty():
        return _no_names()
    found = _joined(shared_tagger().names(distinct.to_list()), distinct.to_list())
    found = found.with_columns(sentence=distinct.gather(found["text"])).drop("text", "name")
    placed = sentences.join(found, on="sentence").select(
        "text", pl.col("start", "end") + pl.col("at"), "mention", "tag"
    )
    return placed.sort("text", "start").with_row_index("name")


def _lists(spans: pl.DataFrame, names: pl.DataFrame) -> pl.Series:
    """The names that are only two found spans and an "and", as "Apple and Shell" may be."""
    firsts = spans.select("text", "start", first="mention")
    seconds = spans.select("text", "end", second="mention")
    ends = names.join(firsts, on=["text", "start"]).join(seconds, on=["text", "end"])
    is_list = pl.col("mention") == pl.format("{} and {}", "first", "second")
    return ends.filter(is_list, pl.col("first") != pl.col("second"))["name"]


def _no_names() -> pl.DataFrame:
    places = {"text": pl.Int32, "start": pl.Int64, "end": pl.Int64}
    return pl.DataFrame(schema=places | {"mention": pl.String, "tag": pl.String}).with_row_index(
        "name"
    )


def _joined(found: pl.DataFrame, texts: Sequence[str]) -> pl.DataFrame:
    """The tagger often starts anew within a name, so neighbours of one kind are made one."""
    rows: list[tuple[int, int, int, str]] = []
    sure = found.filter(pl.col("score") >= _SURE).select(*_PLACE, "type")
    for text, start, end, tag in sure.iter_rows():
        follows = rows and (rows[-1][0], rows[-1][3]) == (text, tag) and tag != "MISC"
        if follows and texts[text][rows[-1][2] : start] in ("", " "):
            rows[-1] = (text, rows[-1][1], end, tag)
        else:
            rows.append((text, start, end, tag))
    named = [(n, a, b, texts[n][a:b], tag) for n, a, b, tag in rows if b - a <= _LONGEST_NAME]
    return pl.DataFrame(named, _no_names().drop("name").schema, orient="row").with_row_index("name")


def _overlaps(spans: pl.DataFrame, names: pl.DataFrame) -> pl.DataFrame:
    """(row, start, end, name, from, to, tag) for each span and name that share a character."""
    width = 1 << 40  # more than any text's length, so that one search serves all texts

    def along(table: pl.DataFrame, side: str) -> np.ndarray:
        return table["text"].to_numpy().astype(np.int64) * width + table[side].to_numpy()

    first = np.searchsorted(along(names, "end"), along(spans, "start"), "right")
    beyond = np.searchsorted(along(names, "start"), along(spans, "end"))
    met = pl.int_ranges(pl.Series(first), pl.Series(beyond), dtype=pl.UInt32)
    pairs = spans.select("start", "end", name=met)
    others = names.select("name", "tag", pl.col("start").alias("from"), to="end")
    return pairs.with_row_index("row").explode("name").join(others, on="name")


def _tagged(spans: pl.DataFrame, met: pl.DataFrame) -> pl.DataFrame:
    """Each span takes the tag of the name that covers most of it, if that is over half."""
    shared = pl.min_horizontal("end", "to") - pl.max_horizontal("start", "from")
    tags = met.filter(2 * shared > pl.col("end") - pl.col("start")).select("row", "tag")
    return (
        spans.with_row_index("row")
        .join(tags, on="row", how="left", maintain_order="left")
        .drop("row")
    )
