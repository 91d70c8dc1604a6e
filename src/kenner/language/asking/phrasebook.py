"""What examples have taught about wording: a linear correction to the untrained path scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl

from kenner.graph.graph import Graph
from kenner.io import store
from kenner.io.schema import Array, Record
from kenner.language.asking.walks import HOPS
from kenner.language.asking.words import MASK, Words
from kenner.support.caching import cached_property
from kenner.support.errors import ModelFileError
from kenner.support.files import PathLike

_ALIKE = 0.7  # the cosine from which a new word counts as a known one
_FARTHEST = 6
SLOTS = HOPS + 2  # the parts of a path: its length, its last step, and its step at each place


def features(words: Words) -> set[str]:
    """Words, pairs of them, and each word with its offset from the entity."""
    topic = words.index(MASK)
    placed = (f"{w}@{min(max(p - topic, -_FARTHEST), _FARTHEST)}" for p, w in enumerate(words))
    return {*words, *map(" ".join, pairwise(("^", *words, "$"))), *placed}


def parts_of(paths: np.ndarray) -> np.ndarray:
    """(paths, SLOTS) codes, or -1. Paths share their parts, so one example teaches about many."""
    length = (paths >= 0).sum(axis=1)
    values = np.column_stack([length, paths[np.arange(len(paths)), length - 1], paths])
    return np.where(values < 0, -1, values.astype(np.int64) * SLOTS + np.arange(SLOTS))


@dataclass(frozen=True, eq=False)
class Phrasebook:
    encoder: str
    fingerprint: str  # of the encoder's weights
    relations: list[str]  # the ids by which directed relations are numbered
    features: list[str]
    words: list[str]  # the examples' content words
    paths: np.ndarray  # those that explained an example
    parts: np.ndarray  # sorted codes
    weights: np.ndarray  # (features + width, parts)
    word_vectors: np.ndarray  # (words, width)
    examples: int  # that it learned from

    def corrections(self, words: Words, vector: np.ndarray, paths: np.ndarray) -> np.ndarray:
        rows = [self._rows[feature] for feature in sorted(features(words)) if feature in self._rows]
        scores = self.weights[rows].sum(axis=0) + vector @ self.weights[len(self.features) :]
        wanted = parts_of(paths)
        places = np.searchsorted(self.parts, wanted).clip(max=len(self.parts) - 1)
        return np.where(self.parts[places] == wanted, scores[places], 0).sum(axis=1)

    def knows(self, words: Sequence[str], vectors: np.ndarray) -> bool:
        """Whether each of these content words is near one of the examples'.

        Else a question about something else would get the examples' commonest path.
        """
        nearest = (vectors @ self.word_vectors.T).max(axis=1, initial=0)
        return all(
            word in self.words or own >= _ALIKE for word, own in zip(words, nearest, strict=True)
        )

    def suited_to(self, graph: Graph) -> Self:
        """With its directed relations in this graph's numbers."""
        numbers = graph.relations.numbers(pl.Series(self.relations, dtype=pl.String))
        renumbered = (2 * numbers[:, None].astype(np.int64) + [0, 1]).ravel()
        if (renumbered[self.paths[self.paths >= 0]] < 0).any():
            raise ModelFileError(
                "the phrasebook uses relations that this model lacks. Give the model that it was "
                "learned on, or make it again with `kenner ask --learn`."
            )
        value, slot = np.divmod(self.parts, SLOTS)
        parts = np.where(slot == 0, value, renumbered[value * (slot > 0)]) * SLOTS + slot
        order = np.argsort(parts)[(parts < 0).sum() :]
        return replace(
            self,
            relations=graph.relations.ids.to_list(),
            paths=np.where(self.paths < 0, -1, renumbered[self.paths]).astype(np.int32),
            parts=parts[order],
            weights=self.weights[:, order],
        )

    def save(self, path: PathLike) -> None:
        store.PHRASEBOOK.save(path, _SCHEMA, self)

    @staticmethod
    def load(path: PathLike) -> "Phrasebook":
        with store.PHRASEBOOK.opened(path) as stored:
            book = _SCHEMA.load(*stored)
            if not book._is_sound():
                raise ValueError("its paths or its weights are impossible")
        return book

    def _is_sound(self) -> bool:
        """Kernels do not check bounds, so a file's numbers are checked here."""
        value, slot = np.divmod(self.parts, SLOTS)
        return bool(
            min(self.paths[:, 0].min(), self.parts.min()) >= 0
            and max(self.paths.max(), value[slot > 0].max()) < 2 * len(self.relations)
            and (np.diff((self.paths < 0).astype(int)) >= 0).all()
            and len(self.weights) == len(self.features) + self.word_vectors.shape[1]
            and len(self.word_vectors) == len(self.words)
            and np.isfinite(self.weights).all()
            and np.isfinite(self.word_vectors).all()
        )

    @cached_property
    def _rows(self) -> Mapping[str, int]:
        return {feature: row for row, feature in enumerate(self.features)}


_SCHEMA = Record(
    Phrasebook,
    {
        "encoder": str,
        "fingerprint": str,
        "relations": [str],
        "features": [str],
        "words": [str],
        "examples": int,
        "paths": Array(np.int32, (None, HOPS)),
        "parts": Array(np.int64, ("parts",)),
        "weights": Array(np.float32, (None, "parts")),
        "word_vectors": Array(np.float32, (None, None)),
    },
)
