"""A reading of some of a question's words, and what all the ways of growing one share."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from kenner.language.asking.forms import (
    Form,
    Named,
)
from kenner.language.asking.matching import Claim, Matches
from kenner.language.asking.question import Question
from kenner.language.asking.schema import Schema
from kenner.language.asking.scoring import WEIGHTS, Features, score
from kenner.language.asking.words import bits, places


@dataclass
class Partial:
    form: Form
    used: int  # the words that it accounts for
    features: Features
    score: float
    suits: np.ndarray  # (directed,) how well each suits its members
    top: int  # the words that say what its members are
    arrivals: tuple[int, ...] = ()  # the directed relations that lead to its members
    steps: tuple[int, ...] = ()  # all that it takes
    depth: int = 0
    unnamed: int = 0  # steps that no word names
    claim: Claim | None = None  # of its last step
    without: Named | None = None  # as in "A but not B"
    names: int = 0  # the words that name nodes
    compared: int = 0  # the places of the comparisons that it makes

    @classmethod
    def start(cls, form: Form, words: int, features: Features, suits: np.ndarray) -> "Partial":
        return cls(form, words, features, WEIGHTS["bias"] + score(features), suits, words)

    def changed(self, **changes: object) -> "Partial":
        other = object.__new__(Partial)  # `dataclasses.replace` took a third of the search's time
        other.__dict__ = self.__dict__ | changes
        return other

    def extended(self, used: int, features: Features, **changes: object) -> "Partial":
        features = tuple([feature for feature in features if feature[1]])
        total = self.score + score(features)
        return self.changed(
            used=self.used | used, features=self.features + features, score=total, **changes
        )


@lru_cache(maxsize=4096)
def distance(words: int, others: int) -> int:
    """How many words lie between the nearest of the two sets."""
    return min((abs(a - b) - 1 for a in places(words) for b in places(others)), default=0)


class Builder:
    def __init__(self, question: Question, matches: Matches, schema: Schema) -> None:
        self.question, self.matches, self.schema, self.nodes = (
            question,
            matches,
            schema,
            schema.nodes,
        )

    def suits(self, source: Partial, directed: int) -> float:
        is_mutual = self.schema.is_mutual[directed // 2]
        return float(max(source.suits[directed], is_mutual * source.suits[directed ^ 1]))

    def skipped(self, used: int, words: int) -> float:
        """How many words that name relations lie between, or cling to the other side."""
        if not used:
            return 0
        question, free = self.question, self.matches.nameable & ~used & ~words
        own, new = places(used), places(words)
        near, far = min(((a, b) for a in own for b in new), key=lambda pair: abs(pair[0] - pair[1]))
        count = (free & bits(min(near, far), max(near, far))).bit_count()
        lead = own[0] - 1 - (question.word(own[0] - 1) == "the")
        if far < own[0]:  # the mother of Ann's friend
            return count + (question.word(own[-1] + 1) == "s" and free >> own[-1] + 2 & 1)
        is_possessed = question.word(own[-1] + 1) == "s" and far == own[-1] + 2
        return count + (
            lead > 0
            and question.word(lead) in ("of", "by")
            and not is_possessed
            and free >> lead - 1 & 1
        )
