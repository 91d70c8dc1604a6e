"""Probabilities that agree with one another, so that A = B and B = C chain no namesakes."""

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from kenner.curation.matching.variations import Variation

LIKELY, POSSIBLE = 0.5, 0.02
_PARTNERS = 8  # of an entity, that are compared with one another
_JUST_UNLIKELY = 0.49
_ALIKE = 0.1  # the probability from which two partners of one entity are no rivals
_RIVALS_COUNT = 1.1  # so that neither of two equal rivals is likely
# In these the short name says less than the long one, so it may stand for several long ones.
_ABRIDGING = [Variation.TITLE, *range(Variation.INITIALS, Variation.RESEMBLING)]


def triangles(pairs: pl.DataFrame) -> pl.DataFrame:
    """Each `middle` entity with two possible partners, `first` and `second`, in both orders."""
    possible = pairs.with_row_index("pair").filter(pl.col("probability") >= POSSIBLE)
    is_abridged = pl.col("variation").is_in(_ABRIDGING)
    ends = pl.concat(
        possible.select("pair", "probability", middle=own, first=other, is_fuller=fuller)
        for own, other, fuller in (("short", "long", pl.lit(False)), ("long", "short", is_abridged))
    ).sort("probability", "pair", descending=True)
    ends = ends.filter(pl.int_range(pl.len()).over("middle") < _PARTNERS)
    both = ends.join(ends.rename({"first": "second"}), on="middle", suffix="_second")
    return both.filter(pl.col("first") != pl.col("second"))


def consistent(pairs: pl.DataFrame, corners: pl.DataFrame) -> pl.DataFrame:
    """With new probabilities. The third side of every triangle must be among the `pairs`.

    Partners of one entity that are not each other's are rivals, and share its probability. Two
    abridgements of one name are one thing `through` it, unless they are `apart`.
    """
    sides = pairs.with_row_index("side")
    sides = pl.concat(
        sides.select("side", "apart", first=own, second=other)
        for own, other in (("short", "long"), ("long", "short"))
    )
    corners = corners.join(sides, on=["first", "second"])
    chances = pairs["probability"].to_numpy().clip(max=1 - 1e-6)
    odds, (own, other, side) = chances / (1 - chances), corners["pair", "pair_second", "side"]
    may_both = corners.select((pl.col("is_fuller") | pl.col("is_fuller_second")) & ~pl.col("apart"))
    agree = may_both.to_series().to_numpy()
    are_alike = chances[side] > _ALIKE
    rivalry = np.bincount(own, np.where(agree | are_alike, 0, odds[other]), len(odds))
    shared = np.minimum(chances, odds / (odds + _RIVALS_COUNT * rivalry + 1e-12))
    through = shared[own] * shared[other] * (agree | are_alike) * ~corners["apart"].to_numpy()
    ways = corners.select("side", "middle", through=through).sort("through", "middle")
    ways = ways.unique("side", keep="last").filter(
        pl.col("through") > pl.lit(pl.Series(shared)).gather("side")
    )
    shared[ways["side"]] = ways["through"]
    middles = pl.repeat(None, len(odds), dtype=pl.Int32, eager=True)
    return pairs.with_columns(
        probability=shared, through=middles.scatter(ways["side"], ways["middle"])
    )


def grouped(pairs: pl.DataFrame, size: int) -> pl.DataFrame:
    """With the `group` of each likely pair. No group holds two entities that are `apart`.

    The pairs of a group that would are joined from the likeliest down, and those that would close
    such a chain are no longer likely.
    """
    pairs = pairs.sort(-pl.col("probability"), "short", "long")
    ends, chances = pairs["short", "long"].to_numpy(), pairs["probability"].to_numpy().copy()
    apart, groups = ends[pairs["apart"].to_numpy()], components(ends[chances >= LIKELY], size)
    broken = apart[np.equal(*groups[apart].T)]
    avoided: dict[int, set[int]] = {}
    for first, second in broken.tolist():
        avoided.setdefault(first, set()).add(second)
        avoided.setdefault(second, set()).add(first)
    members: dict[int, set[int]] = {}
    for row in np.flatnonzero((chances >= LIKELY) & np.isin(groups[ends[:, 0]], groups[broken])):
        left, right = (members.setdefault(end, {end}) for end in ends[row].tolist())
        left, right = sorted((left, right), key=len)
        if left is right:
            continue
        if any(not right.isdisjoint(avoided.get(entity, ())) for entity in left):
            chances[row] = _JUST_UNLIKELY * chances[row]
        else:
            right |= left
            members |= dict.fromkeys(left, right)
    group = components(ends[chances >= LIKELY], size)[ends[:, 0]]
    return pairs.with_columns(
        probability=chances, group=pl.when(pl.Series(chances >= LIKELY)).then(pl.Series(group))
    )


def components(pairs: np.ndarray, size: int) -> np.ndarray:
    links = sparse.coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), (size, size))
    return np.asarray(connected_components(links, directed=False)[1])
