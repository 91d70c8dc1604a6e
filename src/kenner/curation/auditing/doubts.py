"""From a graph to the odds that each of its stored facts is a slip."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from kenner.curation.auditing import network, rates
from kenner.curation.auditing.blame import shared_out
from kenner.curation.auditing.features import Features
from kenner.curation.auditing.rates import Examples, Rates
from kenner.curation.auditing.slips import KINDS, Planter
from kenner.graph.facts import distinct, no_facts, places_in
from kenner.graph.strengths import USUAL, Strengths
from kenner.support.parallel import parallel_map, slices
from kenner.support.progress import track

_RATE = 0.04  # of the facts of a copy that meet with a slip
_SLIPS, _MOST_COPIES = 12_000, 30
_MOST_EXAMPLES, _AT_ONCE = 400_000, 50_000  # stored facts


@dataclass(frozen=True)
class Verdicts:
    """Each is (n, 3). Only the kept facts are still stored."""

    kept: np.ndarray = field(default_factory=no_facts)
    rejected: np.ndarray = field(default_factory=no_facts)
    # Taken out with no word on the facts that were looked at and kept. They count as they did
    # while stored, or else cleaning the top of the list would make the rest look clean.
    removed: np.ndarray = field(default_factory=no_facts)


class Doubts(NamedTuple):
    odds: np.ndarray  # (facts,) of being wrong
    kinds: np.ndarray  # (facts, kinds): the chance of each slip, if it is wrong


def doubts(features: Features, verdicts: Verdicts, rng: np.random.Generator) -> Doubts:
    stored = stored_examples(features, verdicts.kept)
    planted, tried = planted_examples(features, rng)
    every = Examples.joined(stored, *_gone_examples(features, verdicts))
    share = min(_MOST_EXAMPLES / len(every.relation), 1)
    sample = every.select(
        (rng.random(len(every.relation)) < share) | (every.standing >= rates.KEPT)
    )
    fitted = Rates(Examples.joined(sample, planted), len(features.graph.relations), tried / share)
    parts = slices(len(stored.relation), _AT_ONCE)
    odds = np.vstack([fitted.odds(stored.select(part)).astype(np.float32) for part in parts])

    def odds_in(copy: np.ndarray, rows: np.ndarray) -> np.ndarray:
        log_ratios = network.log_ratios(features.in_copy(copy, features.graph.facts[rows]))
        return np.asarray(fitted.odds(stored.select(rows)._replace(log_ratios=log_ratios)).sum(1))

    total = odds.sum(axis=1, dtype=np.float64).clip(1e-12, 1e12)
    return Doubts(shared_out(features.graph, total, odds_in), odds / total[:, None].astype("f4"))


def stored_examples(features: Features, kept: np.ndarray) -> Examples:
    graph = features.graph
    standing = np.where(places_in(kept, graph.facts) >= 0, rates.KEPT, rates.STORED)
    log_ratios = np.vstack([*map(network.log_ratios, features.of_stored(_AT_ONCE))])
    return Examples(log_ratios, graph.facts[:, 1], Strengths(graph).of(graph.facts), standing)


def planted_examples(features: Features, rng: np.random.Generator) -> tuple[Examples, float]:
    """And how many slips of each kind were tried for each stored fact."""
    graph = features.graph
    count = int(np.clip(_SLIPS / _RATE / len(graph.facts), 1, _MOST_COPIES))
    rate = min(_RATE, 3 * _SLIPS / len(graph.facts))
    copies = Planter(graph, features.texts, rng).copies(rate, count)
    found = parallel_map(lambda own: features.in_copy(own.facts, own.slips), copies)
    log_ratios = np.vstack([*map(network.log_ratios, track(found, "Planting slips", count))])
    relation = np.concatenate([own.slips[:, 1] for own in copies])
    # A planted slip takes the weight of any fact of its relation.
    by_relation = graph.facts[np.argsort(graph.facts[:, 1], kind="stable")]
    like = by_relation[rng.integers(*by_relation[:, 1].searchsorted([relation, relation + 1]))]
    standing = np.full(len(relation), rates.PLANTED)
    return Examples(log_ratios, relation, Strengths(graph).of(like), standing), rate * count / KINDS


def _gone_examples(features: Features, verdicts: Verdicts) -> list[Examples]:
    if not len(gone := distinct(verdicts.rejected, verdicts.removed)):
        return []
    log_ratios = network.log_ratios(features.in_copy(distinct(features.graph.facts, gone), gone))
    standing = np.where(places_in(verdicts.rejected, gone) >= 0, rates.REJECTED, rates.STORED)
    return [Examples(log_ratios, gone[:, 1], np.full(len(gone), USUAL), standing)]
