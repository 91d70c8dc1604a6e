"""Finding names by what people type: a part of a label or id, in any case, perhaps misspelt."""

import re
from enum import IntEnum
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
import polars as pl
from anyascii import anyascii
from rapidfuzz import process
from rapidfuzz.distance import OSA

from kenner.graph.index import members
from kenner.graph.names import Names
from kenner.graph.spelling import IRI_START

_MOST_WORDS = 8  # of a search; the rest only count towards a match of the whole name
_MOST_LOOSE_WORDS = 3  # each takes a pass over all words
_SHORTEST_PART = 3  # bytes, so that one Chinese character is enough
_ONE_SLIP_FROM, _TWO_SLIPS_FROM = 4, 8  # letters in a word
_PREFIXED = re.compile(r"[A-Za-z]\w*:+(\w+)")


class _Match(IntEnum):
    """How a name holds the text, the best first. Each slip in a word adds one to `INSIDE`."""

    ID = 0
    AS_WRITTEN = 1
    WHOLE = 2
    WORDS = 3  # or the start of the name
    STARTS = 4  # of words
    INSIDE = 5
    NONE = 100


class Found(NamedTuple):
    numbers: np.ndarray
    is_approximate: np.ndarray  # whether each was found only by another spelling


class NameSearch:
    """An inverted index of the words in labels and ids. A merged name finds its survivor."""

    def __init__(self, names: Names, popularity: np.ndarray) -> None:
        survivors = names.survivor(np.arange(len(names)))
        # Everything below is by place in this order, so that the first of equal matches are best.
        order = np.argsort(-popularity[survivors], kind="stable")
        self._numbers = survivors[order]
        self._n_merged = np.count_nonzero(survivors != np.arange(len(names)))
        self._ids, self._labels = names.ids.gather(order), names.shown.gather(order)
        places = pl.DataFrame({"text": self._labels}).with_row_index("place")
        spellings = pl.concat(
            [places, places.with_columns(text=self._ids).filter(self._ids != self._labels)]
        )
        folded = _folded(spellings["text"])
        # (spellings,) each label, and then each id that is not also the label
        self._wholes = folded.str.replace_all(" ", "", literal=True)
        self._owners = spellings["place"].to_numpy()
        self._words = _Words(folded, spellings["place"])
        self.has_own_label = np.empty(len(names), bool)  # by number: no other name is like it
        self.has_own_label[order] = self._wholes.hash().is_unique().to_numpy()[: len(names)]

    def find(self, text: str, top: int) -> Found:
        """The best matches first, and the most popular first among equals."""
        matches = self._matches(text := text.strip(), top)
        places = np.flatnonzero(matches < _Match.NONE)
        if not len(places) and (prefixed := _PREFIXED.fullmatch(text)):  # as in wd:Q937
            return self.find(prefixed[1], top)
        places = places[np.argsort(matches[places], kind="stable")][: top + self._n_merged]
        places = places[np.sort(np.unique(self._numbers[places], return_index=True)[1])][:top]
        return Found(self._numbers[places], matches[places] > _Match.INSIDE)

    def _matches(self, text: str, top: int) -> np.ndarray:
        """(places,) a `_Match` for each. The costly kinds are tried only if they could be shown."""
        words = _folded(pl.Series([text])).item().split()
        if not text:
            return np.full(len(self._numbers), _Match.INSIDE, np.uint8)
        if not words:  # signs alone
            holds = (self._labels.str.contains(text, literal=True) | (self._ids == text)).to_numpy()
            matches = np.where(holds, _Match.INSIDE, _Match.NONE).astype(np.uint8)
            return self._with_exact(matches, text, np.flatnonzero(holds))
        whole, words = "".join(words), words[:_MOST_WORDS]
        each = np.full((len(words), len(self._numbers)), _Match.NONE, np.uint8)
        for word, own in zip(words, each, strict=True):
            own[self._words.starting(word)] = _Match.STARTS
            own[self._words.equal(word)] = _Match.WORDS
        matches = each.max(axis=0)
        matches[self._owners[self._wholes.str.starts_with(whole).arg_true()]] = _Match.WORDS
        matches[alike := self._owners[(self._wholes == whole).arg_true()]] = _Match.WHOLE
        if (n_good := np.count_nonzero(matches < _Match.NONE)) < top:
            rarest = np.argsort([np.count_nonzero(own < _Match.NONE) for own in each])
            for i in rarest[:_MOST_LOOSE_WORDS]:
                for match, places in self._words.loosely(words[i], with_slips=not n_good):
                    each[i, places] = np.minimum(each[i, places], match)
            matches = np.minimum(matches, each.max(axis=0))
        return self._with_exact(matches, text, alike)

    def _with_exact(self, matches: np.ndarray, text: str, alike: np.ndarray) -> np.ndarray:
        """Folding makes C, C# and C++ alike, and the one that was typed comes first."""
        as_written = self._labels.gather(alike).str.to_lowercase() == text.lower()
        matches[alike[as_written.to_numpy()]] = _Match.AS_WRITTEN
        matches[alike[(self._ids.gather(alike) == text).to_numpy()]] = _Match.ID
        return matches


