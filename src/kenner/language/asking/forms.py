"""Logical forms. Each stands for a set of nodes, which are entities or attribute values."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from math import inf


class Asks(StrEnum):
    """What a question wants to know about its form's set."""

    MEMBERS = "members"
    COUNT = "count"
    WHETHER = "whether"
    SUM = "sum"
    MEAN = "mean"


@dataclass(frozen=True)
class Anything:
    pass


@dataclass(frozen=True)
class Named:
    nodes: tuple[int, ...]
    every: bool = False  # as in "A and B", where a yes needs both


@dataclass(frozen=True)
class Typed:
    types: tuple[int, ...]  # any of them; the first gives the name


@dataclass(frozen=True)
class Step:
    directed: int
    source: "Form"


@dataclass(frozen=True)
class Test:
    """On a measure: the `best` few, more or less `than` something has, or else a range."""

    sign: int = 1  # -1 for the least, or less
    best: int = 0
    skipped: int = 0  # of the best, as for "the second largest"
    than: Named | None = None
    low: float = -inf  # both ends belong to the range
    high: float = inf
    text: str = ""  # of the range, such as "over 5"


@dataclass(frozen=True)
class Measured:
    """The step's ends, measured by the number that it starts from, or by how many starts."""

    step: Step
    test: Test
    counts: bool


@dataclass(frozen=True)
class Not:
    form: "Form"


@dataclass(frozen=True, eq=False)
class Both:
    parts: tuple["Form", ...]  # their order matters only to the wording

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Both) and set(self.parts) == set(other.parts)

    def __hash__(self) -> int:
        return hash(frozenset(self.parts))


@dataclass(frozen=True)
class Either:
    parts: tuple["Form", ...]


Form = Anything | Named | Typed | Step | Measured | Not | Both | Either


def parts_of(form: Form) -> tuple[Form, ...]:
    return form.parts if isinstance(form, Both) else (form,)


def both(*forms: Form) -> Form:
    parts = tuple(part for form in forms for part in parts_of(form))
    return Both(parts) if len(parts) > 1 else parts[0]


def within(form: Form) -> Iterator[Form]:
    """The form and all that it is made of."""
    yield form
    match form:
        case Step(source=inner) | Measured(step=inner) | Not(inner):
            yield from within(inner)
        case Both(parts) | Either(parts):
            for part in parts:
                yield from within(part)


def origin(step: Step) -> Named | None:
    """Where a path of several steps began. It never comes back there.

    So the films by the director of Jaws are the other ones.
    """
    earlier = next((part for part in parts_of(step.source) if isinstance(part, Step)), None)
    if earlier is None:
        return None
    return earlier.source if isinstance(earlier.source, Named) else origin(earlier)


def along(entity: int, path: tuple[int, ...]) -> Form:
    form: Form = Named((entity,))
    for directed in path:
        form = Step(directed, form)
    return form


def as_path(form: Form) -> tuple[int, tuple[int, ...]] | None:
    """The start and the steps, if but for types the form is one path from one node."""
    match [part for part in parts_of(form) if not isinstance(part, Typed)]:
        case [Named((node,))]:
            return node, ()
        case [Step(directed, source)] if found := as_path(source):
            return found[0], (*found[1], directed)
    return None
