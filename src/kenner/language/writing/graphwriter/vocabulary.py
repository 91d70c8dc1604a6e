"""Between texts and numbers.

A text's token keeps the space before it, so joining tokens gives the text back. An output below
the number of tokens is a token. One above it is a slot of the brief: an entity, a title word,
or the name of a relation that the writer does not know.
"""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from kenner.language.verbalising.phrases import phrase_of
from kenner.language.writing.brief import Brief, label_of
from kenner.language.writing.coverage import Reading

PAD, UNKNOWN, START, END, GLUE = range(5)  # GLUE: no space before the name that follows
_RESERVED = 5
_UNKNOWN_VERB = START  # as a label. UNKNOWN is then one that reads as a noun.
_TOKEN = re.compile(r" ?(?:[\w-]+(?:[.,]\d+)*|\S)")
_NAME_WORDS, _TITLE_WORDS = 12, 64  # that are read
_MOST_WORDS = 50_000


class Input(NamedTuple):
    names: list[list[int]]  # each entity's words
    edges: list[tuple[int, int, int]]  # head, label, tail
    title: list[int]
    slots: list[str]  # what copying writes: the entities, then the title's words
    outputs: list[int]  # for each slot. A title word that is a token has that token's number.
    labels: Sequence[str] = ()  # for each edge, its relation's name if that may be copied, or ""
    label_outputs: Sequence[int] = ()  # those slots follow the others; PAD where there is none


class Vocabulary:
    def __init__(self, words: list[str], labels: list[str], tokens: list[str]) -> None:
        self.words, self.labels, self.tokens = words, labels, tokens
        self._word, self._label, self._token = map(_numbered, (words, labels, tokens))
        self.sizes = tuple(_RESERVED + len(own) for own in (words, labels, tokens))
        self._is_cased = any(token != token.lower() for token in tokens)

    @classmethod
    def of(cls, readings: Sequence[Reading], rare: int) -> "Vocabulary":
        briefs = [reading.brief for reading in readings]
        names = (name for brief in briefs for name in (brief.title, *brief.entities))
        relations = {fact[1] for brief in briefs for fact in brief.facts}
        pieces = (piece for reading in readings for piece in _pieces(reading))
        return cls(
            _common((word.lower() for name in names for word in _words(name)), rare),
            sorted(set(map(label_of, relations))),
            _common((piece for piece in pieces if isinstance(piece, str) and piece), rare),
        )

    def input(self, brief: Brief) -> Input:
        place = {name: number for number, name in enumerate(brief.entities)}
        title = _words(brief.title)[:_TITLE_WORDS]
        slots = [*_shortened(brief.entities), *map(self._as_in_a_text, title)]
        outputs = [self.sizes[2] + number for number in range(len(place))]
        for word in slots[len(place) :]:
            outputs.append(
                self._token.get(f" {word}", self.sizes[2] + slots.index(word, len(place)))
            )
        return Input(
            [self._read(_words(name)[:_NAME_WORDS]) for name in brief.entities],
            [
                (place[h], self._label.get(label_of(r), UNKNOWN), place[t])
                for h, r, t in brief.facts
            ],
            self._read(title),
            slots,
            outputs,
        )

    def copying_labels(self, brief: Brief, hidden: Container[str] = ()) -> Input:
        """As `input`, and the names of relations that are unknown or `hidden` may be copied."""
        given, edges, labels = self.input(brief), [], []
        for (head, label, tail), (_, relation, _) in zip(given.edges, brief.facts, strict=True):
            phrase, is_copied = phrase_of(relation), label == UNKNOWN or relation in hidden
            unknown = _UNKNOWN_VERB if phrase.is_verb else UNKNOWN
            edges.append((head, unknown if is_copied else label, tail))
            labels.append(phrase.words * is_copied)
        first = self.sizes[2] + len(given.slots)
        outputs = [first + labels.index(label) if label else PAD for label in labels]
        return given._replace(edges=edges, labels=labels, label_outputs=outputs)

    def target(self, reading: Reading, given: Input) -> list[int]:
        entities = len(given.names)
        slots = list(zip(given.slots, given.outputs, strict=True))
        in_title = {f" {word}": output for word, output in slots[entities:]}
        pieces = list(_pieces(reading))
        outputs = [
            given.outputs[piece]
            if isinstance(piece, int)
            else self._token.get(piece, in_title.get(piece, UNKNOWN if piece else GLUE))
            for piece in pieces
        ]
        for label, output in zip(given.labels, given.label_outputs, strict=True):
            while label and (place := _place_of(label, pieces)):
                pieces[place], outputs[place] = [""], [output]
        return [*outputs, END]

    def text(self, outputs: Iterable[int], given: Input) -> str:
        """Without the sentences that only repeat an earlier one, as in the paper."""
        sentences, space = [""], " "
        for output in outputs:
            if output >= self.sizes[2]:
                sentences[-1] += space + [*given.slots, *given.labels][output - self.sizes[2]]
            elif output >= _RESERVED:
                sentences[-1] += (token := self.tokens[output - _RESERVED])
                if token.strip() in (".", "!", "?"):
                    sentences.append("")
            space = "" if output == GLUE else " "
        distinct = dict.fromkeys(own for own in sentences if len(own.split()) > 2)
        kept = [own for own in sentences if len(own.split()) <= 2 or not distinct.pop(own, True)]
        return re.sub(r"(?<!\.)\.\.(?!\.)", ".", "".join(kept).strip())

    def _read(self, words: list[str]) -> list[int]:
        return [self._word.get(word.lower(), UNKNOWN) for word in words] or [START]

    def _as_in_a_text(self, word: str) -> str:
        """A title's capitals are often not a text's."""
        is_common = f" {word.lower()}" in self._token or not self._is_cased
        return word.lower() if is_common else word


def _pieces(reading: Reading) -> Iterator[str | int]:
    """Tokens, the numbers of the entities named, and "" before a name that follows no space."""
    text, done = f" {reading.text}", 0
    for start, end, entity in reading.mentions:
        yield from _TOKEN.findall(text[done : start + 1])
        if text[start] != " ":
            yield ""
        yield entity
        done = end + 1
    yield from _TOKEN.findall(text[done:])


def spelt_relations(reading: Reading) -> set[str]:
    """Those whose names the text has word for word."""
    pieces, relations = list(_pieces(reading)), {fact[1] for fact in reading.brief.facts}
    return {relation for relation in relations if _place_of(phrase_of(relation).words, pieces)}


def _place_of(label: str, pieces: list[str | int]) -> slice | None:
    wanted = _TOKEN.findall(f" {label}")
    places = (slice(first, first + len(wanted)) for first in range(len(pieces)))
    return next((place for place in places if wanted and pieces[place] == wanted), None)


def _shortened(names: Sequence[str]) -> list[str]:
    """Mercury (planet) as Mercury, unless there is another. A number keeps its (unit)."""
    bare = [re.sub(r"^(\D.*?) \([^()]*\)$", r"\1", name) for name in names]
    return [
        short if bare.count(short) == 1 else name for name, short in zip(names, bare, strict=True)
    ]


def _words(name: str) -> list[str]:
    return [token.strip() for token in _TOKEN.findall(name)]


def _common(items: Iterable[str], rare: int) -> list[str]:
    return [item for item, count in Counter(items).most_common(_MOST_WORDS) if count >= rare]


def _numbered(items: list[str]) -> dict[str, int]:
    return {item: number for number, item in enumerate(items, _RESERVED)}
