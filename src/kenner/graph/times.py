"""Dated facts as *events*: (n, 4) int64 rows of head, relation, tail and time, sorted by time.

A time is seconds since 1970 in UTC if the graph counts in dates, and else a whole number.
"""

from typing import Literal

import numpy as np

from kenner.graph.facts import as_frame, as_rows

DATE, STEP = "date", "step"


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


def time_text(time: int, kind: str) -> str:
    if kind == STEP:
        return str(time)
    return str(np.datetime64(int(time), "s")).removesuffix("T00:00:00")


def _usual(gaps: np.ndarray) -> int:
    return int(np.sort(gaps)[(len(gaps) - 1) // 2]) if len(gaps) else 1
