"""What speaks against a pair apart from its neighbours: other kinds, and conflicting values."""

import numpy as np

from kenner.curation.alignment.neighbours import Shared
from kenner.curation.alignment.sides import Side
from kenner.curation.alignment.slots import Agreement
from kenner.curation.matching import vectors
from kenner.curation.matching.pairs import Pairs, distinct_pairs, keys_of, places
from kenner.support.parallel import slices

Conflicts = tuple[np.ndarray, Pairs, np.ndarray]  # of each: its pair, its slots and its surprise
_WIDTH, _PRIOR_MATCHES, _BATCH = 32, 5, 2**16
_USUAL, _MOST_AGREEING = 0.8, 0.97


def kind_likeness(
    sides: tuple[Side, Side], matches: Pairs, chance: np.ndarray, pairs: Pairs
) -> np.ndarray:
    """(pairs,) from -1 to 1: whether its ends fill the slots that the ends of matches do."""
    filled = [vectors.unit_rows(vectors.idf_weighted(side.filled)) for side in sides]
    rng = np.random.default_rng(0)
    # (matches, width): a random projection of the slots that either end fills
    kinds = sum(
        held[end] @ rng.standard_normal((held.shape[1], _WIDTH), np.float32)
        for held, end in zip(filled, matches.T, strict=True)
    )
    kinds = (kinds - chance @ kinds / (chance.sum() + 1e-9)) * chance[:, None]
    placed = []
    for side, held, end in zip(sides, filled, matches.T, strict=True):
        holders = side.filled[end].T  # (slots, matches)
        slots = holders @ kinds / (holders @ chance + _PRIOR_MATCHES)[:, None]
        entities = held @ slots.astype(np.float32)
        # An entity whose slots say little stays near 0.
        placed.append(entities / np.sqrt(np.vecdot(entities, entities) + _WIDTH / 10)[:, None])
    parts = (
        np.vecdot(placed[0][pairs[part, 0]], placed[1][pairs[part, 1]])
        for part in slices(len(pairs), _BATCH)
    )
    return np.concatenate([np.empty(0, np.float32), *parts])


def size_gap(
    sides: tuple[Side, Side], matches: Pairs, chance: np.ndarray, pairs: Pairs
) -> np.ndarray:
    """(pairs,) how much more is known of one end than of the other, beside what is usual."""
    left, right = (np.log(np.bincount(side.edges[:, 0], minlength=len(side)) + 2) for side in sides)
    usual = chance @ (left[matches[:, 0]] - right[matches[:, 1]]) / (chance.sum() + 1)
    return np.asarray(np.abs(left[pairs[:, 0]] - right[pairs[:, 1]] - usual) * bool(len(matches)))


def conflicts(
    sides: tuple[Side, Side],
    agreement: Agreement,
    matches: Pairs,
    chance: np.ndarray,
    pairs: Pairs,
    shared: Shared,
) -> Conflicts:
    """Where both ends have an attribute but no value in common."""
    left, right = sides
    rows = agreement.counterparts()
    rows = rows[(agreement.slots[rows] >= [side.first_attribute for side in sides]).any(axis=1)]
    slots = agreement.slots[rows]
    first, second = left.filled[:, slots[:, 0]], right.filled[:, slots[:, 1]]
    cases = chance @ (first[matches[:, 0]] * second[matches[:, 1]])
    agreeing = agreement.together[rows] + _USUAL * agreement.together[rows].clip(0, 1)
    surprise = -np.log1p(-(agreeing / (cases + 1)).clip(0, _MOST_AGREEING))
    both = np.column_stack((first[pairs[:, 0]] * second[pairs[:, 1]]).nonzero())  # pair, slots
    met = np.column_stack(
        [side.edges[own, 2] for side, own in zip(sides, shared.all_edges.T, strict=True)]
    )
    which = places(keys_of(slots), keys_of(met))
    agreeing = distinct_pairs(np.column_stack([shared.pair[shared.all_rows], which])[which >= 0])
    pair, which = both[places(keys_of(agreeing), keys_of(both)) < 0].T
    return pair, slots[which], surprise[which]
