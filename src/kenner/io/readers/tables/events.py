"""Whether the times of all that was read make a dated graph, or only qualify its facts."""

import polars as pl

from kenner.graph.times import DATE, FIRST_UNIX_TIME, SECONDS_A_DAY, STEP
from kenner.io.readers.options import ReadOptions
from kenner.io.readers.part import WEIGHT, Part
from kenner.io.readers.tables.profiles import YEARS
from kenner.io.readers.tables.times import ROWS_TO_SHOW_REPEATS
from kenner.support.errors import InputError

_FACT = "head", "relation", "tail"
_A_GENERATION = 20 * 365 * SECONDS_A_DAY
_RECURRING = 0.02  # the share of rows that must repeat a fact at another time
_ACTIVE = 0.1  # the same, for a relation at one end
_EXPECTED_TO_TELL, _SHARE_OF_EXPECTED = 5, 0.2  # of the repeats that chance would give


def settle_times(part: Part, options: ReadOptions) -> None:
    """Facts are dated only if all of them have a time of one kind, and they are events."""
    rows = part.all_facts
    kinds = [kind for kind in (DATE, STEP) if kind in rows.columns]
    if not kinds:
        return
    if options.time is False:
        part.facts, part.valid = (own.drop(kinds, strict=False) for own in (part.facts, part.valid))
        return
    if len(kinds) > 1:
        raise InputError(
            "some files give their times as dates and others as whole numbers. Use one kind, or "
            "ignore the times with --no-time."
        )
    (kind,) = kinds
    dated = rows.unnest(DATE) if kind == DATE else rows.rename({STEP: "time"})
    if undated := rows[kind].null_count():
        if options.event_times:
            raise InputError(f"{undated:,} of the facts have no time. Give each one its time.")
        part.notices.append(f"All times are set aside, because {undated:,} facts have none.")
        rows = rows.drop(kind)
    elif options.time is None and not options.event_times and not _are_events(dated, kind):
        part.notices.append(
            "The graph is undated: its times only qualify facts that do not happen again, so "
            "they are set aside. To forecast all the same, name their column with --time-column."
        )
        rows = rows.drop(kind)
    else:
        part.time_kind, rows = kind, dated
    part.facts, part.valid = rows.head(part.facts.height), rows.slice(part.facts.height)


def _are_events(rows: pl.DataFrame, kind: str) -> bool:
    are_years = kind == STEP and rows["time"].is_between(*YEARS).all()
    if kind == STEP and not are_years and (rows["time"] < FIRST_UNIX_TIME).all():
        return True  # nothing but snapshots is numbered so
    events = rows.select(*_FACT, "time").unique()

    def recurring(*roles: str) -> int:
        """How often what `roles` name comes again at another time."""
        return int(events.n_unique([*roles, "time"]) - events.n_unique(list(roles)))

    if rows["time"].n_unique() < 2 or (repeats := recurring(*_FACT)) >= _RECURRING * len(events):
        return True
    if are_years or (WEIGHT in rows.columns and rows[WEIGHT].count()):  # a birth, or a rating
        return False
    if kind == DATE and rows.select(pl.max("time") - pl.min("time")).item() > _A_GENERATION:
        return False  # as dates of birth are spread
    if len(events) < ROWS_TO_SHOW_REPEATS:
        return True
    if min(recurring(end, "relation") for end in ("head", "tail")) < _ACTIVE * len(events):
        return False  # the time belongs to one end, as a release date does to its film
    expected = _expected_repeats(events)
    return expected < _EXPECTED_TO_TELL or repeats > _SHARE_OF_EXPECTED * expected


def _expected_repeats(events: pl.DataFrame) -> float:
    """The pairs of events that would be one fact if heads chose their tails by popularity."""

    def pairs(*roles: str) -> pl.DataFrame:
        size = pl.col("len").cast(pl.Float64)
        sizes = events.group_by("relation", *roles).len()
        return sizes.group_by("relation").agg((size * (size - 1) / 2).sum().alias("".join(roles)))

    both = pairs("head").join(pairs("tail"), on="relation")
    both = both.join(events.group_by("relation").len(), on="relation").filter(pl.col("len") > 1)
    every = pl.col("len") / 2 * (pl.col("len") - 1)
    return float(both.select((pl.col("head") * pl.col("tail") / every).sum()).item())
