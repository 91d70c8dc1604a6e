"""What each word of a question may stand for: a relation, a type, or a kind of thing.

A likeness is 1 for the same word, a little less for a listed synonym, and else the encoder's.
"""

import re
from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from kenner.language.asking.lexicon import (
    ASKED_BY,
    DEGREES,
    LISTS,
    LOOSE,
    SAME,
    SYNONYM,
    kinds,
    roots,
    stem,
    stems,
    synonyms,
)
from kenner.language.asking.linking import Mention
from kenner.language.asking.question import Question
from kenner.language.asking.schema import Schema
from kenner.language.asking.vectors import WordVectors
from kenner.language.asking.words import bits, places

FAINTEST = 0.3  # a likeness below this is none
_BEST_GUESS = 0.85  # the most that the encoder's word is worth
_CONTRAST = 0.55  # what is left of it, if the lexicon has both words and does not join them
_LONGEST, _CLAIMS = 3, 8  # words in a phrase that is encoded; relations that one phrase may name
_SAYS_MORE = 0.05
_MOST = 0.8  # of a type's members, which show what the rest are
_DOERS = 0.6  # of a relation's ends, which earn all of them a name such as "suppliers"
_MEMBERS = 5  # the fewest facts of an entity whose name can be a class
_MANY = 0.4  # of the ends of a relation, which show what all of them are


class Claim(NamedTuple):
    """That some words name a relation."""

    start: int
    end: int
    relation: int
    likeness: float
    is_converse: bool = False
    is_guess: bool = False

    @property
    def words(self) -> int:
        return bits(self.start, self.end)


class TypeWord(NamedTuple):
    words: int
    types: tuple[int, ...]
    likeness: float
    shares: np.ndarray  # (directed,) of the ends that have one of the types
    suits: np.ndarray  # (directed,) the share of their members that have each
    is_needless: np.ndarray  # (directed,) whether its ends need no narrowing to them


def phrases(question: Question) -> dict[tuple[int, int], str]:
    """The text of each run of words that the encoder should see."""
    words = [DEGREES.get(word, (word,))[0] for word in question.words]
    telling = question.required & ~(question.negations | question.alternatives)
    found = {(p, p + 1): words[p] for p in places(telling) if words[p].isalpha()}
    for start, _ in list(found):
        for end in range(start + 2, start + _LONGEST + 1):
            is_closed = (end - 1, end) in found and not bits(start, end) & question.capitals
            if is_closed and (end == start + 2 or words[start + 1] == "of"):
                found[start, end] = " ".join(words[start:end])
    return found


