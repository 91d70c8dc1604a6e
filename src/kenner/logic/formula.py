"""A formula as a list of nodes, each after its operands, so that nothing needs to recurse."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

Value = TypeVar("Value")

ATOM, TRUE, FALSE, WITHIN = "atom", "true", "false", "within"
_DUALS = {TRUE: FALSE, FALSE: TRUE, "&": "|", "|": "&", "U": "R", "R": "U", "X": "X"}


class Node(NamedTuple):
    operator: str  # one of the four above, or ! & | -> <-> X F G U R W
    operands: tuple[int, ...] = ()
    name: str = ""  # of an atom; or the length of a deadline


@dataclass(frozen=True)
class Formula:
    nodes: tuple[Node, ...]
    root: int

    @property
    def atoms(self) -> list[str]:
        return [node.name for node in self.nodes if node.operator == ATOM]

    @property
    def deadlines(self) -> set[str]:
        return {node.name for node in self.nodes if node.operator == WITHIN}


class Builder:
    """Gives equal subformulas one number."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._numbers: dict[Node, int] = {}

    def __call__(self, operator: str, *operands: int, name: str = "") -> int:
        node = Node(operator, operands, name)
        if node not in self._numbers:
            self._numbers[node] = len(self.nodes)
            self.nodes.append(node)
        return self._numbers[node]

    def formula(self, root: int) -> Formula:
        return Formula(tuple(self.nodes), root)


def evaluate(
    formula: Formula,
    atoms: Mapping[str, Value],
    true: Value,
    no: Callable[[Value], Value],
    either: Callable[[Value, Value], Value],
    following: Callable[[Value], Value],
    until: Callable[[Value, Value], Value],
    within: Callable[[Value, str], Value] | None = None,
) -> list[Value]:
    """Each node's value, in any semantics that says what true, !, |, X and U mean."""
    meanings: dict[str, Callable[..., Value]] = {
        TRUE: lambda: true,
        FALSE: lambda: no(true),
        "!": no,
        "|": either,
        "&": lambda a, b: no(either(no(a), no(b))),
        "->": lambda a, b: either(no(a), b),
        "<->": lambda a, b: either(no(either(no(a), no(b))), no(either(a, b))),
        "X": following,
        "F": lambda a: until(true, a),
        "G": lambda a: no(until(true, no(a))),
        "U": until,
        "R": lambda a, b: no(until(no(a), no(b))),
        "W": lambda a, b: no(until(no(b), no(either(a, b)))),
    }
    values: list[Value] = []
    for operator, operands, name in formula.nodes:
        given = (values[operand] for operand in operands)
        if operator == WITHIN and within is not None:
            values.append(within(next(given), name))
        else:
            values.append(atoms[name] if operator == ATOM else meanings[operator](*given))
    return values


def normal_form(formula: Formula, *, negated: bool = False) -> Formula:
    """The same on infinite traces, with ! only before atoms, and only & | X U R besides."""
    make = Builder()
    true, false = make(TRUE), make(FALSE)

    def simple(operator: str, *operands: int) -> int:
        first, last = operands[0], operands[-1]
        if operator in "&|":
            absorbing, neutral = (false, true) if operator == "&" else (true, false)
            if absorbing in operands:
                return absorbing
            if neutral in operands:
                return first if last == neutral else last
        elif last in (true, false) or first == (false if operator == "U" else true):
            return last
        return last if len(operands) == 2 and first == last else make(operator, *operands)

    def dual(operator: str, *pairs: tuple[int, int]) -> tuple[int, int]:
        plain, opposite = zip(*pairs, strict=True)
        return simple(operator, *plain), simple(_DUALS[operator], *opposite)

    forms: list[tuple[int, int]] = []  # each node's normal form, and its negation's
    for operator, operands, name in formula.nodes:
        a, b = (forms[operands[place]] if operands else (true, false) for place in (0, -1))
        if operator == ATOM:
            form = make(ATOM, name=name), make("!", make(ATOM, name=name))
        elif operator in (TRUE, FALSE, "!"):
            form = a if operator == TRUE else a[::-1]
        elif operator == "->":
            form = dual("|", a[::-1], b)
        elif operator == "<->":
            form = dual("|", dual("&", a, b), dual("&", a[::-1], b[::-1]))
        elif operator == "F":
            form = dual("U", (true, false), a)
        elif operator == "G":
            form = dual("R", (false, true), a)
        elif operator == "W":
            form = dual("R", b, dual("|", a, b))
        else:
            form = dual(operator, *(forms[operand] for operand in operands))
        forms.append(form)
    return make.formula(forms[formula.root][negated])
