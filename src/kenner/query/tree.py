"""A query in the user's names, as SPARQL is parsed into it and as Python builds it."""

from collections.abc import Iterable
from dataclasses import dataclass

from kenner.support.errors import InputError


@dataclass(frozen=True)
class Variable:
    name: str
    shown: bool = True  # False for a blank node, or for an entity halfway along a path


Term = Variable | str  # a string is an entity's id or label, whatever it looks like


class Pattern:
    def __and__(self, other: "Pattern") -> "Pattern":
        return Both(self, other)

    def __or__(self, other: "Pattern") -> "Pattern":
        return Either(self, other)

    def unless(self, other: "Pattern") -> "Pattern":
        """SPARQL's FILTER NOT EXISTS."""
        return Unless(self, other)

    def minus(self, other: "Pattern") -> "Pattern":
        """SPARQL's MINUS, which removes nothing unless the two share a variable."""
        return Minus(self, other)


@dataclass(frozen=True)
class Edge(Pattern):
    head: Term
    relation: str
    tail: Term


@dataclass(frozen=True)
class Values(Pattern):
    """With no variables and one empty row, this is the empty pattern, which always holds."""

    variables: tuple[Variable, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ((),)


@dataclass(frozen=True)
class Differ(Pattern):
    pattern: Pattern
    left: Term
    right: Term


@dataclass(frozen=True)
class Binary(Pattern):
    left: Pattern
    right: Pattern


class Both(Binary):
    """A join."""


class Either(Binary):
    """A union."""


class Unless(Binary):
    """See `Pattern.unless`."""


class Minus(Binary):
    """See `Pattern.minus`."""


@dataclass(frozen=True)
class Query:
    selected: tuple[Variable, ...]  # none means all that are shown
    where: Pattern
    limit: int | None = None
    offset: int = 0


def variables(names: str) -> tuple[Variable, ...]:
    """From names separated by spaces, such as "drug gene"."""
    return tuple(Variable(name.lstrip("?")) for name in names.split())


def edge(head: object, relation: object, tail: object) -> Pattern:
    if isinstance(relation, Variable):
        raise InputError("a variable in place of the relation is not supported.")
    return Edge(_term(head), str(relation), _term(tail))


def values(variable: Variable, names: Iterable[object]) -> Pattern:
    return Values((variable,), tuple((str(name),) for name in names))


def differ(pattern: Pattern, left: object, right: object) -> Pattern:
    """The solutions of `pattern` in which two terms are different entities."""
    return Differ(pattern, _term(left), _term(right))


def select(*selected: Variable, where: Pattern, limit: int | None = None) -> Query:
    if not all(isinstance(variable, Variable) for variable in selected):
        raise InputError("only variables can be selected. Make them with kenner.query.variables.")
    if limit is not None and limit < 0:
        raise InputError(f"a limit cannot be negative, as {limit} is.")
    return Query(selected, where, limit)


def _term(given: object) -> Term:
    return given if isinstance(given, Variable) else str(given)
