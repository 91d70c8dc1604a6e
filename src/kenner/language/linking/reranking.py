"""The second look at a mention's few best candidates: a cross-encoder reads the context and the
description together, a tagger compares their kinds, and a short form follows its fuller name.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from kenner.encoders import DEFAULT_RERANKER
from kenner.encoders.reranker import shared_reranker
from kenner.language import choice
from kenner.language.documents import Document, around
from kenner.language.english import WORDS
from kenner.language.linking.features import Evidence, Features
from kenner.language.linking.lexicon import bare
from kenner.language.linking.plain_words import lacks_capital
from kenner.language.linking.trees import boost
from kenner.language.linking.whole_names import entity_tags, has_neighbour
from kenner.language.mentions import keys_for, valid_text
from kenner.support.parallel import slices
from kenner.support.progress import task

_BEST, _MARGIN = 4, 6.0  # how many candidates go on, and by how many nats they may trail
_REACH, _DESCRIPTION = 60, 140  # characters of context on each side, and of the entity's text
_FAR_REACH = 3000  # characters within which a candidate's full name is looked for
_PAIRS_AT_ONCE = 512
_SLIPPED = 9  # characters, from which on a name with one slip is unlikely to be another name
_TRANSLATED = 0.85  # the cosine of a name and its translation, to a multilingual encoder
_OF_LANGUAGE = ("language", "languages", "speaker", "speakers", "speaking", "fluently", "words")
_LACKS_CAPITAL = (pl.col("small") > 0) & (pl.col("same_base") > 0) & pl.col("lacks_capital")


class Shortlist:
    """Of the evidence's pairs, those that the first stage's `scores` leave in the running."""

    def __init__(
        self,
        evidence: Evidence,
        documents: Sequence[Document],
        first: Features,
        scores: np.ndarray,
        is_english: bool,
    ) -> None:
        self.spans, self._texts = evidence.spans, [document.text for document in documents]
        self._is_english = is_english
        pairs = _described(evidence, first, scores)
        self.rows = np.flatnonzero(_goes_on(pairs))
        pairs = pairs[self.rows]
        self.span, self.entity = evidence.span[self.rows], evidence.entity[self.rows]
        meaning = pl.col("name_meaning")
        is_nearest = (meaning == meaning.max().over("span")) & (meaning >= _TRANSLATED)
        pairs = pairs.with_columns(
            *self._surroundings(pairs),
            slips=cpdist(pairs["asked"], pairs["base"], scorer=OSA.distance),
            translated=is_nearest & pl.lit(not is_english),
        )
        self.pairs = pairs = pairs.with_columns(self._entity_tags(pairs))
        self._local = {name: values[self.rows] for name, values in first.items()} | _signs(pairs)
        is_read = (np.bincount(self.span)[self.span] > 1) & is_english  # a sole candidate is not
        self._local["reranker"] = self._read_together(pairs, np.flatnonzero(is_read))

    def features(self, weights: choice.Weights) -> Features:
        """The fuller names are linked first, so that their short forms can follow them."""
        belief = choice.chances(self._local, weights, self.span)
        own = self.pairs.select("span", "entity", belief=belief)
        followed = (
            self.pairs.join(
                own,
                left_on=["fuller", "entity"],
                right_on=["span", "entity"],
                how="left",
                maintain_order="left",
            )["belief"]
            .fill_null(0)
            .to_numpy()
        )
        has_fuller = self.pairs["fuller"].is_not_null().to_numpy()
        is_person = self.pairs["tag"].fill_null("PER").eq("PER").to_numpy()
        features = self._local | {
            "follows_fuller": followed,
            "leaves_fuller": has_fuller * ~is_person * (1 - followed),
            "leaves_person": has_fuller * is_person * (1 - followed),
        }
        is_boosted = self._is_english and weights["trees"] != 0
        return features | {"trees": boost(features) if is_boosted else np.zeros(len(self.span))}

    def _entity_tags(self, pairs: pl.DataFrame) -> pl.Series:
        asked = pairs.filter(pl.col("tag").is_not_null() | _LACKS_CAPITAL)
        asked = asked.unique("entity").sort("entity")
        tags = asked.select(
            "entity", entity_tag=entity_tags(asked["label"].to_list(), asked["said"].to_list())
        )
        return pairs.join(tags, on="entity", how="left", maintain_order="left")["entity_tag"]

    def _surroundings(self, pairs: pl.DataFrame) -> list[pl.Series]:
        places = pairs.select("text", "start", "end", "short").rows()
        after = [valid_text(self._texts[n][end : end + 20]) for n, _, end, _ in places]
        written = [
            self._texts[n].find(name, max(start - _FAR_REACH, 0), end + _FAR_REACH) >= 0
            for n, start, end, name in places
        ]
        return [
            lacks_capital(pairs, self._texts).alias("lacks_capital"),
            pl.Series("after", after, pl.String),
            pl.Series("written", written, pl.Boolean),
            has_neighbour(pairs, self._texts).alias("has_neighbour"),
        ]

    def _read_together(self, pairs: pl.DataFrame, rivals: np.ndarray) -> np.ndarray:
        """Each rival's logit, less the best of its mention."""
        logits = np.zeros(pairs.height)
        with task("Comparing candidates", len(rivals)) as advance:
            for part in slices(len(rivals), _PAIRS_AT_ONCE):
                own = pairs[rivals[part]]
                places = own.select("text", "start", "end", "mention").iter_rows()
                contexts = [
                    valid_text(mention.join(around(self._texts[n], start, end, _REACH)))
                    for n, start, end, mention in places
                ]
                said = own["said"].str.head(_DESCRIPTION).to_list()
                logits[rivals[part]] = shared_reranker(DEFAULT_RERANKER).logits(contexts, said)[
                    :, 0
                ]
                advance(own.height)
        best = np.full(self.spans.height, -np.inf)
        np.maximum.at(best, self.span, logits)
        return logits - best[self.span]


