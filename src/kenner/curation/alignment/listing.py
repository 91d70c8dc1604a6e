"""The last round of an alignment as tables, in the user's names."""

import numpy as np
import polars as pl
from scipy.special import betainc

from kenner.core.records import reasons_column
from kenner.curation.alignment.aligner import Examples, Round
from kenner.curation.alignment.reasons import Reasons
from kenner.curation.alignment.sides import Side
from kenner.curation.matching.pairs import Pairs, among, best_of_each, keys_of, pairs_of
from kenner.graph.names import Names
from kenner.graph.wording import Reason
from kenner.learn.losses import MOST_LIKELY

_FAINT = 0.01  # below it, only a left entity's best pair is listed
_EQUIVALENT, _DOUBT = 0.6, 2


def entities(
    sides: tuple[Side, Side],
    last: Round,
    examples: Examples,
    least: float,
    top: int | None,
    why: bool,
) -> pl.DataFrame:
    chance = np.where(among(last.pairs, examples.same), 1, last.chance.clip(0, MOST_LIKELY))
    is_listed = (chance >= _FAINT) | best_of_each(last.pairs[:, 0], last.chance, 1)
    rows = np.flatnonzero(is_listed & (chance >= least) & ~among(last.pairs, examples.different))
    rows = rows[np.lexsort([-last.odds[rows], -chance[rows]])][:top]
    names = [side.graph.entities for side in sides]
    table = _table(names, last.pairs[rows], chance[rows]).with_columns(kind=pl.lit("entity"))
    if not why:
        return table
    return table.with_columns(reasons_column(map(Reasons(sides, last, examples).of, rows.tolist())))


def relations(
    sides: tuple[Side, Side], last: Round, least: float, top: int | None, why: bool
) -> pl.DataFrame:
    """Two relations match if each is where most of the other's repeated facts are found."""
    agreement = last.agreement
    slots = agreement.slots
    # Each fact is counted from both its ends; the count from the left one's head will do.
    rows = np.flatnonzero(
        (slots < [side.first_attribute for side in sides]).all(axis=1) & (slots[:, 0] % 2 == 0)
    )
    slots, together = slots[rows], agreement.together[rows]
    repeated = [np.maximum(agreement.repeated[end][slots[:, end]], together) for end in (0, 1)]
    chance = np.minimum(
        *(1 - betainc(together + 1, all_ - together + _DOUBT, _EQUIVALENT) for all_ in repeated)
    )
    # A symmetric relation agrees in both directions, and is listed as it stands.
    pairs, which = np.unique(keys_of(slots // 2), return_inverse=True)
    kept = best_of_each(which, together * np.where(slots[:, 1] % 2, 0.8, 1), 1)
    rows = np.flatnonzero(kept & (chance >= max(least, _FAINT)) & (together >= 1))
    rows = rows[np.lexsort([-together[rows], -chance[rows].clip(0, MOST_LIKELY)])][:top]
    names = [side.graph.relations for side in sides]
    table = _table(names, pairs_of(pairs[which[rows]]), chance[rows].clip(0, MOST_LIKELY))
    table = table.with_columns(kind=pl.Series(["relation", "inverse"]).gather(slots[rows, 1] % 2))
    if not why:
        return table
    texts = (
        f"Of the facts that both graphs hold, about {together[row]:,.0f} have these two relations. "
        f"About {repeated[0][row]:,.0f} have the left one, "
        f"and {repeated[1][row]:,.0f} the right one."
        for row in rows
    )
    return table.with_columns(reasons_column([Reason("neighbours", text)] for text in texts))


def _table(names: list[Names], pairs: Pairs, chance: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "entity": names[0].at(pairs[:, 0]),
            "other": names[1].at(pairs[:, 1]),
            "probability": chance,
            "entity_label": names[0].at(pairs[:, 0], labels=True),
            "other_label": names[1].at(pairs[:, 1], labels=True),
        }
    )
