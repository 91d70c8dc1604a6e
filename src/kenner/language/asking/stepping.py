"""Growing a reading by one step along a relation or an attribute."""

from collections.abc import Iterator
from math import log

import numpy as np

from kenner.language.asking.forms import (
    Either,
    Form,
    Named,
    Not,
    Step,
    both,
)
from kenner.language.asking.grammar import starts_at_head
from kenner.language.asking.lexicon import SAME, SYNONYM, synonyms
from kenner.language.asking.matching import Claim, Matches
from kenner.language.asking.nodes import FAINTEST
from kenner.language.asking.partial import Builder, Partial, distance
from kenner.language.asking.question import Question
from kenner.language.asking.schema import Schema
from kenner.language.asking.scoring import WEIGHTS, Features, doubts, score
from kenner.language.asking.words import bits, places
from kenner.language.english import WORDS
from kenner.language.verbalising.lexicon import PARTICIPLE, classes_of

_SUITED = 0.1
_UNNAMED = 4  # steps without a word that are tried from one reading


class Stepper(Builder):
    def __init__(self, question: Question, matches: Matches, schema: Schema) -> None:
        super().__init__(question, matches, schema)
        self._claims = [
            (claim, claim.words, (*doubts("relation", claim.likeness), *self._wording(claim)))
            for claim in matches.claims
        ]
        self._exact: dict[int, list[int]] = {}  # the directed relations that some words spell out
        for claim in matches.claims:
            if claim.likeness == SAME and matches.uncovered(claim) < 0.3:
                self._exact.setdefault(claim.words, []).extend(
                    [2 * claim.relation, 2 * claim.relation + 1]
                )
        # (directed,) how well some word of the question says what its ends are.
        kinds = matches.kind[:, places(question.required)].T
        self._hints = np.max(
            [*kinds, *(own.shares for own in matches.types), np.zeros(len(matches.kind))], axis=0
        )

    def steps(self, source: Partial, floor: float) -> Iterator[Partial]:
        """Those that may still score over `floor`."""
        question, schema = self.question, self.schema
        last = source.arrivals[0] if source.arrivals else -2
        for claim, words, features in self._claims:
            if words & source.used or source.score + score(features) < floor:
                continue
            if self._is_stray(claim, source):
                continue
            relation = claim.relation
            if relation == last // 2 and not words & question.required:
                continue
            for directed in (2 * relation, 2 * relation + 1)[: 2 - schema.is_mutual[relation]]:
                if self.suits(source, directed) < FAINTEST:
                    continue
                own = features + self._grammar(claim, source, directed)
                own += self._placing(claim, source, directed, last)
                taken = words | (question.sharing | question.returning) * (directed == last ^ 1)
                yield self._stepped(source, directed, taken, own, claim).changed(top=words)
        returning = (question.sharing | question.returning) & ~source.used
        if returning and isinstance(source.form, Step) and source.names:
            back = last if schema.is_mutual[last // 2] else last ^ 1
            gap = distance(returning, source.top) if question.sharing else 0
            features = (
                ("returning", 1),
                ("returning_mutual", bool(schema.is_mutual[last // 2])),
                ("returning_gap", min(gap, 4)),
            )
            yield self._stepped(source, back, returning, features, None).changed(
                top=source.top | returning
            )
        if source.unnamed < 2 and source.score + WEIGHTS["unnamed"] * bool(source.steps) > floor:
            yield from self._unnamed_steps(source, last)

    def coordinated(self, one: Partial) -> Iterator[Partial]:
        """Two steps from one name, as in "what did Allen write and direct"."""
        question, first = self.question, one.claim
        if (
            first is None
            or not isinstance(one.form, Step)
            or not isinstance(one.form.source, Named)
        ):
            return
        source = one.changed(
            form=one.form.source, depth=0, suits=self.nodes.suiting(one.form.source.nodes[0])
        )
        for claim, words, features in self._claims:
            is_pronoun = question.refers_back(claim.end)  # as in "but not treat it"
            between = bits(one.used.bit_length() if is_pronoun else first.end, claim.start)
            joiners = between & (
                question.among({"and"}) | question.alternatives | question.negations
            )
            if (
                not joiners
                or words & one.used
                or between & (question.required & ~joiners | one.used)
                or not words & question.required
            ):
                continue
            for directed in (2 * claim.relation, 2 * claim.relation + 1):
                fit = one.suits[directed ^ 1]
                if (
                    directed == one.form.directed
                    or min(fit, self.suits(source, directed)) < FAINTEST
                ):
                    continue
                more = ("coordination", 1), ("join_fit", log(fit))
                second = self._stepped(source, directed, words | joiners, features + more, None)
                form = (
                    Either((one.form, second.form))
                    if joiners & question.alternatives
                    else both(
                        one.form, Not(second.form) if joiners & question.negations else second.form
                    )
                )
                yield second.changed(form=form, top=one.top | words, arrivals=second.steps)

    def _is_stray(self, claim: Claim, source: Partial) -> bool:
        """As an "in" is that stands far from the name, or a verb whose object is a pronoun."""
        question, words = self.question, claim.words
        if question.words[claim.start] == "do":  # but for "what does she do?"
            return claim.end < len(question.words)
        if not source.used:
            return question.refers_back(claim.end)
        return bool(
            source.names
            and not words & question.required
            and words & question.grammar
            and distance(source.used, words) > 1
            and question.words[claim.start] not in ("where", "when", "how")
            and claim.start > 0
            and claim.end < len(question.words)
        )

    def _grammar(self, claim: Claim, source: Partial, directed: int) -> Features:
        """What speaks against walking the relation this way round."""
        question, schema, relation = self.question, self.schema, claim.relation
        name, is_loose = schema.names[relation], claim.likeness < SYNONYM
        at_head = starts_at_head(question, claim, name, source.top if source.used else 0)
        is_measure = not source.used and self.nodes.to_numbers[directed ^ 1]
        if at_head != bool(directed & 1) or schema.is_mutual[relation] or is_measure:
            return ()
        is_said = bool(claim.words & question.required)
        if not schema.is_reversible[relation] and is_loose and not (name.is_verb and is_said):
            return ()  # "play" is no guide to `instrument`
        # Soup is `served at` a restaurant, which serves it.
        is_passive = PARTICIPLE in classes_of(name.words[0]) and name.words[-1] in ("at", "in")
        is_active = PARTICIPLE not in classes_of(question.words[claim.start])
        if is_passive and is_active and is_said and not schema.is_reversible[relation]:
            return ()
        is_object = bool(source.used >> claim.end & 1) and not claim.words & question.grammar
        lacks_preposition = name.words[-1] in WORDS["prepositions"] - {"by", "of", *question.words}
        return (
            ("against_grammar" if schema.is_reversible[relation] else "against_wording", 1),
            ("against_loosely", is_loose),
            (
                "against_role",
                bool(claim.words & question.focus) and self.matches.role(claim) == directed ^ 1,
            ),
            (
                "against_preposition",
                lacks_preposition and question.asked != "where",
            ),
            # Who founded London did not have it as a `location of formation`.
            (
                "place_as_object",
                is_object and directed & 1 and not {"place", "location"}.isdisjoint(name.words),
            ),
        )

    def _placing(self, claim: Claim, source: Partial, directed: int, last: int) -> Features:
        """How the step suits what comes before it."""
        words, is_again = claim.words, claim.relation == last // 2
        rivals = self._exact.get(words, ()) if claim.likeness < SAME else ()
        is_focus = bool(words & self.question.focus)
        return (
            ("skipped", self.skipped(source.used, words)),
            ("turning_back", directed == last ^ 1),
            ("turning_back_unnamed", directed == last ^ 1 and source.claim is None),
            ("outbid", any(self.suits(source, d) > _SUITED for d in rivals)),
            ("going_on", directed == last),
            (
                "split_name",
                is_again and source.claim is not None and distance(source.claim.words, words) == 0,
            ),
            # "Which countries are members" does not ask for the members' `country`.
            (
                "retyped",
                is_focus
                and last >= 0
                and not is_again
                and any(
                    own.words == words and own.shares[last] > _SUITED / 2
                    for own in self.matches.types
                ),
            ),
            (
                "plural_of_one",
                is_focus
                and isinstance(source.form, Named)
                and self.nodes.is_functional[directed]
                and self.question.is_plural(claim.end - 1),
            ),
        )

    def _wording(self, claim: Claim) -> Features:
        # Who works with Ann does not work in Ann.
        is_idiom = self.question.word(claim.end) in ("with", "on") and synonyms().senses(
            self.question.words[claim.start : claim.end + 1]
        )
        is_broken = bool(is_idiom) and not self.matches.echo[claim.relation, claim.end]
        is_said = bool(claim.words & self.question.required)
        is_verb = bool(claim.words & self.question.light)
        return (
            ("guessed_relation", claim.is_guess),
            ("uncovered", self.matches.uncovered(claim)),
            ("broken_idiom", is_broken),
            ("inside_a_phrase", self.matches.is_inside_a_phrase(claim)),
            ("light_step", not is_said and is_verb),
            ("grammar_step", not is_said and not is_verb),
        )

    def _unnamed_steps(self, source: Partial, last: int) -> Iterator[Partial]:
        """As in "composers" and "countries in Africa"."""
        shares, lead = source.suits, self.question.word(min(places(source.used), default=0) - 1)
        if isinstance(source.form, Named):
            own, sizes = self.nodes.relations_of(source.form.nodes[0])
            shares = source.suits / (sizes.sum() + 1)
            shares[own] = sizes / sizes.sum()
        elif not source.names and not self.question.comparisons:
            return
        merit = np.where(
            source.suits > 0.05,
            np.sqrt(shares) * (0.1 * (not source.steps) + self._hints * (self._hints > 0.5)),
            0,
        )
        if not source.names:
            merit = merit + source.suits * (
                self.schema.is_time[np.arange(len(merit)) ^ 1]
                & any(c.of_time or c.of_age or c.numbers for c in self.question.comparisons)
            )
        for directed in np.argsort(-merit)[: _UNNAMED * (1 + (not source.names))].tolist():
            if (
                merit[directed]
                and directed != last ^ 1
                and not (self.schema.is_mutual[directed // 2] and directed & 1)
            ):
                is_of_value = self.nodes.is_attribute(directed) and bool(source.names)
                if is_of_value and not directed & 1:
                    continue
                features = (
                    ("unnamed", not is_of_value),
                    ("unnamed_value", is_of_value),
                    (
                        "same_preposition",
                        bool(directed & 1) and self.schema.names[directed // 2].words[-1] == lead,
                    ),
                    ("unnamed_later", bool(source.steps)),
                    (
                        "unnamed_of_class",
                        bool(source.used)
                        and not source.used & ~self.matches.classes
                        and not source.steps,
                    ),
                    ("unnamed_share", log(max(shares[directed], FAINTEST))),
                )
                step = self._stepped(source, directed, 0, features, None)
                yield step.changed(
                    unnamed=source.unnamed + 1, top=source.top if not source.steps else 0
                )

    def _stepped(
        self, source: Partial, directed: int, words: int, features: Features, claim: Claim | None
    ) -> Partial:
        form: Form = Step(directed, source.form)
        if isinstance(source.form, Named) and source.form.every:
            # "The countries in Africa and Asia" are not those that are in both.
            is_single = self.nodes.is_functional[directed] or self.nodes.is_functional[directed ^ 1]
            is_shared = self.question.sharing or "both" in self.question.words
            if is_shared or not (is_single or self.nodes.is_attribute(directed)):
                form = both(*(Step(directed, Named((node,))) for node in source.form.nodes))
                words |= self.question.sharing
        if source.without:
            form = both(form, Not(Step(directed, source.without)))
        suits = self.nodes.after(directed)
        if self.schema.is_mutual[directed // 2]:
            suits = np.maximum(suits, self.nodes.after(directed ^ 1))
        is_unexplained = (
            isinstance(source.form, Step)
            and source.claim is None
            and source.unnamed
            and not words & self.question.sharing
            and not self.nodes.is_attribute(source.form.directed)
            and not self.question.words[source.used.bit_length() - 1].endswith("s")
        )
        fit = "opening" if isinstance(source.form, Named) else "flow"
        return source.extended(
            words,
            (
                ("step", 1),
                ("after_unnamed", is_unexplained),
                (fit, log(max(self.suits(source, directed), FAINTEST))),
                *features,
            ),
            form=form,
            suits=suits,
            top=words,
            arrivals=(directed,),
            steps=(*source.steps, directed),
            depth=source.depth + 1,
            claim=claim,
            without=None,
        )
