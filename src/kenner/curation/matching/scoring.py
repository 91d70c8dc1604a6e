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

from kenner.curation.matching.variations import Variation
from kenner.curation.matching.vectors import incidence
from kenner.support import openmp

if TYPE_CHECKING:
    import lightgbm

TREES = Path(__file__).with_name("match_weights.txt")  # see benchmarks/match_weights.py
# The prior counts as so many pairs that are one thing, and so many that are two. The former grow,
# up to 1, with the duplicates that the graph has in other variations.
_SAME, _DIFFERENT = np.full(len(Variation), 0.05), np.full(len(Variation), 3.0)
_PLAIN = [Variation.IDENTICAL, Variation.FORMAT, Variation.REORDERED, Variation.PLURAL]
_SAME[_PLAIN], _DIFFERENT[_PLAIN] = (1, 3, 0.5, 0.5), (1.5, 0.5, 0.5, 1)
_SAME[Variation.TITLE], _DIFFERENT[Variation.TITLE] = 1, 1
_SAME[Variation.MISSPELT] = 0.2
_SPREADS = 0.1
_ROUNDS, _SETTLED = 200, 1e-3
_TELLING = [*_PLAIN, Variation.TITLE, Variation.INITIALS]
_SHARING = np.array([5.5, 1.5, 3.0])  # of ten duplicates in training: no neighbour, some, and most
_PRESUMED, _MOST_LEARNED = 10, 2.0  # duplicates that are taken to be as usual; a match weight
_CAUTION = 1.0
_IDENTIFYING, _FEW_DIFFERING = 1.5, 0.26  # as `agreement` and `share_differing` are counted
# The most duplicates in a doubtful variation: for each telling one past the first few, times so
# much in a graph extracted from text, and without any.
_DOUBTFUL, _IN_TEXT, _CHANCE, _ANYWAY = np.full(len(Variation), 0.4), 12, 2.0, 0.3
_DOUBTFUL[[Variation.CONTRACTED, Variation.PART, Variation.UNRELATED]] = 0.08
_DOUBTFUL[Variation.UNNUMBERED] = 0.01
_DOUBT = 0.07  # however well a doubtful pair agrees, so many such pairs are two things
_TRAITS = ["shared_of_fewer", "types", "description", "conflicts"]  # that decisions reweigh
READ = [
    *_TRAITS,
    "agreement",
    "share_differing",
    "measures_differing",
    "rare_values",
    "both_attested",
    "other_ending",
    "descriptions",
    "fewest_facts",
    "most_facts",
]
_STIFFNESS, _SURE = 2.5, 6.0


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
    variations, weights = pairs["prior"].to_numpy(), pairs["weight"].to_numpy()
    verdicts = pairs["verdict"].to_numpy()
    is_open = np.isnan(verdicts)
    # Namesakes in a close-knit graph look more alike than those that the trees saw.
    is_bare = (pl.col("variation") == Variation.IDENTICAL) & pl.all_horizontal(
        pl.col("description", "agreement").is_nan()
    )
    weights = weights - _CAUTION * pairs.select(is_bare.fill_null(False)).to_series().to_numpy()

    # So do two of which nothing is known but the names: the trees saw few such.
    is_unknown = (pl.col("most_facts") == 0) & pl.all_horizontal(
        pl.col("description", "agreement").is_nan()
    )
    is_unknown &= pl.col("variation") > Variation.REORDERED
    weights = weights - _CAUTION * pairs.select(is_unknown.fill_null(False)).to_series().to_numpy()
    weights = np.where(variations == Variation.TITLE, np.maximum(weights, weights / 3), weights)

    telling = _Telling(pairs, is_extracted)
    odds = weights + priors(variations, np.nan_to_num(verdicts))[variations]  # as if none were
    for _ in range(_ROUNDS):
        chances = np.where(is_open, expit(odds), verdicts)
        odds = weights + priors(variations, chances)[variations] + telling.shifts(chances)
        if np.abs(expit(odds) - chances).max(initial=0, where=is_open) < _SETTLED:
            break
    doubted = np.log1p(-_DOUBT) - np.logaddexp(np.log(_DOUBT), -odds)
    return _corrected(pairs, np.where(telling.is_telling, odds, doubted))


