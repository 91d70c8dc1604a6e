"""Turning a step into a superlative or a comparison."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kenner.language.asking.comparisons import Comparison
from kenner.language.asking.forms import (
    Measured,
    Named,
    Step,
)
from kenner.language.asking.lexicon import LISTS
from kenner.language.asking.partial import Builder, Partial, distance
from kenner.language.asking.words import bits, places

_COMPATIBLE = 0.01  # how well the measure must suit what is compared with


class Measurer(Builder):
    def measured(self, step: Partial, source: Partial, names: list[Partial]) -> Iterator[Partial]:
        nodes, schema, directed = self.nodes, self.schema, step.arrivals[0]
        if not isinstance(step.form, Step) or isinstance(source.form, Named):
            return
        is_date, is_time = nodes.to_dates[directed ^ 1], schema.is_time[directed ^ 1]
        counts = not nodes.to_numbers[directed ^ 1]
        if counts and nodes.is_functional[directed ^ 1]:
            return
        for comparison in self.question.comparisons:
            own = comparison.words
            if own & source.used or (
                counts and (comparison.of_time or not comparison.may_count or comparison.has_unit)
            ):
                continue
            if (not counts and source.used) or (comparison.of_time and not is_time):
                continue
            if (test := comparison.test(is_date, is_time)) is None:
                continue
            if comparison.has_unit and not self._is_within(comparison, directed ^ 1):
                continue
            is_implied = is_time and (
                comparison.of_time
                or comparison.of_age
                or (
                    all(n.days for n in comparison.numbers or [None] if n)
                    and bool(comparison.numbers)
                )
            )
            if step.claim is None and not counts and not is_implied:
                continue
            if is_time and comparison.of_age:
                own |= 1 << comparison.at
            if counts and not self._is_counting(comparison, step):
                continue
            gap = (
                min(distance(step.used & ~own, own | 1 << comparison.at), 4)
                if not step.used & own
                else 0
            )
            features: tuple[tuple[str, float], ...] = (
                ("measure", 1),
                ("measure_gap", gap),
                ("counting", counts),
                ("counting_others", counts and self._counts_others(comparison, step)),
                ("implied_time", step.claim is None and not counts),
            )
            is_beginning = not LISTS["beginnings"].isdisjoint(schema.names[directed // 2].words)
            is_bare = comparison.operator == "=" and len(comparison.numbers) == 1
            features += (
                ("implied_beginning", step.claim is None and is_time and is_beginning),
                ("bare_number", is_bare),
            )
            changes = {
                "top": step.used & ~step.names | own | 1 << comparison.at,
                "compared": step.compared | 1 << comparison.at,
                "unnamed": step.unnamed - (step.claim is None and not counts),
            }
            if comparison.than is None:
                yield step.extended(
                    own, features, form=Measured(step.form, test, counts), **changes
                )
                continue
            for name in names:
                is_next = (
                    not bits(comparison.than, places(name.used)[0])
                    & self.question.required
                    & ~step.used
                )
                if (
                    places(name.used)[0] >= comparison.than
                    and is_next
                    and not name.used & step.used
                    and self.suits(name, directed ^ 1) > _COMPATIBLE
                ):
                    form = Measured(step.form, replace(test, than=name.form), counts)  # type: ignore[arg-type]
                    yield step.extended(
                        own | name.used,
                        features + name.features,
                        form=form,
                        names=step.names | name.used,
                        **changes,
                    )

    def _is_counting(self, comparison: Comparison, step: Partial) -> bool:
        """Whether the words after the comparison can say what is counted: "the most BORDERS"."""
        question = self.question
        is_general = question.words[comparison.at].endswith(("est", "er")) and question.words[
            comparison.at
        ] not in ("fewest", "fewer", "commonest")
        if is_general and question.word(comparison.at + 1) not in ("number", "count"):
            return False
        if comparison.best and comparison.words >> comparison.at + 1 & 1:  # the most common
            return True
        later = places(question.required & ~comparison.words & ~bits(0, comparison.at + 1))[:1]
        directed = step.arrivals[0]
        return (
            not later
            or bool(step.used >> later[0] & 1)
            or self.matches.kind[directed ^ 1, later[0]] > 0.5
        )

    def _counts_others(self, comparison: Comparison, step: Partial) -> bool:
        """As when "the most instruments" would count those who have an `instrument`."""
        claim, directed = step.claim, step.arrivals[0]
        return (
            claim is not None
            and claim.start == comparison.at + 1
            and self.question.words[claim.end - 1].endswith("s")
            and not (directed & 1 or claim.is_converse or self.schema.names[directed // 2].is_verb)
        )

    def _is_within(self, comparison: Comparison, directed: int) -> bool:
        """The graph's units are unknown, so a number with a unit must lie among its values."""
        values = self.nodes.numbers[self.nodes.ends_of(directed)]
        return all(np.nanmin(values) <= n.value <= np.nanmax(values) for n in comparison.numbers)
