"""A constraint as a plain record, by name, so that it outlasts every change to a graph."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, NamedTuple


class Step(NamedTuple):
    predicate: str  # a relation or an attribute
    inverse: bool = False

    @property
    def reversed(self) -> "Step":
        return Step(self.predicate, not self.inverse)


Steps = tuple[Step, ...]  # alternatives: the values of any of them count

# Each kind, with what it asks of every entity in its target.
MAX_COUNT = "max_count"  # at most `count` values of `path`
REQUIRED = "required"  # at least `count` values of `path`, or else each of `values`
DOMAIN, RANGE = "domain", "range"  # it, or each value of `path`, is of one of `classes`
AMONG = "among"  # it, or each value of `path`, is one of `values`
EXCLUDED = "excluded"  # it, or each value of `path`, is of none of `classes`
DISJOINT = "disjoint"  # it is of only one of the target's types
SYMMETRIC, INVERSE, EQUAL = "symmetric", "inverse", "equal"  # `path` and `other` have equal values
EXCLUSIVE = "exclusive"  # no value of `path` is one of `other`
IRREFLEXIVE, ACYCLIC = "irreflexive", "acyclic"  # `path` never leads back: in one hop, or in any
DATE_ORDER = "date_order"  # no value of `path`, reached by any `via`, is after one of `other`
EVENT_ORDER = "event_order"  # none of its events of `path` is after one of `other`
DETERMINES = "determines"  # its value of `other` is the usual one for its value of `path`
CLOSED = "closed"  # it has no predicate but those of `path`
# These cannot be broken. They widen the paths of other axioms.
IMPLIES, TRANSITIVE = "implies", "transitive"  # a fact of `path` is one of `other`; chains are
UNENFORCED = "unenforced"  # `note` names a part of SHACL or OWL that was given, and is not checked

FOUND, SHAPES, ONTOLOGY = "found", "shapes", "ontology"
_STEPS = "having", "path", "other", "via"
_TERMS = "types", "entities", "classes", "values", "tolerated", "apart"


@dataclass(frozen=True)
class Constraint:
    kind: str
    # The target is all of: these types' members, those with a value of these, and these entities.
    types: tuple[str, ...] = ()
    having: Steps = ()
    entities: tuple[str, ...] = ()
    path: Steps = ()
    other: Steps = ()
    via: Steps = ()
    count: int = 1
    classes: tuple[str, ...] = ()
    values: tuple[str, ...] = ()
    strict: bool = False  # of an order: equal values break it too
    # As in OWL, what is not stated may still be true, and what follows from the axioms counts.
    open_world: bool = False
    # For an open domain or range: the types that pass for `classes`, and those that never can.
    tolerated: tuple[str, ...] = ()
    apart: tuple[str, ...] = ()
    source: str = FOUND
    note: str = ""

    @property
    def predicates(self) -> list[str]:
        steps = (*self.path, *self.other, *self.via, *self.having)
        return [*dict.fromkeys(step.predicate for step in steps)]

    def renamed(self, predicate: Callable[[str], str], term: Callable[[str], str]) -> "Constraint":
        """With other names for its predicates, and for its classes and entities."""
        changes: dict[str, Any] = {name: tuple(map(term, getattr(self, name))) for name in _TERMS}
        for name in _STEPS:
            changes[name] = tuple(Step(predicate(own), back) for own, back in getattr(self, name))
        return replace(self, **changes)

    @property
    def terms(self) -> list[str]:
        return [term for name in _TERMS for term in getattr(self, name)]

    def to_data(self) -> dict[str, Any]:
        """As JSON, without what has its default value."""
        usual = {one.name: one.default for one in fields(self)}
        return {name: own for name, own in asdict(self).items() if own != usual[name]}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Constraint":
        """Raises ValueError or TypeError if `to_data` did not give it."""
        parts, usual = dict(data), cls("")
        for name, own in data.items():
            if name in _STEPS:
                parts[name] = tuple(Step(str(predicate), bool(back)) for predicate, back in own)
            elif name in _TERMS:
                parts[name] = tuple(map(str, own))
            elif type(own) is not type(getattr(usual, name, None)):
                raise ValueError(f"a constraint has an unknown or misshapen {name!r}")
        return cls(**parts)


def reversed_steps(steps: Iterable[Step]) -> Steps:
    return tuple(step.reversed for step in steps)


def mirrored(predicate: str, twin: str) -> Constraint:
    """That `twin`, which may be the predicate itself, holds wherever it does, the other way."""
    own, back = Step(predicate), Step(twin, True)
    if predicate == twin:
        return Constraint(SYMMETRIC, having=(back,), path=(own, back), other=(own,))
    return Constraint(INVERSE, having=(own, back), path=(back,), other=(own,))
