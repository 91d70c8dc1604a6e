"""Finishing a reading: what it asks for, and what becomes of the words that it has not used."""

from collections.abc import Iterator
from typing import NamedTuple

from kenner.language.asking.forms import (
    Anything,
    Asks,
    Form,
    Measured,
    Named,
    Not,
    Step,
    Typed,
    parts_of,
)
from kenner.language.asking.lexicon import LOOSE, SAME, SYNONYM, roots, stem, stemmed
from kenner.language.asking.matching import FAINTEST
from kenner.language.asking.partial import Builder, Partial, distance
from kenner.language.asking.scoring import Features, doubts, score
from kenner.language.asking.words import bits, places
from kenner.language.english import WORDS

_DESCRIBING = ("in", "on", "at", "from", "a", "an")  # after "who is"


class Reading(NamedTuple):
    form: Form
    asks: Asks
    features: Features
    score: float


class Accountant(Builder):
    def finished(self, one: Partial) -> Reading | None:
        """None if a word is left that it cannot account for."""
        question, used = self.question, one.used
        if any(self.schema.is_mutual[directed // 2] for directed in one.steps):
            used |= question.sharing  # to share a border is one step
        is_short = question.required & ~(used | self.matches.possible | question.totals)
        if is_short or question.comparing & ~(one.compared | one.names):
            return None
        if one.without or isinstance(one.form, Anything | Named) or not (asks := self._asks(one)):
            return None
        if asks in (Asks.SUM, Asks.MEAN):
            used |= question.totals
        features, top = list(self._fit(one, asks)), one.top
        for place in places(question.required & ~used):
            echo, kind, is_top = self._spare(one, place, asks)
            if max(echo, kind) < FAINTEST:
                return None
            is_beside_a_name = (
                distance(1 << place, one.names) == 0
                and one.names
                and not question.focus >> place & 1
            )
            top |= (is_top and not is_beside_a_name) << place
            features += self._spare_features(one, place, echo, kind)
        features += self._focus_features(one, asks, top)
        passed = (question.light_verbs & ~used & ~bits(0, question.first + 1)).bit_count()
        features += [
            ("passed_verb", passed),
            (
                "passed_verb_unnamed",
                passed * (bool(one.unnamed) or not one.used & question.required & ~one.names),
            ),
            ("ignored_return", bool(question.returning & ~used)),
            ("ignored_class", bool(self.matches.classes & question.required & ~one.names)),
        ]
        own = tuple([feature for feature in features if feature[1]])
        return Reading(one.form, asks, one.features + own, one.score + score(own))

    def _spare_features(self, one: Partial, place: int, echo: float, kind: float) -> Features:
        words = self.question.words
        said = {root for own in places(one.used & ~one.names) for root in roots(words[own])}
        is_compound = any(sum(map(bool, self.schema.names[d // 2].weights)) > 1 for d in one.steps)
        sort = "rest_of_name" if echo == SAME and is_compound else "echo"
        sort = "repeat" if roots(words[place]) & said else sort
        options = ((sort, 1), *doubts("echo", echo)), (("kind", 1), *doubts("kind", kind))
        return (
            *max(options, key=score),
            (
                "other_relation",
                echo < LOOSE and kind < SYNONYM and self.matches.nameable >> place & 1,
            ),
            # In "who does not speak english", the last word does not merely describe languages.
            ("ignored_name", max(echo, kind) < SYNONYM and self.matches.named >> place & 1),
            ("unnamed_doubt", (1 - max(echo, kind)) * bool(one.unnamed)),
        )

    def _focus_features(self, one: Partial, asks: Asks, top: int) -> Features:
        """Whether the words that say what is wanted are about the answers."""
        question, focus = self.question, self.question.focus & ~one.names
        is_described = (
            top & ~one.names
            or asks == Asks.WHETHER
            or any(isinstance(part, Measured | Not) for part in parts_of(one.form))
            or (
                question.asked == "who"
                and question.word((question.asked_at or 0) + 2) in _DESCRIBING
            )
            # As in "which composers".
            or any(
                question.words[p].endswith("s")
                for p in places(question.focus & one.names & ~question.capitals)
            )
        )
        return (
            ("misplaced_focus", bool(focus) and not focus & top),
            ("undescribed", not is_described),
            # "The most spoken language" is not what those speak who speak the most.
            (
                "misplaced_measure",
                any(own.best and question.focus >> own.at & 3 for own in question.comparisons)
                and not any(isinstance(part, Measured) for part in parts_of(one.form)),
            ),
            ("wrong_kind", self._is_of_wrong_kind(one, focus)),
        )

    def _is_of_wrong_kind(self, one: Partial, focus: int) -> bool:
        """As when "which players" would be answered with teams."""
        for own in self.matches.types:
            if (
                own.words & focus
                and own.likeness == SAME
                and not own.words & ~focus
                and one.arrivals
                and own.words.bit_length() == focus.bit_length()
            ):
                return all(self.schema.is_typed[d] and not own.shares[d] for d in one.arrivals)
        asked = places(focus & self.matches.listed_kinds)[-1:]
        if not asked or not one.arrivals or any(isinstance(p, Typed) for p in parts_of(one.form)):
            return False
        return all(
            self.schema.is_typed[d]
            and max(
                self.matches.kind[d, asked[0]],
                self.matches.echo[d // 2, asked[0]] == SAME
                and self.question.words[asked[0]].rstrip("s") in self.schema.words,
            )
            < FAINTEST
            for d in one.arrivals
        )

    def _spare(self, one: Partial, place: int, asks: Asks) -> tuple[float, float, bool]:
        """How well the word repeats a step's name, or says what some node is; and if the answer."""
        if not one.steps:
            return 0, 0, False
        ends = [*one.steps, *(directed ^ 1 for directed in one.steps)]
        echo = max([self.matches.echo[directed // 2, place] for directed in one.steps])
        kind = max([self.matches.kind[directed, place] for directed in ends])
        if not one.names or (asks == Asks.WHETHER and len(one.steps) == 1):
            # In "does Italy speak klingon", the last word is no mere description.
            is_own = self.question.focus >> place & 1
            kind *= bool(is_own) or kind > 0.6
        own = max(
            [
                max(self.matches.echo[d // 2, place], self.matches.kind[d, place])
                for d in one.arrivals
            ]
            or [0]
        )
        return echo, kind, own >= max(echo, kind, FAINTEST) - 0.15

    def _asks(self, one: Partial) -> Asks | None:
        """None if the reading cannot be what this sort of question wants."""
        question, parts = self.question, parts_of(one.form)
        gives_values = any(self.nodes.is_attribute(d) and not d & 1 for d in one.arrivals)
        gives_numbers = any(self.nodes.to_numbers[d] for d in one.arrivals)
        named = [part for part in parts if isinstance(part, Named)]
        is_closed = question.is_closed and not one.names >> question.first & 1
        if named and len(named[0].nodes) > 1 and not (is_closed and named[0].every):
            return Asks.MEMBERS
        if is_closed and one.used & question.alternatives & ~one.names:
            return None
        if named and (is_closed or question.asked_at is None):
            return Asks.WHETHER
        if is_closed:  # whether there is any
            return None if gives_values or not one.steps else Asks.WHETHER
        if (total := question.totals & ~one.used) and gives_numbers and isinstance(one.form, Step):
            return question.total_at(places(total)[0])
        if question.counts and not (gives_numbers and gives_values):
            return Asks.COUNT
        if question.counts and not self._is_of_one(one.form):
            return (
                None  # "how many people speak French" does not ask for some countries' populations
            )
        if question.asked == "how" and not question.counts:
            is_manner = question.word((question.asked_at or 0) + 1) in WORDS["yes_or_no_openings"]
            if not (self._gives_means(one) if is_manner else gives_values or gives_numbers):
                return None
        return Asks.MEMBERS

    def _gives_means(self, one: Partial) -> bool:
        """As a `cause of death` does, and what `treats` a disease."""
        return any(
            self.matches.echo[d // 2, self.question.asked_at]
            or (d & 1 and stem(self.schema.names[d // 2].words[0]) in stemmed("means"))
            for d in one.arrivals
        )

    def _is_of_one(self, form: Form) -> bool:
        if isinstance(form, Step):
            return isinstance(form.source, Named) or (
                self._is_of_one(form.source)
                and (
                    not isinstance(form.source, Step)
                    or self.nodes.is_functional[form.source.directed]
                    or self.nodes.is_attribute(form.source.directed)
                )
            )
        return any(isinstance(part, Measured) and part.test.best for part in parts_of(form))

    def _fit(self, one: Partial, asks: Asks) -> Iterator[tuple[str, float]]:
        """How well the answers suit the question word."""
        question, parts = self.question, parts_of(one.form)
        is_asked = question.asked_at is not None and not one.names >> question.asked_at & 1
        yield "statement", asks == Asks.WHETHER and not question.is_closed
        yield "existence", asks == Asks.WHETHER and not any(isinstance(p, Named) for p in parts)
        yield "only_a_type", isinstance(one.form, Typed)
        if not is_asked or asks != Asks.MEMBERS or not one.arrivals:
            return
        if question.asked == "when":
            yield "not_a_time", not any(self.schema.is_time[d] for d in one.arrivals)
        elif question.asked in ("who", "where") and not question.is_closed:
            yield (
                f"not_{question.asked}",
                1 - max(self.schema.suits_asked[question.asked][d] for d in one.arrivals),
            )