class _Words:
    """The distinct words in order, each with the places of the names that hold it."""

    def __init__(self, texts: pl.Series, places: pl.Series) -> None:
        words = pl.DataFrame({"word": texts.str.split(" "), "place": places})
        words = words.explode("word", empty_as_null=False).filter(pl.col("word") != "")
        words = words.group_by("word").agg("place").sort("word")
        self._words = words["word"].rechunk()
        self._first = np.append(0, words["place"].list.len().to_numpy().cumsum(dtype=np.int64))
        self._places = words["place"].explode(empty_as_null=False).to_numpy()
        # One long text is searched several times faster than its words one by one.
        self._text = self._words.str.join(" ")
        self._offsets = np.append(0, (self._words.str.len_bytes() + 1).to_numpy().cumsum(dtype=int))
        # A code with another digit is another thing, so only words of letters can be misspelt.
        self._spelt = self._words.str.contains(r"^[a-z]{3,}$").arg_true().to_numpy()
        spelt = self._words.gather(self._spelt)
        self._lengths, self._letters = spelt.str.len_bytes().to_numpy(), _letters_in(spelt)

    def equal(self, word: str) -> np.ndarray:
        return self._between(word, word + "\0")

    def starting(self, word: str) -> np.ndarray:
        return self._between(word, word + "\U0010ffff")

    def loosely(self, word: str, *, with_slips: bool) -> list[tuple[int, np.ndarray]]:
        """Each looser `_Match` of the word, with the places that have it."""
        found = []
        if len(word.encode()) >= _SHORTEST_PART:
            offsets = self._text.str.find_many([word]).item().to_numpy()
            holding = np.searchsorted(self._offsets, offsets, "right") - 1
            found.append((_Match.INSIDE.value, holding))
        if with_slips and len(word) >= _ONE_SLIP_FROM and word.isalpha():
            most = 1 + (len(word) >= _TWO_SLIPS_FROM)
            # A slip changes the length by one at most, and which letters occur by two.
            near = (self._lengths >= len(word) - most) & (self._lengths <= len(word) + most)
            near &= np.bitwise_count(self._letters ^ _letters_in(pl.Series([word]))) <= 2 * most
            others = self._words.gather(own := self._spelt[near]).to_list()
            slips = process.cdist([word], others, scorer=OSA.distance, score_cutoff=most)[0]
            found += [(_Match.INSIDE + n, own[slips == n]) for n in range(1, most + 1)]
        return [(match, self._places[members(self._first, own)]) for match, own in found]

    def _between(self, low: str, high: str) -> np.ndarray:
        first, last = self._first[self._words.search_sorted(pl.Series([low, high]), "left")]
        return self._places[first:last]


def _folded(texts: pl.Series) -> pl.Series:
    """Words in lower case, without accents or apostrophes. Of an IRI, only its last part."""
    texts = texts.str.strip_chars_end("/#").str.replace(IRI_START + r"(?:.*[/#])?", "")
    if len(foreign := (texts.str.len_bytes() != texts.str.len_chars()).arg_true()):
        own = texts.gather(foreign).str.normalize("NFKD").str.replace_all(r"[\p{M}’‘ʼʻʿʾ]", "")  # noqa: RUF001
        # Letters such as ł, ø and ß are no plain letter with an accent.
        letters = own.str.extract_all(r"[\p{Latin}\p{Greek}\p{Cyrillic}--\p{ASCII}]")
        distinct = letters.explode(empty_as_null=False).unique()
        own = own.str.replace_many({letter: anyascii(letter) for letter in distinct})
        texts = texts.scatter(foreign, own)
    texts = texts.str.to_lowercase().str.replace_all("'", "", literal=True)
    return texts.str.replace_all(r"[^\p{L}\p{N} ]+", " ")


def _letters_in(words: pl.Series) -> np.ndarray:
    """(words,) a bit for each letter from a to z that the word holds."""
    bits = (
        pl.col("word").str.contains(letter, literal=True).cast(pl.UInt32) * (1 << place)
        for place, letter in enumerate(ascii_lowercase)
    )
    return words.to_frame("word").select(pl.sum_horizontal(bits)).to_series().to_numpy()
