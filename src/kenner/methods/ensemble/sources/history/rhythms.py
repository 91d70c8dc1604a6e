"""A timeline's series with the cycles that they follow, and what those expect of a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kenner.graph.past import Past
from kenner.graph.timeline import Timeline
from kenner.io.schema import Record
from kenner.methods.ensemble.sources.history.cycles import CYCLES, Cycles, Grain, Shape
from kenner.methods.ensemble.sources.history.periods import find_cycles
from kenner.methods.ensemble.sources.history.series import Series, judge, windows

# A series is the times of one fact; of any answer to a query, however many; or of each answer.
FACTS, QUERIES, VOLUMES = "facts", "queries", "volumes"
Periods = dict[str, Cycles]  # by the kind of series
PERIODS: Record[Periods] = Record(dict, dict.fromkeys((FACTS, QUERIES, VOLUMES), CYCLES))
_LEAST_LIFT = 1e-3
_LONGEST_WAIT = 400  # slots, until the next time at which anything is due
_RARE, _USUAL = 0.25, 0.75  # lifts


def find_periods(line: Timeline, grains: list[Grain], end: float) -> Periods | None:
    """From the events before `end`. None if nothing in them keeps time."""
    periods = {}
    for kind in PERIODS.keys:
        wanted = (line.time < end) & ((line.directed % 2 == 0) | (kind == VOLUMES))
        periods[kind] = find_cycles(*_events(line, kind, wanted), grains)
    return periods if any(any(cycles.values()) for cycles in periods.values()) else None


def longest_period(periods: Periods) -> float:
    """As a time. A series' own gap is taken for thirty slots."""
    return max(
        grain.length * (30 if cycle.shape is Shape.GAP else cycle.period)
        for cycles in periods.values()
        for grain, own in cycles.items()
        for cycle in own
    )


def query_keys(line: Timeline, entity: np.ndarray, directed: np.ndarray) -> np.ndarray:
    return np.asarray(entity, np.int64) * (len(line.first_of_relation) - 1) + directed


def fact_keys(line: Timeline, queries: np.ndarray, answers: np.ndarray | int) -> np.ndarray:
    """From the keys of their queries."""
    return queries * (len(line.first_of_entity) - 1) + answers


def _events(line: Timeline, kind: str, wanted: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
    """Keys and times, sorted by both."""
    keys = query_keys(line, line.source[wanted], line.directed[wanted])
    if kind == FACTS:
        keys = fact_keys(line, keys, line.target[wanted])
    order = np.argsort(keys, kind="stable")
    keys, times = keys[order], line.time[wanted][order]
    if kind == QUERIES:
        distinct = (np.diff(keys, prepend=-1) != 0) | (np.diff(times, prepend=0) != 0)
        return keys[distinct], times[distinct]
    return keys, times


class Outlook(NamedTuple):
    """What the cycles say of some series at one time. Each is (series,)."""

    expected: np.ndarray  # events in a slot of the finest grain
    log_lift: np.ndarray
    trust: np.ndarray  # the probability that it follows a cycle at all


class Verdict(NamedTuple):
    """One grain's part in an outlook."""

    grain: Grain
    known: int  # the last slot that counts
    ranges: np.ndarray  # (series, 2) of cells
    rate: np.ndarray  # (series,) the mean number of events in a slot
    posterior: np.ndarray  # (cycles, series)
    lifts: np.ndarray  # (cycles, series)


class Rhythm:
    """The series of one kind. They are numbered by their place in `keys`."""

    def __init__(self, keys: np.ndarray, times: np.ndarray, cycles: Cycles) -> None:
        self.keys, self.cycles = keys[np.diff(keys, prepend=-1) != 0], cycles
        self.series = {grain: Series.of(keys, grain.slots(times)) for grain in cycles}
        self._phases = {
            grain: [cycle.phases(self.series[grain].slot) for cycle in own]
            for grain, own in cycles.items()
        }

    def numbers(self, keys: np.ndarray) -> np.ndarray:
        """-1 for a key that has no events."""
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[places] == keys, places, -1)

    def outlook_by_key(self, past: Past, keys: np.ndarray) -> np.ndarray:
        """(keys, 3), with the columns of an `Outlook`; zeros for a key that has no events."""
        numbers, which = np.unique(self.numbers(keys), return_inverse=True)
        table = np.zeros((len(numbers), len(Outlook._fields)))
        table[numbers >= 0] = np.column_stack(self.outlook(past, numbers[numbers >= 0]))
        return table[which]

    def outlook(self, past: Past, numbers: np.ndarray) -> Outlook:
        """The cycles of one grain are rivals, and those of different grains multiply."""
        verdicts = list(self.verdicts(past, numbers))
        lift, doubt = np.ones(len(numbers)), np.ones(len(numbers))
        for verdict in verdicts:
            lift *= 1 + (verdict.posterior * (verdict.lifts - 1)).sum(axis=0)
            doubt *= 1 - verdict.posterior.sum(axis=0)
        return Outlook(verdicts[0].rate * lift, np.log(lift.clip(_LEAST_LIFT)), 1 - doubt)

    def verdicts(self, past: Past, numbers: np.ndarray) -> Iterator[Verdict]:
        times = np.array([past.last_known, past.end, past.now])
        for grain, cycles in self.cycles.items():
            series, (last, end, now) = self.series[grain], grain.slots(times).tolist()
            # Nothing is known of the slots after the last event, and the running one is not over.
            known = min(last, end - 1)
            ranges, events = windows(series, numbers, known)
            start = series.slot[ranges[:, 0]]
            span = np.where(events > 0, known - start + 1, 1)
            evidence, lifts = judged = np.empty((2, len(cycles), len(numbers)))
            for i, (cycle, phases) in enumerate(zip(cycles, self._phases[grain], strict=True)):
                judged[:, i] = judge(cycle, series, phases, ranges, known, now)
            shares = np.array([cycle.share for cycle in cycles])
            top = evidence.max(axis=0, initial=0)
            odds = shares[:, None] * np.exp(evidence - top)
            posterior = odds / (odds.sum(axis=0) + (1 - shares.sum()) * np.exp(-top) + 1e-300)
            # A timetable is not trusted much further ahead than it has been seen to hold.
            posterior *= (events > 0) / (1 + ((now - known - 1) / (2 * span)) ** 2)
            yield Verdict(grain, known, ranges, events / span, posterior, lifts)


@dataclass(frozen=True, eq=False)
class Rhythms:
    facts: Rhythm
    queries: Rhythm
    volumes: Rhythm

    @classmethod
    def of(cls, line: Timeline, periods: Periods) -> "Rhythms":
        return cls(
            **{kind: Rhythm(*_events(line, kind, slice(None)), periods[kind]) for kind in periods}
        )


def next_due(cycles: Cycles, past: Past) -> int:
    """`past.now`, unless the graph rests then, as on a Sunday: then its next working time."""
    grain, times = next(iter(cycles)), np.unique(past.timeline.time)
    whole = Rhythm(np.zeros(len(times), np.int64), times, cycles)

    def lift(time: int) -> float:
        outlook = whole.outlook(past._replace(end=time, now=time), np.zeros(1, np.int64))
        return float(np.exp(outlook.log_lift[0]))

    if lift(past.now) > _RARE:
        return past.now
    later = grain.starts(grain.slots(past.last_known) + np.arange(1, _LONGEST_WAIT)).tolist()
    return next((time for time in later if lift(time) > _USUAL), past.now)
