"""Holding facts out without cutting anything off, and without leaving their copies behind."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from kenner.graph.facts import both_ways, distinct, no_facts, without
from kenner.graph.graph import Graph
from kenner.support.parallel import thread_count
from kenner.support.progress import notify

_MOST_VALIDATED = 5000

FEWEST_HELD_OUT = 100  # facts; with fewer, neither accuracy nor probability is claimed

AMPLE_VALID = 1000  # a validation set this large needs no help from the training facts
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.1, 20_000  # of one round
_ENOUGH_HELD_OUT, _MOST_ROUNDS = 25_000, 10
# Further rounds are added while all of them together train on no more facts than time allows.
_ROUND_FACTS, _FACTS_A_CORE_SECOND = (100_000, 250_000), 1100
_REPORTED_SHARE, _MOST_REPORTED = 0.1, 1000  # of one round's held-out facts

_TWIN_SHARE, _FEWEST_TWINS = 0.98, 10
# Of twinned facts, the share held out alone all the same, so that a missing twin is learned too.
_PARTED = 0.1


def folds(facts: np.ndarray, size: int, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Up to `count` disjoint masks of about `size` facts each. Empty ones are left out.

    What a mask leaves still names every entity and every relation.
    """
    if count < 1:
        return []
    unit = statements(facts)
    parted = (rng.random(len(facts)) < _PARTED)[unit]
    unit = np.where(parted, np.arange(len(facts)), unit)
    place = rng.permutation(len(facts))[unit]
    masks = []
    for start in range(0, min(size * count, len(facts)), size):
        held = (start <= place) & (place < start + size)
        for columns in ([0, 2], [1]):
            held &= ~np.isin(unit, unit[_last_mentions(facts[:, columns], held)])
        if held.any():
            masks.append(held)
    return masks


def statements(facts: np.ndarray) -> np.ndarray:
    """For each fact, the place of the first fact that says the same.

    Many graphs store a symmetric relation both ways, or a relation beside its inverse. What such a
    graph lacks, it lacks twice: a held-out fact must not be given away by its twin.
    """
    places = np.arange(len(facts))
    crowded = _sharing_their_ends(facts)
    edges = pl.DataFrame(both_ways(facts[crowded]), ["source", "step", "target"], orient="row")
    ends = ["source", "target"]
    shared = edges.with_columns(fact=np.tile(crowded, 2))
    pairs = shared.filter(pl.col("step") % 2 == 0).join(shared, on=ends)
    pairs = pairs.filter(pl.col("fact") != pl.col("fact_right"))
    sizes = pl.Series(np.bincount(facts[:, 1]))
    larger = pl.max_horizontal(
        pl.lit(sizes).gather(pl.col(name) // 2) for name in ("step", "step_right")
    )
    together = pl.len().over("step", "step_right")
    twins = pairs.filter(together >= _TWIN_SHARE * larger, together >= _FEWEST_TWINS)
    np.minimum.at(places, twins["fact"].to_numpy(), twins["fact_right"].to_numpy())
    return places


def _sharing_their_ends(facts: np.ndarray) -> np.ndarray:
    """The places of the facts whose two entities some other fact joins too."""
    low, high = np.minimum(facts[:, 0], facts[:, 2]), np.maximum(facts[:, 0], facts[:, 2])
    pairs = low.astype(np.int64) << 32 | high
    ordered = np.sort(pairs)
    repeated = pl.Series(ordered[1:][ordered[1:] == ordered[:-1]])
    return np.flatnonzero(pl.Series(pairs).is_in(repeated.implode()).to_numpy())


def _last_mentions(names: np.ndarray, held: np.ndarray) -> np.ndarray:
    """One held fact for each name that only held facts mention."""
    kept = np.bincount(names[~held].ravel(), minlength=names.max() + 1) > 0
    places = np.flatnonzero(held)
    mentioned, first = np.unique(names[places], return_index=True)
    return places[first[~kept[mentioned]] // names.shape[1]]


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


def notify_too_few(held_out: int) -> None:
    notify(
        f"There is too little to judge by: {held_out} facts could be held out, and "
        f"{FEWEST_HELD_OUT} are needed. The model still ranks answers, but gives no accuracy and "
        "no probabilities."
    )


def validation_split(graph: Graph, rng: np.random.Generator) -> tuple[Graph, np.ndarray]:
    """The graph to learn from, and held-out facts in random order: `valid`, if it is enough."""
    rest, held_out = replace(graph, valid=no_facts()), graph.valid
    size = int(np.clip(len(graph.facts) / 10, 1.5 * FEWEST_HELD_OUT, _MOST_VALIDATED))
    if len(held_out) < FEWEST_HELD_OUT and size <= len(graph.facts) / 4:
        for held in folds(graph.facts, size, 1, rng):
            rest = replace(rest, facts=graph.facts[~held])
            held_out = np.concatenate([held_out, graph.facts[held]])
    return rest, rng.permutation(held_out)
