"""How long a deadline is, such as "3 days", and when it runs out."""

import re
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import polars as pl

from kenner.graph.times import DATE, SECONDS_A_DAY
from kenner.io.readers.event_logs.instants import A_SECOND
from kenner.support.errors import InputError

_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": SECONDS_A_DAY, "week": 604_800}
_MONTHS = {"month": 1, "year": 12}
_WORKING_DAY, _STEP = "working day", "step"
_SPELLINGS = {
    **{unit: unit for unit in (*_SECONDS, *_MONTHS, _WORKING_DAY, _STEP)},
    **{"": _STEP, "s": "second", "sec": "second", "min": "minute", "h": "hour", "hr": "hour"},
    **{"d": "day", "calendar day": "day", "w": "week", "business day": _WORKING_DAY},
}
_COUNTS = {"a": 1, "an": 1} | {
    word: number
    for number, word in enumerate("one two three four five six seven eight nine ten".split(), 1)  # noqa: SIM905
}
_LENGTH = re.compile(rf"(\d{{1,12}}(?:\.\d{{1,6}})?|(?:{'|'.join(_COUNTS)})(?= )) ?(.*)")
_LONGEST = 1000 * 365 * SECONDS_A_DAY


@dataclass(frozen=True)
class Duration:
    count: Fraction
    unit: str

    @classmethod
    def of(cls, text: str) -> "Duration":
        found = _LENGTH.fullmatch(" ".join(text.lower().split()))
        unit = found and (_SPELLINGS.get(found[2]) or _SPELLINGS.get(found[2].removesuffix("s")))
        if not found or not unit:
            raise InputError(
                f"'within {text:.40}' is no deadline. Give a number and one of: seconds, minutes, "
                "hours, days, working days, weeks, months, years."
            )
        count = Fraction(_COUNTS.get(found[1], found[1]))
        if unit not in _SECONDS and count.denominator != 1:
            raise InputError(f"'within {text}' needs a whole number of {unit}s.")
        seconds = _SECONDS.get(unit) or SECONDS_A_DAY * (30 * _MONTHS.get(unit, 0) or 1)
        if unit != _STEP and count * seconds > _LONGEST:
            raise InputError(f"'within {text}' is over the limit of 1,000 years.")
        return cls(count, unit)

    def __str__(self) -> str:
        return f"{float(self.count):.12g} {self.unit}{'s' * (self.count != 1)}"

    def after(self, clock: np.ndarray, kind: str) -> np.ndarray:
        """The last time that is still within it, by the same clock."""
        if kind != DATE:
            if self.unit != _STEP:
                raise InputError(
                    f"the times are whole numbers, which have no {self.unit}s. Write the deadline "
                    f"in their unit, as 'within {float(self.count):g}'."
                )
            return clock + int(self.count)
        if self.unit == _STEP:
            raise InputError(f"give the deadline a unit, as in 'within {self.count} days'.")
        if self.unit in _SECONDS:
            length, a_day = (
                int(self.count * _SECONDS[self.unit] * A_SECOND),
                SECONDS_A_DAY * A_SECOND,
            )
            if length % a_day and not (clock % a_day).any():
                raise InputError(f"the events have no times of day, so {self} cannot be checked.")
            return clock + length
        dates = pl.Series(clock).cast(pl.Datetime("us")).dt
        if self.unit == _WORKING_DAY:
            later = dates.add_business_days(int(self.count), roll="backward")
        else:
            later = dates.offset_by(f"{self.count * _MONTHS[self.unit]}mo")
        return np.maximum(later.cast(pl.Int64).to_numpy(), clock)
