"""Writing each entity's atoms as a weighted sum of other entities' atoms.

This is ridge regression in the closed form of EASE (Steck, 2019), with entities in place of items.
It departs from that paper in solving blocks of alike entities apart, in damping common atoms, and
in keeping only the largest weights.
"""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kenner.graph.index import Index
from kenner.io.schema import Array, As, Record
from kenner.methods.ensemble.sources.quantised import Quantised
from kenner.support import machine
from kenner.support.parallel import blas_threads, parallel_map, slices
from kenner.support.progress import Deadline, track

_KEPT = 256
_BLOCK, _SMALLEST_BLOCK, _BLOCK_FOR_THREADS = 5000, 1500, 2000
_MOST_ENTITIES, _FEWEST_ATOMS = 30_000, 3
_RIDGE, _DAMPING = 20.0, 0.15
_AVERAGINGS = 12


@dataclass(frozen=True, eq=False)
class EaseWeights:
    entity: np.ndarray  # (n,) int32, sorted: those that have neighbours
    neighbours: np.ndarray  # (n, k) int32
    codes: np.ndarray  # (n, k) int8; 0 where a row is short
    scale: np.ndarray  # (n,) float32: a weight is its code times its row's scale


EASE_WEIGHTS = Record(
    EaseWeights,
    {
        "entity": Array(np.int32, ("weighted",), below="entities"),
        "kin": As("neighbours", Array(np.int32, ("weighted", "neighbours"), below="entities")),
        "codes": Array(np.int8, ("weighted", "neighbours")),
        "scale": Array(np.float32, ("weighted",)),
    },
)


def fit_ease(
    index: Index,
    seed: int,
    deadline: Deadline,
    counts: np.ndarray | None = None,
    ridge: float = _RIDGE,
) -> EaseWeights:
    """For the best connected entities. Blocks left when the deadline passes get no weights.

    `counts` says what each edge counts for, if not 1.
    """
    entities = np.sort(np.argsort(-index.degrees, kind="stable")[:_MOST_ENTITIES])
    atoms = _atoms(index, entities, counts)
    rich = np.diff(atoms.indptr) >= _FEWEST_ATOMS
    entities, atoms = entities[rich].astype(np.int32), atoms[rich]
    width = min(_KEPT, len(entities))
    neighbours, weight = (np.zeros((len(entities), width), kind) for kind in (np.int32, np.float32))
    # A block cannot be cut short once it has begun, and takes its size cubed in operations.
    size = min(max(np.cbrt(deadline.left * machine.product_rate()), _SMALLEST_BLOCK), _BLOCK)
    blocks = list(_blocks(atoms, np.arange(len(entities)), int(size), np.random.default_rng(seed)))
    for block in deadline.limit(track(blocks, "Fitting EASE", len(blocks))):
        places, own = _solve(atoms[block], ridge)
        neighbours[block, : own.shape[1]] = entities[block][places]
        weight[block, : own.shape[1]] = own
    quantised = Quantised.of(weight)
    return EaseWeights(entities, neighbours, quantised.codes, quantised.scale)


def _atoms(
    index: Index, entities: np.ndarray, counts: np.ndarray | None = None
) -> sparse.csr_array:
    """(entities, atoms that several have), weighted down the commoner they are."""
    first = index.first_edge[index.first_group]
    cells = np.ones(len(index.mirror), bool) if counts is None else counts
    every = sparse.csr_array((cells, index.mirror, first))[entities]
    _, atom, holders = np.unique(every.indices, return_inverse=True, return_counts=True)
    weights = ((holders > 1) * holders**-_DAMPING).astype(np.float32)
    shape = len(entities), len(holders)
    atoms = sparse.csr_array((weights[atom] * every.data, atom, every.indptr), shape)
    atoms.eliminate_zeros()
    return atoms


def _blocks(
    atoms: sparse.csr_array, rows: np.ndarray, most: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Noise, averaged over shared atoms, evens out among alike entities. Cut at its widest gap."""
    if len(rows) <= most:
        yield from [rows] if len(rows) > 1 else []
        return
    own, level = atoms[rows], rng.standard_normal(len(rows))
    by_atom, by_entity = own.sum(axis=0) + 1e-9, own.sum(axis=1)
    for _ in range(_AVERAGINGS):
        level = own @ (level @ own / by_atom) / by_entity
    order, margin, span = np.argsort(level), len(rows) // 7, len(rows) // 100
    rising = level[order]
    gaps = rising[margin + span : -margin + span] - rising[margin - span : -margin - span]
    for part in np.split(order, [margin + gaps.argmax()]):
        yield from _blocks(atoms, np.sort(rows[part]), most, rng)


def _solve(atoms: sparse.csr_array, ridge: float) -> tuple[np.ndarray, np.ndarray]:
    """Each row's largest weights: their places and values."""
    from scipy.linalg import inv

    count, flipped = atoms.shape[0], atoms.T.tocsr()
    gram = np.empty((count, count), np.float32)
    parts, kept = slices(count, 512), min(_KEPT, count)
    list(parallel_map(lambda part: (atoms[part] @ flipped).toarray(out=gram[part]), parts))
    gram[np.diag_indices(count)] += ridge
    with nullcontext() if count > _BLOCK_FOR_THREADS else blas_threads(1):
        weights = inv(gram.T, overwrite_a=True, check_finite=False, assume_a="pos").T
    weights /= -weights.diagonal().copy()[:, None]
    np.fill_diagonal(weights, 0)

    def largest(part: slice) -> np.ndarray:
        return np.argpartition(-np.abs(weights[part]), kept - 1)[:, :kept].copy()

    places = np.vstack([*parallel_map(largest, parts)])
    return places, np.take_along_axis(weights, places, axis=1)
