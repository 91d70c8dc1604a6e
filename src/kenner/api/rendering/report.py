"""The report: one page, with no script and nothing to fetch, for someone who never saw kenner."""

import re
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, NamedTuple

import polars as pl

from kenner.evaluation.report import FitReport

_LIKELY, _WORTH_A_LOOK, _WORTH_A_DOUBT = 0.5, 0.1, 0.25
_WORDS = (0.95, "almost certain"), (0.75, "likely"), (_LIKELY, "better than even"), (0, "possible")
_REASONS_SHOWN, _LONGEST_TEXT = 2, 600
_WEAK = 0.1  # the confidence of a rule that is not worth reading
# Kinds of reason.
_NOT_FOR_PEOPLE, _AGAINST = ("shares", "stored"), ("constraint", "against")
_NOT_IN_FAVOUR = (*_AGAINST, "slip", "alternative", "unsupported")
# Beside the one percentage, a second figure only confuses.
_FIGURE = re.compile(r" \((confidence|cosine) -?\d[\d., and-]*\)(?=[.;,]|$)")
_LEAD = re.compile(r'(?s)^Perhaps ".*?" instead: ')
# What would steer the text around it, or is no text.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_CHANCE = pl.col("chance")


class Listing(NamedTuple):
    rows: list[dict[str, Any]]  # each with its `chance`, which may be None
    likely: int | None  # how many are more likely than not; None without probabilities
    goes_on: bool  # whether there may be further likely ones, beyond those counted
    expected: float  # how many of the rows will prove right


@dataclass(frozen=True)
class Findings:
    size: dict[str, Any]
    fit: FitReport
    time: str | None  # that a dated model forecasts
    top: int
    gaps: pl.DataFrame
    missing: pl.DataFrame | None  # None where the method cannot tell
    wrong: pl.DataFrame | None
    doubled: pl.DataFrame
    constraints: pl.DataFrame
    merged: pl.DataFrame
    conflicts: pl.DataFrame

    @property
    def lists(self) -> dict[str, Listing | None]:
        probability, wrong = pl.col("probability"), self.wrong
        if wrong is not None and wrong["probability"].has_nulls():
            wrong = None  # no fact is called wrong on a mere ranking
        return {
            "missing": self._listing(self.missing, probability),
            "wrong": self._listing(wrong, 1 - probability, least=_WORTH_A_DOUBT),
            "doubled": self._listing(self.doubled, probability, is_whole=True),
        }

    @property
    def broken(self) -> pl.DataFrame:
        return self.constraints.filter(pl.col("exceptions") > 0)

    def summary(self) -> dict[str, int | None]:
        """How many findings of each kind on the page are more likely than not."""
        counts = {name: own and own.likely for name, own in self.lists.items()}
        return counts | {"broken_constraints": self.broken.height}

    def _listing(
        self,
        rows: pl.DataFrame | None,
        chance: pl.Expr,
        *,
        least: float = _WORTH_A_LOOK,
        is_whole: bool = False,
    ) -> Listing | None:
        if rows is None:
            return None
        rows = rows.with_columns(chance=chance.cast(float)).filter(
            _CHANCE.ge(least).fill_null(True)
        )
        rows = rows.sort("chance", descending=True, nulls_last=True, maintain_order=True)
        shown, likely = rows.head(self.top), int((rows["chance"] >= _LIKELY).sum())
        goes_on = not is_whole and likely > self.top
        if rows["chance"].has_nulls():
            return Listing(shown.to_dicts(), None, False, 0)
        return Listing(shown.to_dicts(), likely - goes_on, goes_on, float(shown["chance"].sum()))


def page(found: Findings, title: str | None) -> str:
    from importlib.metadata import version

    import jinja2

    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_as_text,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": _percent, "in_words": _in_words}
    environment.filters |= {"reasons": _reasons, "doubts": _doubts, "why_instead": _why_instead}
    environment.filters["number"] = lambda value: f"{value:,.0f}"
    template = environment.from_string(
        files(__package__).joinpath("report.html").read_text("utf-8")
    )
    return template.render(found=found, title=title, version=version("kenner"), **found.lists)


def _as_text(value: object) -> object:
    if type(value) is not str:  # a number, or the markup of a macro
        return value
    text = _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), value)
    return text[:_LONGEST_TEXT] + "…" * (len(text) > _LONGEST_TEXT)


def _percent(share: float) -> str:
    """Never 100% for what is not quite so."""
    return "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def _in_words(chance: float) -> str:
    return next(words for least, words in _WORDS if chance >= least)


def _reasons(row: dict[str, Any], has_sides: bool = False) -> list[str]:
    """The first few. Where there are two sides, also the first reason of each further kind."""
    own = _readable(row)
    kinds = [reason["kind"] for reason in own]
    return [
        reason["text"]
        for place, reason in enumerate(own)
        if place < _REASONS_SHOWN or (has_sides and reason["kind"] not in kinds[:place])
    ]


def _doubts(row: dict[str, Any]) -> list[str]:
    """What speaks against a stored fact, or else its likeliest slip; and the best for it."""
    own = _readable(row)
    against = [f"Against: {one['text']}" for one in own if one["kind"] in _AGAINST]
    slips = [one["text"] for one in own if one["kind"] == "slip"]
    favouring = [f"In favour: {one['text']}" for one in own if one["kind"] not in _NOT_IN_FAVOUR]
    return (against[:_REASONS_SHOWN] or slips) + favouring[:1]


def _why_instead(row: dict[str, Any]) -> list[str]:
    """Without the words that name the likelier fact, which stands above."""
    own = (one["text"] for one in _readable(row) if one["kind"] == "alternative")
    return [_LEAD.sub("", one) for one in own]


def _readable(row: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        own | {"text": _FIGURE.sub("", own["text"]).replace("The embedding ", "The model ")}
        for place, own in enumerate(row["reasons"] or ())
        if own["kind"] not in _NOT_FOR_PEOPLE
        and (not place or own["kind"] in _NOT_IN_FAVOUR or (own.get("confidence") or 1) >= _WEAK)
    ]
