"""What the surest duplicates of a graph say about its doubtful ones."""

import numpy as np
import polars as pl

from kenner.curation.matching.variations import PLAIN, Variation

_TELLING = [*PLAIN, Variation.TITLE, Variation.INITIALS]
_IDENTIFYING, _FEW_DIFFERING = 1.5, 0.26  # as `agreement` and `share_differing` are counted
_SHARING = np.array([5.5, 1.5, 3.0])  # of ten duplicates in training: no neighbour, some, and most
_PRESUMED = 10  # duplicates that are taken to be as usual
_MOST_LEARNED = 2.0  # a match weight
# The most duplicates in each doubtful variation, for each telling one.
_DOUBTFUL = np.full(len(Variation), 0.4)
_DOUBTFUL[Variation.TRUNCATED] = 1
_DOUBTFUL[[Variation.CONTRACTED, Variation.PART, Variation.UNRELATED]] = 0.08
_DOUBTFUL[Variation.UNNUMBERED] = 0.01
_IN_TEXT = 12  # times as many in a graph that was extracted from text
_BY_CHANCE = 2.0  # telling pairs that show nothing about the others
_ANYWAY = 0.3  # duplicates in each doubtful variation, where there is no telling one


class Telling:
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
            & (pl.col("own_echoes") * pl.col("share_differing") == 0)
            & ((variation < Variation.UNRELATED) | needs_no_name)
        )
        is_slip = (variation == Variation.MISSPELT) & (
            (pl.sum_horizontal("both_attested", "other_word") == 0) & (pl.col("types") != 0)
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
        allowed = np.outer(ratios, (told - _BY_CHANCE).clip(0)).ravel() + _ANYWAY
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
