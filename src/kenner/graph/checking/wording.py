"""Constraints, and what breaks them, as sentences."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from kenner.graph import constraint as kinds
from kenner.graph.checking.check import NO_VALUE, SUBCLASSING, Check
from kenner.graph.checking.classes import Disjoint
from kenner.graph.checking.statements import Statements
from kenner.graph.checking.values import DateOrder, Determines, EventOrder
from kenner.graph.constraint import Constraint, Step, Steps, reversed_steps

_SHOWN, _CITED = 6, 20


def listed(names: Sequence[str], word: str = "and", most: int = _SHOWN) -> str:
    names = [*names[: most - 1], f"{len(names) - most + 1:,} more"] if len(names) > most else names
    return f" {word} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def last_part(iri: str) -> str:
    return iri.replace("#", "/").rpartition("/")[2] or iri if "://" in iri else iri


class Wording:
    def __init__(self, statements: Statements) -> None:
        self._statements, graph = statements, statements.graph
        self._graph = graph
        relations = graph.relations.table.with_columns(shown=graph.relations.shown)
        shown = (
            pl.when(pl.col("shown").is_unique())
            .then("shown")
            .otherwise(pl.format("{shown} ({id})"))
        )
        self._relations = relations.select(shown).to_series().to_list()
        self._labels: dict[int, str] = {}

    def predicate(self, name: str) -> str:
        relation = self._statements.relation(name)
        shown = self._relations[relation] if relation >= 0 else last_part(name)
        table, _, column = name.partition(".")
        return f'"{column if column and table in self._graph.mapping else shown}"'

    def label(self, node: int) -> str:
        if node not in self._labels:
            self.prepare(np.array([node]))
        return self._labels[node]

    def prepare(self, nodes: np.ndarray) -> None:
        """Look up many labels at once."""
        self._labels |= zip(nodes.tolist(), self._statements.names(nodes, labels=True), strict=True)

    def terms(self, names: Sequence[str], word: str = "or", most: int = _SHOWN) -> str:
        nodes = [self._statements.nodes([name]).tolist() for name in names]
        shown = (
            self.label(*own) if own else last_part(n) for n, own in zip(names, nodes, strict=True)
        )
        return listed([f'"{name}"' for name in shown], word, most)

    def _names(self, steps: Steps, word: str = "or") -> str:
        return listed(
            [*dict.fromkeys(self.predicate(step.predicate) for step in steps)], word, 10 * _SHOWN
        )

    def _path(self, steps: Steps) -> str:
        return listed(
            ["the inverse of " * back + self.predicate(name) for name, back in steps], "or"
        )

    def _subject(self, own: Constraint) -> str:
        parts = [f"entity of type {self.terms(own.types)}"] if own.types else []
        if len(own.types) == 1 and own.types[0] in self._graph.mapping:
            parts = [f"row of {self.terms(own.types)}"]
        ends = defaultdict(list)
        for name, back in own.having:
            is_either = Step(name, not back) in own.having
            ends["head and tail" if is_either else "tail" if back else "head"].append(Step(name))
        parts += [
            f"{end} of {self._names((*dict.fromkeys(steps),))}" for end, steps in ends.items()
        ]
        parts += [f"of {self.terms(own.entities, 'and')}"] if own.entities else []
        return "Each " + " and each ".join(parts)

    def sentence(self, own: Constraint, together: Sequence[Constraint] = ()) -> str:
        """`together` are constraints that differ only in their relations, and share it."""
        if own.open_world and own.kind != kinds.CLOSED:  # as it was stated, before it was widened
            own = replace(own, having=own.having[:1], path=own.path[:1], other=own.other[:1])
        if together and not own.path:
            own, together = replace(own, having=sum((one.having for one in together), ())), ()
        subject, path, other = self._subject(own), self._path(own.path), self._path(own.other)
        each = path
        if together:
            each = f"each of {self._names(tuple(one.path[0] for one in together), 'and')}"
        is_backward = len(own.path) == 1 and own.path[0].inverse
        name = self._names(own.path[:1])
        amount = "one" if own.count == 1 else f"{own.count:,}"
        match own.kind:
            case kinds.MAX_COUNT if not own.count:
                return f"{subject} has no {path}."
            case kinds.MAX_COUNT if is_backward and own.having == own.path:
                return f"{subject} has at most {amount} head{'s' * (own.count > 1)}."
            case kinds.MAX_COUNT if is_backward:
                others = "entity" if own.count == 1 else "entities"
                return f"{subject} is the {name} of at most {amount} {others}."
            case kinds.MAX_COUNT:
                subject = "Each entity" if own.having == own.path else subject
                return f"{subject} has at most {amount} value{'s' * (own.count > 1)} for {each}."
            case kinds.REQUIRED if own.values:
                return f"{subject} has {self.terms(own.values)} as a value of {path}."
            case kinds.REQUIRED if is_backward:
                return f"{subject} is the {name} of at least {amount}."
            case kinds.REQUIRED:
                least = "a value" if own.count == 1 else f"at least {amount} values"
                return f"{subject} has {least} for {each}."
            case kinds.DOMAIN | kinds.RANGE | kinds.AMONG | kinds.EXCLUDED:
                tested = f"has for {path} only what is" if own.path else "is"
                if own.kind == kinds.AMONG:
                    return f"{subject} {tested} {self.terms(own.values) or 'in an empty list'}."
                negation = "not " * (own.kind == kinds.EXCLUDED)
                return f"{subject} {tested} {negation}of type {self.terms(own.classes)}."
            case kinds.DISJOINT if len(own.types) == 2:
                return f"Nothing is both of type {self.terms(own.types, 'and of type')}."
            case kinds.DISJOINT:
                return f"Nothing is of two of the types {self.terms(own.types, 'and', 2 * _SHOWN)}."
            case kinds.SYMMETRIC:
                return f"{other} holds both ways."
            case kinds.INVERSE:
                return f"{other} and {name} are each other's inverse."
            case kinds.EQUAL:
                return f"{subject} has the same values for {path} as for {other}."
            case kinds.EXCLUSIVE if own.other == reversed_steps(own.path):
                return f"{name} never holds both ways."
            case kinds.EXCLUSIVE:
                subject = "Each entity" if own.having == own.path else subject
                return f"{subject} has different values for {path} and for {other}."
            case kinds.IRREFLEXIVE:
                return f"{name} links nothing to itself."
            case kinds.ACYCLIC:
                return f"{name} has no cycles."
            case kinds.DATE_ORDER if own.via:
                earlier, later = ("head", "tail") if own.via[0].inverse else ("tail", "head")
                link = self._names(own.via)
                return f"In {link}, the {earlier}'s {path} is no later than the {later}'s."
            case kinds.DATE_ORDER:
                order = "before" if own.strict else "no later than"
                return f"{path} is {order} {other}{self._scope(own)}."
            case kinds.EVENT_ORDER:
                return f"An entity's {path} never comes after its {other}."
            case kinds.DETERMINES:
                return (
                    f"Rows of {self.terms(own.types)} with the same {path} have the same {other}."
                )
            case kinds.CLOSED:
                return f"{subject} has nothing but {self._names(own.other, 'and')}."
            case kinds.IMPLIES if own.path == reversed_steps(own.other):
                return f"{name} counts as holding both ways."
            case kinds.IMPLIES if own.other[0].inverse:
                pair = self._names(tuple(sorted(own.path + own.other)), "and")
                return f"{pair} count as each other's inverse."
            case kinds.IMPLIES:
                return f"Each fact of {name} counts as one of {other}."
            case kinds.TRANSITIVE:
                return f"{name} counts as transitive."
        return own.note

    def _scope(self, own: Constraint) -> str:
        return "" if own.having == own.path else f" for e{self._subject(own)[1:]}"

    def exception(self, check: Check, focus: int, value: int) -> tuple[str, list[list[int]]]:
        """What is wrong with one violation, and the facts that show it."""
        own, name = check.constraint, self.label(focus)
        path, other = self._path(own.path[:1]), self._path(own.other[:1])
        pair = self._facts(own.path + own.other + own.via, focus, value)
        match own.kind:
            case kinds.MAX_COUNT | kinds.CLOSED:
                return self._values(check, focus)
            case kinds.REQUIRED:
                held = len(check.pairs(own.path).of(focus))
                amount = self.terms(own.values) or (f"only {held:,}" if held else "nothing")
                verb = "lacks" if own.values else "has"
                return f"{name} {verb} {amount} for {path}.", self._facts(own.having, focus)[:1]
            case kinds.DOMAIN | kinds.RANGE | kinds.AMONG | kinds.EXCLUDED:
                facts = self._facts(own.having, focus) if value == NO_VALUE else pair
                lead = name if value == NO_VALUE else f"{name} has {self.label(value)}, which"
                if own.kind == kinds.AMONG:
                    return f"{lead} is not among them.", facts
                return f"{lead} {self._typed(focus if value == NO_VALUE else value, own)}.", facts
            case kinds.DISJOINT if isinstance(check, Disjoint):
                return f"{name} is of the types {self.terms(check.types_of(focus), 'and')}.", []
            case kinds.SYMMETRIC | kinds.INVERSE | kinds.EQUAL:
                lacking = "counterpart" if own.kind == kinds.EQUAL else "twin"
                return f"{self._stated(pair, focus, value)} lacks its {lacking}.", pair
            case kinds.ACYCLIC:
                return f"{self._stated(pair, focus, value)} lies on a cycle.", pair
            case kinds.DATE_ORDER if isinstance(check, DateOrder):
                limit = min(self.label(node) for node in check.pairs(own.other).of(focus).tolist())
                whose = f"is linked to one with {path}" if own.via else f"has {path}"
                return f"{name} {whose} {self.label(value)}, and has {other} {limit}.", []
            case kinds.EVENT_ORDER if isinstance(check, EventOrder):
                _, last, first = check.rows.row(int(check.rows["focus"].search_sorted(focus)))
                late, early = map(self._graph.time_text, (last, first))
                return f"{name} has {path} at {late}, after {other} at {early}.", []
            case kinds.DETERMINES if isinstance(check, Determines):
                return self._odd_value(check, focus, value), pair
        return f"{self._stated(pair, focus, value)} {'are' if pair[1:] else 'is'} stored.", pair

    def breach(self, check: Check, fact: np.ndarray) -> tuple[str, np.ndarray]:
        """What a fact, stored or not, runs into, and the (n, 3) stored facts that show it."""
        own = check.constraint
        said: tuple[str, list[list[int]]] = "", []
        steps = own.path + own.other * (own.kind == kinds.DETERMINES) or own.having
        _, foci, values = check.targeted(fact[None], steps)
        for focus, value in zip(foci.tolist(), values.tolist(), strict=True):
            if own.kind == kinds.MAX_COUNT and len(check.pairs(own.path).of(focus)):
                said = self._values(check, focus)
            elif own.kind in (kinds.DOMAIN, kinds.RANGE):
                node = value if own.path else focus
                if check.fails(np.array([focus]))[0] or own.path:
                    said = f"{self.label(node)} {self._typed(node, own)}.", []
            elif isinstance(check, Determines):
                if fact[1] != self._statements.relation(own.other[0].predicate):
                    value = int(check.pairs(own.other).of(focus)[0])
                    said = self._odd_value(check, focus, value, int(fact[2])), []
                else:
                    said = self._odd_value(check, focus, value), []
        if own.kind == kinds.DISJOINT and len(self._statements.typing.of(fact[0])):
            said = f"{self.label(int(fact[0]))} {self._typed(fact[0], own)}.", []
        return said[0], np.array(said[1], np.int32).reshape(-1, 3)

    def _values(self, check: Check, focus: int) -> tuple[str, list[list[int]]]:
        own, name = check.constraint, self.label(focus)
        values = listed([*map(self.label, check.pairs(own.path).of(focus).tolist())])
        if own.kind == kinds.CLOSED:
            steps = tuple(step for step in own.path if len(check.pairs((step,)).of(focus)))
            return f"{name} has {self._names(steps, 'and')}.", self._facts(steps, focus)
        shown, facts = self._names(own.path[:1]), self._facts(own.path, focus)
        if own.path[0].inverse:
            return f"{name} is the {shown} of {values}.", facts
        return f"{name} has {values} for {shown}.", facts

    def _odd_value(self, check: Determines, focus: int, value: int, key: int | None = None) -> str:
        own = check.constraint
        key = int(check.pairs(own.path).of(focus)[0]) if key is None else key
        lead = f"{self.label(focus)} has {self.label(value)} for {self._path(own.other)}"
        rows = f"rows with {self._path(own.path)} {self.label(key)}"
        if key not in check.usual_by_key:
            return f"{lead}, and the {rows} disagree."
        same, total, usual = check.usual_by_key[key]
        return f"{lead}, but {same:,} of the {total:,} {rows} have {self.label(usual)}."

    def _typed(self, node: int, own: Constraint) -> str:
        wider_or_same = self._statements.above(np.array([node]))
        for apart in np.intersect1d(wider_or_same, self._statements.nodes(own.apart))[:1].tolist():
            kind = "is" if apart == node else f'is a subclass of "{self.label(apart)}",'
            return f"{kind} a class disjoint from {self.terms(own.classes, 'and')}"
        wider = map(self.label, self._statements.pairs(SUBCLASSING).of(node).tolist())
        if named := [name for name in wider if not name.startswith("_:")]:
            return f"is a subclass of {listed(named)}"
        types = [f'"{self.label(own)}"' for own in self._statements.typing.of(node).tolist()]
        return f"is of type {listed(types)}" if types else "has no type"

    def _facts(self, steps: Steps, focus: int, value: int = NO_VALUE) -> list[list[int]]:
        """The stored facts that lead from the focus by these steps, to any value that is given."""
        facts = []
        for step in dict.fromkeys(steps):
            relation = self._statements.relation(step.predicate)
            ends = self._statements.pairs((step,)).of(focus)
            ends = (
                ends[ends < len(self._graph.entities)] if value == NO_VALUE else ends[ends == value]
            )
            for end in ends[:_CITED].tolist() if relation >= 0 else ():
                facts.append([end, relation, focus] if step.inverse else [focus, relation, end])
        return [fact for fact in facts if max(fact[::2]) < len(self._graph.entities)]

    def _stated(self, facts: list[list[int]], focus: int, value: int) -> str:
        said = [f'"{self.label(h)} {self._relations[r]} {self.label(t)}"' for h, r, t in facts]
        return listed(said) or f"The value {self.label(value)} of {self.label(focus)}"
