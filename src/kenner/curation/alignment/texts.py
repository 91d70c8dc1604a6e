"""What the names and descriptions of two entities say about whether they are one."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from kenner.curation.alignment.levels import Level
from kenner.curation.alignment.sides import Side
from kenner.curation.matching import vectors
from kenner.curation.matching.blocking import nearest_rows, spelling_vectors
from kenner.curation.matching.echoes import attribute_words, echoes
from kenner.curation.matching.names import likeness, normalised
from kenner.curation.matching.nearest import nearest_vectors
from kenner.curation.matching.pairs import Pairs, best_of_each, distinct_pairs
from kenner.curation.matching.variations import Variation, compared, name_forms, ordered
from kenner.support.parallel import slices

_NEAREST, _BUDGET = 6, 600  # candidates of each entity by each measure; holders looked at
_CLOSE, _ALIKE = 0.7, 0.2  # the `likeness` and the cosine below which names are not alike
_SCRIPTS = ("Latin", "Cyrillic", "Greek", "Arabic", "Hebrew", "Han", "Hangul", "Devanagari", "Thai")
_CODE = r"^(\S{1,5} )?\S*\d\S*$"  # such as Q42, HP:0000118 or /m/027rn
_FEW_REPEATED = 0.01
_LONG_WORD = 12  # characters; shorter names, such as Niger and Nigeria, are often alike by chance
_LOOK_ALIKE = [Variation.CODE, Variation.TRUNCATED, Variation.RESEMBLING, Variation.UNRELATED]
_BATCH, _COMPARED = 2**13, 2**17  # pairs at a time


@dataclass(frozen=True)
class _Space:
    """Unit vectors of the left entities and then the right ones, with each one's nearest."""

    rows: sparse.csr_array | np.ndarray
    n_left: int
    nearest: Pairs
    density: np.ndarray  # (entities,) the mean cosine with its nearest, the very nearest apart

    @classmethod
    def of(cls, rows: sparse.csr_array | np.ndarray, n_left: int) -> "_Space":
        left, right = rows[:n_left], rows[n_left:]
        pairs = distinct_pairs(_nearest(left, right), _nearest(right, left)[:, ::-1])
        both = pairs + np.array([0, n_left])
        cosines, density = _cosines(rows, both), np.zeros(rows.shape[0])
        for end in both.T:
            kept = best_of_each(end, cosines, _NEAREST) & ~best_of_each(end, cosines, 1)
            density += np.bincount(end, cosines * kept, len(density)) / (_NEAREST - 1)
        return cls(rows, n_left, pairs, density)

    def compare(self, both: Pairs) -> tuple[np.ndarray, np.ndarray]:
        """Each pair's cosine, and how alike its two ends are to others."""
        return _cosines(self.rows, both), self.density[both].mean(axis=1)


