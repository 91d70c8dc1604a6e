"""Finding the cycles that a graph's series follow: a mixture, grown while it gains."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kenner.methods.ensemble.sources.history.cycles import (
    DAYS_A_MONTH,
    MONTHLY,
    Cycle,
    Cycles,
    Grain,
    Shape,
)
from kenner.methods.ensemble.sources.history.series import Series, judge, windows

_FEWEST_CELLS, _MOST_CELLS, _MOST_SERIES = 3, 30_000, 2000  # of a series; of the sample
_ALWAYS_TRIED, _PEAKS = 31, 8  # periods up to this; longer ones from the autocorrelation
_CORRELATED_SERIES, _CORRELATED_SLOTS = 64, 4096
_SHARES = np.array([0.003, 0.02, 0.1, 0.3, 0.6, 0.95])
_MOST_CYCLES = 12  # in one grain
# The least gain in nats, in all and for each cell. A faint cycle costs time and adds nothing.
_OF_ALL, _OF_ALL_A_CELL = 8.0, 0.02
_OF_ONE, _OF_ONE_A_CELL = 15.0, 0.5  # or else, of one series alone


def find_cycles(keys: np.ndarray, times: np.ndarray, grains: list[Grain]) -> Cycles:
    """From events that are sorted by their series' key and their time."""
    found = {grain: _mixture(Series.of(keys, grain.slots(times)), grain) for grain in grains}
    return {grain: own for grain, own in found.items() if own or grain is grains[0]}


def _mixture(series: Series, grain: Grain) -> list[Cycle]:
    known, series = int(series.slot.max()), _sample(series)
    if not len(series.slot):
        return []
    ranges, _ = windows(series, np.arange(len(series.first) - 1), known)
    tried, rows = [], []
    for cycle in _candidates(series, grain, known):
        phases = cycle.phases(series.slot)
        for concentration in (0.5, cycle.period / 2, 4 * cycle.period):
            tried.append(replace(cycle, concentration=concentration))
            rows.append(judge(tried[-1], series, phases, ranges, known, known + 1)[0])
    evidence = np.array(rows)  # (cycles, series)
    # Some long lag always joins two runs of events, and that is one coincidence, not many.
    evidence[[cycle.period > _ALWAYS_TRIED for cycle in tried]] /= _run_lengths(series)
    cells = ranges[:, 1] - ranges[:, 0]
    of_all = max(_OF_ALL * _togetherness(series), _OF_ALL_A_CELL * cells.sum())
    of_one = np.maximum(_OF_ONE + np.log(len(cells)), _OF_ONE_A_CELL * cells)

    chosen: list[Cycle] = []
    so_far = np.zeros(len(ranges))  # each series' evidence for the mixture
    while len(chosen) < _MOST_CYCLES:
        ahead = evidence - so_far
        mixed = np.array([np.logaddexp(np.log1p(-own), np.log(own) + ahead) for own in _SHARES])
        gains = mixed.sum(axis=2)  # (shares, cycles)
        gains[(gains < of_all) & (ahead < of_one).all(axis=1)] = 0
        place, best = np.unravel_index(gains.argmax(), gains.shape)
        if gains[place, best] <= 0:
            break
        share = float(_SHARES[place])
        chosen = [replace(cycle, share=cycle.share * (1 - share)) for cycle in chosen]
        chosen.append(replace(tried[best], share=share))
        so_far += mixed[place, best]
        evidence[best] = -np.inf
    return chosen


def _sample(series: Series) -> Series:
    sizes = np.diff(series.first)
    drawn = np.random.default_rng(0).permutation(np.flatnonzero(sizes >= _FEWEST_CELLS))
    # Long series must not leave too few to show a cycle that only some follow.
    lengths = sizes[drawn].clip(max=_MOST_CELLS // 200)
    kept = np.zeros(len(sizes), bool)
    kept[drawn[lengths.cumsum() <= _MOST_CELLS][:_MOST_SERIES]] = True
    cells = np.repeat(kept, sizes)
    return Series(np.append(0, sizes[kept].cumsum()), series.slot[cells], series.events[cells])


def _run_lengths(series: Series) -> np.ndarray:
    """(series,) how many slots in a row each has events, on average."""
    opens = np.diff(series.slot, prepend=0) != 1
    opens[series.first[:-1]] = True
    return np.asarray(np.diff(series.first) / np.add.reduceat(opens, series.first[:-1], dtype=int))


def _togetherness(series: Series) -> float:
    """How many series move as one, and so share one coincidence: the slots' index of dispersion."""
    slots, totals = np.unique(series.slot, return_counts=True)
    mean = totals.sum() / (slots[-1] - slots[0] + 1)
    return max(float(totals @ totals / totals.sum() - mean), 1.0)


def _candidates(series: Series, grain: Grain, known: int) -> Iterator[Cycle]:
    longest = min(grain.longest, int((known - series.slot.min()) / 1.5))
    for period in (*range(2, min(longest, _ALWAYS_TRIED) + 1), *_peaks(series, longest)):
        yield Cycle(Shape.FIXED, period)
    if grain is Grain.DAY:
        yield from (Cycle(shape, DAYS_A_MONTH) for shape in MONTHLY)
    yield Cycle(Shape.GAP)


def _peaks(series: Series, longest: int) -> list[int]:
    """The long lags at which the busiest series are most like themselves."""
    if longest <= _ALWAYS_TRIED:
        return []
    power = np.zeros(_CORRELATED_SLOTS + 1)
    for number in np.argsort(-np.diff(series.first), kind="stable")[:_CORRELATED_SERIES]:
        slots = series.slot[series.first[number] : series.first[number + 1]]
        ages = slots[-1] - slots
        happened = np.bincount(ages[ages < _CORRELATED_SLOTS])
        power += np.abs(np.fft.rfft(happened - happened.mean(), 2 * _CORRELATED_SLOTS)) ** 2
    alike, lags = np.fft.irfft(power), np.arange(_ALWAYS_TRIED + 1, longest + 1)
    peaks = lags[(alike[lags] > alike[lags - 1]) & (alike[lags] >= alike[lags + 1])]
    return [int(lag) for lag in peaks[np.argsort(-alike[peaks], kind="stable")[:_PEAKS]]]
