"""How well a cycle fits a series of events, and what it then expects of a later slot.

*Evidence* is the log Bayes factor against an even rate. *Lift* is the rate that is expected in
the asked slot, over the series' mean rate.
"""

import math
from typing import NamedTuple

import numpy as np

from kenner.methods.ensemble.sources.history.cycles import Cycle, Shape
from kenner.support.parallel import inner, kernel

_MOST_CELLS = 1000  # of a series, the latest
_KEPT_A_TURN = 0.5 ** (1 / 6)  # so that a changed timetable takes over
_MONTHLY_PHASES = 35
_DOUBT = 4.0  # degrees of freedom, for the prior that each cell is one burst
_GAPS = 15  # the latest, whose median is the typical gap
_STRAY, _SKIPPED, _LEAST_SPREAD = 0.05, 0.1, 0.3  # shares of events, of due times; in slots


class Series(NamedTuple):
    """Each series' cells, [first[s], first[s + 1]): the slots in which it has events, rising."""

    first: np.ndarray  # (series + 1,)
    slot: np.ndarray  # (cells,) int64
    events: np.ndarray  # (cells,) float64

    @classmethod
    def of(cls, keys: np.ndarray, slots: np.ndarray) -> "Series":
        """From events that are sorted by key and slot."""
        opens = np.diff(keys, prepend=-1) != 0
        cells = np.flatnonzero(opens | (np.diff(slots, prepend=0) != 0))
        first = np.append(np.flatnonzero(opens[cells]), len(cells))
        return cls(first, slots[cells], np.diff(cells, append=len(keys)).astype(float))


@kernel
def windows(series: Series, numbers: np.ndarray, known: int) -> tuple[np.ndarray, np.ndarray]:
    """(n, 2) the range of each one's latest cells up to the slot `known`, and (n,) their events."""
    ranges, events = np.empty((len(numbers), 2), np.int64), np.empty(len(numbers))
    for i, number in enumerate(numbers):
        low, high = series.first[number], series.first[number + 1]
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if series.slot[middle] <= known else (low, middle)
        ranges[i, 0], ranges[i, 1], events[i] = max(series.first[number], low - _MOST_CELLS), low, 0
        for cell in range(ranges[i, 0], low):
            events[i] += series.events[cell]
    return ranges, events


def judge(
    cycle: Cycle, series: Series, phases: np.ndarray, ranges: np.ndarray, known: int, now: int
) -> np.ndarray:
    """(2, n): evidence and lift. `phases` are the cells', and the slot `now` follows `known`."""
    out = np.repeat([[0.0], [1.0]], len(ranges), axis=1)
    if cycle.shape is Shape.GAP:
        _by_gap(series.slot, ranges, known, now, out)
    else:
        sums = np.zeros((4, max(int(cycle.period), _MONTHLY_PHASES)))
        numbers = float(cycle.period), float(cycle.concentration)
        _by_phase(series, phases, ranges, known, now, int(cycle.phases(now)), *numbers, sums, out)
    return out


