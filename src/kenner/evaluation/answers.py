"""Exact match, F1 and recall, as question answering reports them."""

import re
import string
from collections import Counter
from collections.abc import Sequence, Set
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


class AnswerFigures:
    """A dataclass of figures, in which `recall_at_5` is shown as `recall@5`."""

    def to_dict(self) -> dict[str, Any]:
        return {name.replace("_at_", "@"): value for name, value in vars(self).items()}


def normalised(answer: str) -> str:
    """In lower case, without punctuation and articles, as in SQuAD."""
    plain = answer.lower().translate(_NO_PUNCTUATION)
    return " ".join(re.sub(r"\b(a|an|the)\b", " ", plain).split())


def token_f1(given: str, right: str) -> float:
    """A yes or a no gets no part credit, as in HotpotQA."""
    given, right = normalised(given), normalised(right)
    if given == right or {given, right} & {"yes", "no"}:
        return float(given == right)
    shared = (Counter(given.split()) & Counter(right.split())).total()
    return 2 * shared / (len(given.split()) + len(right.split()))


def set_f1(given: Set[Any], right: Set[Any]) -> float:
    return 2 * len(given & right) / max(len(given) + len(right), 1)


def exact_and_f1(given: Sequence[str], right: Sequence[str]) -> tuple[float, float]:
    """Lists are aligned one to one. Two empty ones agree that there is no answer."""
    if not given or not right:
        return (1.0, 1.0) if not given and not right else (0.0, 0.0)
    table = np.array([[token_f1(one, other) for other in right] for one in given])
    f1 = table[linear_sum_assignment(table, maximize=True)].sum() / max(table.shape)
    return float(sorted(map(normalised, given)) == sorted(map(normalised, right))), float(f1)


def contains_answer(text: str, answers: Sequence[str]) -> bool:
    plain = f" {normalised(text)} "
    return any(f" {normalised(answer)} " in plain for answer in answers)


def evidence_recall(ranking: Sequence[Set[str]], evidence: Sequence[str], count: int) -> float:
    """The share of `evidence` that names one of the first `count`. Each has a set of names."""
    found = set[str]().union(*ranking[:count])
    return float(np.mean([name in found for name in evidence]))
