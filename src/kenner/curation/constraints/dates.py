"""Finding dates, and events, that keep an order."""

import re
from collections.abc import Iterator
from itertools import permutations

import numpy as np
import polars as pl

from kenner.curation.constraints.survey import (
    FEWEST,
    NEARLY_ALWAYS,
    Survey,
    is_no_accident,
    nearly_always,
)
from kenner.graph.checking.check import Check
from kenner.graph.checking.statements import has
from kenner.graph.checking.values import DateOrder
from kenner.graph.constraint import DATE_ORDER, EVENT_ORDER, Constraint, Step

_YEARS = re.compile(r"(?i)(year|date|born|birth|death|died|founded|start|end)[^/#]*$")
_MOST_DATES = 40


def date_orders(survey: Survey) -> Iterator[Check]:
    """Two dates of one entity, and one date at the two ends of a relation."""
    kinds, found = _dated_attributes(survey), {}
    for early, late in permutations(kinds, 2):
        own = Constraint(
            DATE_ORDER, having=(Step(early),), path=(Step(early),), other=(Step(late),)
        )
        if kinds[early] == kinds[late] and _is_kept(check := survey.check(survey.in_table(own))):
            found[early, late] = check
    yield from _direct(found)
    for name in kinds:
        holders, date = survey.heads(Step(name)), (Step(name),)
        for link in survey.relations:
            pairs = survey.statements.pairs((Step(link),))
            if np.count_nonzero(has(holders, pairs.focus) & has(holders, pairs.value)) < FEWEST:
                continue
            heads, tails = map(survey.class_counts, (pairs.focus, pairs.value))
            if heads.any() and 2 * np.minimum(heads, tails).max() < len(pairs):
                continue  # things of different types may have been entered at different times
            for via in ((Step(link),), (Step(link, True),)):
                check = survey.check(
                    Constraint(DATE_ORDER, having=via, path=date, other=date, via=via)
                )
                if _is_kept(check):
                    yield check


def _dated_attributes(survey: Survey) -> dict[str, str]:
    """The attributes that hold only dates, or only years, with their kind."""
    is_year = pl.col("value").str.contains(r"^[12]\d{3}$")
    rows = survey.graph.attributes.filter(pl.col("attribute").is_in(survey.attributes))
    rows = rows.group_by("attribute").agg(
        pl.len(),
        dates=pl.col("kind").eq("date").all(),
        years=(is_year & pl.col("kind").eq("number")).all(),
    )
    kinds = [
        (name, "date" if dates else "year")
        for name, _, dates, years in rows.sort("len", "attribute", descending=[True, False]).rows()
        if dates or (years and _YEARS.search(name))
    ]
    return dict(kinds[:_MOST_DATES])


def _is_kept(check: Check) -> bool:
    """Dates that are mostly equal show no order."""
    assert isinstance(check, DateOrder)
    differing = (check.rows["value"] != check.rows["limit"]).sum()
    return (
        nearly_always(check)
        and 2 * differing > check.rows.height
        and is_no_accident(len(check.violations), check.cases / 2)
    )


def event_orders(survey: Survey) -> Iterator[Check]:
    """Two relations, of which every head has all events of the one before those of the other."""
    if not survey.graph.time_kind:
        return
    events = pl.DataFrame(
        survey.graph.history[:, [0, 1, 3]], ["head", "relation", "time"], orient="row"
    )
    spans = events.group_by("head", "relation").agg(first=pl.min("time"), last=pl.max("time"))
    pairs = spans.join(spans, "head").filter(pl.col("relation") != pl.col("relation_right"))
    counts = pairs.group_by("relation", "relation_right").agg(
        pl.len(),
        kept=(pl.col("last") <= pl.col("first_right")).mean(),
        strictly=(pl.col("last") < pl.col("first_right")).mean(),
    )
    counts = counts.filter(pl.col("len") >= FEWEST).sort("relation", "relation_right")
    tried, found = counts.height, {}
    for early, late, cases, kept, _ in counts.filter(
        pl.col("kept") >= NEARLY_ALWAYS, pl.col("strictly") > 0.5
    ).rows():
        # Of thousands of pairs, some keep an order by luck.
        if is_no_accident(round(cases * (1 - kept)), cases / 2, tried):
            path, other = ((survey.step(2 * own),) for own in (early, late))
            own = Constraint(EVENT_ORDER, having=path, path=path, other=other)
            found[path[0].predicate, other[0].predicate] = survey.check(own)
    yield from _direct(found)


def _direct(found: dict[tuple[str, str], Check]) -> list[Check]:
    """Without an order that follows from two others that hold as widely and as firmly."""
    names = {name for pair in found for name in pair}

    def follows(early: str, late: str) -> bool:
        steps = ((found.get((early, middle)), found.get((middle, late))) for middle in names)
        own = found[early, late]
        return any(
            min(one.cases, two.cases) >= NEARLY_ALWAYS * own.cases
            and len(one.violations) + len(two.violations) <= 2 * len(own.violations)
            for one, two in steps
            if one and two
        )

    return [check for pair, check in found.items() if not follows(*pair)]