@kernel
def _by_phase(
    series: Series,
    phases: np.ndarray,
    ranges: np.ndarray,
    known: int,
    now: int,
    phase_now: int,
    period: float,
    concentration: float,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    """A Dirichlet-multinomial model of the phases. `sums` is zeroed scratch, (4, phases)."""
    events, squares, cells, turns = sums[0], sums[1], sums[2], sums[3]
    slack = 0.5 if period == int(period) else 2.5  # months differ in length
    last_due = now - math.ceil((now - known - slack) / period) * period
    for i in range(len(ranges)):
        low, high = ranges[i, 0], ranges[i, 1]
        if low == high:
            continue
        start = series.slot[low]
        total, all_squares, faded = 0.0, 0.0, 0.0
        for cell in range(low, high):
            slot, count, phase = series.slot[cell], series.events[cell], phases[cell]
            if not cells[phase]:
                before, after = (slot - start + slack) / period, (known - slot + slack) / period
                turns[phase] = int(before) + int(after) + 1
            events[phase] += count
            squares[phase] += count * count
            cells[phase] += 1
            total, all_squares = total + count, all_squares + count * count
            if phase == phase_now:
                faded += count * _KEPT_A_TURN ** max((last_due - slot) / period, 0.0)

        # Events that come in bursts count for less: by Pearson's dispersion within the phases.
        pearson, freedom = _DOUBT * all_squares / total, _DOUBT
        for cell in range(low, high):
            phase = phases[cell]
            if cells[phase]:
                turns[phase], cells[phase] = max(turns[phase], cells[phase]), 0
                pearson += squares[phase] * turns[phase] / events[phase] - events[phase]
                freedom += turns[phase] - 1
        burst, span = max(pearson / freedom, 1.0), known - start + 1

        evidence = math.lgamma(concentration) - math.lgamma(concentration + total / burst)
        for cell in range(low, high):
            phase = phases[cell]
            if events[phase]:
                exposure, count = turns[phase] / span, events[phase] / burst
                prior = concentration * exposure
                evidence += math.lgamma(prior + count) - math.lgamma(prior)
                evidence -= count * math.log(exposure)
                events[phase], squares[phase] = 0, 0
        # A first turn can only show that events cluster, not that they return.
        out[0, i] = evidence * min(max(span / period - 1, 0.0), 1.0)

        n_due = max(math.floor((last_due - start + slack) / period) + 1, 0)
        due = (1 - _KEPT_A_TURN**n_due) / (1 - _KEPT_A_TURN)
        prior = burst * concentration / period
        out[1, i] = (faded + prior) / (due * total / span + prior)


@kernel
def typical_gap(slots: np.ndarray) -> tuple[float, float]:
    """The mean and the spread of the latest gaps, of which a long one may be several."""
    gaps = range(max(len(slots) - _GAPS, 1), len(slots))
    median = np.inf
    for i in gaps:
        within = 0
        for j in gaps:
            within += slots[j] - slots[j - 1] <= slots[i] - slots[i - 1]
        if 2 * within >= len(gaps):
            median = min(median, slots[i] - slots[i - 1])
    length, turns, strayed = 0.0, 0, 0.0
    for i in gaps:
        length += slots[i] - slots[i - 1]
        turns += int((slots[i] - slots[i - 1]) / median + 0.5)
    mean = length / turns
    for i in gaps:
        own = max(int((slots[i] - slots[i - 1]) / mean + 0.5), 1)
        strayed += abs(slots[i] - slots[i - 1] - own * mean) / math.sqrt(own)
    # 1.25 mean deviations are one standard deviation.
    return mean, max(1.25 * strayed / max(len(gaps) - 1, 1), _LEAST_SPREAD)


@kernel
def _by_gap(slots: np.ndarray, ranges: np.ndarray, known: int, now: int, out: np.ndarray) -> None:
    """A renewal process with normal gaps, in which an event is sometimes skipped."""
    for i in range(len(ranges)):
        own = slots[ranges[i, 0] : ranges[i, 1]]
        if len(own) < 3:
            continue
        gap, spread = typical_gap(own)
        if gap < 2 or spread > gap / 2:
            continue
        out[0, i] = -math.log(gap) - 1  # the price of choosing the gap and its spread
        for cell in range(1, len(own)):
            out[0, i] += math.log(_renewal_lift(own[cell] - own[cell - 1], 0, gap, spread))
        waited = known - own[-1]
        missed = max(waited / gap - 1.5, 0.0)
        out[1, i] = _renewal_lift(now - own[-1], waited, gap, spread) * 0.7 ** min(missed, 20.0)


@inner
def _renewal_lift(age: int, waited: int, gap: float, spread: float) -> float:
    """At `age` slots after the last event, when none came in the first `waited`."""
    chance, nearest = 0.0, int(age / gap + 0.5)
    for turn in range(max(nearest - 1, 1), nearest + 2):
        late, width = age - turn * gap, spread * math.sqrt(turn)
        own = (1 - _SKIPPED) * (_above(late - 0.5, width) - _above(late + 0.5, width))
        if turn == 1:
            own /= _SKIPPED + (1 - _SKIPPED) * _above(waited + 0.5 - gap, spread)
        chance += own
    return _STRAY + (1 - _STRAY) * gap * chance


@inner
def _above(value: float, spread: float) -> float:
    return 0.5 * math.erfc(value / (spread * math.sqrt(2)))
