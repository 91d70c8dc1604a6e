"""From features to probabilities, as in Fellegi and Sunter's record linkage.

A pair's log odds are its *match weight* plus the prior of its variation. The weights come from
trees that ship with kenner. The priors are estimated anew for each graph, by expectation
maximisation: a surname alone is usually a duplicate in a graph extracted from text, and a missing
word hardly ever makes one in an ontology.
"""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from scipy.special import expit

from kenner.curation.matching.telling import Telling
from kenner.curation.matching.variations import PLAIN, Variation
from kenner.curation.matching.verdicts import TRAITS, corrected
from kenner.support import openmp

if TYPE_CHECKING:
    import lightgbm

TREES = Path(__file__).with_name("match_weights.txt")  # see benchmarks/match_weights.py
# The prior counts as so many pairs that are one thing, and so many that are two. The former grow,
# up to 1, with the duplicates that the graph has in other variations.
_SAME, _DIFFERENT = np.full(len(Variation), 0.05), np.full(len(Variation), 3.0)
_SAME[PLAIN], _DIFFERENT[PLAIN] = (1, 3, 0.5, 0.5), (1.5, 0.5, 0.5, 1)
_SAME[Variation.TITLE], _DIFFERENT[Variation.TITLE] = 1, 1
_SAME[Variation.MISSPELT] = 0.5
_SPREADS = 0.1
_ROUNDS, _SETTLED = 200, 1e-3
_CAUTION, _MOST_IF_APART = 1.0, -1.0  # match weights
# The log odds that a doubtful pair only approaches, however well it agrees. That is short of the
# 0.9 from which a merge needs no review.
_MOST_IF_DOUBTFUL = 2.1
READ = [
    *TRAITS,
    "agreement",
    "share_differing",
    "measures_differing",
    "rare_values",
    "both_attested",
    "other_word",
    "own_echoes",
    "linked",
    "descriptions",
    "fewest_facts",
    "most_facts",
]


def match_weights(features: pl.DataFrame) -> np.ndarray:
    trees = _trees()
    table = features.select(trees.feature_name()).to_numpy()
    return np.asarray(trees.predict(table, raw_score=True))


@cache
def _trees() -> "lightgbm.Booster":
    openmp.prepare("lightgbm")
    import lightgbm

    return lightgbm.Booster(model_str=TREES.read_text(encoding="utf-8"))


def priors(variations: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """(variations,) the log odds that a pair is one thing, if these pairs have these chances."""
    same = np.bincount(variations, chances, len(Variation))
    different = np.bincount(variations, 1 - chances, len(Variation))
    borrowed = np.clip(_SPREADS * (same.sum() - same), _SAME, np.maximum(_SAME, 1))
    return np.asarray(np.log((same + borrowed) / (different + _DIFFERENT)))


def log_odds(pairs: pl.DataFrame, is_extracted: bool) -> np.ndarray:
    """Of pairs with a `weight`, the features in `READ`, and perhaps a `verdict`.

    `prior` is the variation whose prior a pair takes, which is usually its own.
    """
    variations, weights = (
        pairs["prior"].to_numpy(),
        pairs.select(_cautious()).to_series().to_numpy(),
    )
    verdicts = pairs["verdict"].to_numpy()
    is_open = np.isnan(verdicts)

    telling = Telling(pairs, is_extracted)
    odds = weights + priors(variations, np.nan_to_num(verdicts))[variations]  # as if none were
    for _ in range(_ROUNDS):
        chances = np.where(is_open, expit(odds), verdicts)
        odds = weights + priors(variations, chances)[variations] + telling.shifts(chances)
        if np.abs(expit(odds) - chances).max(initial=0, where=is_open) < _SETTLED:
            break
    is_sure = telling.is_telling & ~pairs["is_generic"].fill_null(False).to_numpy()
    doubted = -np.logaddexp(-2 * odds, -2 * _MOST_IF_DOUBTFUL) / 2
    return corrected(pairs, np.where(is_sure, odds, doubted))


def _cautious() -> pl.Expr:
    """The match weight, less where the trees were trained on few such pairs."""
    variation, weight = pl.col("variation"), pl.col("weight")
    is_bare = pl.all_horizontal(pl.col("description", "agreement").is_nan())
    are_namesakes = variation == Variation.IDENTICAL
    are_unknown = (pl.col("most_facts") == 0) & (variation > Variation.REORDERED)
    weight -= _CAUTION * (is_bare & (are_namesakes | are_unknown)).fill_null(False)
    # Whoever linked the two by a fact, or wrote each spelling twice, knew of two things.
    are_told_apart = (pl.col("linked") == 1) | (pl.col("own_echoes") == 2)
    return (
        pl.when(are_told_apart)
        .then(weight.clip(upper_bound=_MOST_IF_APART))
        .when(pl.col("prior") == Variation.TITLE)
        .then(pl.max_horizontal(weight, weight / 3))
        .otherwise(weight)
    )
