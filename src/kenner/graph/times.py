"""Dated facts as *events*: (n, 4) int64 rows of head, relation, tail and time, sorted by time.

A time is a whole number. In a graph of dates it is seconds since 1970 by the clock of its zone.
"""

from enum import IntEnum
from typing import Literal

import numpy as np

from kenner.graph.facts import as_frame, as_rows

DATE, STEP = "date", "step"
SECONDS_A_DAY = 86_400
FIRST_UNIX_TIME = 10**8  # a whole number from here on counts seconds, and not steps
_XSD = "http://www.w3.org/2001/XMLSchema#"


class Precision(IntEnum):
    """How much time a written date stands for."""

    SECOND, DAY, MONTH = range(3)


class WholeDay(int):
    """A day's first second, standing for all of that day in a graph that has times of day."""


def end_of(time: int) -> int:
    """The first time that is no longer part of this one."""
    return time + (SECONDS_A_DAY if isinstance(time, WholeDay) else 1)


def precision_of(times: np.ndarray) -> Precision:
    """The coarsest that loses nothing of these dates."""
    if (times % SECONDS_A_DAY).any():
        return Precision.SECOND
    days = (times // SECONDS_A_DAY).astype("datetime64[D]")
    return Precision.MONTH if (days.astype("datetime64[M]") == days).all() else Precision.DAY


def by_day(events: np.ndarray) -> np.ndarray:
    """The events without their times of day."""
    days = events[:, 3] // SECONDS_A_DAY * SECONDS_A_DAY
    return distinct_events(np.column_stack([events[:, :3], days]))


def no_events() -> np.ndarray:
    return np.empty((0, 4), np.int64)


def distinct_events(*parts: np.ndarray) -> np.ndarray:
    events = as_frame(np.concatenate(parts)).unique()
    return as_rows(events.sort("time", "head", "relation", "tail"), np.int64)


def events_without(events: np.ndarray, others: np.ndarray) -> np.ndarray:
    """`others` are events, or facts, which stand for their events at every time."""
    return _joined(events, others, "anti")


def events_among(events: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Those that `events_without` takes out."""
    return _joined(events, others, "semi")


def _joined(events: np.ndarray, others: np.ndarray, how: Literal["anti", "semi"]) -> np.ndarray:
    own, given = as_frame(events.astype(np.int64)), as_frame(others.astype(np.int64))
    return as_rows(own.join(given, given.columns, how, maintain_order="left"), np.int64)


def facts_of(events: np.ndarray) -> np.ndarray:
    return events[:, :3].astype(np.int32)


def during(events: np.ndarray, first: float, end: float) -> np.ndarray:
    """Those from the time `first` on and before `end`."""
    return events[slice(*np.searchsorted(events[:, 3], [first, end]))]


def by_time(events: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """Each time, with its facts."""
    times, starts = np.unique(events[:, 3], return_index=True)
    return list(zip(times.tolist(), np.split(facts_of(events), starts[1:]), strict=False))


def next_time(times: np.ndarray, kind: str) -> int:
    """One usual gap after the last of some distinct, rising times."""
    months = times.astype("datetime64[s]").astype("datetime64[M]")
    if kind == DATE and len(times) > 1:
        into_month = times - months.astype("datetime64[s]").astype(np.int64)
        if (into_month == into_month[0]).all():  # months and years differ in length
            month = months[-1] + _usual(np.diff(months.astype(np.int64)))
            return int(month.astype("datetime64[s]").astype(np.int64) + into_month[0])
    return int(times[-1] + _usual(np.diff(times)))


def time_unit(times: np.ndarray) -> float:
    """The scale on which things are forgotten: the usual gap, unless times are finer than facts."""
    return max(float(_usual(np.diff(times))), float(times[-1] - times[0]) / 1000)


def time_text(time: int, kind: str, zone: int | None = None, *, clock: bool = False) -> str:
    """A date at midnight is written as its day, unless its `clock` is asked for."""
    if kind == STEP:
        return str(time)
    text = str(np.datetime64(int(time), "s"))
    if not clock and time % SECONDS_A_DAY == 0:
        return text.partition("T")[0]
    if not zone:
        return text
    hours, minutes = divmod(abs(zone) // 60, 60)
    return f"{text}{'-' if zone < 0 else '+'}{hours:02}:{minutes:02}"


def time_datatype(text: str) -> str:
    """The IRI of the type that a `time_text` has in RDF."""
    return _XSD + ("dateTime" if "T" in text else "date" if "-" in text[1:] else "integer")


def _usual(gaps: np.ndarray) -> int:
    return int(np.sort(gaps)[(len(gaps) - 1) // 2]) if len(gaps) else 1
