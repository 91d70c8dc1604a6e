"""The rounds of an alignment: each weighs the pairs by the matches of the round before."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.special import expit

from kenner.curation.alignment import assignment, profiles, refitting
from kenner.curation.alignment.anchors import LEAST_CHANCE, Anchors
from kenner.curation.alignment.neighbours import Neighbours, Shared
from kenner.curation.alignment.pairs import (
    Pairs,
    distinct_pairs,
    keys_of,
    no_pairs,
    places,
    ranks,
)
from kenner.curation.alignment.sides import Side
from kenner.curation.alignment.slots import Agreement
from kenner.curation.alignment.texts import Texts, level_weights, name_levels
from kenner.io.weights import read_weights

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
MOST_ROUNDS, _FEWEST_ROUNDS, _UNDAMPED = 40, 4, 12
_SETTLED = 0.005  # the share of the matches that a round may change and still be the last
_LEAST_CHANGE = 0.05
_KEPT, _MOST_RIVALS = 4, 60  # pairs of an entity: kept for the next round; ever weighed
_MOST_OVERLAP = 0.9
_FEW = 20  # an assumed share counts for as much as this many cases
_CERTAIN = 100.0


@dataclass(frozen=True)
class Examples:
    same: Pairs = field(default_factory=no_pairs)
    different: Pairs = field(default_factory=no_pairs)
    by_iri: Pairs = field(default_factory=no_pairs)  # those of `same` that have one IRI


@dataclass(frozen=True)
class Round:
    pairs: Pairs  # sorted
    odds: np.ndarray  # logarithms
    chance: np.ndarray
    features: dict[str, np.ndarray]
    weights: dict[str, float]
    anchors: Anchors
    shared: Shared
    conflicts: tuple[np.ndarray, Pairs, np.ndarray]
    agreement: Agreement


def rounds(
    sides: tuple[Side, Side],
    texts: Texts,
    examples: Examples,
    prior: Mapping[str, float] | None = None,
) -> Iterator[Round]:
    """Until the matches stop changing. `prior` stands in for the weights that ship with kenner."""
    prior = dict(prior or read_weights(WEIGHTS_FILE))
    weights, values, agreement = prior, Anchors.of_values(sides), Agreement.unknown(sides)
    given = distinct_pairs(examples.same, examples.different)
    matches, sure = distinct_pairs(examples.same), np.ones(len(examples.same))
    anchors = values.with_matches(matches, sure, (np.empty(0, int), no_pairs(), np.empty(0)))
    kept, overlap, known = texts.candidates(), np.full(2, 0.5), _TextFeatures(texts)
    by_level = level_weights(np.empty(0, int), np.empty(0))
    for number in range(MOST_ROUNDS):
        neighbours = Neighbours(sides, anchors, agreement)
        pairs = distinct_pairs(kept, given, neighbours.proposals())
        shared = neighbours.shared(pairs)
        support, without = neighbours.features(pairs, shared)
        conflicts = profiles.conflicts(sides, agreement, matches, sure, pairs, shared)
        features = known.of(pairs) | support
        levels = name_levels(features)
        conflict = np.bincount(conflicts[0], conflicts[2], len(pairs))
        unsupported = np.exp(-support["best_neighbour"] / 2)
        features |= {
            "bias": np.ones(len(pairs)),
            "name_level": by_level[levels],
            "conflict": conflict**0.8,
            "only_conflict": np.tanh(conflict) ** 2 * unsupported,
            "other_size": profiles.size_gap(sides, matches, sure, pairs),
            "kind": profiles.kind_likeness(sides, matches, sure, pairs),
            "overlap": np.full(len(pairs), np.log(overlap.max())),
            "overlap_unsupported": np.log(overlap.max()) * unsupported,
        }
        verdicts = _verdicts(pairs, examples)
        for turn in range(2):
            scores = refitting.scores(features, weights)
            # The more entities have a partner, the less likely it is that both ends have none.
            odds = assignment.log_odds(pairs, scores - np.log1p(-overlap).sum() + verdicts)
            odds = np.where(verdicts, verdicts, odds)  # an entity may be given two partners
            chance = expit(odds)
            if turn or not number:
                break
            weights = refitting.refitted(features, scores, chance, prior)
        lift = refitting.scores(support, weights)[shared.pair] - refitting.scores(without, weights)
        apart = expit(odds[shared.pair] - lift.clip(0) * (verdicts[shared.pair] == 0))
        agreement = neighbours.counted(pairs, chance, shared, apart)
        # A few matches cannot show whether the weights suit these graphs.
        said = expit(np.minimum(odds, odds / np.sqrt(1 + _FEW / (chance.sum() + 1))))
        yield Round(pairs, odds, said, features, weights, anchors, shared, conflicts, agreement)

        before = np.append(sure, 0)[places(keys_of(matches), keys_of(pairs))]
        if number >= _UNDAMPED:  # or rivals may take turns for ever
            chance = (chance + before) / 2
        by_level = level_weights(levels, odds - features["name_level"])
        likely = chance >= LEAST_CHANCE
        changed = np.abs(chance - before)[likely | (before > 0)].sum()
        if number + 1 >= _FEWEST_ROUNDS and changed <= _SETTLED * chance.sum() + _LEAST_CHANGE:
            return
        matches, sure, overlap = pairs[likely], chance[likely], _overlap(pairs, chance)
        supporters = anchors.nodes[shared.anchor]
        anchors = values.with_matches(pairs, chance, (shared.pair, supporters, apart))
        place = np.column_stack([ranks(end, np.exp(scores.clip(-60, 60))) for end in pairs.T])
        kept = pairs[likely | ((place.min(axis=1) < _KEPT) & (place.max(axis=1) < _MOST_RIVALS))]


class _TextFeatures:
    """Those of the last round's pairs are not worked out again."""

    def __init__(self, texts: Texts) -> None:
        self._texts, self._pairs = texts, no_pairs()
        self._features = texts.features(self._pairs)

    def of(self, pairs: Pairs) -> dict[str, np.ndarray]:
        rows = places(keys_of(self._pairs), keys_of(pairs))
        new = np.flatnonzero(rows < 0)
        rows[new] = len(self._pairs) + np.arange(len(new))
        self._pairs, self._features = (
            pairs,
            {
                name: np.concatenate([self._features[name], added], dtype=np.float32)[rows]
                for name, added in self._texts.features(pairs[new]).items()
            },
        )
        return self._features


def _verdicts(pairs: Pairs, examples: Examples) -> np.ndarray:
    verdicts, keys = np.zeros(len(pairs)), keys_of(pairs)
    for end, taken in zip(pairs.T, examples.same.T, strict=True):
        verdicts[np.isin(end, taken)] = -_CERTAIN
    verdicts[places(keys, keys_of(examples.different))] = -_CERTAIN
    verdicts[places(keys, keys_of(examples.same))] = _CERTAIN
    return verdicts


def _overlap(pairs: Pairs, chance: np.ndarray) -> np.ndarray:
    """By side: of the entities that have a candidate, the share that have a partner."""
    considered = np.array([np.count_nonzero(np.bincount(end)) for end in pairs.T])
    return np.asarray(((chance.sum() + _FEW * 0.3) / (considered + _FEW)).clip(0, _MOST_OVERLAP))
