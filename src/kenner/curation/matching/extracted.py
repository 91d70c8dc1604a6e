"""What names mean in a graph that was extracted from text. These weights are set by judgement."""

import numpy as np
import polars as pl

from kenner.curation.matching.names import normalised
from kenner.curation.matching.pairs import among
from kenner.curation.matching.profiles import READ, Profiles
from kenner.curation.matching.variations import Variation, name_forms

_GENERIC, _CALLED, _DESCRIBED_ALIKE, _UNSUPPORTED = -2.0, 3.0, 1.5, -1.5  # match weights
_ALIKE_TEXTS, _UNLIKE_TEXTS = 0.2, 0.1  # cosines
_SMALL = 0.3  # of a word's uses; a description often starts with its subject, in capitals
_SUBJECT = r"^(.{2,60}?)(?:, | (?:is|was|refers) )"
_FORMS = 4  # of one name, such as with an article and without


def read_as_text(profiles: Profiles, pairs: pl.DataFrame) -> pl.DataFrame:
    """With new weights, `is_called`, `is_generic`, and the variation whose `prior` each takes.

    The extractor itself goes by names, so "Mr. Marley" and "Marley" need little more evidence. But
    "the shop" may be any shop, as a namesake may be anyone. So may two that are described as
    different things and share no neighbour.
    """
    if not profiles.is_extracted:
        return pairs.with_columns(is_called=False, is_generic=False, prior="variation")
    ends, variation, weight = (
        pairs["short", "long"].to_numpy(),
        pl.col("variation"),
        pl.col("weight"),
    )
    is_called = pl.lit(pl.Series(among(ends, _called(profiles)))) & (
        variation < Variation.RESEMBLING
    )
    is_generic = pl.lit(pl.Series(_are_common_nouns(profiles)[ends[:, 0]])) & ~is_called
    is_plain = variation.is_in([Variation.FORMAT, Variation.TITLE])
    cosine = pl.col("description")
    is_unsupported = (cosine < _UNLIKE_TEXTS) & (pl.col("shared_of_fewer") == 0)
    may_be_namesakes = is_plain & (is_generic | is_unsupported)
    is_described_alike = cosine.fill_nan(0) >= _ALIKE_TEXTS
    return pairs.with_columns(
        is_called=is_called,
        is_generic=is_generic,
        weight=pl.when(is_called)
        .then(weight.clip(0) + _CALLED)
        .when(may_be_namesakes)
        .then(weight + _DESCRIBED_ALIKE * is_described_alike + _UNSUPPORTED * is_unsupported)
        .when(is_generic)
        .then(weight + _GENERIC)
        .when(is_plain)
        .then(pl.max_horizontal(weight, weight / 3))
        .otherwise(weight),
        prior=pl.when(is_called)
        .then(int(Variation.TITLE))
        .when(may_be_namesakes)
        .then(int(Variation.IDENTICAL))
        .otherwise(variation),
    )


def _called(profiles: Profiles) -> np.ndarray:
    """(pairs, 2): an entity, and another whose name is the subject of its description.

    An extractor describes BOB as "Bob Cratchit is a clerk".
    """
    subjects = profiles.graph.entities.table["description"].str.extract(_SUBJECT).fill_null("")
    said = name_forms(subjects, normalised(subjects)).with_row_index("entity")
    said = said.filter(pl.col("main") != "", pl.col("main") != profiles.forms["main"])
    names = profiles.forms.with_row_index("other").filter(pl.len().over("main") <= _FORMS)
    return said.join(names, on="main")["entity", "other"].to_numpy().astype(np.int32)


def _are_common_nouns(profiles: Profiles) -> np.ndarray:
    """(entities,) whether descriptions write the last word of each name mostly in small letters."""
    texts = profiles.graph.entities.table["description"].str.head(READ)
    words = texts.str.extract_all(r"\p{L}+").explode().drop_nulls().to_frame("written")
    lower = pl.col("written").str.to_lowercase()
    small = words.group_by(word=lower).agg((pl.col("written") == lower).mean())
    common = small.filter(pl.col("written") > _SMALL)["word"].implode()
    return profiles.forms["main"].str.extract(r"(\S+)$").is_in(common).fill_null(False).to_numpy()
