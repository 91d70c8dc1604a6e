"""The entities of one graph that are one thing: blocking, scoring, and consistent groups."""

import numpy as np
import polars as pl
from scipy.special import expit

from kenner.curation.matching import groups, scoring
from kenner.curation.matching.candidates import candidates, described
from kenner.curation.matching.extracted import read_as_text
from kenner.curation.matching.features import features
from kenner.curation.matching.meaning import Meanings
from kenner.curation.matching.names import normalised
from kenner.curation.matching.profiles import Profiles
from kenner.curation.matching.variations import Variation, compared, name_forms, ordered
from kenner.curation.matching.vectors import dots

_ENDS = ["short", "long"]
_SUREST, _NEGLIGIBLE, _UNSCORED = 0.999, 1e-3, 0.2
_AGAINST = -3.0  # a match weight under which two names that could be one are two things
_MERGED = 3.0  # the match weight that a pair is taken to have had before it was merged
_KEPT = [*scoring.READ, "longer_rivals", "most_closer"]  # the last two for the reasons


def doubled_entities(
    profiles: Profiles,
    decided: pl.DataFrame,
    merged: pl.DataFrame,
    meanings: Meanings | None = None,
) -> pl.DataFrame:
    """The possible pairs as `short` and `long`, with their `probability`, `group` and evidence.

    `decided` has those two columns, in either order, and `verdict`: 1 for one thing, 0 for two.
    `merged` has two columns of labels, of entities that have been joined.
    """
    asked = [decided[_ENDS].to_numpy(), *([meanings.nearest] if meanings else [])]
    pairs = _weighed(profiles, _with_verdicts(candidates(profiles, np.concatenate(asked)), decided))
    if meanings:
        pairs = pairs.with_columns(
            pl.col("weight") + meanings.match_weights(pairs[_ENDS].to_numpy())
        )
    pairs = read_as_text(profiles, pairs)
    taught = pl.concat([pairs, _variations_of(merged)], how="diagonal_relaxed")
    odds = scoring.log_odds(taught, profiles.is_extracted)[: pairs.height]
    pairs = pairs.with_columns(probability=pl.coalesce("verdict", pl.Series(expit(odds))))

    corners = groups.triangles(pairs)
    sides = described(profiles, corners["first", "second"].to_numpy())
    sides = _with_verdicts(sides.join(pairs, on=_ENDS, how="anti"), decided).sort(_ENDS)
    # Blocking pairs only the nearby rows of a large block, so these may be alike all the same.
    sides = sides.with_columns(
        weight=0.0, probability=_UNSCORED * (pl.col("variation") <= Variation.TITLE)
    )
    pairs = pl.concat([pairs, sides], how="diagonal").with_columns(apart=_is_apart())
    pairs = groups.consistent(pairs, corners)
    chances = pl.coalesce("verdict", pl.col("probability").clip(upper_bound=_SUREST))
    is_possible = pl.col("probability") > _NEGLIGIBLE
    pairs = pairs.with_columns(probability=chances).filter(is_possible | pl.col("apart"))
    pairs = groups.grouped(pairs, profiles.size).filter(is_possible)
    is_nearest = pl.Series(meanings.are_nearest(pairs[_ENDS].to_numpy())) if meanings else False
    return pairs.with_columns(pl.col(_KEPT).fill_nan(None), is_nearest=is_nearest)


def _variations_of(merged: pl.DataFrame) -> pl.DataFrame:
    labels = pl.concat(merged.get_columns())
    forms = name_forms(labels, normalised(labels))
    pairs = ordered(forms, np.arange(len(labels)).reshape(2, -1).T)
    found = compared(forms, pairs).select("variation", "only_short", "only_long")
    return found.with_columns(verdict=1.0, weight=_MERGED, prior="variation")


def _with_verdicts(found: pl.DataFrame, decided: pl.DataFrame) -> pl.DataFrame:
    mirrored = decided.select(short="long", long="short", verdict="verdict")
    either = pl.concat([decided, mirrored]).unique(_ENDS)
    return found.join(either, on=_ENDS, how="left", maintain_order="left")


def _weighed(profiles: Profiles, found: pl.DataFrame) -> pl.DataFrame:
    """With the match weights, and the features that the priors and the groups depend on."""
    is_ruled_out = found["variation"] == Variation.CONTRAST
    if profiles.graph.mapping:  # types are then tables and columns, which hold different things
        is_ruled_out |= pl.Series(
            dots(profiles.types, profiles.types, found[_ENDS].to_numpy()) == 0
        )
    rows = found.filter(~is_ruled_out | pl.col("verdict").is_not_null())
    if rows.is_empty():
        return rows.with_columns(pl.lit(0.0).alias(name) for name in ("weight", *_KEPT))
    table = features(profiles, rows)
    return rows.hstack(table.select(_KEPT)).with_columns(weight=scoring.match_weights(table))


def _is_apart() -> pl.Expr:
    """Whether a pair cannot be one thing, whatever else each of the two is like."""
    are_namesakes = (pl.col("variation") <= Variation.REORDERED) & (pl.col("weight") < _AGAINST)
    is_contrast = pl.col("variation") == Variation.CONTRAST
    return pl.coalesce(pl.col("verdict") == 0, is_contrast | are_namesakes)
