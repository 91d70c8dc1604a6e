"""From the usual infix syntax to a `Formula`."""

import re
from functools import cache
from typing import NamedTuple

from lark import Lark, Token, Tree, UnexpectedInput

from kenner.logic.formula import ATOM, FALSE, TRUE, WITHIN, Builder, Formula
from kenner.support.errors import InputError

LONGEST, DEEPEST = 200_000, 2_000  # characters; and brackets or operators within one another

# Operators may be run together, and may touch a one-letter atom: GFa, Xp1. But FULL is an atom.
_GRAMMAR = r"""
?start: implies
?implies: either (IMPLIES implies)?
?either: both (OR both)*
?both: until (AND until)*
?until: unary (UNTIL until)?
?unary: UNARY unary | timed
?timed: primary DEADLINE?
?primary: NAME | QUOTED | "(" implies ")"
IMPLIES: "->" | "=>" | "<->" | "<=>"
OR: "||" | "|"
AND: "&&" | "&"
UNTIL.2: /[URW](?!\w)/
UNARY.2: /[!~]|\[\]|<>|[FGX](?=[FGX]*([a-z][0-9]*)?(?!\w))/
DEADLINE.2: /(?i:within)(\s+(?![URW]\b)[\w.,]+)+/
NAME: /(?![URW](?!\w))\w+/
QUOTED: /"(\\.|[^"\\])+"/
%ignore /\s+/
"""
_UNCLEAR_DEADLINE = (
    "it is not clear what the deadline limits. Write `F event within 3 days` for what must "
    "happen in time, and `!F event within 3 days` for what must not."
)
_SHOWN = 200  # characters of a subformula
_SPELLINGS = {"~": "!", "[]": "G", "<>": "F", "&&": "&", "||": "|", "=>": "->", "<=>": "<->"}
_CONSTANTS = {"true": TRUE, "1": TRUE, "false": FALSE, "0": FALSE}


def parse(text: str | Formula) -> Formula:
    if isinstance(text, Formula):
        return text
    if len(text) > LONGEST:
        raise InputError(f"the formula has {len(text):,} characters, and the limit is {LONGEST:,}.")
    depth = 0
    for mark in re.findall(r'"(?:\\.|[^"\\])*"?|[()]', text):
        _check_depth(depth := depth + (mark == "(") - (mark == ")"))
    _check_depth(max(map(len, re.findall("[FGX]+", text)), default=0))  # the lexer looks ahead
    try:
        return _built(_parser().parse(text))
    except UnexpectedInput as error:
        if getattr(getattr(error, "token", None), "type", "") == "$END":
            fault = "ends too early: an operand or a closing bracket is missing"
        else:
            rest = text[error.pos_in_stream :][:20]
            fault = f"has a syntax error in line {error.line}, column {error.column}, at {rest!r}"
        raise InputError(
            f"the formula {fault}. The operators are ! & | -> <-> X F G U R W, and an atom with "
            "other characters than letters, digits and _ goes in double quotes. A deadline follows "
            "its event, as in: G (ordered -> F shipped within 3 days)"
        ) from None


def untimed(text: str | Formula) -> Formula:
    """For infinite traces, which have no clock."""
    if (formula := parse(text)).deadlines:
        raise InputError("a formula with a deadline can only be checked on events, by `ltl check`.")
    return formula


def written(formula: Formula, number: int, *, negated: bool = False) -> str:
    """A subformula as the parser would read it back, unless it is so long that it is cut."""
    texts: list[str] = []  # each in brackets where an operator around it needs them
    for operator, operands, name in formula.nodes[: number + 1]:
        parts = [texts[operand] for operand in operands]
        if operator == WITHIN:
            text = f"(F {parts[0]} within {name})"
        elif len(parts) == 2:
            text = f"({parts[0]} {operator} {parts[1]})"
        elif parts:
            text = operator + " " * (operator != "!") + parts[0]
        else:
            text = spelt(name) if operator == ATOM else operator
        texts.append(text if len(text) <= _SHOWN else f"({text[1 : _SHOWN - 4]}...)")
    text = "!" * negated + texts[-1]
    return text[1:-1] if text.startswith("(") else text


def spelt(atom: str) -> str:
    """As the parser would read it back."""
    is_plain = re.fullmatch(r"(?![FGX]+([a-z][0-9]*)?$|[URW]$)\w+", atom)
    if is_plain and atom.lower() not in _CONSTANTS:
        return atom
    return '"' + re.sub(r'(["\\])', r"\\\1", atom) + '"'


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


def _check_depth(depth: int) -> None:
    if depth > DEEPEST:
        raise InputError(f"the formula is nested more than {DEEPEST:,} deep, which is the limit.")


class _Built(NamedTuple):
    number: int
    depth: int = 0
    is_event: bool = True  # it speaks of one position, and sets no condition
    is_bare: bool = False  # a deadline with no F before it, perhaps negated


def _built(top: Tree | Token) -> Formula:
    make = Builder()
    built: dict[int, _Built] = {}  # by a subtree's identity

    def operand(part: Tree | Token) -> _Built:
        if isinstance(part, Tree):
            return built[id(part)]
        if part.type == "QUOTED":
            return _Built(make(ATOM, name=re.sub(r"\\(.)", r"\1", part[1:-1])))
        constant = _CONSTANTS.get(part.lower())
        return _Built(make(constant) if constant else make(ATOM, name=str(part)))

    for tree in reversed(list(top.iter_subtrees_topdown())) if isinstance(top, Tree) else ():
        if tree.data == "timed":
            made = _deadline(make, operand(tree.children[0]), str(tree.children[1]))
        else:
            is_unary = len(tree.children) == 2
            word = str(tree.children[not is_unary])
            parts = list(map(operand, tree.children[is_unary::2]))
            made = _applied(make, _SPELLINGS.get(word, word), parts)
        _check_depth(made.depth)
        built[id(tree)] = made
    return make.formula(operand(top).number)


def _deadline(make: Builder, event: _Built, text: str) -> _Built:
    from kenner.logic.deadlines import Duration

    if not event.is_event:
        raise InputError(_UNCLEAR_DEADLINE)
    length = str(Duration.of(text.split(maxsplit=1)[1]))
    return _Built(make(WITHIN, event.number, name=length), event.depth + 1, False, True)


def _applied(make: Builder, operator: str, parts: list[_Built]) -> _Built:
    """In `F a within 3 days` and `a U b within 3 days`, the deadline is the operator's own."""
    first, last, depth = parts[0].number, parts[-1], max(part.depth for part in parts) + 1
    if last.is_bare and operator in ("F", "U", "G", "X", "R", "W"):
        inner, events, _ = make.nodes[last.number]
        if inner != WITHIN or operator not in ("F", "U"):
            raise InputError(_UNCLEAR_DEADLINE)
        both = last.number if operator == "F" else make("&", make("U", first, *events), last.number)
        return _Built(both, depth, False)
    number = make(operator, first) if len(parts) == 1 else first
    for other in parts[1:]:
        number = make(operator, number, other.number)
    is_event = operator in ("!", "&", "|") and all(part.is_event for part in parts)
    return _Built(number, depth, is_event, operator == "!" and last.is_bare)
