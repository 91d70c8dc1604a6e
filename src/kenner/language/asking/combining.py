"""Narrowing a reading by a type, negating it, and joining two."""

from collections.abc import Iterator
from math import log

import numpy as np

from kenner.language.asking.forms import (
    Anything,
    Either,
    Named,
    Not,
    Step,
    Typed,
    both,
    parts_of,
)
from kenner.language.asking.lexicon import LISTS
from kenner.language.asking.nodes import FAINTEST
from kenner.language.asking.partial import Builder, Partial, distance
from kenner.language.asking.scoring import doubts
from kenner.language.asking.words import bits, places


class Combiner(Builder):
    def typed(self, one: Partial) -> Iterator[Partial]:
        parts = parts_of(one.form)
        if one.without or any(isinstance(part, Anything | Typed) for part in parts):
            return
        for own in self.matches.types:
            if own.words & one.used:
                continue
            features = doubts("type", own.likeness)
            if isinstance(one.form, Named):
                is_one = self.nodes.members(own.types)[list(one.form.nodes)].all()
                if is_one and distance(one.used, own.words) < 3:  # the film Jaws
                    yield one.extended(own.words, (*features, ("apposition", 1)))
                if self.question.is_closed and one.form.nodes[0] < self.nodes.n_entities:
                    yield one.extended(
                        own.words,
                        (*features, ("typed_name", 1)),
                        form=both(one.form, Typed(own.types)),
                    )
                continue
            is_open = any(isinstance(part, Not) for part in parts) and not any(
                isinstance(part, Step) for part in parts
            )
            share = min(own.shares[directed] for directed in one.arrivals) if one.arrivals else 0
            if share > 0 and (is_open or not own.is_needless[list(one.arrivals)].any()):
                features += (
                    ("type", 1),
                    ("type_share", log(max(share, FAINTEST))),
                    ("skipped", self.skipped(one.used, own.words)),
                )
                suits = np.where(one.suits > 0, own.suits, 0)
                yield one.extended(
                    own.words,
                    features,
                    form=both(Typed(own.types), one.form),
                    suits=suits,
                    top=one.top | own.words,
                )

    def negated(self, one: Partial) -> Iterator[Partial]:
        question = self.question
        if isinstance(one.form, Not | Anything | Typed) or one.without or not one.used:
            return
        for place in places(question.negations & ~one.used):
            later = places((question.required | one.used) & ~question.negations & ~bits(0, place))
            is_bare = isinstance(one.form, Named)
            if is_bare and question.words[place] not in LISTS["excepting"]:
                continue
            # Only its subject may come first: "where Spanish is not spoken".
            earlier = one.used & bits(0, place)
            is_simple = isinstance(one.form, Step) and isinstance(one.form.source, Named)
            if earlier and (earlier & ~one.names or not is_simple):
                continue
            # What is denied comes next, or last of all: "which films is Yoda not in".
            skips = not later or not one.used >> later[0] & 1
            if not skips or (not is_bare and (not later or self._hints_at(one, later[0]))):
                features = (
                    ("negation", 1),
                    ("negation_gap", skips),
                    (
                        "negated_join",
                        sum(not isinstance(p, Typed) for p in parts_of(one.form)) > 1
                        or isinstance(parts_of(one.form)[0], Typed),
                    ),
                )
                yield one.extended(1 << place, features, form=Not(one.form), top=0)

    def joined(self, one: Partial, other: Partial) -> Partial | None:
        question = self.question
        if one.without or other.without:
            return None
        first, second = sorted((one, other), key=lambda own: own.used & -own.used)
        fits = [
            max(a.suits[directed ^ 1], self.schema.is_mutual[directed // 2] * a.suits[directed])
            for a, b in ((one, other), (other, one))
            for directed in b.arrivals
        ]
        if not fits or (fit := max(fits)) < FAINTEST:
            return None
        named = [own.form for own in (one, other) if isinstance(own.form, Named)]
        if named and not self._may_stand_alone(
            named[0], one if isinstance(one.form, Named) else other
        ):
            return None
        between = bits(first.used.bit_length(), places(second.used)[0])
        used, form = second.used, both(first.form, second.form)
        if either := between & question.alternatives:
            used, form = used | either, Either((first.form, second.form))
            if named:
                return None
        # A condition goes with the nearest thing that it can be about.
        crossed = bits(places(second.used)[0], first.used.bit_length()) & first.used
        features = (
            ("join", 1),
            ("join_fit", log(fit)),
            ("join_skipped", (between & self.matches.nameable).bit_count()),
            ("join_crossed", bool(crossed) and not named),
            ("joined_name", bool(named)),
        )
        return first.extended(
            used,
            second.features + features,
            form=form,
            suits=np.maximum(first.suits, second.suits) * (first.suits * second.suits > 0),
            top=first.top | second.top,
            arrivals=first.arrivals + second.arrivals,
            steps=first.steps + second.steps,
            depth=max(first.depth, second.depth),
            unnamed=first.unnamed + second.unnamed,
            names=first.names | second.names,
            compared=first.compared | second.compared,
            claim=None,
        )

    def _hints_at(self, one: Partial, place: int) -> bool:
        return any(
            max(self.matches.echo[d // 2, place], self.matches.kind[d ^ 1, place]) > 0.5
            for d in one.steps
        )

    def _may_stand_alone(self, named: Named, one: Partial) -> bool:
        """As the subject of a yes-or-no question, or as the choices: "which is bigger, A or B?"."""
        question = self.question
        is_stated = (
            question.asked_at is None and one.used >> question.first & 1 and not question.counts
        )
        start = places(one.used)[0]
        is_offered = (
            question.comparisons or question.word(start - 1) == "of" or question.gaps[start].strip()
        )
        return bool(question.is_closed or is_stated or (len(named.nodes) > 1 and is_offered))
