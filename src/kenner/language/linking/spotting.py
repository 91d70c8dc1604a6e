"""Finding a text's mentions: the catalogue's names, less those that are used as plain words."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from kenner.language import choice
from kenner.language.english import WORDS
from kenner.language.linking.lexicon import Lexicon
from kenner.language.linking.plain_words import without_plain_words
from kenner.language.linking.spans import REASONED_WEIGHTS, surname
from kenner.language.mentions import NameFinder, apart, keys_of, words_of

# Set by reasoning, for a catalogue in which every name matters. Fitting learns what to pass over.
WEIGHTS = REASONED_WEIGHTS["spotting"]


class Spots:
    """Every span that spells a name, with the entities that bear it. Some spans overlap."""

    def __init__(self, lexicon: Lexicon, texts: Sequence[str], learned: pl.DataFrame) -> None:
        """`learned` holds further names, as (entity, name)."""
        self._texts = texts
        hits = lexicon.finder.find(texts, overlapping=True)
        hits = without_plain_words(hits, lexicon.catalogue, texts)
        if learned.height:
            taught = NameFinder(learned).find(texts, overlapping=True)
            hits = pl.concat([hits, taught], how="diagonal")
        # Adams is no plural of Adam.
        hits = hits.filter(
            pl.col("plural").ne_missing(True) | pl.col("mention").str.contains(r"(^|\s)[a-z]+$")
        )
        self.spans = (
            hits.group_by("text", "start", "end", "mention")
            .agg(entities=pl.col("entity").unique().sort(), names="name")
            .sort("text", "start", "end")
        )
        self._words = words_of(self._texts)
        self.features = self._features(lexicon)

    def chosen(self, weights: choice.Weights) -> pl.DataFrame:
        """(text, start, end, mention, entities), with the surnames of the people who are named."""
        chance = choice.chances(self.features, weights, np.arange(self.spans.height))
        likely = self.spans.drop("names").filter(chance > 0.5)
        spans = likely.filter(apart(likely, (likely["end"] - likely["start"]).to_numpy()))
        spans = self._with_brackets_closed(spans)
        full = spans.group_by("text", word=surname(pl.col("mention"))).agg(after=pl.min("end"))
        short = self._words.join(full, on=["text", "word"]).filter(
            pl.col("start") >= pl.col("after")
        )
        nobody = pl.lit([], spans.schema["entities"])
        both = pl.concat(
            [spans, short.select("text", "start", "end", mention="word", entities=nobody)]
        )
        return both.filter(apart(both, np.arange(both.height, 0, -1))).sort("text", "start")

    def _with_brackets_closed(self, spans: pl.DataFrame) -> pl.DataFrame:
        places = spans.select("text", "end").iter_rows()
        follows = pl.Series(
            [self._texts[n].startswith(")", end) for n, end in places], dtype=pl.Boolean
        )
        due = follows & spans["mention"].str.contains(r"\([^)]*$")
        closed = pl.when(due).then(pl.col("mention") + ")").otherwise("mention")
        return spans.with_columns(end=pl.col("end") + due.cast(pl.Int64), mention=closed)

    def _features(self, lexicon: Lexicon) -> dict[str, np.ndarray]:
        places = self.spans.select("text", "start", "end").rows()
        sides = {
            "before": [self._texts[n][max(start - 30, 0) : start] for n, start, _ in places],
            "after": [self._texts[n][end : end + 3] for n, _, end in places],
        }
        mention, key, before, names = map(pl.col, ("mention", "key", "before", "names"))
        small_share = self._words.group_by("text", "key").agg(
            share=pl.col("word").str.contains(r"^\p{Ll}").mean()
        )
        spans = self.spans.with_columns(
            *(pl.Series(side, texts, pl.String) for side, texts in sides.items()),
            key=keys_of(mention),
        ).join(small_share, on=["text", "key"], how="left", maintain_order="left")
        small, single = mention.str.contains(r"^\p{Ll}[^\p{Lu}]*$"), ~key.str.contains(" ")
        capital = mention.str.contains(r"^\p{Lu}")
        opens = before.str.contains(r"(^|[.!?:\n\"“])\s*$")
        shouted = mention.str.contains(r"^\p{Lu}\.?\p{Lu}")
        plain = key.str.split(" ").list.eval(pl.element().is_in(WORDS["unlikely_names"])).list.all()
        acronyms = names.list.eval(pl.element().str.contains(r"^[\p{Lu}.]{2,5}$")).list.all()
        labels = lexicon.names.select("key", whole=True).unique()
        table = spans.join(labels, on="key", how="left", maintain_order="left").select(
            function_words=plain & ~shouted,
            capitals_lost=acronyms & ~shouted,
            crosses_sentences=mention.str.contains(r"\n\s*\n|\p{Ll}{4}[.!?]\s+\p{Lu}")
            & ~names.list.join("|").str.contains(r"[.!?]"),
            inside_a_name=capital
            & (pl.col("after").str.contains(r"^ \p{Lu}") | before.str.contains(r"\w \p{Lu}\w+ $")),
            small=small,
            small_word=small & single,
            capital_within=capital & ~opens,
            mostly_small=pl.when(small).then(0).otherwise("share").fill_null(0),
            verbatim=names.list.contains(mention),
            qualified=pl.col("whole").is_null(),
            number=mention.str.contains(r"^[\d\W]+$"),
            words=key.str.count_matches(" ").clip(0, 3),
            letters=mention.str.len_chars().log(),
            one_letter=key.str.contains(r"^[\p{Latin}\p{Greek}\p{Cyrillic}\p{S}#]$"),
        )
        features = {column.name: column.to_numpy() for column in table}
        return features | {"citations": np.log1p(lexicon.citations(spans["key"]))}


def fitted_weights(spots: Spots, examples: pl.DataFrame) -> dict[str, float]:
    """A repeat of a marked mention teaches nothing: many people mark only the first."""
    marked = examples.select("text", "start", "end", marked=True).unique()
    alike = examples.select("text", "mention", alike=True).unique()
    spans = spots.spans.join(marked, on=["text", "start", "end"], how="left", maintain_order="left")
    spans = spans.join(alike, on=["text", "mention"], how="left", maintain_order="left")
    right, repeat = (spans[name].is_not_null().to_numpy() for name in ("marked", "alike"))
    longest = apart(spans, (spans["end"] - spans["start"]).to_numpy())
    used = right | (longest & ~repeat)
    features = {name: values[used] for name, values in spots.features.items()}
    return choice.fitted(features, np.arange(used.sum()), right[used], WEIGHTS, pull=1.0)
