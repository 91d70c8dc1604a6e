"""What an audit takes from names and descriptions."""

import numpy as np
import polars as pl
from scipy import sparse

from kenner.curation.matching import vectors
from kenner.curation.matching.blocking import nearest_names
from kenner.curation.matching.names import likeness, normalised
from kenner.graph.names import Names

_WORDS = 24  # of one entity
_LONGEST = 400  # characters of a description
_NAMESAKES, _ALIKE = 4, 0.6


class Texts:
    def __init__(self, entities: Names) -> None:
        self._names = normalised(entities.shown)
        described = normalised(entities.table["description"].str.head(_LONGEST))
        held = vectors.word_incidence(pl.concat([self._names, self._names + " " + described]))
        weighted, n = vectors.unit_rows(vectors.idf_weighted(held)), len(entities)
        self._name_vectors, self._vectors, self._held = weighted[:n], weighted[n:], held[n:]
        # A code, such as Q42 or /m/0123, is no name: its near spellings are nobody's slips.
        self._is_word = self._names.str.contains(r"(^| )\p{L}{2,}$|^\p{L}{2,} ").to_numpy()

    def shared_words(self) -> sparse.csr_array:
        """(entities, words): each entity's words that a middling number of others have."""
        counts = vectors.holders(self._held)[self._held.indices]
        shared = vectors.with_entries(self._held, counts > 2)
        counts = vectors.holders(shared)[shared.indices]
        away = np.abs(np.log(counts) - 0.5 * np.log(shared.shape[0]))
        return vectors.cheapest(shared, (1000 * away).astype(np.int64), _WORDS)

    def overlaps(self, pairs: np.ndarray) -> np.ndarray:
        """(pairs, 4) cosines of: the first's text to the second's name, the reverse, the two
        names, and the two texts."""
        names, texts = self._name_vectors, self._vectors
        sides = (texts, names), (names, texts), (names, names), (texts, texts)
        return np.column_stack([vectors.dots(left, right, pairs) for left, right in sides])

    def namesakes(self, entities: np.ndarray) -> np.ndarray:
        """(pairs, 2): each of these entities beside the others that are spelt most like it."""
        asked = np.unique(entities[self._is_word[entities]])
        if not len(asked):
            return np.empty((0, 2), np.int32)
        pairs = nearest_names(self._names.gather(asked), self._names, _NAMESAKES + 1, budget=200)
        pairs[:, 0] = asked[pairs[:, 0]]
        alike = likeness(*(self._names.gather(side) for side in pairs.T)) >= _ALIKE
        return pairs[alike & (pairs[:, 0] != pairs[:, 1])]
