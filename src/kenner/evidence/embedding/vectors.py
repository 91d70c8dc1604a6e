"""Trained vectors, rounded to 8 bits so that scores are exact.

Products of small whole numbers add up without rounding in float32. A score is therefore the same
whichever BLAS computes it and whatever else is in the batch: `evaluate` and `predict` agree.
"""

from dataclasses import dataclass

import numpy as np

from kenner.evidence.embedding.gradient import multiply
from kenner.support.caching import cached_property
from kenner.support.parallel import slices

_LEVELS = 127
_EXACT_UP_TO = 2**24  # float32 holds every whole number up to here


@dataclass(frozen=True, eq=False)
class Rounded:
    codes: np.ndarray  # (entities, width) int8
    scale: np.ndarray  # (entities,) float32; 0 for an entity without a vector

    @staticmethod
    def of(rows: np.ndarray) -> "Rounded":
        codes, scale = np.empty(rows.shape, np.int8), np.empty(len(rows), np.float32)
        for part in slices(len(rows), 65_536):
            codes[part], scale[part] = _round(rows[part], _LEVELS)
        return Rounded(codes, scale)

    def with_rows(self, entities: np.ndarray, rows: np.ndarray) -> "Rounded":
        """With these rows replaced, or added at the end."""
        more, added = max(entities.max() + 1 - len(self.scale), 0), Rounded.of(rows)
        codes, scale = np.pad(self.codes, ((0, more), (0, 0))), np.pad(self.scale, (0, more))
        codes[entities], scale[entities] = added.codes, added.scale
        return Rounded(codes, scale)

    @cached_property
    def whole(self) -> np.ndarray:
        """The codes as float32, for BLAS."""
        return self.codes.astype(np.float32)

    def rows(self, entities: np.ndarray | slice | int) -> np.ndarray:
        return self.codes[entities] * self.scale[entities, None]

    def products(self, rows: np.ndarray, factor: np.ndarray | int = 1) -> np.ndarray:
        """(q, entities): each of `rows`, times its `factor`, with every vector."""
        levels = min(_EXACT_UP_TO // (_LEVELS * self.codes.shape[1]), 2**15)
        wanted, scale = _round(rows, levels)
        products = wanted @ self.whole.T
        products *= self.scale
        products *= (scale * factor)[:, None]
        return products


@dataclass(frozen=True, eq=False)
class Vectors(Rounded):
    relation: np.ndarray  # (steps, width) float32; zeros for a step without a vector

    @classmethod
    def rounded(cls, entity: np.ndarray, relation: np.ndarray, facts: np.ndarray) -> "Vectors":
        """Keep the vectors of the entities and relations that `facts` trained."""
        table = Rounded.of(entity)
        codes, scale = table.codes, table.scale
        untrained = np.bincount(facts[:, [0, 2]].ravel(), minlength=len(entity)) == 0
        codes[untrained] = scale[untrained] = 0
        used = np.bincount(facts[:, 1], minlength=len(relation) // 2) > 0
        return cls(codes, scale, relation * np.repeat(used, 2)[:, None])

    def grown(self, n_entities: int, n_steps: int) -> "Vectors":
        """With empty rows for new entities and steps."""
        more = n_entities - len(self.scale)
        return Vectors(
            np.pad(self.codes, ((0, more), (0, 0))),
            np.pad(self.scale, (0, more)),
            np.pad(self.relation, ((0, n_steps - len(self.relation)), (0, 0))),
        )

    @cached_property
    def inverse_norm(self) -> np.ndarray:
        """(entities,) what scales a row of `whole` to unit length; 0 for an empty row."""
        norm = np.sqrt(np.einsum("ij,ij->i", self.whole, self.whole))
        return np.divide(1, norm, out=np.zeros_like(norm), where=norm > 0)

    @cached_property
    def _trained_steps(self) -> np.ndarray:
        return np.asarray(self.relation.any(axis=1))

    def covers(self, questions: np.ndarray) -> np.ndarray:
        """Whether each question's entity and step both have a vector."""
        return (self.scale[questions[:, 0]] > 0) & self._trained_steps[questions[:, 1]]

    def scores(self, questions: np.ndarray) -> np.ndarray:
        """(q, entities): Re <h, r, conj(t)> for every t."""
        wanted = multiply(self.whole, self.relation, questions)
        return self.products(wanted, self.scale[questions[:, 0]])

    def cosines(self, entity: int, others: np.ndarray | slice = slice(None)) -> np.ndarray:
        products = self.whole[others] @ self.whole[entity]
        return products * self.inverse_norm[others] * self.inverse_norm[entity]


def as_complex(vectors: np.ndarray) -> np.ndarray:
    """From real parts followed by imaginary parts."""
    real, imaginary = np.split(vectors, 2, axis=-1)
    return np.asarray(real + 1j * imaginary, np.complex64)


def _round(rows: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers within ±levels, and the factor that restores each row."""
    scale = np.maximum(np.abs(rows).max(axis=1), np.float32(1e-30)) / np.float32(levels)
    return np.rint(rows / scale[:, None]), scale