class _Telling:
    """What the telling pairs show of this graph's duplicates, applied to all pairs.

    "Back pain" and "low back pain" share words and neighbours, just as two names of one thing do.
    But whatever makes duplicates also makes telling ones, such as slips and reordered words. Those
    show what duplicates are like here, and limit how many the doubtful pairs hold.
    """

    def __init__(self, pairs: pl.DataFrame, is_extracted: bool) -> None:
        variation = pl.col("variation")
        # Common values go together, as a town and its country do, so only rare ones identify.
        needs_no_name = (pl.col("rare_values") > 1) & (pl.col("measures_differing") == 0)
        is_one_record = (
            (pl.col("agreement").fill_nan(0) >= _IDENTIFYING)
            & ((pl.col("share_differing") <= _FEW_DIFFERING) | (pl.col("rare_values") > 2))
            & (pl.col("rare_values") > 0)
            & ((variation < Variation.UNRELATED) | needs_no_name)
        )
        is_slip = (variation == Variation.MISSPELT) & (
            (pl.col("both_attested") + pl.col("other_ending") == 0) & (pl.col("types") != 0)
        )
        is_telling = (
            variation.is_in(_TELLING)
            | is_slip
            | is_one_record
            | pl.col("is_called")
            | (pl.col("verdict") == 1)
        )
        self.is_telling = pairs.select(is_telling.fill_null(False)).to_series().to_numpy()
        shared = pairs["shared_of_fewer"]  # null where the two are merged already
        levels = (shared.fill_nan(0) > 0).cast(int) + (shared.fill_nan(0) >= 0.5).cast(int)
        self.levels = levels.fill_null(pl.int_range(len(shared), eager=True) % 3).to_numpy()
        self.cells = pairs["variation"].to_numpy().astype(int) * 3 + self.levels
        facts = (pairs["fewest_facts"] + pairs["most_facts"]).fill_null(0).to_numpy()
        self.sizes = np.log2(facts.clip(1, 16)).astype(int)
        # A duplicate is often a stub, without the description or the type that the others have.
        stubs = 2 * pairs["descriptions"] + pairs["types"].is_nan().cast(int)
        self.described = stubs.fill_null(6).cast(int).to_numpy()
        self.is_extracted = is_extracted
        self.lowered = np.zeros(3 * len(Variation))

    def shifts(self, chances: np.ndarray) -> np.ndarray:
        """What to add to each pair's log odds, now that they have these chances."""
        sure = chances * (chances > 0.5) * self.is_telling
        told = np.bincount(self.levels, sure, 3)
        ratios = _DOUBTFUL * (_IN_TEXT if self.is_extracted else 1)
        allowed = np.outer(ratios, (told - _CHANCE).clip(0)).ravel() + _ANYWAY
        held = np.bincount(self.cells, chances * ~self.is_telling, len(allowed))
        self.lowered = np.minimum(self.lowered + np.log(allowed / (held + 1e-9)), 0)
        shifts = self.lowered[self.cells] * ~self.is_telling
        if self.is_extracted:  # its duplicates are of every sort
            return np.asarray(shifts)
        everyone = np.ones(len(chances))
        return np.asarray(
            shifts
            + _level_weights(self.levels, sure, _SHARING)
            + _level_weights(self.described, sure, np.bincount(self.described, everyone))
            # The trees know already that entities with many facts are seldom one.
            + _level_weights(self.sizes, sure, np.bincount(self.sizes, everyone)).clip(max=0)
        )


def _level_weights(levels: np.ndarray, sure: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """For each pair: how much commoner than `usual` its level is among the `sure` duplicates."""
    expected = (usual + 1e-9) / (usual + 1e-9).sum()
    seen = np.bincount(levels, sure, len(usual)) + _PRESUMED * expected
    return np.asarray(np.log(seen / seen.sum() / expected).clip(max=_MOST_LEARNED)[levels])


def _corrected(pairs: pl.DataFrame, odds: np.ndarray) -> np.ndarray:
    """Moved towards the verdicts on pairs with the same variation, differing words or evidence."""
    decided = pairs["verdict"].is_not_null().to_numpy()
    if not decided.any():
        return odds
    from kenner.learn.linear import minimise

    traits = pairs.select(
        pl.struct("prior").hash(0),
        words=pl.struct("prior", "only_short", "only_long").hash(1),
        **{
            name: (pl.col(name).fill_nan(-1).sign() + 2).cast(int).hash(i)
            for i, name in enumerate(_TRAITS, 2)
        },
    ).to_numpy()
    held = incidence(np.repeat(np.arange(len(odds)), traits.shape[1]), traits.ravel(), len(odds))
    held = held[:, np.unique(held[decided].indices)]
    known, verdicts, said = held[decided], pairs["verdict"].drop_nulls().to_numpy(), odds[decided]

    def loss(shifts: np.ndarray) -> tuple[float, np.ndarray]:
        moved = said.clip(-_SURE, _SURE) + known @ shifts
        total = np.logaddexp(0, moved).sum() - verdicts @ moved + _STIFFNESS * shifts @ shifts / 2
        return total, known.T @ (expit(moved) - verdicts) + _STIFFNESS * shifts

    return np.asarray(odds + held @ minimise(loss, np.zeros(held.shape[1]), 100))