class Texts:
    def __init__(self, left: Side, right: Side, encoded: np.ndarray | None) -> None:
        """`encoded` has an encoder's vector for each left entity and then each right one."""
        self._n_left, self._names = len(left), pl.concat([left.names, right.names])
        names = self._names
        descriptions = normalised(
            pl.concat(side.graph.entities.table["description"] for side in (left, right))
        )
        labels = pl.concat(side.graph.entities.shown for side in (left, right))
        self._forms = name_forms(labels, names)
        self._attribute_words = pl.concat(attribute_words(side.graph) for side in (left, right))
        self._is_described = (descriptions != "").to_numpy()
        self._words = vectors.word_incidence(names)
        self._rare_words = vectors.idf_weighted(self._words)
        self._name, self._numbers = (_numbered(texts) for texts in (names, self._forms["numbers"]))
        # Where names repeat within a graph, they also repeat by accident between the two.
        parts = np.split(self._name, [len(left)])
        self._namesakes = np.concatenate([(np.bincount(own)[own] - 1) * (own > 0) for own in parts])
        self._repeated = np.count_nonzero(self._namesakes) / (np.count_nonzero(self._name) + 10)
        self._is_code = names.str.contains(_CODE).to_numpy()
        self._length = names.str.len_bytes().to_numpy()
        uses = [names.str.contains(rf"\p{{{script}}}").to_numpy() for script in _SCRIPTS]
        self._scripts = 2 ** np.arange(len(uses)) @ np.array(uses)
        described = vectors.idf_weighted(vectors.word_incidence(descriptions))
        self._spelling = _Space.of(spelling_vectors(names), len(left))
        self._description = _Space.of(vectors.unit_rows(described), len(left))
        self._meaning = None
        if encoded is not None:
            is_worded = ((self._name > 0) & ~self._is_code) | self._is_described
            self._meaning = _Space.of(_centred(encoded, is_worded, len(left)), len(left))

    @property
    def are_named(self) -> bool:
        """Whether most entities of each graph have a name in words."""
        is_worded = (self._name > 0) & ~self._is_code
        return all(part.mean() >= 0.5 for part in np.split(is_worded, [self._n_left]))

    def candidates(self) -> Pairs:
        spaces = filter(None, [self._spelling, self._description, self._meaning])
        return distinct_pairs(*(space.nearest for space in spaces))

    def features(self, pairs: Pairs) -> dict[str, np.ndarray]:
        both = pairs + np.array([0, self._n_left])
        described = self._is_described[both].all(axis=1)
        description, usual = self._description.compare(both)
        meaning = crowd = np.zeros(len(pairs), np.float32)
        if self._meaning is not None:
            meaning, crowd = self._meaning.compare(both)
        found = self._of_names(both) | {
            "described": described,
            "description": description,
            "usual_description": usual * described,
            "meaning": meaning,
            "close_meaning": (meaning - crowd).clip(0),
            "usual_meaning": crowd * (meaning != 0),
            "encoded": meaning != 0,
        }
        return {
            name: own if own.dtype == bool else own.astype(np.float32)
            for name, own in found.items()
        }

    def _of_names(self, both: Pairs) -> dict[str, np.ndarray]:
        first, second = both.T
        same = (self._name[first] == self._name[second]) & (self._name[first] > 0)
        named = (self._name[both] > 0).all(axis=1) & (self._scripts[first] == self._scripts[second])
        # Two codes are equal or not; a near one is no nearer.
        spelt = same | ~self._is_code[both].all(axis=1)
        cosine, crowd = self._spelling.compare(both)
        cosine, letters = cosine * spelt, np.zeros(len(both))
        near = np.flatnonzero(cosine)
        letters[near] = likeness(self._names.gather(first[near]), self._names.gather(second[near]))
        shorter = self._rare_words.sum(axis=1)[both].min(axis=1).clip(1e-6)
        contained = vectors.dots(self._rare_words, self._words, both) / shorter * spelt
        numbers, length = self._numbers[both], self._length[both].min(axis=1)
        other_numbers = (numbers[:, 0] != numbers[:, 1]) & (numbers > 0).all(axis=1)
        other_name = named & (cosine < _ALIKE) & (letters < _CLOSE)
        levels = np.select(
            [~named, same, other_name], [Level.UNKNOWN, Level.SAME, Level.UNLIKE], Level.ALIKE
        )
        close = np.flatnonzero((levels == Level.ALIKE) & (letters >= _CLOSE) & ~other_numbers)
        for part in slices(len(close), _COMPARED):
            levels[close[part]] = self._close_levels(both[close[part]])
        levels[other_numbers & (levels == Level.ALIKE)] = Level.CONTRAST
        is_variant = ~other_numbers & (levels != Level.CONTRAST)
        return {
            "level": levels,
            "named": named,
            "spelling": cosine,
            "letters": letters,
            "close_letters": (letters - _CLOSE).clip(0)
            / (1 - _CLOSE)
            * is_variant
            * (length / _LONG_WORD).clip(0, 1),
            "contained": contained**3 * (levels != Level.CONTRAST),
            "same_name": same,
            "long_name": cosine**2 * np.log(length.clip(1, 30) / 10),
            "other_name": other_name,
            "namesakes": cosine * np.log1p(self._namesakes[both].sum(axis=1)),
            "repeated_names": cosine * np.log1p(self._repeated / _FEW_REPEATED),
            "usual_name": cosine * crowd,
            "other_numbers": other_numbers,
            "one_number": (numbers > 0).sum(axis=1) == 1,
        }

    def _close_levels(self, both: Pairs) -> np.ndarray:
        """Of names that are spelt alike, which may be two names all the same."""
        both = ordered(self._forms, both)
        found = compared(self._forms, both)
        variation, (own_echoes, _) = found["variation"], echoes(self._attribute_words, both, found)
        is_contrast = (variation == Variation.CONTRAST).to_numpy() | (own_echoes == 2)
        cases = [is_contrast, variation.is_in(_LOOK_ALIKE).to_numpy()]
        return np.select(cases, [Level.CONTRAST, Level.LOOK_ALIKE], Level.ALIKE)


def _numbered(texts: pl.Series) -> np.ndarray:
    """Equal texts get equal numbers, and an empty one 0."""
    return np.asarray(texts.rank("dense").to_numpy() * (texts != "").to_numpy())


def _centred(encoded: np.ndarray, is_worded: np.ndarray, n_left: int) -> np.ndarray:
    """Less each graph's mean, which holds its language and style; 0 for those without words."""
    from kenner.encoders.text import unit_vectors

    centred = encoded * is_worded[:, None]
    for part in (slice(n_left), slice(n_left, None)):
        centred[part] -= centred[part].sum(axis=0) / (is_worded[part].sum() + 10)
    return unit_vectors(centred * is_worded[:, None])


def _nearest(queries: sparse.csr_array | np.ndarray, keys: sparse.csr_array | np.ndarray) -> Pairs:
    if isinstance(queries, np.ndarray):
        pairs = nearest_vectors(queries, keys, 2 * _NEAREST)
        first, second = (np.vecdot(rows, rows) > 0 for rows in (queries, keys))
        return np.asarray(pairs[first[pairs[:, 0]] & second[pairs[:, 1]]])
    return nearest_rows(queries, keys, _NEAREST, budget=_BUDGET)


def _cosines(rows: sparse.csr_array | np.ndarray, both: Pairs) -> np.ndarray:
    if not isinstance(rows, np.ndarray):
        return vectors.dots(rows, rows, both)
    parts = (np.vecdot(rows[both[at, 0]], rows[both[at, 1]]) for at in slices(len(both), _BATCH))
    return np.concatenate([np.empty(0, np.float32), *parts])
