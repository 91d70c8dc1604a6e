"""The superlatives and comparisons in a question, such as "tallest" and "over 2 million"."""

import datetime
import re
from collections.abc import Iterator, Sequence
from math import inf, nextafter
from typing import NamedTuple

from kenner.language.asking.forms import Test
from kenner.language.asking.lexicon import DEGREES, LISTS
from kenner.language.asking.words import bits
from kenner.language.english import ENGLISH

_SPELT = "one two three four five six seven eight nine ten".split()  # noqa: SIM905
_SCALES = {"hundred": 1e2, "thousand": 1e3, "k": 1e3, "million": 1e6, "mn": 1e6}
_SCALES |= {"billion": 1e9, "bn": 1e9, "trillion": 1e12}
_EXTREMES = {"most": 1, "maximum": 1, "max": 1, "top": 1, "last": 1, "commonest": 1}
_EXTREMES |= {"least": -1, "fewest": -1, "minimum": -1, "min": -1, "first": -1}
_GRADES = {"more": 1, "less": -1, "fewer": -1}
_TIMES = {"after": ">", "before": "<", "since": ">=", "until": "<=", "prior to": "<"}
_BOUNDS = _TIMES | {"at least": ">=", "at most": "<=", "up to": "<=", "exactly": "=", "only": "="}
_BOUNDS |= dict.fromkeys(["over", "above", "exceeding", "exceeds", "exceed", ">"], ">")
_BOUNDS |= dict.fromkeys(["under", "below", "<"], "<") | {"> =": ">=", "< =": "<=", "=": "="}
_OPEN_ENDS = {"or more": ">=", "or over": ">=", "or fewer": "<=", "or less": "<=", "+": ">="}
_WORDING = {">": "over", "<": "under", ">=": "at least", "<=": "at most", "=": "exactly"}
_DATE_WORDING = {">": "after", "<": "before", ">=": "in or after", "<=": "in or before", "=": "in"}
_ANY_MEASURE = {"big", "large", "small", "high", "low", "great"}  # as in "the highest price"
_EPOCH = datetime.date(1970, 1, 1)


class Number(NamedTuple):
    end: int  # in words
    value: float
    days: tuple[int, int] | None  # the first and the last, if it can be a year or is a date
    text: str


class Comparison(NamedTuple):
    words: int  # those that it accounts for
    at: int  # its measure is named near here
    sign: int = 1
    best: int = 0  # how many, for a superlative
    than: int | None = None  # where the name of what is compared with may start
    operator: str = "="
    numbers: tuple[Number, ...] = ()
    may_count: bool = True
    of_time: bool = False
    of_age: bool = False  # the oldest has the greatest age, but the earliest date
    has_unit: bool = False
    skipped: int = 0

    def test(self, is_date: bool, is_time: bool) -> Test | None:
        """None if its numbers do not suit a date."""
        sign = -self.sign if self.of_age and is_time else self.sign
        if not self.numbers:
            return Test(sign, self.best, self.skipped)
        ends = [n.days if is_date else (n.value, n.value) for n in self.numbers]
        if ends[0] is None or ends[-1] is None or (self.of_age and is_time):
            return None
        first, last = ends[0][0], ends[-1][1]
        if len(ends) == 2:
            return Test(low=first, high=last, text=" to ".join(n.text for n in self.numbers))
        low, high = {
            ">": (nextafter(last, inf), inf),
            "<": (-inf, nextafter(first, -inf)),
            ">=": (first, inf),
            "<=": (-inf, last),
            "=": (first, last),
        }[self.operator]
        wording = (_DATE_WORDING if is_time else _WORDING)[self.operator]
        return Test(low=low, high=high, text=f"{wording} {self.numbers[0].text}")


def comparisons(words: Sequence[str], gaps: Sequence[str]) -> list[Comparison]:
    """`gaps` holds what was typed before each word."""
    numbers = dict(_numbers(words, gaps))
    found = list(_superlatives(words, numbers))
    for start, number in numbers.items():
        taken = any(one.words >> start & 1 for one in found)
        if not taken and (bound := _bound(words, start, number, numbers)):
            found.append(bound)
    for place, word in enumerate(words):
        if place + 1 in numbers:
            continue
        if word == "than" and (graded := _graded(words, place)):
            found.append(graded._replace(than=place + 1))
        elif word in ("after", "before"):
            sign = 1 if word == "after" else -1
            found.append(Comparison(1 << place, place, sign, 0, place + 1, of_time=True))
    return found


def _numbers(words: Sequence[str], gaps: Sequence[str]) -> Iterator[tuple[int, Number]]:
    end = 0
    for start, word in enumerate(words):
        if start < end:
            continue
        if date := _date(
            "".join(g + w for g, w in zip(gaps[start:], words[start:][:3], strict=False))
        ):
            day, end = (date - _EPOCH).days, start + 3
            yield start, Number(end, float("nan"), (day, day), date.isoformat())
        elif word in _SPELT:
            yield start, _scaled(words, start, _SPELT.index(word) + 1.0)
        elif found := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)(k|m|mn|bn)?", word):
            sign = -1 if gaps[start].endswith(" -") else 1
            scale = {**_SCALES, "m": 1e6, "": 1}[found[2] or ""]
            yield start, _scaled(words, start, sign * float(found[1]) * scale)
        elif word == "a" and words[start + 1 : start + 2] and words[start + 1] in _SCALES:
            yield start, _scaled(words, start, 1.0)


