"""From the usual infix syntax to a `Formula`."""

import re
from functools import cache

from lark import Lark, Token, Tree, UnexpectedInput

from kenner.logic.formula import ATOM, FALSE, TRUE, Builder, Formula
from kenner.support.errors import InputError

LONGEST, DEEPEST = 200_000, 2_000  # characters; and brackets or operators within one another

# Operators may be run together, and may touch a one-letter atom: GFa, Xp1. But FULL is an atom.
_GRAMMAR = r"""
?start: implies
?implies: either (IMPLIES implies)?
?either: both (OR both)*
?both: until (AND until)*
?until: unary (UNTIL until)?
?unary: UNARY unary | NAME | QUOTED | "(" implies ")"
IMPLIES: "->" | "=>" | "<->" | "<=>"
OR: "||" | "|"
AND: "&&" | "&"
UNTIL.2: /[URW](?!\w)/
UNARY.2: /[!~]|\[\]|<>|[FGX](?=[FGX]*([a-z][0-9]*)?(?!\w))/
NAME: /(?![URW](?!\w))\w+/
QUOTED: /"(\\.|[^"\\])+"/
%ignore /\s+/
"""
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
            "other characters than letters, digits and _ goes in double quotes."
        ) from None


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


def _built(top: Tree | Token) -> Formula:
    make = Builder()
    built: dict[int, tuple[int, int]] = {}  # by a subtree's identity: its node and its depth

    def operand(part: Tree | Token) -> tuple[int, int]:
        if isinstance(part, Tree):
            return built[id(part)]
        if part.type == "QUOTED":
            return make(ATOM, name=re.sub(r"\\(.)", r"\1", part[1:-1])), 0
        constant = _CONSTANTS.get(part.lower())
        return make(constant) if constant else make(ATOM, name=str(part)), 0

    for tree in reversed(list(top.iter_subtrees_topdown())) if isinstance(top, Tree) else ():
        is_unary = len(tree.children) == 2
        word = str(tree.children[not is_unary])
        operator = _SPELLINGS.get(word, word)
        numbers, depths = zip(*map(operand, tree.children[is_unary::2]), strict=True)
        number = make(operator, numbers[0]) if is_unary else numbers[0]
        for other in numbers[1:]:
            number = make(operator, number, other)
        _check_depth(max(depths) + 1)
        built[id(tree)] = number, max(depths) + 1
    return make.formula(operand(top)[0])
