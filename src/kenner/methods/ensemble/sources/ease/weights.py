"""Writing each entity's traits as a weighted sum of other entities' traits.

This is ridge regression in the closed form of EASE (Steck, 2019), with entities in place of items.
It departs from that paper in solving blocks of alike entities apart, in damping common traits, and
in keeping only the largest weights.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kenner.graph.index import Index
from kenner.methods.ensemble.sources.embedding.vectors import Rounded
from kenner.support.parallel import parallel_map, slices
from kenner.support.progress import Deadline, track

_KEPT = 256
_BLOCK = 5000
_MOST_ENTITIES, _FEWEST_TRAITS = 30_000, 3
_RIDGE, _DAMPING = 20.0, 0.15
_SMOOTHINGS = 12


@dataclass(frozen=True, eq=False)
class Kinship:
    entity: np.ndarray  # (n,) int32, sorted: those that have kin
    kin: np.ndarray  # (n, k) int32
    codes: np.ndarray  # (n, k) int8; 0 where a row is short
    scale: np.ndarray  # (n,) float32: a weight is its code times its row's scale

    def check(self, n_entities: int) -> None:
        numbers = np.append(self.entity, self.kin)
        if not (
            self.kin.shape == self.codes.shape == (len(self.entity), self.kin.shape[1])
            and self.scale.shape == self.entity.shape
            and ((numbers >= 0) & (numbers < n_entities)).all()
        ):
            raise ValueError("the kin do not match the graph")


def find_kin(index: Index, seed: int, deadline: Deadline) -> Kinship:
    """For the best connected entities. Blocks left when the deadline passes get no kin."""
    entities = np.sort(np.argsort(-index.degrees, kind="stable")[:_MOST_ENTITIES])
    traits = _traits(index, entities)
    rich = np.diff(traits.indptr) >= _FEWEST_TRAITS
    entities, traits = entities[rich].astype(np.int32), traits[rich]
    width = min(_KEPT, len(entities))
    kin, weight = (np.zeros((len(entities), width), kind) for kind in (np.int32, np.float32))
    blocks = list(_blocks(traits, np.arange(len(entities)), np.random.default_rng(seed)))
    for block in deadline.limit(track(blocks, "Finding kin", len(blocks))):
        places, own = _solve(traits[block])
        kin[block, : own.shape[1]], weight[block, : own.shape[1]] = entities[block][places], own
    rounded = Rounded.of(weight)
    return Kinship(entities, kin, rounded.codes, rounded.scale)


def _traits(index: Index, entities: np.ndarray) -> sparse.csr_array:
    """(entities, traits that several have), weighted down the commoner they are."""
    first = index.first_edge[index.first_group]
    every = sparse.csr_array((np.ones(len(index.mirror), bool), index.mirror, first))[entities]
    _, trait, holders = np.unique(every.indices, return_inverse=True, return_counts=True)
    weights = ((holders > 1) * holders**-_DAMPING).astype(np.float32)
    traits = sparse.csr_array((weights[trait], trait, every.indptr), (len(entities), len(holders)))
    traits.eliminate_zeros()
    return traits


def _blocks(
    traits: sparse.csr_array, rows: np.ndarray, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Noise, averaged over shared traits, evens out among alike entities. Cut at its widest gap."""
    if len(rows) <= _BLOCK:
        yield from [rows] if len(rows) > 1 else []
        return
    own, level = traits[rows], rng.standard_normal(len(rows))
    by_trait, by_entity = own.sum(axis=0) + 1e-9, own.sum(axis=1)
    for _ in range(_SMOOTHINGS):
        level = own @ (level @ own / by_trait) / by_entity
    order, margin, span = np.argsort(level), len(rows) // 7, len(rows) // 100
    gaps = (
        level[order[margin + span : -margin + span]] - level[order[margin - span : -margin - span]]
    )
    for part in np.split(order, [margin + gaps.argmax()]):
        yield from _blocks(traits, np.sort(rows[part]), rng)


def _solve(traits: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each row's largest weights: their places and values."""
    from scipy.linalg import inv

    count, flipped = traits.shape[0], traits.T.tocsr()
    gram = np.empty((count, count), np.float32)
    parts, kept = slices(count, 512), min(_KEPT, count)
    list(parallel_map(lambda part: (traits[part] @ flipped).toarray(out=gram[part]), parts))
    gram[np.diag_indices(count)] += _RIDGE
    weights = inv(gram.T, overwrite_a=True, check_finite=False, assume_a="pos").T
    weights /= -weights.diagonal().copy()[:, None]
    np.fill_diagonal(weights, 0)

    def largest(part: slice) -> np.ndarray:
        return np.argpartition(-np.abs(weights[part]), kept - 1)[:, :kept].copy()

    places = np.vstack([*parallel_map(largest, parts)])
    return places, np.take_along_axis(weights, places, axis=1)
