"""Which facts are kept from the evidence, to learn from and to report on."""

from dataclasses import replace

import numpy as np

from kenner.graph.facts import distinct, places_in
from kenner.graph.graph import Graph
from kenner.methods.ensemble.ranking.examples import Fold

_SHARE_A_PART, _SMALLEST_PART = 0.025, 500
_CROWDED = 1.25  # held-out answers a question; with fewer, parts ask nothing new


def with_parts(round_: Fold, graph: Graph) -> Fold:
    """A fold is also cut into small parts, each asked with the others' facts put back.

    What is counted when asked then looks nearly as it will in the whole `graph`, and the costly
    evidence is still trained once. Validation facts are never evidence, so they are not cut.
    """
    held_out, rest = round_.held_out, round_.evidence.graph
    wanted = round(len(held_out) / len(graph.facts) / _SHARE_A_PART)
    count = min(wanted, len(held_out) // _SMALLEST_PART)
    crowded = round_.answers.group_sizes.sum() >= _CROWDED * len(round_.answers.group_relation)
    if count < 2 or not crowded or (places_in(graph.facts, held_out) < 0).any():
        return round_
    ends = np.sort(held_out[:, [0, 2]], axis=1)  # twins share them, and so their part
    pair = np.unique(ends, axis=0, return_inverse=True)[1].ravel()
    place = np.random.default_rng(round_.seed).permutation(pair.max() + 1)[pair] % count
    of_strangers = (rest.index.degrees[ends] == 0).any(axis=1)  # who must stay without facts

    def part(own: np.ndarray) -> Fold:
        facts = distinct(rest.facts, held_out[~own & ~of_strangers])
        fuller = replace(
            rest, facts=facts, valid=distinct(rest.valid, held_out[~own & of_strangers])
        )
        return Fold(replace(round_.evidence, graph=fuller), held_out[own], round_.seed)

    return replace(round_, parts=tuple(part(place == number) for number in range(count)))
