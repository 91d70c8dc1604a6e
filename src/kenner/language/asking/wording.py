"""A reading in words, with labels."""

from kenner.graph.wording import listing
from kenner.language.asking.execution import Edge
from kenner.language.asking.forms import (
    Anything,
    Asks,
    Both,
    Either,
    Form,
    Measured,
    Named,
    Not,
    Step,
    Typed,
    both,
    parts_of,
    within,
)
from kenner.language.asking.schema import Schema
from kenner.language.english import ENGLISH
from kenner.language.verbalising.lexicon import plural_noun, plural_verb

_OPENINGS = {Asks.COUNT: "the number of ", Asks.SUM: "the sum of ", Asks.MEAN: "the mean of "}


class Wording:
    def __init__(self, schema: Schema) -> None:
        self._schema, self._nodes = schema, schema.nodes

    def reading(self, form: Form, asks: Asks) -> str:
        if asks != Asks.WHETHER:
            return _OPENINGS.get(asks, "") + self._noun(form)
        parts = parts_of(form)
        subject = next((part for part in parts if isinstance(part, Named)), None)
        if subject is None:
            return f"whether there are any among {self._noun(form)}"
        rest = both(*(part for part in parts if part is not subject))
        if isinstance(rest, Step) and isinstance(rest.source, Named) and len(subject.nodes) == 1:
            head, tail = map(self._noun, (subject, rest.source)[:: 1 if rest.directed & 1 else -1])
            phrase = self._schema.phrases[rest.directed // 2]
            if self._is_verb(rest.directed):
                return f"whether {head} {phrase.words} {tail}"
            return f"whether {head} has the {self._noun_of(rest.directed)} {tail}"
        verb = "are" if subject.every else "is"
        return f"whether {self._noun(subject)} {verb} among {self._noun(rest)}"

    def label(self, node: int) -> str:
        return str(self._nodes.labels[int(node)])

    def relation(self, directed: int) -> str:
        """As the graph spells it."""
        nodes, relation = self._nodes, int(directed) // 2
        if nodes.is_attribute(directed):
            return nodes.attributes[relation - nodes.n_relations]
        return str(nodes.graph.relations.shown[relation])

    def fact(self, edge: Edge) -> str:
        source, directed, target = edge
        head, tail = (target, source) if directed & 1 else (source, target)
        return f"{self.label(head)} {self.relation(directed)} {self.label(tail)}"

    def _noun(self, form: Form) -> str:
        match form:
            case Anything():
                return "anything"
            case Named(nodes, every):
                names = list(map(self.label, nodes))
                return (
                    listing(names)
                    if every
                    else " or ".join(names[:5]) + " and so on" * (len(names) > 5)
                )
            case Step(directed, source) if not directed & 1 and not self._is_verb(directed):
                return f"the {self._noun_of(directed)} of {self._noun(source)}"
        parts = tuple(sorted(parts_of(form), key=lambda part: isinstance(part, Measured)))
        said = [self._clause(part) for part in parts if not isinstance(part, Typed | Not | Named)]
        denied = [self._denial(part.form) for part in parts if isinstance(part, Not)]
        text = " ".join(filter(None, [self._kind(parts), " and ".join(said)]))
        return ", ".join([text, *denied])

    def _kind(self, parts: tuple[Form, ...]) -> str:
        for part in parts:
            if isinstance(part, Named):
                return f"those of {listing(list(map(self.label, part.nodes)))}"
        types = [part.types[0] for part in parts if isinstance(part, Typed)]
        inner = [part.form if isinstance(part, Not) else part for part in parts]
        steps = [part.step if isinstance(part, Measured) else part for part in inner]
        types += [
            self._schema.main_type[step.directed]
            for step, part in zip(steps, parts, strict=True)
            # A negation by itself chooses among the main type.
            if isinstance(step, Step)
            and (
                self._schema.is_uniform[step.directed]
                or (isinstance(part, Not) and len(parts) == 1)
            )
        ]
        if not types or types[0] < 0:
            tails = (
                self._schema.phrases[s.directed // 2].tail_kind
                for s in parts
                if isinstance(s, Step) and not s.directed & 1
            )
            if kind := next(filter(None, tails), None):
                return f"the {plural_noun(kind)}"
            return "all of that kind" if all(isinstance(p, Not) for p in parts) else "those"
        return f"the {plural_noun(' '.join(self._schema.types[types[0]]))}"

    def _denial(self, form: Form) -> str:
        if isinstance(form, Step | Measured | Either):
            return f"except those {self._clause(form)}"
        return f"except {self._noun(form)}"

    def _noun_of(self, directed: int) -> str:
        phrase = self._schema.phrases[directed // 2]
        if phrase.plain:  # it is no sure English
            return f'"{phrase.plain}"'
        return self._schema.names[directed // 2].text if phrase.is_verb else phrase.words

    def _is_verb(self, directed: int) -> bool:
        phrase = self._schema.phrases[directed // 2]
        return phrase.is_verb and not phrase.plain and not self._nodes.is_attribute(directed)

    def _clause(self, form: Form, far: str | None = None) -> str:
        """What follows "the countries". `far` stands in for the source of a step."""
        match form:
            case Step(directed, source):
                is_nested = not far and not isinstance(source, Anything | Named | Typed)
                far = far or self._noun(source)
                phrase = self._schema.phrases[directed // 2]
                words = phrase.words + (
                    f" the {phrase.tail_kind}" if phrase.tail_kind and directed & 1 else ""
                )
                if not self._is_verb(directed):
                    words = self._noun_of(directed)
                    return (
                        f"whose {words} is {far}"
                        if directed & 1
                        else f"that are the {words} of {far}"
                    )
                if directed & 1 or self._schema.is_mutual[directed // 2]:
                    return f"that {plural_verb(words)} {far}"
                if is_nested:  # which spares "those that those that"
                    letter = "XYZUVW"[sum(isinstance(part, Step) for part in within(source)) - 1]
                    return f"that {letter} {words}, where {letter} is any of {far}"
                is_one = far == "anything" or (isinstance(source, Named) and not source.every)
                return f"that {far} {words if is_one else plural_verb(words)}"
            case Measured(step):
                return self._clause(step, self._amount(form))
            case Either(parts):
                return " or ".join(map(self._clause, parts))
            case Both(parts):
                return " and ".join(map(self._clause, parts))
            case Not(inner):
                return f"that are not among {self._noun(inner)}"
        return f"that are among {self._noun(form)}"

    def _amount(self, measured: Measured) -> str:
        test, step = measured.test, measured.step
        is_time = self._schema.is_time[step.directed ^ 1] and not measured.counts
        words = (
            ("more", "most", "fewer", "fewest")
            if measured.counts
            else ("later", "latest", "earlier", "earliest")
            if is_time
            else ("greater", "greatest", "less", "least")
        )
        grade, extreme = words[:2] if test.sign > 0 else words[2:]
        what = ""
        if measured.counts:
            kind = self._kind((Step(step.directed ^ 1, Anything()),))
            what = " " + (
                kind if isinstance(step.source, Anything) else self._noun(step.source)
            ).removeprefix("the ").replace("those", "things", 1)
        if test.skipped:
            return f"the {ENGLISH['ordinals'][test.skipped]} {extreme}{what}"
        if test.best:
            return f"the {extreme}{what}" + (f" (the top {test.best})" if test.best > 1 else "")
        if test.than:
            return f"{grade}{what} than for {self._noun(test.than)}"
        return test.text + what