class Matches:
    def __init__(
        self, question: Question, schema: Schema, vectors: WordVectors, mentions: list[Mention]
    ) -> None:
        self._question, self._schema = question, schema
        size, n_relations = len(question.words), len(schema.names)
        # (relations, words): how like each word is to any of the relation's name.
        self.echo = np.zeros((n_relations, size))
        # (directed, words): how well each word says what the ends are, and whether that is a guess.
        self.kind = np.zeros((2 * n_relations, size))
        self._covered: dict[int, list[float]] = {}
        claims = [*self._listed_claims()]
        entries = (*synonyms().entries(question.words), *kinds().entries(question.words))
        self._listed = sum({1 << start for start, end, _ in entries if end == start + 1})
        self._phrases = [
            (start, end)
            for start, end, senses in synonyms().entries(question.words)
            if end > start + 1 and not all(sense.is_loose for sense in senses)
        ]
        spans = {
            s: text for s, text in phrases(question).items() if not bits(*s) & question.capitals
        }
        table = vectors.of(list(spans.values()))
        claims += self._guessed_claims(list(spans), vectors.scaled(table @ schema.name_vectors.T))
        best: dict[tuple[int, int], dict[int, Claim]] = {}
        for claim in sorted(claims, key=lambda claim: claim.likeness):
            best.setdefault(claim[:2], {})[claim.relation] = claim
            own = self.echo[claim.relation, claim.start : claim.end]
            own[:] = own.clip(claim.likeness)
        self.claims = [
            claim
            for own in best.values()
            for claim in sorted(own.values(), key=lambda c: self.uncovered(c) - 2 * c.likeness)[
                :_CLAIMS
            ]
        ]
        for claim in self.claims:  # "direct" is no filler where a relation is `directed by`
            if (
                claim.likeness == SAME
                and claim.start > question.first
                and claim.words & question.light
                and question.words[claim.start] not in LISTS["generic"]
            ):
                question.required |= claim.words
        # The words that surely name some relation.
        self.nameable = question.required & reduce(
            or_, (c.words for c in self.claims if c.likeness >= SYNONYM), 0
        )
        self.listed_kinds = reduce(
            or_, (bits(a, b) for a, b, _ in kinds().entries(question.words)), 0
        )
        self.types = list(self._type_words(mentions))
        self.named = reduce(or_, (m.words for m in mentions if m.is_whole), 0) & ~self._listed
        self.classes = reduce(or_, (m.words for m in mentions if self._is_class(m)), 0)
        self._find_kinds(list(spans), table, vectors)
        # The words that surely stand for something in the graph, and those that may.
        best_of_words = np.vstack([self.echo, self.kind]).max(axis=0, initial=0)
        self.sure, self.possible = (
            reduce(
                or_,
                [own.words for own in self.types]
                + [1 << p for p in range(size) if best_of_words[p] >= least],
                0,
            )
            for least in (LOOSE, FAINTEST)
        )

    def uncovered(self, claim: Claim) -> float:
        """The share of the relation's name that the question does not say."""
        weights = self._schema.names[claim.relation].weights
        if claim.is_guess:
            return 0
        return 1 - float(np.dot(self._covered[claim.relation], weights)) / sum(weights)

    def is_inside_a_phrase(self, claim: Claim) -> bool:
        """As "living" is in "for a living", which means something else."""
        return any(
            start <= claim.start
            and claim.end <= end
            and not self.echo[claim.relation, start:end].all()
            for start, end in self._phrases
        )

    def role(self, claim: Claim) -> int | None:
        """The directed relation that leads to what the claim's noun means, if that is a doer."""
        word, name = self._question.words[claim.start], self._schema.names[claim.relation]
        is_doer = claim.end == claim.start + 1 and re.search(r"(er|or|ee)s?$", word)
        if not is_doer or claim.likeness < SYNONYM or self._schema.is_mutual[claim.relation]:
            return None
        return 2 * claim.relation + (name.head_bears != claim.is_converse)

    def _may_be_doer(self, claim: Claim, role: int) -> bool:
        """Writers do not merely have `languages spoken or written`, and teams are no players."""
        senses = kinds().senses([self._question.words[claim.start]])
        is_person = any(ASKED_BY[sense.line] == ["who"] for sense in senses)
        known = [ASKED_BY[line] for line in np.flatnonzero(self._schema.kinds[role] == 1)]
        is_other = self._schema.is_typed[role] and known and ["who"] not in known
        return self.uncovered(claim) <= 0.5 and not (is_person and is_other)

    def _is_class(self, mention: Mention) -> bool:
        """Whether it is a plural such as "writers", where many things are linked to `writer`."""
        nodes = self._schema.nodes
        return (
            mention.is_whole
            and self._question.is_plural(mention.end - 1)
            and not str(nodes.labels[mention.nodes[0]]).endswith("s")
            and nodes.degrees[mention.nodes[0]] >= _MEMBERS
            and not any(own.words == mention.words for own in self.types)
            and not any(
                c.words == mention.words and c.likeness >= SYNONYM and not self.uncovered(c)
                for c in self.claims
            )
        )

    def _cover(self, relation: int, run: range) -> None:
        own = self._covered.setdefault(relation, [0] * len(self._schema.names[relation].words))
        own[run.start : run.stop] = [1] * len(run)

    def _listed_claims(self) -> Iterator[Claim]:
        question, schema = self._question, self._schema
        for place, word in enumerate(question.words):
            for relation, at in {
                hit for root in roots(word) for hit in schema.by_root.get(root, ())
            }:
                name = schema.names[relation]
                self._cover(relation, range(at, at + 1))
                likeness = SAME if stem(word) == stem(name.words[at]) else SYNONYM
                if name.weights[at] == 1:
                    yield Claim(place, place + 1, relation, likeness)
                elif name.weights[at]:
                    self.echo[relation, place] = likeness
        for start, end, senses in synonyms().entries(question.words):
            for sense in senses:
                for relation, run, own in schema.by_sense.get(sense.line, ()):
                    self._cover(relation, run)
                    is_same = stems(question.words[start:end]) == stems(
                        schema.names[relation].words[run.start : run.stop]
                    )
                    likeness = SAME if is_same else LOOSE if sense.is_loose else SYNONYM
                    yield Claim(
                        start, end, relation, likeness, sense.is_converse != own.is_converse
                    )
                # No relation is known by a word such as "date", but "year" may stand for it.
                is_close = not sense.is_loose or not bits(start, end) & question.required
                for entry in synonyms().lines[sense.line] if is_close else ():
                    for relation, at in (
                        schema.by_root.get(stem(entry), ()) if entry in LISTS["generic"] else ()
                    ):
                        self._cover(relation, range(at, at + 1))
                        self.echo[relation, start:end] = self.echo[relation, start:end].clip(
                            SYNONYM
                        )

    def _guessed_claims(self, spans: list[tuple[int, int]], likeness: np.ndarray) -> list[Claim]:
        rows, found = {span: row for row, span in enumerate(spans)}, []
        for (start, end), own in zip(spans, likeness, strict=True):
            if end > start + 1:  # a phrase counts only if it says more than each of its words
                parts = likeness[[rows[start, start + 1], rows[end - 1, end]]]
                own = own * (own > parts.max(axis=0) + _SAYS_MORE)
            is_listed = not bits(start, end) & self._question.required & ~self._listed
            own = own * np.where(self._schema.is_listed & is_listed, _CONTRAST, 1)
            own = (own / _BEST_GUESS).clip(max=_BEST_GUESS)
            best = np.argsort(-own)[:_CLAIMS].tolist()
            found += [
                Claim(start, end, r, float(own[r]), is_guess=True)
                for r in best
                if own[r] > FAINTEST
            ]
        return found

    def _type_words(self, mentions: list[Mention]) -> Iterator[TypeWord]:
        words, schema = self._question.words, self._schema
        found: dict[int, dict[int, float]] = {}
        for start, end, senses in kinds().entries(words):
            for sense in senses:
                for own in schema.types_by_sense.get(sense.line, ()):
                    likenesses = found.setdefault(bits(start, end), {})
                    likenesses[own] = max(
                        likenesses.get(own, 0), LOOSE if sense.is_loose else SYNONYM
                    )
        for place in places(self._question.required | self._question.light):
            for own in schema.types_by_noun.get(stem(words[place]), ()):
                name = stems(schema.types[own])
                found.setdefault(1 << place, {})[own] = SAME if len(name) == 1 else SYNONYM
                for start in range(max(place + 1 - len(name), 0), place + 1):
                    if len(name) > 1 and stems(words[start : start + len(name)]) == name:
                        found[bits(start, start + len(name))] = {own: SAME}
        sizes = np.diff(schema.nodes.typed.indptr)
        for span, likenesses in found.items():
            best = max(likenesses.values())
            # "Planets" are not also whatever else a planet may loosely be called.
            kept = [own for own, likeness in likenesses.items() if likeness >= min(best, SYNONYM)]
            if best == SAME:  # a synonym counts too if it is the commoner name of the same things
                exact = [own for own in kept if likenesses[own] == SAME]
                members = schema.nodes.members(tuple(exact))
                shared = schema.nodes.typed[kept] @ members
                nouns = schema.types_by_noun.get(stem(words[places(span)[-1]]), ())
                kept = [
                    own
                    for own, n in zip(kept, shared, strict=True)
                    if own in nouns or 2 * n > sizes[own] or sizes[own] > 10 * members.sum()
                ]
            types = tuple(sorted(kept, key=lambda own: (-likenesses[own], -sizes[own])))
            members = schema.nodes.members(types := self._widened(types))
            # A few may have the type "physicist", where many have that occupation.
            if any(
                m.words == span
                and m.is_whole
                and schema.nodes.degrees[m.nodes[0]] > 3 * members.sum()
                for m in mentions
            ):
                continue
            shares = schema.nodes.share_of(members)
            # Where things have several types each, a word that is spread over many misses some.
            is_spread = schema.has_loose_types and 2 * sizes[list(types)].max() < members.sum()
            is_needless = shares >= (_MANY if is_spread else 1)
            is_needless[::2] |= (self.echo[:, places(span)[-1]] >= SYNONYM) & (shares[::2] > _MANY)
            yield TypeWord(
                span, types, best, shares, schema.nodes.suiting_all(members), is_needless
            )

    def _widened(self, types: tuple[int, ...]) -> tuple[int, ...]:
        """Where types are given loosely, a `great power` may lack the type `country` and be one."""
        nodes = self._schema.nodes
        if not self._schema.has_loose_types:
            return types
        sizes, shared = np.diff(nodes.typed.indptr), nodes.typed @ nodes.members(types)
        is_akin = (shared >= _MOST * sizes) & (shared < sizes) & (2 * sizes < shared.max())
        kept, covered = list[int](), np.zeros(nodes.size, bool)
        for own in (*types, *np.flatnonzero(is_akin).tolist()):
            members = nodes.members((own,))
            if not kept or (members & ~covered).any():
                kept.append(own)
                covered |= members
        return tuple(kept)

    def _find_kinds(
        self, spans: list[tuple[int, int]], table: np.ndarray, vectors: WordVectors
    ) -> None:
        question, schema = self._question, self._schema
        for start, end, senses in kinds().entries(question.words):
            for sense in senses:
                own = schema.kinds[:, [sense.line]] * (LOOSE if sense.is_loose else SYNONYM)
                self.kind[:, start:end] = self.kind[:, start:end].clip(own)
        for (start, end), vector in zip(spans, table, strict=True):
            word = question.words[start]
            is_noun = (
                question.focus >> start & 1
                or word.endswith("s")
                or question.word(start - 1) in LISTS["determiners"]
            )
            if end == start + 1 and is_noun:
                own = np.maximum(schema.type_vectors @ vector, schema.example_vectors @ vector)
                own = vectors.scaled(own) * (_CONTRAST if self._listed >> start & 1 else 1)
                self.kind[:, start] = self.kind[:, start].clip((own / _BEST_GUESS).clip(max=LOOSE))
        for place in places(question.required & ~question.capitals):
            for directed, words in schema.name_words.items():  # as with INC-101, an "incident"
                if any(len(own) > 2 and question.words[place].startswith(own) for own in words):
                    self.kind[directed, place] = max(self.kind[directed, place], SYNONYM)
        for claim in self.claims:  # "authors" are those that `has author` leads to
            if (role := self.role(claim)) is not None and self._may_be_doer(claim, role):
                shares = np.array([schema.nodes.after(d)[role ^ 1] for d in range(len(self.kind))])
                self.kind[:, claim.start] = self.kind[:, claim.start].clip(
                    (shares > _DOERS) * SYNONYM
                )
        for own in self.types:
            # A type that only some of the ends have must narrow them down, as a step of its own.
            for place in places(own.words):
                column = self.kind[:, place]
                column[schema.is_typed] = 0
                column[own.is_needless] = own.likeness
        self.kind[:, places(question.capitals)] *= (
            self.kind[:, places(question.capitals)] >= SYNONYM
        )
