"""The readings that a search starts from: names, and lists of them."""

from collections.abc import Iterator, Sequence

import numpy as np

from kenner.language.asking.forms import (
    Named,
)
from kenner.language.asking.linking import Mention
from kenner.language.asking.partial import Builder, Partial
from kenner.language.asking.scoring import score
from kenner.language.asking.words import bits, places

_MENTIONS = 10  # that are tried
_PER_WORD = 2.0  # for each word of a longer one
POOR = -3.0  # the score below which one is tried only if nothing else can account for its words


class Namer(Builder):
    def names(self, mentions: Sequence[Mention]) -> list[Partial]:
        found, taken = list[Partial](), self.matches.sure | ~self.question.required
        for mention in sorted(
            mentions, key=lambda m: -score(m.features) - _PER_WORD * (m.end - m.start)
        ):
            if len(found) < _MENTIONS and (
                score(mention.features) > POOR or mention.words & ~taken
            ):
                suits = self.nodes.suiting(mention.nodes[0])
                one = Partial.start(Named(mention.nodes), mention.words, mention.features, suits)
                found.append(one.changed(names=mention.words))
                taken |= mention.words * mention.is_whole
        return found

    def lists(self, names: list[Partial]) -> Iterator[Partial]:
        """Such as "A, B or C", "both A and B" and "A but not B"."""
        question, longer = self.question, names
        for _ in range(4):
            shorter, longer = longer, []
            for first in shorter:
                for second in names:
                    start, end = first.used.bit_length(), places(second.used)[0]
                    between = bits(start, end) if start <= end else None
                    if (
                        between is None
                        or between
                        & question.required
                        & ~(question.alternatives | question.negations)
                        or first.without
                    ):
                        continue
                    joiners = {question.words[p] for p in places(between)}
                    is_listed = (
                        joiners & {"and", "or", "nor"}
                        or between & question.negations
                        or "," in question.gaps[end]
                    )
                    is_alike = (first.suits * second.suits).max(initial=0) > 0.2
                    if (
                        not is_listed
                        or not is_alike
                        or (
                            joiners & {"is", "are", "have", "has", "do", "does", "also"}
                            and not between & question.negations
                        )
                    ):
                        continue
                    assert isinstance(first.form, Named) and isinstance(second.form, Named)
                    listed = Named(first.form.nodes + second.form.nodes, "and" in joiners)
                    changes = {"form": listed}
                    if between & question.negations:
                        changes = {"without": second.form}
                    taken = second.used | between & (question.alternatives | question.negations)
                    suits = np.sqrt(first.suits * second.suits)
                    longer.append(
                        first.extended(
                            taken,
                            second.features,
                            suits=suits,
                            top=first.top | second.used,
                            names=first.names | second.used,
                            **changes,
                        )
                    )
            longer = sorted(longer, key=lambda one: -one.score)[:_MENTIONS]
            yield from longer
