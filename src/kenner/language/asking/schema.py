"""What a graph's relations, attributes and types are called, and what kinds of thing they join."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kenner.encoders.text import unit_vectors
from kenner.language.asking.lexicon import (
    ASKED_BY,
    BEING,
    HAVING,
    LISTS,
    Sense,
    kinds,
    known_words,
    roots,
    stem,
    stemmed,
    synonyms,
)
from kenner.language.asking.nodes import Nodes
from kenner.language.asking.vectors import WordVectors
from kenner.language.asking.words import tokens
from kenner.language.verbalising.phrases import PREPOSITIONS, phrase_of, plain_name, relation_name
from kenner.language.verbalising.selection import written

_EXAMPLES = 12  # nodes by whose names a directed relation's ends are known
_GENERIC = 0.25  # the weight, in a relation's name, of a word such as "place"
_SAME_KIND = 0.02  # the share of a relation's tails that must be heads too, and the other way
_TELLING = 0.2  # the share of ends that must have a relation for it to show their kind
_GUESSED = 0.16  # a kind whose cosine is this far below the best one's is not meant


class Name(NamedTuple):
    """Of a relation or an attribute."""

    text: str
    words: list[str]
    weights: list[float]  # how much each word says
    senses: list[tuple[range, Sense]]  # of runs of its words
    head_bears: bool  # the head does what its word says, or is it: "A directs B", "A is part of B"
    is_verb: bool


class Schema:
    def __init__(self, nodes: Nodes, vectors: WordVectors) -> None:
        self.nodes, graph = nodes, nodes.graph
        given = [relation_name(graph.relations, r) for r in range(nodes.n_relations)]
        given += nodes.attributes
        given = [
            re.sub(r"^[\w -]+\.(?=[^\W\d])|(?<=[a-z])(?:ID|Id|_id)$", "", text) for text in given
        ]
        given = list(map(_without_path, given))
        self.phrases = [phrase_of(text) for text in given]
        self.types = [_words(label, vectors.is_word) for label in nodes.type_names["label"]]
        sizes = np.diff(nodes.ends.indptr).clip(1)
        self.is_typed = nodes.share_of(nodes.typed.sum(axis=0) > 0) > 0.5  # (directed,)
        self.main_type = np.full(len(sizes), -1)  # (directed,) that of most of its ends
        self.is_uniform = np.zeros(len(sizes), bool)  # all its ends have that type
        if len(self.types):
            shares = (nodes.ends @ nodes.typed.T).multiply(1 / sizes[:, None]).tocsr()
            self.is_uniform = shares.max(axis=1).toarray() > 0.999
            self.main_type = np.where(shares.max(axis=1).toarray() > 0.5, shares.argmax(axis=1), -1)
        self.has_loose_types = nodes.typed.nnz > 1.2 * len(np.unique(nodes.typed.indices))
        self.names = [
            _name(text, self.types[own] if own >= 0 else [], vectors.is_word)
            for text, own in zip(given, self.main_type[1::2], strict=True)
        ]
        self.words = {word for name in self.names for word in name.words}
        self.words |= {word for words in self.types for word in words}
        self.by_root: dict[str, list[tuple[int, int]]] = {}  # (relation, the word's place)
        self.by_sense: dict[int, list[tuple[int, range, Sense]]] = {}
        for relation, name in enumerate(self.names):
            for place, word in enumerate(name.words):
                for root in roots(word):
                    self.by_root.setdefault(root, []).append((relation, place))
            for run, sense in name.senses:
                self.by_sense.setdefault(sense.line, []).append((relation, run, sense))
        self.is_listed = np.array([bool(name.senses) for name in self.names])
        self.name_vectors = vectors.of([name.text for name in self.names])

        self.types_by_noun: dict[str, list[int]] = {}
        self.types_by_sense: dict[int, list[int]] = {}
        for number, words in enumerate(self.types):
            noun = re.split(r" (?:of|with|in|for|by|\w+ed) ", " ".join(words))[0].split()[-1:]
            self.types_by_noun.setdefault(stem("".join(noun)), []).append(number)
            for sense in kinds().senses(words) or kinds().senses(noun):
                if not sense.is_loose:
                    self.types_by_sense.setdefault(sense.line, []).append(number)
        # (directed, width): of the main type's name, and the mean of some ends' names.
        self.type_vectors = np.zeros((len(sizes), vectors.encoder.width), np.float32)
        for directed in np.flatnonzero(self.main_type >= 0):
            self.type_vectors[directed] = vectors.of(
                [" ".join(self.types[self.main_type[directed]])]
            )
        examples = self._examples()
        self.example_vectors = _mean_vectors(examples, len(sizes), vectors)
        # Such as "team", where the ends are Team Red and Team Blue.
        self.name_words = {
            directed: words
            for directed, names in examples.items()
            if (words := _usual_words(names))
        }
        self.kinds = self._kinds(vectors)
        # (directed,) from 0 to 1: how well its ends answer the question word.
        self.suits_asked = {
            asked: self.kinds[:, [asked in own for own in ASKED_BY]].max(axis=1)
            for asked in ("who", "where")
        }
        self.is_time = nodes.to_dates | nodes.to_years
        self.is_time[::2] |= [not LISTS["time"].isdisjoint(name.words) for name in self.names]
        self.is_mutual = self._mutual()
        self.is_reversible = self._reversible() | self.is_mutual
        self.is_lopsided = self.is_mutual.copy()  # some of its facts are stored one way only
        for relation in np.flatnonzero(self.is_mutual).tolist():
            heads, tails = nodes.edges(2 * relation)
            mirrors = np.column_stack([tails, np.full(len(heads), 2 * relation), heads])
            self.is_lopsided[relation] = not nodes.index.holds(mirrors).all()

    def _examples(self) -> dict[int, list[str]]:
        """The best known ends' names, for each directed relation whose ends have no type."""
        nodes, found = self.nodes, {}
        for directed in np.flatnonzero(~nodes.to_numbers & ~self.is_typed).tolist():
            ends = nodes.ends_of(directed)
            best = ends[np.argsort(-nodes.degrees[ends], kind="stable")[:_EXAMPLES]]
            found[directed] = [written(name)[:100] for name in nodes.labels.gather(best)]
        return found

    def _kinds(self, vectors: WordVectors) -> np.ndarray:
        """(directed, kinds): how likely its ends are each of the lexicon's kinds of thing.

        Types say so. Without them it is guessed from the ends' names, and from their relations.
        """
        nodes, found = self.nodes, np.zeros((len(self.is_typed), len(kinds().lines)))
        for line, types in self.types_by_sense.items():
            found[:, line] = (3 * nodes.share_of(nodes.members(tuple(types)))).clip(max=1)
        signs = self._signs() * (~self.is_typed & ~nodes.to_numbers)[:, None]
        most = signs.max(axis=1, keepdims=True)
        is_unlisted = ~found.any(axis=1) & ~nodes.to_numbers & (most[:, 0] < 3)
        found = np.maximum(found, (signs > 0) * (signs >= 0.6 * most))
        for directed in np.flatnonzero(is_unlisted).tolist():
            context = unit_vectors(nodes.after(directed)[::2] @ self.name_vectors)
            own = self.type_vectors[directed] + self.example_vectors[directed] + context / 2
            cosines = vectors.kinds @ unit_vectors(own)
            guess = 0.85 * (1 - (cosines.max() - cosines) / _GUESSED).clip(0) ** 0.5
            found[directed] = np.maximum(found[directed], guess)
        for directed, words in self.name_words.items():
            for word in words:
                found[
                    directed, [sense.line for sense in kinds().senses([word]) if not sense.is_loose]
                ] = 1
        for relation, name in enumerate(self.names):  # the tail of `birth city` is a city
            for sense in kinds().senses(name.words) or kinds().senses(name.words[-1:]):
                found[2 * relation, sense.line] = max(
                    found[2 * relation, sense.line], not sense.is_loose
                )
        return found

    def _signs(self) -> np.ndarray:
        """(directed, kinds): how many of its ends' relations are typical of each kind."""
        typical = np.zeros((len(self.is_typed), len(kinds().lines)))
        for side, table in enumerate((HAVING, BEING)):
            for kind, words in table.items():
                line = kinds().lines_of[kind]
                typical[side::2, line] = [
                    not words.isdisjoint([*name.words, *map("_".join, pairwise(name.words))])
                    for name in self.names
                ]
        return np.array([self.nodes.after(d) > _TELLING for d in range(len(typical))]) @ typical

    def _mutual(self) -> np.ndarray:
        """(relations,): whether its name says that it holds both ways, and its types allow that."""
        found = np.array([not stemmed("mutual").isdisjoint(map(stem, n.words)) for n in self.names])
        found[self.nodes.n_relations :] = False
        tails, heads = self.main_type[::2], self.main_type[1::2]
        return found & ~self.nodes.to_numbers[::2] & ((tails == heads) | (tails < 0) | (heads < 0))

    def _reversible(self) -> np.ndarray:
        """(relations,): whether both ends are of one kind, so only grammar tells them apart."""
        nodes, forward = self.nodes, np.arange(0, len(self.is_typed), 2)
        chained = np.array(
            [min(nodes.after(d)[d], nodes.after(d ^ 1)[d ^ 1]) for d in forward.tolist()]
        )
        tails, heads = self.main_type[forward], self.main_type[forward + 1]
        return np.where((tails >= 0) & (heads >= 0), tails == heads, chained > _SAME_KIND)


