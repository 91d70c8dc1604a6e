"""What a writer is given."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

from kenner.language.verbalising.paragraph import Statement, paragraph
from kenner.language.verbalising.phrases import Vocabulary, plain_name
from kenner.language.verbalising.selection import Claim, in_telling_order


@dataclass(frozen=True)
class Brief:
    title: str  # may be empty
    entities: tuple[str, ...]  # each once: the ends of the facts, and any others to be named
    facts: tuple[Claim, ...]

    @classmethod
    def of(cls, facts: Iterable[Claim], title: str = "", others: Iterable[str] = ()) -> "Brief":
        distinct = tuple(dict.fromkeys(facts))
        ends = chain.from_iterable(fact[::2] for fact in distinct)
        return cls(title, tuple(dict.fromkeys(chain(ends, others))), distinct)

    @property
    def loose(self) -> list[str]:
        """The entities that are in no fact."""
        ends = {name for fact in self.facts for name in fact[::2]}
        return [name for name in self.entities if name not in ends]

    def draft(self) -> str:
        """The paragraph that the rules write."""
        statements = []
        for facts in self._grouped():
            (head, relation, _), tails = facts[0], [fact[2] for fact in facts]
            statements.append(Statement(head, Vocabulary().phrase(relation, tails), tails))
        return paragraph(statements)

    def parts(self, most_facts: int) -> list["Brief"]:
        """As few as have at most `most_facts` each, of even size, with related facts together."""
        if len(self.facts) <= most_facts:
            return [self]
        facts = list(chain.from_iterable(self._grouped()))
        count = -(-len(facts) // most_facts)
        cuts = [len(facts) * part // count for part in range(count + 1)]
        return [
            Brief.of(facts[cuts[part] : cuts[part + 1]], self.title, () if part else self.loose)
            for part in range(count)
        ]

    def _grouped(self) -> Iterable[list[Claim]]:
        titled = (name for name in self.entities if name.casefold() == self.title.casefold())
        return in_telling_order(self.facts, next(titled, None))


def label_of(relation: str) -> str:
    """One spelling for birthPlace, birth_place and BIRTH_PLACE."""
    return plain_name(relation).lower()
