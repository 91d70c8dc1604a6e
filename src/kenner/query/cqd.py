"""CQD (Arakelyan et al., 2021): a query's edges scored by ComplEx alone, stored or not."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy.special import expit

from kenner.core.contract import Answerer, HasComplexVectors, capable
from kenner.query.edges import Rows
from kenner.query.plan import Branch, End
from kenner.query.search import TRUTH, TooSlowError, edge_column
from kenner.support.errors import UnsupportedError
from kenner.support.progress import Deadline

_FACTS_MEASURED = 2000
_MOST_CELLS = 2**26  # bindings times entities; past this, only the strongest bindings get a row
_RATE, _MOST_STEPS, _TOLERANCE, _N3_WEIGHT = 0.1, 1000, 1e-6, 0.01


@dataclass(frozen=True)
class Atoms:
    """An edge's truth is a sigmoid of its score, standardised by the scores of stored facts."""

    entity: np.ndarray  # (entities, d) complex64
    relation: np.ndarray  # (directed relations, d)
    middle: np.float32
    spread: np.float32
    kept: np.ndarray  # the entities that were not merged away

    @classmethod
    def of(cls, method: Answerer) -> Self:
        entity, relation = capable(method, HasComplexVectors).complex_vectors()
        facts = method.graph.facts
        head, which, tail = facts[:: len(facts) // _FACTS_MEASURED + 1].T
        scores = (entity[head] * relation[2 * which] * entity[tail].conj()).real.sum(axis=1)
        kept = np.flatnonzero(method.graph.entities.is_kept).astype(np.int32)
        return cls(entity, relation, scores.mean(), scores.std() + np.float32(1e-6), kept)

    def truth(self, scores: np.ndarray) -> np.ndarray:
        return np.asarray(expit((scores - self.middle) / self.spread))

    def against_all(self, vectors: np.ndarray) -> np.ndarray:
        """(n, entities): Re Σ v conj(e), which is a real dot product."""
        return np.asarray(vectors.view(np.float32) @ self.entity.view(np.float32).T)

    def rows(self, entities: np.ndarray, directed: int, strength: np.ndarray) -> Rows:
        most = max(_MOST_CELLS // len(self.entity), 1)
        chosen = np.sort(np.argsort(-strength, kind="stable")[:most])
        truths = self.truth(
            self.against_all(self.entity[entities[chosen]] * self.relation[directed])[:, self.kept]
        )
        sizes = np.zeros(len(entities) + 1, np.int64)
        sizes[chosen + 1] = len(self.kept)
        targets = np.tile(self.kept, len(chosen))
        return Rows(sizes.cumsum(), targets, truths.ravel().clip(1e-30, 1 - 1e-7))


def optimise(
    atoms: Atoms, branch: Branch, target: str, minimum: bool, deadline: Deadline
) -> pl.DataFrame:
    """Give each variable a free vector, climb by Adam, then try every entity as the target."""
    if branch.tables or branch.conditions:
        raise UnsupportedError(
            "cqd-continuous takes only edges and unions: no negation, VALUES, types or FILTER."
        )
    edges = _towards(branch, target)
    names, width = branch.bound, atoms.entity.shape[1]
    rng = np.random.default_rng(0)
    free = (1e-3 * rng.standard_normal((len(names), 2 * width), np.float32)).view(np.complex64)

    def vector(end: End) -> np.ndarray:
        return np.asarray(free[names.index(end)] if isinstance(end, str) else atoms.entity[end])

    mean, square = np.zeros((2, len(names), 2 * width), np.float32)
    before = np.inf
    for count in range(1, _MOST_STEPS + 1 if len(names) > 1 else 0):
        if deadline.passed:
            raise TooSlowError
        wanted = [vector(near) * atoms.relation[directed] for near, directed, _ in edges]
        truths = atoms.truth(
            np.array([np.vdot(vector(e[2]), w).real for e, w in zip(edges, wanted, strict=True)])
        )
        joint = truths.min() if minimum else truths.prod()
        pulls = joint * (1 - truths) * (truths == joint if minimum else 1) / atoms.spread
        gradient = -3 * _N3_WEIGHT * np.abs(free) * free / len(names)
        for (near, directed, far), towards, pull in zip(edges, wanted, pulls, strict=True):
            back = vector(far) * atoms.relation[directed].conj()
            for end, direction in ((far, towards), (near, back)):
                if isinstance(end, str):
                    gradient[names.index(end)] += pull * direction
        mean += 0.1 * (gradient.view(np.float32) - mean)
        square += 0.001 * (gradient.view(np.float32) ** 2 - square)
        unbiased = mean / (1 - 0.9**count), square / (1 - 0.999**count)
        free += (_RATE * unbiased[0] / (np.sqrt(unbiased[1]) + 1e-8)).view(np.complex64)
        if abs(joint - before) < _TOLERANCE * joint:
            break
        before = joint

    columns = {}
    for number, (near, directed, far) in enumerate(edges):
        towards = vector(near) * atoms.relation[directed]
        if near == far == target:
            scores = np.abs(atoms.entity) ** 2 @ atoms.relation[directed].real
        elif far == target:
            scores = atoms.against_all(towards[None])[0]
        else:
            scores = np.full(len(atoms.entity), np.vdot(vector(far), towards).real)
        columns[edge_column(number)] = atoms.truth(scores).astype(float)
    stacked = np.array([*columns.values()])
    bindings = {target: np.arange(len(atoms.entity), dtype=np.int32)}
    for name in (name for name in names if name != target):
        # A free vector is no entity. The one shown for it best fits the edges that lead to it.
        into = [
            vector(near) * atoms.relation[directed] for near, directed, far in edges if far == name
        ]
        fits = atoms.against_all(np.array(into or [vector(name)])).sum(axis=0)
        best = atoms.kept[fits[atoms.kept].argmax()]
        bindings[name] = np.full(len(atoms.entity), best, np.int32)
    joint = stacked.min(axis=0) if minimum else stacked.prod(axis=0)
    return pl.DataFrame(columns | bindings | {TRUTH: joint})[atoms.kept]


def _towards(branch: Branch, target: str) -> list[tuple[End, int, End]]:
    """Each atom as (end, directed relation, end), pointing towards the target."""
    distance: dict[End, int] = {target: 0}
    for level in range(len(branch.atoms)):
        for atom in branch.atoms:
            if any(distance.get(name) == level for name in atom.variables):
                distance |= {name: level + 1 for name in atom.variables if name not in distance}
    far = len(branch.atoms) + 1
    return [
        (tail, 2 * relation + 1, head)
        if distance.get(head, far) < distance.get(tail, far)
        else (head, 2 * relation, tail)
        for head, relation, tail in branch.atoms
    ]
