"""Formulas and traces as the Transformer reads and writes them: a character a token.

A formula is in Polish notation over a to e, 1, 0, !, &, X and U. In a trace, a capital is a negated
atom, `;` parts the positions, and the loop stands between `{` and `}`: `aB;{b;c}`.
"""

import re

from kenner.logic.formula import ATOM, FALSE, TRUE, Builder, Formula
from kenner.logic.trace import Trace

ATOMS = "abcde"
ARITY = {**dict.fromkeys(ATOMS + "10", 0), "!": 1, "X": 1, "&": 2, "U": 2}
TRACE_TOKENS = ATOMS + ATOMS.upper() + ";{}"
LONGEST_FORMULA, LONGEST_TRACE = 100, 60

_POLISH = {
    TRUE: "1",
    FALSE: "0",
    "!": "!{0}",
    "X": "X{0}",
    "&": "&{0}{1}",
    "U": "U{0}{1}",
    "|": "!&!{0}!{1}",
    "->": "!&{0}!{1}",
    "<->": "&!&{0}!{1}!&{1}!{0}",
    "F": "U1{0}",
    "G": "!U1!{0}",
    "R": "!U!{0}!{1}",
    "W": "!U!{1}&!{0}!{1}",
}


def to_polish(formula: Formula) -> tuple[str, list[str]] | None:
    """The text, and the atoms that a to e stand for. None if the formula is too large."""
    atoms = formula.atoms
    if len(atoms) > len(ATOMS):
        return None
    texts: list[str] = []
    for operator, operands, name in formula.nodes:
        own = ATOMS[atoms.index(name)] if operator == ATOM else _POLISH[operator]
        texts.append(own.format(*(texts[n] for n in operands)).replace("!!", ""))
        if len(texts[-1]) > LONGEST_FORMULA:
            return None
    text = texts[formula.root]
    return renamed(text), [atoms[ATOMS.index(letter)] for letter in _letters(text)]


def renamed(polish: str) -> str:
    """With the atoms called a, b, c in order of appearance, which leaves less to learn."""
    letters = _letters(polish)
    return polish.translate(str.maketrans(letters, ATOMS[: len(letters)]))


def from_polish(text: str) -> Formula:
    """Raises ValueError unless `text` is one whole formula."""
    make = Builder()
    stack: list[int] = []
    for token in reversed(text):
        if len(stack) < ARITY.get(token, len(text)):
            raise ValueError(f"{text!r:.60} is not a formula in Polish notation")
        operands = [stack.pop() for _ in range(ARITY[token])]
        operator = {"1": TRUE, "0": FALSE}.get(token, token)
        stack.append(make(ATOM, name=token) if token in ATOMS else make(operator, *operands))
    if len(stack) != 1:
        raise ValueError(f"{text!r:.60} is not a formula in Polish notation")
    return make.formula(stack[0])


def trace_text(trace: Trace) -> str:
    prefix, loop = (
        ["".join(a if true else a.upper() for a, true in sorted(p.items())) for p in part]
        for part in (trace.prefix, trace.loop)
    )
    return "".join(f"{position};" for position in prefix) + "{" + ";".join(loop) + "}"


def read_trace(text: str, atoms: list[str] | str = ATOMS) -> Trace | None:
    """None if it is malformed, or if a position contradicts itself and so would pass vacuously."""
    if not (parts := re.fullmatch(r"((?:[a-eA-E]*;)*)\{([a-eA-E;]*)\}", text)):
        return None
    prefix, loop = parts[1].split(";")[:-1], parts[2].split(";")
    if any(token.swapcase() in position for position in prefix + loop for token in position):
        return None
    names = dict(zip(ATOMS, atoms, strict=False))

    def position(tokens: str) -> dict[str, bool]:
        return {names[t.lower()]: t.islower() for t in tokens if t.lower() in names}

    return Trace(list(map(position, prefix)), list(map(position, loop)))


def _letters(polish: str) -> str:
    return "".join(dict.fromkeys(token for token in polish if token in ATOMS))
