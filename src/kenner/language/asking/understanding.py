"""Choosing among a question's readings, of which "the graph cannot answer this" is one."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from kenner.language.asking.accounting import Reading
from kenner.language.asking.execution import Execution
from kenner.language.asking.forms import Asks, Named, Step, within
from kenner.language.asking.parser import Parsed, Parser
from kenner.language.asking.recalling import recalled
from kenner.language.asking.scoring import score

SURE = 0.7  # the least probability of a reading that is answered
_TRIED, _MARGIN = 10, 7.0  # readings that are run, and how far below the best they may score


class Meaning(NamedTuple):
    reading: Reading
    probability: float  # of all the readings that come to the same


def meanings(parser: Parser, parsed: Parsed, execution: Execution) -> list[Meaning]:
    """The likeliest first. What their probabilities leave is the chance that none is right."""
    readings = tried(parser, parsed, execution)
    shares = softmax([0, *(reading.score for reading in readings)])[1:]
    found: dict[Hashable, Meaning] = {}
    for reading, share in zip(readings, shares.tolist(), strict=True):
        first = found.get(key := outcome(reading, execution), Meaning(reading, 0))
        found[key] = Meaning(first.reading, first.probability + share)
    return sorted(found.values(), key=lambda meaning: -meaning.probability)


def tried(parser: Parser, parsed: Parsed, execution: Execution) -> list[Reading]:
    """The best readings, scored again once they have been run."""
    readings = recalled(parser, parsed) if parser.book else parsed.readings
    found = []
    for reading in readings[:_TRIED]:
        if reading.score < readings[0].score - _MARGIN:
            break
        is_empty = not execution.members(reading.form).any()
        is_unnamed = any(name in ("unnamed", "unnamed_value") for name, _ in reading.features)
        more = (
            ("empty", is_empty and reading.asks != Asks.WHETHER),
            ("empty_unnamed", is_empty and is_unnamed),
        )
        found.append(
            reading._replace(features=reading.features + more, score=reading.score + score(more))
        )
    return sorted(found, key=lambda reading: -reading.score)


def outcome(reading: Reading, execution: Execution) -> Hashable:
    """Equal for readings that give one answer. To have none is no agreement."""
    members = np.flatnonzero(execution.members(reading.form))
    if len(members):
        return reading.asks, b"" if reading.asks == Asks.WHETHER else members.tobytes()
    forms = list(within(reading.form))
    relations = frozenset(form.directed // 2 for form in forms if isinstance(form, Step))
    return (
        reading.asks,
        relations,
        frozenset(form.nodes for form in forms if isinstance(form, Named)),
    )