def _mean_vectors(names: dict[int, list[str]], size: int, vectors: WordVectors) -> np.ndarray:
    sums = np.zeros((size, vectors.encoder.width), np.float32)
    rows = [row for row, own in names.items() for _ in own]
    np.add.at(sums, rows, vectors.encoder.vectors([name for own in names.values() for name in own]))
    return unit_vectors(sums)


def _usual_words(names: list[str]) -> list[str]:
    counts = Counter(word for name in names for word in {*re.findall(r"[a-z]+", name.lower())})
    usual = (word for word, count in counts.items() if count > max(1, len(names) / 2))
    return sorted(set(usual) - LISTS["grammar"])


def _without_path(name: str) -> str:
    """Of /film/director/film, the last part alone would not tell it from /film/actor/film."""
    if not name.startswith("/"):
        return name
    *earlier, last = [*name.split("./")[0].split("/")[2:], name.rsplit("/", 1)[-1]]
    telling = [part for part in earlier if synonyms().senses(part.split("_")) and part != last]
    is_vague = kinds().senses([last]) or not synonyms().senses(last.split("_"))
    return "_".join([*telling[-1:], last]) if is_vague and last != "location" else last


def _name(given: str, head_type: list[str], is_word: Callable[[str], bool]) -> Name:
    words, phrase = _words(given, is_word), phrase_of(given)
    is_telling = [word not in LISTS["generic"] | LISTS["grammar"] for word in words]
    # In the `order date` of orders, "order" says nothing new.
    is_new = [stem(word) not in map(stem, head_type) for word in words]
    if any(new and word not in LISTS["grammar"] for new, word in zip(is_new, words, strict=True)):
        is_telling = [telling and new for telling, new in zip(is_telling, is_new, strict=True)]
    weights = [
        1.0 if telling else _GENERIC * (word not in LISTS["grammar"])
        for word, telling in zip(words, is_telling, strict=True)
    ]
    if not any(is_telling):
        weights = [
            float((weight > 0 and new) or not any(weights))
            for weight, new in zip(weights, is_new, strict=True)
        ]
        weights = weights if any(weights) else [1.0] * len(words)
    senses = [
        (range(start, end), sense)
        for start, end, own in synonyms().entries(words)
        for sense in own
        if not sense.is_loose and max(weights[start:end]) == 1
    ]
    is_open = words[-1] in PREPOSITIONS or phrase.words in ("is a", "is a kind of")
    is_verb = is_open or (phrase.is_verb and phrase.words == plain_name(given))
    return Name(" ".join(words), words, weights, senses, is_verb and words[-1] != "by", is_verb)


def _words(name: str, is_word: Callable[[str], bool]) -> list[str]:
    words = tokens(plain_name(name)) or [name]
    return [
        part
        for word in words
        for part in (word_parts(word) if not is_word(word) else None) or [word]
    ]


def word_parts(word: str) -> list[str] | None:
    """Of listed words that are run together, as in "locatedin"."""
    listed = known_words()
    if (
        word in listed
        or re.sub("(s|d|ed)$", "", word) in listed
        or (word[:-1] in listed and word[-1] in "sd")
    ):
        return [word]
    for cut in range(min(len(word) - 2, 20), 1, -1):
        first = word[:cut]
        is_part = cut > 3 or first in ("in", "of", "at", "to", "by", "is", "has", "for")
        if (
            is_part
            and len(word) < 40
            and word_parts(first) == [first]
            and (rest := word_parts(word[cut:]))
            and all(len(part) > 3 or part in PREPOSITIONS for part in rest)
        ):
            return [first, *rest]
    return None
