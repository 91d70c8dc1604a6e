"""Exact match, F1 and recall, as question answering reports them."""

import re
import string
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePath

import numpy as np
from scipy.optimize import linear_sum_assignment

from kenner.language.library.units import Unit, tidy

_NO_MARKS = str.maketrans("", "", string.punctuation)


def normalised(answer: str) -> str:
    """In lower case, without punctuation and articles."""
    return " ".join(re.sub(r"\b(a|an|the)\b", " ", answer.lower().translate(_NO_MARKS)).split())


def token_f1(given: str, right: str) -> float:
    """A yes or a no gets no part credit, as in HotpotQA."""
    given, right = normalised(given), normalised(right)
    if given == right or {given, right} & {"yes", "no"}:
        return float(given == right)
    shared = (Counter(given.split()) & Counter(right.split())).total()
    return 2 * shared / (len(given.split()) + len(right.split()))


def exact_and_f1(given: Sequence[str], right: Sequence[str]) -> tuple[float, float]:
    """Lists are aligned one to one. Two empty ones agree that there is no answer."""
    if not given or not right:
        return (1.0, 1.0) if not given and not right else (0.0, 0.0)
    table = np.array([[token_f1(one, other) for other in right] for one in given])
    f1 = table[linear_sum_assignment(table, maximize=True)].sum() / max(table.shape)
    return float(sorted(map(normalised, given)) == sorted(map(normalised, right))), float(f1)


def names_of(unit: Unit) -> set[str]:
    """What an example's `evidence` may call a unit."""
    file = PurePath(unit.file).name
    return {unit.title, unit.heading, unit.within, file, f"{file}, {unit.place}"} - {""}


def recall(ranking: Iterable[Unit], evidence: Sequence[str], count: int) -> float:
    """The share of `evidence` in the first `count`. A table or a titled text counts once."""
    groups: dict[tuple[str, str, str], set[str]] = {}
    for unit in ranking:
        key = (unit.file, unit.heading, unit.place if unit.place.startswith("page") else "")
        groups.setdefault(key, set()).update(names_of(unit))
    found = set().union(*list(groups.values())[:count])
    return float(np.mean([tidy(name) in found for name in evidence]))


def holds(text: str, answers: Sequence[str]) -> bool:
    plain = f" {normalised(text)} "
    return any(f" {normalised(answer)} " in plain for answer in answers)
