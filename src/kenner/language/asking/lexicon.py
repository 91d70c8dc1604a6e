"""The English that questions are read with: word lists, stems and everyday synonyms."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

_LEXICON = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
LISTS = {name: frozenset(words.split()) for name, words in _LEXICON["words"].items()}
COURTESIES = re.compile(_LEXICON["courtesies"], re.IGNORECASE | re.VERBOSE)
OTHER_NAMES = {name: others.split(", ") for name, others in _LEXICON["names"].items()}
HAVING, BEING = (
    {kind: frozenset(words.split()) for kind, words in _LEXICON[part].items()}
    for part in ("having", "being")
)
# Such as "shortest": ("short", -1).
DEGREES = {
    form: (plain, sign)
    for part, sign in (("more", 1), ("less", -1))
    for plain, forms in _LEXICON[part].items()
    for form in forms.split()
}
_PLAIN = {form: plain for plain, forms in _LEXICON["irregular"].items() for form in forms.split()}
_PLAIN |= {form: plain for form, (plain, _) in DEGREES.items()}
_ARTICLES = ("a", "an", "the")
LONGEST_ENTRY = 4  # words
SAME, SYNONYM, LOOSE = 1.0, 0.92, 0.78  # how well one word stands for another

Stems = tuple[str, ...]


class Sense(NamedTuple):
    line: int
    is_converse: bool
    is_loose: bool


@lru_cache(maxsize=2**16)
def stem(word: str) -> str:
    if word in LISTS["unstemmed"]:
        return word[:9].replace("z", "s")
    from Stemmer import Stemmer  # type: ignore[import-not-found]

    return str(Stemmer("english").stemWord(_PLAIN.get(word, word)))  # threads may not share one


def stems(words: Iterable[str]) -> Stems:
    return tuple(stem(word) for word in words if word not in _ARTICLES)


def roots(word: str) -> set[str]:
    """Its stem, and that of the verb if it names a doer: "supplier" goes with "supplies"."""
    doer = re.fullmatch(r"(.{3,})[eo]rs?", word)
    return {stem(word), *([stem(f"{doer[1]}ed")] if doer else [])}


@cache
def stemmed(name: str) -> frozenset[str]:
    """One of the `LISTS`."""
    return frozenset(map(stem, LISTS[name]))


class Thesaurus:
    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = [line.split(", ") for line in lines]
        self.lines_of = {entries[0]: number for number, entries in enumerate(self.lines)}
        self._senses: dict[Stems, list[Sense]] = {}
        for number, entries in enumerate(self.lines):
            for entry in entries:
                sense = Sense(number, entry[0] == "<", entry[0] == "~")
                self._senses.setdefault(stems(entry.lstrip("<~").split()), []).append(sense)

    def senses(self, words: Sequence[str]) -> list[Sense]:
        return self._senses.get(stems(words), [])

    def entries(self, words: Sequence[str]) -> Iterator[tuple[int, int, list[Sense]]]:
        """The start, end and senses of each run of `words` that is listed."""
        for start, first in enumerate(words):
            for end in range(start + 1, min(start + LONGEST_ENTRY, len(words)) + 1):
                is_trimmed = first not in _ARTICLES and words[end - 1] not in _ARTICLES
                if is_trimmed and (senses := self.senses(words[start:end])):
                    yield start, end, senses


@cache
def synonyms() -> Thesaurus:
    return Thesaurus(_LEXICON["synonyms"].splitlines())


@cache
def kinds() -> Thesaurus:
    return Thesaurus([line for lines in _LEXICON["kinds"].values() for line in lines.splitlines()])


# For each line of `kinds`, the question words that ask for it.
ASKED_BY = [
    name.split("_") for name, lines in _LEXICON["kinds"].items() for _ in lines.splitlines()
]


@cache
def known_words() -> frozenset[str]:
    entries = (entry for own in (synonyms(), kinds()) for line in own.lines for entry in line)
    listed = (word for entry in entries for word in entry.lstrip("<~").split())
    return frozenset([*listed, *_PLAIN, *(word for words in LISTS.values() for word in words)])


@cache
def known_stems() -> frozenset[str]:
    return frozenset(map(stem, known_words()))