def _described(evidence: Evidence, first: Features, scores: np.ndarray) -> pl.DataFrame:
    """A row a pair, with its span, its entity's closest name, and the first stage's findings."""
    spans = evidence.spans
    told = ["same_name", "same_base", "mention_in_name", "mention_in_text", "meant_before"]
    told += ["small", "name_meaning", "same_roots"]
    pairs = pl.concat(
        [
            spans.select("span", "text", "start", "end", "mention", "tag", "fuller")[evidence.span],
            evidence.names.select("entity", "asked", "name", "short", "key", "base"),
            pl.DataFrame({name: first[name] for name in told} | {"score": scores}),
        ],
        how="horizontal",
    ).with_columns(
        said=evidence.said,
        label=evidence.lexicon.catalogue.names["name"].gather(evidence.entity),
        found=pl.lit("entities" in spans.columns),
    )
    # Where the catalogue bears few of a text's names, a near miss is seldom the one that is meant.
    is_borne = np.bincount(evidence.span, first["same_base"], spans.height) > 0
    passage = evidence.passage
    share = (np.bincount(passage, is_borne) + 1) / (np.bincount(passage) + 1)
    pairs = pairs.with_columns(known_share=share[passage[evidence.span]])
    forms = evidence.lexicon.named_in_full(spans["mention"]).with_columns(stands_for=True)
    pairs = pairs.join(forms, on=["mention", "entity"], how="left", maintain_order="left")
    return pairs.with_columns(pl.col("stands_for").fill_null(False))


def _goes_on(pairs: pl.DataFrame) -> np.ndarray:
    score = pl.col("score")

    def is_among(most: int, *groups: str) -> pl.Expr:
        return score.rank("ordinal", descending=True).over("span", *groups) <= most

    leaders = pairs.filter(is_among(1)).select("entity", fuller="span", leads_fuller=True)
    pairs = pairs.join(leaders, on=["fuller", "entity"], how="left", maintain_order="left")
    return (
        pairs.select(
            (is_among(_BEST) & (score >= score.max().over("span") - _MARGIN))
            | ((pl.col("same_name") > 0) & is_among(_BEST, "same_name"))
            | (pl.col("stands_for") & is_among(2, "stands_for"))
            | pl.col("leads_fuller").is_not_null()
        )
        .to_series()
        .to_numpy()
    )


