"""The rounds of an alignment: each weighs the pairs by the matches of the round before."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path

import numpy as np
from scipy.special import expit

from kenner.curation.alignment import assignment, profiles, refitting
from kenner.curation.alignment.anchors import LEAST_CHANCE, Anchors
from kenner.curation.alignment.levels import level_weights
from kenner.curation.alignment.neighbours import Neighbours, Shared
from kenner.curation.alignment.profiles import Conflicts
from kenner.curation.alignment.sides import Side
from kenner.curation.alignment.slots import Agreement
from kenner.curation.alignment.texts import Texts
from kenner.curation.matching.pairs import (
    Pairs,
    distinct_pairs,
    keys_of,
    looked_up,
    no_pairs,
    places,
    ranks,
)
from kenner.io.weights import read_weights
from kenner.support.parallel import slices
from kenner.support.progress import track

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
_MOST_ROUNDS, _FEWEST_ROUNDS, _UNDAMPED = 40, 4, 12
_SETTLED = 0.005  # the share of the matches that a round may change and still be the last
_LEAST_CHANGE = 0.05
_KEPT, _MOST_RIVALS = 4, 60  # pairs of an entity: kept for the next round; ever weighed
_MOST_OVERLAP = 0.9
_FEW = 20  # an assumed share counts for as much as this many cases
_CERTAIN = 100.0
_BATCH = 2**19  # pairs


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
    anchors: Anchors
    shared: Shared
    conflicts: Conflicts
    agreement: Agreement
    levels: np.ndarray
    is_last: bool


def last_round(sides: tuple[Side, Side], texts: Texts, examples: Examples) -> Round:
    """Only one round is in memory at a time."""
    aligner = Aligner(sides, texts, examples, read_weights(WEIGHTS_FILE))
    rounds = (aligner.next_round() for _ in track(range(_MOST_ROUNDS), "Matching", _MOST_ROUNDS))
    return next(filter(attrgetter("is_last"), rounds))


class Aligner:
    """What one round hands to the next. The weights are refitted, starting from `prior`."""

    def __init__(
        self, sides: tuple[Side, Side], texts: Texts, examples: Examples, prior: Mapping[str, float]
    ) -> None:
        self._sides, self._texts, self._examples, self._prior = sides, texts, examples, prior
        self._number, self._weights, self._overlap = 0, dict(prior), np.full(2, 0.5)
        self._by_level = level_weights(np.empty(0, int), np.empty(0))
        self._values, self._agreement = Anchors.of_values(sides), Agreement.unknown(sides)
        self._matches = distinct_pairs(examples.same)
        self._sure = np.ones(len(self._matches))
        unsupported = np.empty(0, int), no_pairs(), np.empty(0)
        self._anchors = self._values.with_matches(self._matches, self._sure, unsupported)
        self._kept = texts.candidates()
        self._known = no_pairs(), texts.features(no_pairs())

    def next_round(self) -> Round:
        examples, anchors = self._examples, self._anchors
        neighbours = Neighbours(self._sides, anchors, self._agreement)
        pairs = distinct_pairs(
            self._kept, examples.same, examples.different, neighbours.proposals()
        )
        shared = neighbours.shared(pairs)
        support, without = neighbours.features(pairs, shared)
        conflicts = profiles.conflicts(
            self._sides, self._agreement, self._matches, self._sure, pairs, shared
        )
        features = self._text_features(pairs) | support
        levels = features.pop("level").astype(np.int8)
        features |= self._other_features(pairs, levels, support["best_neighbour"], conflicts)
        verdicts = _verdicts(pairs, examples)
        scores, odds = self._weighed(pairs, features, verdicts)
        if self._number:
            self._weights = refitting.refitted(features, scores, expit(odds), self._prior)
            scores, odds = self._weighed(pairs, features, verdicts)
        chance, weights = expit(odds), self._weights
        lift = refitting.scores(support, weights)[shared.pair] - refitting.scores(without, weights)
        apart = expit(odds[shared.pair] - lift.clip(0) * (verdicts[shared.pair] == 0))
        self._agreement = neighbours.counted(pairs, chance, shared, apart)
        self._by_level = level_weights(levels, odds - features["name_level"])
        is_last = self._moved_on(
            pairs, scores, chance, (shared.pair, anchors.nodes[shared.anchor], apart)
        )
        # A few matches cannot show whether the weights suit these graphs.
        said = expit(np.minimum(odds, odds / np.sqrt(1 + _FEW / (chance.sum() + 1))))
        return Round(
            pairs,
            odds,
            said,
            features,
            anchors,
            shared,
            conflicts,
            self._agreement,
            levels,
            is_last,
        )

    def _text_features(self, pairs: Pairs) -> dict[str, np.ndarray]:
        """Those of the last round's pairs are not worked out again."""
        before, features = self._known
        rows = places(keys_of(before), keys_of(pairs))
        new = np.flatnonzero(rows < 0)
        rows[new] = len(before) + np.arange(len(new))
        added = [self._texts.features(pairs[new[part]]) for part in slices(len(new), _BATCH)]
        features = {
            name: np.concatenate([features.pop(name), *(part.pop(name) for part in added)])[rows]
            for name in list(features)
        }
        self._known = pairs, dict(features)
        return features

    def _other_features(
        self, pairs: Pairs, levels: np.ndarray, best_neighbour: np.ndarray, conflicts: Conflicts
    ) -> dict[str, np.ndarray]:
        conflict = np.bincount(conflicts[0], conflicts[2], len(pairs)).astype(np.float32)
        unsupported, overlap = np.exp(-best_neighbour / 2), np.float32(np.log(self._overlap.max()))
        matched = self._sides, self._matches, self._sure
        return {
            "bias": np.broadcast_to(np.float32(1), len(pairs)),
            "name_level": self._by_level.astype(np.float32)[levels],
            "conflict": conflict**0.8,
            "only_conflict": np.tanh(conflict) ** 2 * unsupported,
            "other_size": profiles.size_gap(*matched, pairs),
            "kind": profiles.kind_likeness(*matched, pairs),
            "overlap": np.broadcast_to(overlap, len(pairs)),
            "overlap_unsupported": overlap * unsupported,
        }

    def _weighed(
        self, pairs: Pairs, features: dict[str, np.ndarray], verdicts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each pair's match weight, and its log odds once its rivals are counted."""
        scores = refitting.scores(features, self._weights)
        # The more entities have a partner, the less likely it is that both ends have none.
        odds = assignment.log_odds(pairs, scores - np.log1p(-self._overlap).sum() + verdicts)
        return scores, np.where(verdicts, verdicts, odds)  # an entity may be given two partners

    def _moved_on(
        self,
        pairs: Pairs,
        scores: np.ndarray,
        chance: np.ndarray,
        supported: tuple[np.ndarray, Pairs, np.ndarray],
    ) -> bool:
        """Whether the matches have settled. If not, these become the next round's anchors."""
        self._number += 1
        before = looked_up(keys_of(self._matches), self._sure, keys_of(pairs), 0)
        if self._number > _UNDAMPED:  # or rivals may take turns for ever
            chance = (chance + before) / 2
        likely = chance >= LEAST_CHANCE
        changed = np.abs(chance - before)[likely | (before > 0)].sum()
        is_settled = changed <= _SETTLED * chance.sum() + _LEAST_CHANGE
        if (is_settled and self._number >= _FEWEST_ROUNDS) or self._number >= _MOST_ROUNDS:
            return True
        self._matches, self._sure = pairs[likely], chance[likely]
        self._overlap = _overlap(pairs, chance)
        self._anchors = self._values.with_matches(pairs, chance, supported)
        place = np.column_stack([ranks(end, np.exp(scores.clip(-60, 60))) for end in pairs.T])
        self._kept = pairs[
            likely | ((place.min(axis=1) < _KEPT) & (place.max(axis=1) < _MOST_RIVALS))
        ]
        return False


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
