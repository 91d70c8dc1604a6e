"""Which facts are kept from the evidence, to learn from and to report on."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kenner.graph.facts import distinct, no_facts, places_in, without
from kenner.graph.graph import Graph
from kenner.graph.split import folds
from kenner.ranking.lessons import Round
from kenner.support.parallel import thread_count

AMPLE_VALID = 1000  # a validation set this large needs no help from the training facts
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.1, 20_000  # of one round
_ENOUGH_HELD_OUT, _MOST_ROUNDS = 25_000, 10
# Further rounds are added while all of them together train on no more facts than time allows.
_ROUND_FACTS, _FACTS_A_CORE_SECOND = (100_000, 250_000), 1100
_REPORTED_SHARE, _MOST_REPORTED = 0.1, 1000  # of one round's held-out facts
_SHARE_A_PART, _SMALLEST_PART = 0.025, 500
_CROWDED = 1.25  # held-out answers a question; with fewer, parts ask nothing new


class Split(NamedTuple):
    """One round. Its graph counts the reported facts as known, so nothing learns from them."""

    graph: Graph
    held_out: np.ndarray
    reported: np.ndarray

    @property
    def reporting_graph(self) -> Graph:
        """With the parts swapped: the held-out facts are known, and the reported ones are not."""
        valid = distinct(without(self.graph.valid, self.reported), self.held_out)
        return replace(self.graph, valid=valid)


def hold_out(graph: Graph, rng: np.random.Generator, seconds: float = math.inf) -> list[Split]:
    """The validation facts, if any, then folds of the others. Small graphs get several."""
    # The false facts are set aside too, so that they can be judged as unknown ones are.
    plain = replace(graph, false=no_facts())

    def split(rest: Graph, unknown: np.ndarray, report: bool) -> Split:
        count = min(round(_REPORTED_SHARE * len(unknown)), _MOST_REPORTED) if report else 0
        reported, held_out = np.split(rng.permutation(unknown), [count])
        return Split(replace(rest, valid=distinct(rest.valid, reported)), held_out, reported)

    by_user = split(replace(plain, valid=no_facts()), graph.valid, True)
    splits = [by_user] if len(graph.valid) else []
    # An ample validation set is the user's word on what to be judged by.
    needs_help = len(graph.valid) < AMPLE_VALID
    size = int(np.clip(_HELD_OUT_SHARE * len(graph.facts), 1, _MOST_HELD_OUT))
    wanted = math.ceil((_ENOUGH_HELD_OUT - len(graph.valid)) / size)
    facts = int(np.clip(seconds * thread_count() * _FACTS_A_CORE_SECOND, *_ROUND_FACTS))
    affordable = min(_MOST_ROUNDS, facts // len(graph.facts) - len(splits))
    for held in folds(graph.facts, size, max(min(wanted, affordable), needs_help), rng):
        splits.append(
            split(replace(plain, facts=graph.facts[~held]), graph.facts[held], needs_help)
        )
    return splits or [Split(plain, no_facts(), no_facts())]


def with_parts(round_: Round, graph: Graph) -> Round:
    """A fold is also cut into small parts, each asked with the others' facts put back.

    What is counted when asked then looks nearly as it will in the whole `graph`, and the costly
    evidence is still trained once. Validation facts are never evidence, so they are not cut.
    """
    held_out, rest = round_.held_out, round_.evidence.graph
    wanted = round(len(held_out) / len(graph.facts) / _SHARE_A_PART)
    count = min(wanted, len(held_out) // _SMALLEST_PART)
    crowded = round_.answers.group_sizes.sum() >= _CROWDED * len(round_.answers.group_step)
    if count < 2 or not crowded or (places_in(graph.facts, held_out) < 0).any():
        return round_
    ends = np.sort(held_out[:, [0, 2]], axis=1)  # twins share them, and so their part
    pair = np.unique(ends, axis=0, return_inverse=True)[1].ravel()
    place = np.random.default_rng(round_.seed).permutation(pair.max() + 1)[pair] % count
    of_strangers = (rest.index.degrees[ends] == 0).any(axis=1)  # who must stay without facts

    def part(own: np.ndarray) -> Round:
        facts = distinct(rest.facts, held_out[~own & ~of_strangers])
        fuller = replace(
            rest, facts=facts, valid=distinct(rest.valid, held_out[~own & of_strangers])
        )
        return Round(replace(round_.evidence, graph=fuller), held_out[own], round_.seed)

    return replace(round_, parts=tuple(part(place == number) for number in range(count)))
