"""Holding facts out without cutting anything off, and without leaving their copies behind."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from kenner.graph.facts import (
    as_facts,
    both_ways,
    distinct,
    forward_edges,
    no_facts,
    pair_keys,
    places_in,
)
from kenner.graph.graph import Graph
from kenner.graph.patterns import MOSTLY
from kenner.graph.times import during
from kenner.support.errors import InputError
from kenner.support.progress import notify
from kenner.support.sizes import is_sparse

FEWEST_HELD_OUT = 100  # facts; with fewer, neither accuracy nor probability is claimed
AMPLE_VALID = 1000  # a validation set this large needs no help from the training facts
_MOST_VALIDATED, _MOST_TESTED = 5000, 10_000
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.1, 20_000  # of one fold
_MOST_FOLDS, _FOLD_FACTS = 8, 12_000  # that the folds of a tiny graph train on together
# A larger one has so many folds, if together they train on no more than so many facts.
_DENSE_FOLDS, _SPARSE_FOLDS = [(4, 100_000)], [(4, 30_000), (2, 200_000)]
_SHARE_A_PART, _SMALLEST_PART = 0.025, 500
_CROWDED = 1.25  # held-out answers a query; with fewer, parts ask nothing new
_RESERVED, _GOLDEN = 10, 0x9E3779B97F4A7C15  # one query in so many, by Fibonacci hashing
_RARELY = 0.25  # of how often stored facts share their pair
_TWIN_SHARE, _FEWEST_TWINS = 0.98, 10
# Of twinned facts, the share held out alone all the same, so that a missing twin is learned too.
_PARTED = 0.1


def folds(
    facts: np.ndarray,
    size: int,
    count: int,
    rng: np.random.Generator,
    *,
    lone: bool = False,
    undirected: Sequence[int] | np.ndarray = (),
) -> list[np.ndarray]:
    """Up to `count` disjoint masks of about `size` facts each. Empty ones are left out.

    What a mask leaves still names every entity and every relation. With `lone`, it takes only
    facts whose two entities no other fact joins. The `undirected` relations' twins never part.
    """
    if count < 1:
        return []
    unit = statements(facts)
    parted = (rng.random(len(facts)) < _PARTED)[unit] & ~np.isin(facts[:, 1], undirected)
    unit = np.where(parted, np.arange(len(facts)), unit)
    place = rng.permutation(len(facts))[unit]
    if lone:
        eligible = np.delete(np.arange(len(facts)), _sharing_their_ends(facts))
        place = np.full(len(facts), -1)
        place[eligible] = rng.permutation(len(eligible))
    masks = []
    for start in range(0, min(size * count, len(facts)), size):
        held = _with_mentions(facts, (start <= place) & (place < start + size), unit)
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
    edges = pl.DataFrame(both_ways(facts[crowded]), ["source", "directed", "target"], orient="row")
    ends = ["source", "target"]
    shared = edges.with_columns(fact=np.tile(crowded, 2))
    pairs = shared.filter(pl.col("directed") % 2 == 0).join(shared, on=ends)
    pairs = pairs.filter(pl.col("fact") != pl.col("fact_right"))
    sizes = pl.Series(np.bincount(facts[:, 1]))
    larger = pl.max_horizontal(
        pl.lit(sizes).gather(pl.col(name) // 2) for name in ("directed", "directed_right")
    )
    together = pl.len().over("directed", "directed_right")
    twins = pairs.filter(together >= _TWIN_SHARE * larger, together >= _FEWEST_TWINS)
    np.minimum.at(places, twins["fact"].to_numpy(), twins["fact_right"].to_numpy())
    return places


def _sharing_their_ends(facts: np.ndarray) -> np.ndarray:
    """The places of the facts whose two entities some other fact joins too."""
    pairs = _pairs(facts)
    ordered = np.sort(pairs)
    repeated = pl.Series(ordered[1:][ordered[1:] == ordered[:-1]])
    return np.flatnonzero(pl.Series(pairs).is_in(repeated.implode()).to_numpy())


def _pairs(facts: np.ndarray) -> np.ndarray:
    low, high = np.minimum(facts[:, 0], facts[:, 2]), np.maximum(facts[:, 0], facts[:, 2])
    return pair_keys(low, high)


def lacks_lone_facts(facts: np.ndarray, tuning: np.ndarray) -> bool:
    """Whether the `tuning` facts, unlike stored ones, hardly ever join entities that are linked."""
    if len(tuning) < FEWEST_HELD_OUT:
        return False
    linked = len(_sharing_their_ends(facts)) / len(facts)
    is_rare = np.isin(_pairs(tuning), _pairs(facts)).mean() < _RARELY * linked
    return bool(is_rare and (1 - linked) * len(facts) >= AMPLE_VALID)


def _with_mentions(facts: np.ndarray, held: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """The mask less one unit for each entity or relation that it would leave without a fact."""
    for columns in ([0, 2], [1]):
        held = held & ~np.isin(unit, unit[_last_mentions(facts[:, columns], held)])
    return held


def _last_mentions(names: np.ndarray, held: np.ndarray) -> np.ndarray:
    """One held fact for each name that only held facts mention."""
    kept = np.bincount(names[~held].ravel(), minlength=names.max() + 1) > 0
    places = np.flatnonzero(held)
    mentioned, first = np.unique(names[places], return_index=True)
    return places[first[~kept[mentioned]] // names.shape[1]]


def keeping_connected(graph: Graph, held: np.ndarray) -> np.ndarray:
    """The mask less the facts without which the graph would fall into too many pieces.

    A missing fact that joins two components has left one more component behind. So few of the
    facts that a well-connected graph lacks are bridges, however many of its stored ones are.
    """
    from scipy.sparse import coo_array, csgraph

    def components(pairs: np.ndarray, size: int) -> tuple[int, np.ndarray]:
        links = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), (size, size))
        return csgraph.connected_components(links, directed=False)

    ends, places = graph.facts[:, [0, 2]], np.flatnonzero(held)
    n_pieces, piece = components(ends[~held], len(graph.entities))
    joined, first = np.unique(np.sort(piece[ends[places]]), axis=0, return_index=True)
    links = coo_array((first + 1, tuple(joined.T)), (n_pieces, n_pieces))
    bridges = places[csgraph.minimum_spanning_tree(links).data.astype(int) - 1]
    n_components = len(np.unique(piece[ends])) - len(bridges)
    put_back, still = _pairs(graph.facts[bridges[n_components - 1 :]]), held.copy()
    still[places] = ~np.isin(_pairs(graph.facts[places]), put_back)
    return still


class Split(NamedTuple):
    """One fold: a graph, and the true facts that it lacks."""

    graph: Graph
    held_out: np.ndarray
    is_reported: bool = False  # whether the fit's accuracy is measured on it


def is_reserved(queries: np.ndarray) -> np.ndarray:
    """A tenth of all queries, the same in every fold. They are reported on, and never learned."""
    return np.asarray(query_parts(queries, _RESERVED) == 0)


def is_reserved_in(graph: Graph, queries: np.ndarray) -> np.ndarray:
    """As `is_reserved`, and alike for a query and the one that its twin relation repeats."""
    edges = np.column_stack([queries[:, :2], np.full(len(queries), -1)])
    twins = forward_edges(graph.patterns.twins(as_facts(edges), MOSTLY))
    twin = np.where(twins[:, 0] == -1, twins[:, 1] ^ 1, twins[:, 1])
    return is_reserved(np.column_stack([queries[:, 0], np.minimum(queries[:, 1], twin)]))


def query_parts(queries: np.ndarray, count: int) -> np.ndarray:
    """Which of `count` parts each query belongs to."""
    keys = queries[:, 0].astype(np.uint64) << np.uint64(32) | queries[:, 1].astype(np.uint64)
    mixed = keys * np.uint64(_GOLDEN)
    mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(_GOLDEN)
    return np.asarray((mixed >> np.uint64(40)) % np.uint64(count), int)


def hold_out(graph: Graph, rng: np.random.Generator, *, lone: bool = False) -> list[Split]:
    """The validation facts, if any, then folds of the others. Small graphs get several."""
    # The false facts are set aside too, so that they can be scored as unknown ones are.
    plain = replace(graph, false=no_facts())
    splits = [Split(replace(plain, valid=no_facts()), graph.valid, True)] * bool(len(graph.valid))
    # An ample validation set is the user's word on what to be measured by.
    needs_help = len(graph.valid) < AMPLE_VALID
    size = int(np.clip(_HELD_OUT_SHARE * len(graph.facts), 1, _MOST_HELD_OUT))
    count = max(_count_folds(len(graph.facts), len(graph.entities)) - len(splits), needs_help)
    masks = folds(graph.facts, size, count, rng, lone=lone, undirected=graph.undirected)
    for held in _like_missing_facts(graph, masks):
        rest = replace(plain, facts=graph.facts[~held])
        splits.append(Split(rest, graph.facts[held], needs_help))
    return splits or [Split(plain, no_facts())]


def _count_folds(n_facts: int, n_entities: int) -> int:
    limits = _SPARSE_FOLDS if is_sparse(n_facts, n_entities) else _DENSE_FOLDS
    larger = max(min(most, facts // n_facts) for most, facts in limits)
    return min(max(_FOLD_FACTS // n_facts, larger), _MOST_FOLDS)


def _like_missing_facts(graph: Graph, masks: list[np.ndarray]) -> list[np.ndarray]:
    """Without surplus bridges, unless the graph has too few cycles to learn from."""
    connected = [keeping_connected(graph, held) for held in masks]
    if len(masks) > 2 and 2 * connected[0].sum() < masks[0].sum():
        # Most of each fold would be put back, so half as many folds of twice the size cost less.
        doubled = (a | b for a, b in zip(masks[::2], masks[1::2], strict=False))
        unit = statements(graph.facts)
        connected = [
            keeping_connected(graph, _with_mentions(graph.facts, own, unit)) for own in doubled
        ]
    enough = sum(held.sum() for held in connected) >= 1.5 * FEWEST_HELD_OUT
    return [held for held in connected if held.any()] if enough else masks


def small_parts(split: Split, whole: Graph, seed: int) -> list[Split]:
    """A fold cut into parts, each with the others' facts put back, so nearly as `whole` is.

    Validation facts are never evidence, so they are not cut.
    """
    rest, held_out, _ = split
    wanted = round(len(held_out) / len(whole.facts) / _SHARE_A_PART)
    count = min(wanted, len(held_out) // _SMALLEST_PART)
    if count < 2 or (places_in(whole.facts, held_out) < 0).any():
        return []
    if (sizes := rest.index_of(held_out).group_sizes).sum() < _CROWDED * len(sizes):
        return []
    ends = np.sort(held_out[:, [0, 2]], axis=1)  # twins share them, and so their part
    pair = np.unique(ends, axis=0, return_inverse=True)[1].ravel()
    place = np.random.default_rng(seed).permutation(pair.max() + 1)[pair] % count
    of_unseen = (rest.index.degrees[ends] == 0).any(axis=1)  # who must stay without facts

    def part(own: np.ndarray) -> Split:
        facts = distinct(rest.facts, held_out[~own & ~of_unseen])
        valid = distinct(rest.valid, held_out[~own & of_unseen])
        return Split(replace(rest, facts=facts, valid=valid), held_out[own])

    return [part(place == number) for number in range(count)]


def comparison_split(graph: Graph, seed: int) -> tuple[Graph, pl.DataFrame]:
    """The graph without a tenth of its facts, and those by name: the latest, if it is dated."""
    size = int(np.clip(max(len(graph.facts), len(graph.history)) / 10, 1, _MOST_TESTED))
    if graph.time_kind:
        start = graph.history[-size, 3]
        tested = replace(graph, events=during(graph.history, start, np.inf))
        earlier = (during(part, -np.inf, start) for part in (graph.events, graph.valid_events))
        notify(f"The latest facts are held out for the test: {len(tested.events):,}.")
        return graph.with_history(*earlier), tested.to_frame()
    for held in folds(graph.facts, size, 1, np.random.default_rng(seed)):
        notify(f"Facts held out for the test: {held.sum():,}.")
        return replace(graph, facts=graph.facts[~held]), graph.name(graph.facts[held])
    raise InputError("no fact can be held out without cutting an entity off. Give --test FILE.")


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