def _date(text: str) -> datetime.date | None:
    found = re.search(r"\d{4}-\d\d-\d\d$", text)
    try:
        return datetime.date.fromisoformat(found[0]) if found else None
    except ValueError:
        return None


def _scaled(words: Sequence[str], start: int, value: float) -> Number:
    end = start + 1
    while end < len(words) and words[end] in _SCALES:
        value, end = value * _SCALES[words[end]], end + 1
    if not re.fullmatch(r"[12][0-9]{3}", words[start]) or value != int(words[start]):
        return Number(end, value, None, f"{value:,.12g}")
    first, last = ((datetime.date(int(value), *day) - _EPOCH).days for day in ((1, 1), (12, 31)))
    return Number(end, value, (first, last), words[start])


def _by_adjective(word: str, place: int) -> Comparison:
    plain, sign = DEGREES[word]
    is_aging, is_general = plain in ("old", "young"), plain in _ANY_MEASURE
    is_timed = plain in LISTS["of_time"] and not is_aging
    return Comparison(
        (is_general or is_timed) << place,
        place,
        sign,
        may_count=is_general,
        of_time=is_timed,
        of_age=is_aging,
    )


def _superlatives(words: Sequence[str], numbers: dict[int, Number]) -> Iterator[Comparison]:
    """A comparative without "than" is one too: "which is bigger, A or B?"."""
    for place, word in enumerate(words):
        before, after = words[max(place - 1, 0)], "".join(words[place + 1 : place + 2])
        is_choice = "than" not in words[place:] and "or" in words and before != "or"
        if word in DEGREES and (word.endswith("st") or is_choice):
            found = _by_adjective(word, place)
        elif (word in _EXTREMES and before != "at") or (word in _GRADES and is_choice):
            if word == "top" and any(w.endswith("st") for w in words[place + 1 :]):
                continue
            is_timed = word in ("first", "last") or after in ("recent", "recently")
            taken = bits(
                place, place + 1 + after.startswith(("recent", "common", "popular", "frequent"))
            )
            found = Comparison(taken, place, (_EXTREMES | _GRADES)[word], of_time=is_timed)
        else:
            continue
        # As in "the 5 largest", "top 5", and "which 3 countries have the most".
        for start, number in numbers.items():
            lead = words[start - 1] if start else "the"
            is_near = start < place or (word == "top" and start == place + 1)
            if (
                is_near
                and lead in ("the", "top", "which", "what")
                and number.value in range(1, 1000)
            ):
                taken = found.words | bits(start - (lead == "top"), number.end)
                found = found._replace(words=taken, best=int(number.value))
        if before in ENGLISH["ordinals"][1:] and not found.best:
            rank = ENGLISH["ordinals"].index(before)
            found = found._replace(words=found.words | 1 << place - 1, best=rank + 1, skipped=rank)
        yield found._replace(best=found.best or 1)


def _graded(words: Sequence[str], than: int) -> Comparison | None:
    """From the comparative that this "than" goes with."""
    for place in reversed(range(than)):
        if words[place] in _GRADES:
            return Comparison(1 << place | 1 << than, place, _GRADES[words[place]])
        if words[place] in DEGREES:
            found = _by_adjective(words[place], place)
            return found._replace(words=found.words | 1 << than)
    return None


def _bound(
    words: Sequence[str], start: int, number: Number, numbers: dict[int, Number]
) -> Comparison | None:
    own: tuple[Number, ...] = (number,)
    end = number.end
    before = [" ".join(words[max(start - size, 0) : start]) for size in (2, 1)]
    found = Comparison(0, start)
    if before[1] in ("between", "from") and end + 1 in numbers and words[end] in ("and", "to"):
        found, own = found._replace(words=1 << start - 1), (number, numbers[end + 1])
        end = own[1].end
    elif before[1] == "than" and (graded := _graded(words, start - 1)):
        found = graded._replace(operator=">" if graded.sign > 0 else "<")
    elif said := next((text for text in before if text in _BOUNDS), None):
        taken = bits(start - len(said.split()), start)
        found = Comparison(taken, start, operator=_BOUNDS[said], of_time=said in _TIMES)
    elif said := next(
        (t for t in _OPEN_ENDS if t.split() == [*words[end:]][: len(t.split())]), None
    ):
        found, end = found._replace(operator=_OPEN_ENDS[said]), end + len(said.split())
    elif words[start] in ("one", "a"):
        return None
    last = end
    while last < len(words) and words[last] in LISTS["units"]:
        last += 1
    taken = found.words | bits(start, last)
    return found._replace(words=taken, numbers=own, has_unit=last > end)
