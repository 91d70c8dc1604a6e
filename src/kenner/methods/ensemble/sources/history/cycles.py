"""The calendar's vocabulary: a grain cuts time into slots, and a cycle gives each slot a phase."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from kenner.graph.times import (
    DATE,
    FIRST_UNIX_TIME,
    SECONDS_A_DAY,
    Precision,
    precision_of,
    time_unit,
)
from kenner.io.schema import Record, Via

DAYS_A_MONTH = 365.25 / 12
LONGEST_PERIOD = 1000
_LAST_UNIX_TIME = 10**10


class Grain(Enum):
    """Each has NumPy's code for it, its mean length as a time, and its longest period in slots."""

    STEP = "", 1, LONGEST_PERIOD
    MINUTE = "m", 60, 60
    HOUR = "h", 3600, 24
    DAY = "D", SECONDS_A_DAY, 200
    MONTH = "M", DAYS_A_MONTH * SECONDS_A_DAY, 24
    YEAR = "Y", 12 * DAYS_A_MONTH * SECONDS_A_DAY, 12

    def __init__(self, code: str, length: float, longest: int) -> None:
        self.dtype, self.length, self.longest = f"datetime64[{code}]", length, longest

    def slots(self, times: np.ndarray | int) -> np.ndarray:
        return self._convert(times, "datetime64[s]", self.dtype)

    def starts(self, slots: np.ndarray | int) -> np.ndarray:
        return self._convert(slots, self.dtype, "datetime64[s]")

    def _convert(self, values: np.ndarray | int, given: str, wanted: str) -> np.ndarray:
        own = np.asarray(values, np.int64)
        return own if self is Grain.STEP else own.view(given).astype(wanted).view(np.int64)


def grains_of(times: np.ndarray, kind: str) -> list[Grain]:
    """Those in which some distinct, rising times can have periods, the finest first."""
    are_unix_seconds = FIRST_UNIX_TIME <= times[0] < times[-1] - 2 * SECONDS_A_DAY < _LAST_UNIX_TIME
    if kind != DATE and not are_unix_seconds:
        return [Grain.STEP]
    precision = precision_of(times)
    if precision == Precision.MONTH:
        return [Grain.MONTH if (Grain.MONTH.slots(times) % 12).any() else Grain.YEAR]
    if precision == Precision.DAY:
        return [Grain.DAY, Grain.MONTH]
    minutes = [Grain.MINUTE] if time_unit(times) < Grain.HOUR.length else []
    return [*minutes, Grain.HOUR, Grain.DAY, Grain.MONTH]


class Shape(Enum):
    FIXED = "fixed"  # every so many slots
    DATE = "date"  # the 15th of a month
    DATE_FROM_END = "date_from_end"  # its last day
    WEEKDAY = "weekday"  # its second Tuesday
    WEEKDAY_FROM_END = "weekday_from_end"  # its last Friday
    GAP = "gap"  # no phases: each series keeps a gap of its own


MONTHLY = (Shape.DATE, Shape.DATE_FROM_END, Shape.WEEKDAY, Shape.WEEKDAY_FROM_END)


@dataclass(frozen=True)
class Cycle:
    shape: Shape
    period: float = 1.0  # in slots
    concentration: float = 1.0  # of the Dirichlet prior on phases: low if series keep to a few
    share: float = 1.0  # of the series, that follow it

    def __post_init__(self) -> None:
        in_range = 1 <= self.period <= LONGEST_PERIOD and 0 <= self.share <= 1
        if not (in_range and self.concentration > 0):
            raise ValueError("a cycle holds numbers that are out of range")

    def phases(self, slots: np.ndarray | int) -> np.ndarray:
        """Whole numbers from 0, in the shape of `slots`."""
        slots = np.asarray(slots, np.int64)
        if self.shape not in MONTHLY:
            return np.asarray(slots % int(self.period), np.int16)
        months = Grain.MONTH.slots(slots * SECONDS_A_DAY)
        if self.shape in (Shape.DATE, Shape.WEEKDAY):
            days = slots - Grain.MONTH.starts(months) // SECONDS_A_DAY
        else:
            days = Grain.MONTH.starts(months + 1) // SECONDS_A_DAY - 1 - slots
        if self.shape in (Shape.WEEKDAY, Shape.WEEKDAY_FROM_END):
            days = days // 7 * 7 + slots % 7
        return np.asarray(days, np.int16)


Cycles = dict[Grain, list[Cycle]]  # the finest grain comes first, even if it has no cycle


def _read(saved: dict[str, list[Cycle]]) -> Cycles:
    cycles = {grain: saved[name] for grain in Grain if (name := grain.name.lower()) in saved}
    if not 0 < len(cycles) == len(saved):
        raise ValueError("its cycles count in no known unit of time")
    return cycles


_CYCLE = Record(
    Cycle,
    {
        "shape": Via(str, Shape, lambda shape: shape.value),
        "period": float,
        "concentration": float,
        "share": float,
    },
)
CYCLES = Via(
    {str: [_CYCLE]}, _read, lambda cycles: {own.name.lower(): cycles[own] for own in cycles}
)