def _signs(pairs: pl.DataFrame) -> Features:
    """A sign that needs a tag is 0 without one, so that a span may go untagged."""
    tag, own_tag, asked, base, found, stands_for = map(
        pl.col, ("tag", "entity_tag", "asked", "base", "found", "stands_for")
    )
    exact, small = pl.col("same_name") > 0, pl.col("small") > 0
    spelt = exact | (pl.col("same_base") > 0) | (asked.str.strip_suffix("s") == base)
    is_slip = (pl.col("slips") == 1) & (asked.str.len_chars() >= _SLIPPED) & ~spelt
    is_slip &= ~asked.str.contains(r"\d|\b[ivx]+$") & ~spelt.any().over("span")
    is_translation = pl.col("translated") & ~spelt.any().over("span")
    is_known = spelt | stands_for | is_slip | is_translation | (pl.col("meant_before") > 0)
    has_exact = exact.any().over("span")
    single, padded = ~asked.str.contains(" "), pl.format(" {} ", bare(asked))
    is_part = ~is_known & pl.format(" {} ", base).str.contains(padded, literal=True)
    is_acronym = pl.col("mention").str.contains(r"^[\p{Lu}.]{2,8}$")
    is_surname = is_part & base.str.ends_with(" " + asked) & (own_tag == "PER")
    following = keys_for(pairs["after"].str.extract(r"^[ -](\w+)").fill_null(""))
    # "French" is no language in "French wine".
    is_before_noun = ~following.is_in(["", *WORDS["unlikely_names"], *_OF_LANGUAGE])
    is_adjective = (tag == "MISC") & single & is_before_noun
    lacking = (1 - pl.col("mention_in_name") - pl.col("mention_in_text")).clip(0)
    table = pairs.select(
        exact_name=exact & ~small,
        exact_words=exact & ~single,
        exact_common=spelt & small & (pl.col("key") == base),
        exact_rival=~exact & has_exact,
        stands_for=stands_for,
        stands_for_unlike=stands_for & (pl.col("same_roots") == 0),  # as French for France
        stands_for_whole=stands_for & (pl.col("key") == base),
        adjective=is_adjective & ~stands_for,
        adjective_of_a_place=is_adjective & ~stands_for & stands_for.any().over("span"),
        place_for_language=stands_for & (tag == "MISC") & ~is_before_noun & has_exact,
        place_as_adjective=is_adjective & spelt & (own_tag == "LOC"),  # as in "Guinea pigs"
        plain_word=_LACKS_CAPITAL & (own_tag == "LOC"),  # as "turkey" is
        one_slip=is_slip,
        translation=is_translation,
        surname=is_surname & (tag == "PER"),
        name_written=~spelt & pl.col("written") & (is_part | is_acronym),
        name_is_part=~is_known & padded.str.contains(pl.format(" {} ", base), literal=True),
        words_lacking=lacking * ~(is_known | is_acronym),
        words_lacking_of_person=lacking * (~is_known & (tag == "PER")),
        other_kind=(tag != own_tag) & ~stands_for,
        not_a_person=(tag == "PER") & (own_tag != "PER"),
        only_a_person=(tag != "PER") & (own_tag == "PER"),
        name_for_thing=tag.is_not_null() & own_tag.is_null(),
        has_neighbour=single & pl.col("has_neighbour"),
        unlike_where_few_are_known=(~is_known & ~found) * (1 - pl.col("known_share")),
        known_share=pl.col("known_share"),
        found=found,
        found_unlike=found & ~is_known & ~is_acronym,
        found_part=found & is_part & ~is_surname.fill_null(False),
        found_acronym=found & ~is_known & is_acronym,
    )
    return {column.name: column.cast(pl.Float32).fill_null(0).to_numpy() for column in table}
