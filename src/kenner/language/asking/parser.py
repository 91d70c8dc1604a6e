"""The semantic parser: from a question to its scored readings."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from operator import or_
from typing import NamedTuple

from kenner.encoders import DEFAULT_ENCODER
from kenner.encoders.text import shared_encoder
from kenner.graph.graph import Graph
from kenner.graph.index import Index
from kenner.language.asking.accounting import Reading
from kenner.language.asking.linking import Mention, NameIndex
from kenner.language.asking.matching import Matches, phrases
from kenner.language.asking.naming import POOR
from kenner.language.asking.nodes import Nodes
from kenner.language.asking.phrasebook import Phrasebook
from kenner.language.asking.question import Question, Token
from kenner.language.asking.schema import Schema
from kenner.language.asking.scoring import score
from kenner.language.asking.search import Search
from kenner.language.asking.spelling import Speller
from kenner.language.asking.translating import Translator
from kenner.language.asking.vectors import WordVectors
from kenner.language.asking.words import tokens
from kenner.language.mentions import valid_text, words_of
from kenner.support.caching import cached_property
from kenner.support.errors import InputError, UnsupportedError
from kenner.support.extras import require

LONGEST, MOST_WORDS = 500, 60
_REMEDY = "make the phrasebook again with `kenner ask --learn`"


class Parsed(NamedTuple):
    question: Question
    mentions: list[Mention]
    readings: list[Reading]  # the best first, and each meaning once
    unmatched: int  # the words that stand for nothing in the graph


def too_long(text: str) -> bool:
    return len(text) > LONGEST or len(tokens(text)) > MOST_WORDS


class Parser:
    """All that is worked out once for a graph, an encoder and a phrasebook."""

    def __init__(self, graph: Graph, encoder: str, book: Phrasebook | None) -> None:
        if graph.time_kind:
            raise UnsupportedError(
                "questions in words need an undated model. Fit one with --no-time."
            )
        require("text", "a question in words", "Stemmer")
        self.graph, self.book = graph, book and book.suited_to(graph)
        self.encoder = shared_encoder(encoder)
        if book:
            self.encoder = self.encoder.as_saved(book.fingerprint, "this phrasebook", _REMEDY)
        self.nodes, self.vectors = Nodes(graph), WordVectors(self.encoder)
        self.schema = Schema(self.nodes, self.vectors)
        self._names = NameIndex(self.nodes, lru_cache(maxsize=2**14)(self.vectors.is_word))
        familiar = self.schema.words | set(book.words if book else ())
        self._speller = Speller(self._names, familiar, self.vectors)
        self._translator = Translator(self._names, familiar, self.vectors)

    @cached_property
    def walked(self) -> Index:
        """Of the stored facts, without the attributes."""
        return self.graph.index_of(self.graph.known) if self.nodes.attributes else self.nodes.index

    def parse(self, texts: Sequence[str]) -> Iterator[Parsed | None]:
        """None for a text without words, or with too many."""
        split: list[list[Token]] = [[] for _ in texts]
        short = ["" if too_long(text) else text for text in texts]
        for number, *token in words_of(short).iter_rows():
            split[number].append(Token(*token))
        questions = [
            self._question(text, own) if own else None
            for text, own in zip(texts, split, strict=True)
        ]
        self.vectors.learn(
            text
            for one in questions
            if one
            for span, text in phrases(one).items()
            if not one.capitals >> span[0] & 1
        )
        return (self._parsed(question) if question else None for question in questions)

    def name_near(self, word: str) -> int | None:
        """The entity that a real word may be a slip for, as "Brasil" is. It is only offered."""
        near = self._speller.near_name(word)
        return None if near is None else self._names.called(near)

    def _question(self, text: str, own: list[Token]) -> Question:
        translated = self._translator.translated(own)
        words = translated or self._speller.mended(own)
        return Question(valid_text(text), own, words, is_translated=bool(translated))

    def _parsed(self, question: Question) -> Parsed:
        mentions = self._names.mentions(question)
        matches = Matches(question, self.schema, self.vectors, mentions)
        possible = reduce(or_, (m.words for m in mentions), matches.possible | question.operators)
        is_hopeless = question.required & ~possible
        ranked = [] if is_hopeless else Search(question, mentions, matches, self.schema).readings()
        matched = reduce(
            or_,
            (m.words for m in mentions if m.is_whole or score(m.features) > POOR),
            matches.sure | question.operators,
        )
        return Parsed(question, mentions, ranked, question.required & ~matched)


def parser_for(graph: Graph, encoder: str | None, book: Phrasebook | None) -> Parser:
    """The last two are kept, so that only a first question waits."""
    if book and encoder not in (None, book.encoder):
        raise InputError(
            f"the phrasebook goes with the encoder {book.encoder!r}. Leave --encoder out."
        )
    return _kept_parser(graph, book.encoder if book else encoder or DEFAULT_ENCODER, book)


_kept_parser = lru_cache(maxsize=2)(Parser)
