"""Where a query stops being SPARQL, and what could have stood there.

Oxigraph's parser has the whole grammar, but its errors lie a few characters too far, at the end of
the longest keyword that it tried. So each token gets a wide line of its own, and the line of the
error names the token. What was expected is found by trying other tokens on that line.
"""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from urllib.parse import quote

from pyoxigraph import NamedNode, Store

from kenner.support.errors import InputError, KennerError, UnsupportedError

Token = re.Match[str]

_OTHER_TOKENS = r"""
    | (?P<text> "{3}(?:\\.|[^\\])*?"{3} | '{3}(?:\\.|[^\\])*?'{3}
        | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*' )
    | (?P<comment> \#[^\r\n]* )
    | [+-]? \d* \.? \d+ (?:[eE][+-]?\d+)? | [?$]\w+ | @[A-Za-z][\w-]*
    | (?P<word> \w (?:\.*[\w-])*+ (?!:) )
    | (?P<prefix> (?:\w(?:\.*[\w-])*+)? ) : (?: \.* (?:[\w:%-]|\\.) )*
    | \^\^ | && | \|\| | [!<>]= | (?P<negation> !(?:\s*!)* ) | \\. | \S
"""
# kenner's own queries may have any label in angle brackets. In standard ones `<` also compares.
_OWN = re.compile(r"(?P<iri> <(?![\s=?$])[^<>\n]*> )" + _OTHER_TOKENS, re.VERBOSE)
_STANDARD = re.compile(
    r"(?P<iri> <[^<>\s]*> | <(?![\s=])[^<>\n?$&|]*> )" + _OTHER_TOKENS, re.VERBOSE
)
# SPARQL lets any letter of a query be written as \u0053 or \U00000053.
_SERVICE = re.compile(
    "".join(rf"({c}|\\u0+(?:{ord(c):x}|{ord(c.upper()):x}))" for c in "service"), re.IGNORECASE
)
_UPDATES = {"INSERT", "DELETE", "LOAD", "CLEAR", "CREATE", "DROP", "COPY", "MOVE", "ADD", "WITH"}
_WIDTH = 24  # more than the longest keyword
_TRIED = {"?v": "a variable", "<urn:x:n>": "a name", "urn:": "a prefix", "1": "a number"}
_TRIED |= {mark: f"'{mark}'" for mark in ".;,}){("}
_KEYWORDS = ["SELECT", "ASK", "CONSTRUCT", "DESCRIBE", "PREFIX", "BASE", "WHERE", "FILTER", "UNION"]
_KEYWORDS += ["OPTIONAL", "MINUS", "VALUES", "BIND", "LIMIT", "OFFSET", "ORDER", "GROUP", "HAVING"]
_KEYWORDS += ["BY", "AS", "NOT", "EXISTS", "DISTINCT"]
_LISTED = 6
# Among the tokens that Oxigraph expected, a broken rule stands as a sentence.
_RULE = re.compile(r"(?:one of|expected|,) (?!one of)([A-Z][\w-]*(?: [\w*-]+){2,})")


def tokens(text: str, *, standard: bool = False) -> list[Token]:
    return [one for one in (_STANDARD if standard else _OWN).finditer(text) if not one["comment"]]


def without_service(text: str) -> str:
    """With a letter put into each "service". It parses only if none of them was the keyword."""
    return _SERVICE.sub(lambda word: f"{word[1]}q{word[0][len(word[1]) :]}", text)


def syntax_error(text: str) -> KennerError:
    """For one of kenner's own queries that does not parse."""
    found = tokens(text)
    return _unexpected(text, found, _stuck(_lines(found)))


def standard_syntax_error(text: str, prefixes: Collection[str]) -> KennerError:
    """For standard SPARQL that does not parse. It may run a part of it on an empty store."""
    found = tokens(text, standard=True)
    lines = _lines(found)
    place = _stuck(lines)
    if error := name_error(found[: place + 1], prefixes):
        return error
    if place == len(found) or found[place][0] in "})":
        for end in (place, place + 1):
            if rule := _RULE.search(_complaint(lines[:end])):
                return InputError(f"the query breaks a rule of SPARQL. {rule[1]}.")
    return _unexpected(text, found, place)


def name_error(found: Sequence[Token], prefixes: Collection[str]) -> InputError | None:
    """About the first name that standard SPARQL cannot turn into an IRI."""
    declared, base = {"_", *prefixes}, ""
    for keyword, token in zip(["", *(one[0].upper() for one in found)], found, strict=False):
        if keyword == "PREFIX":
            declared.add(token["prefix"])
        elif token["prefix"] is not None and token["prefix"] not in declared:
            remedy = f"Declare it with PREFIX, or write <{token[0]}> if that is an id."
            return _error(token.string, token.start(), f"{token['prefix']}: is unknown. {remedy}")
        elif token["iri"] and not _is_iri(name := token[0][1:-1]) and not _is_iri(base + name):
            remedy = f"An id that is no IRI is written {prefixed(name)}"
            return _error(token.string, token.start(), f"{token[0]} is no absolute IRI. {remedy}")
        base = "urn:x:/" if keyword == "BASE" else base
    return None


def prefixed(name: str) -> str:
    """How standard SPARQL names an id that is no IRI."""
    return ":" + re.sub(r"~|^[.-]|\.$", r"\\\g<0>", quote(name, safe=""))


def _is_iri(text: str) -> bool:
    try:
        return bool(NamedNode(text))
    except ValueError:
        return False


def _lines(found: Sequence[Token]) -> list[str]:
    """Stand-ins that fail only for where they stand.

    A lone `<` would swallow the next lines, and each `!` of a row would double the time.
    """
    kinds = {"iri": "<urn:x:n>", "text": '""', "negation": "!"}
    return [kinds.get(one.lastgroup or "") or one[0].replace("<", ">") for one in found]


def _complaint(lines: Sequence[str]) -> str:
    text = without_service(f"{' ' * _WIDTH}\n".join(lines))
    prefixes = dict.fromkeys(re.findall(r"^([^:\n]*):", text, re.MULTILINE), "urn:x:")
    try:
        Store().query(text, prefixes=prefixes)
    except (SyntaxError, RuntimeError) as error:
        return str(error)
    return ""


def _stuck(lines: Sequence[str]) -> int:
    """The first line that cannot be. The one that is added never can, so nothing is run."""
    place = re.match(r"error at (\d+):", _complaint([*lines, "\0".ljust(_WIDTH)]))
    return int(place[1]) - 1 if place else len(lines)


def _unexpected(text: str, found: Sequence[Token], place: int) -> KennerError:
    before = _lines(found[:place])
    fitting = [one for one in [*_TRIED, *_KEYWORDS] if _stuck([*before, one]) > place]
    if "<urn:x:n>" in fitting and "urn:" in fitting:
        fitting.remove("urn:")
    if place == len(found):
        end = found[-1].end() if found else 0
        return _error(text, end, f"expected {_listed(fitting)}, but the query ends.")
    token, hint = found[place], ""
    if (word := token[0].upper()) in _UPDATES and "PREFIX" in fitting:
        return UnsupportedError("a query cannot change the model. Use `kenner update` for that.")
    if _SERVICE.search(word) and not token["text"] and "FILTER" in fitting:
        return UnsupportedError("SERVICE is not supported in a query.")
    if token["word"]:
        fitting = get_close_matches(word, fitting, 1, 0.7) or fitting
    elif ";" in fitting and (token["iri"] or token["prefix"] is not None or word[0] in "?$"):
        hint = " Is a dot missing before it?"
    fault = f"expected {_listed(fitting)}, but found {token[0][:40]!r}.{hint}"
    return _error(text, token.start(), fault)


def _listed(fitting: list[str]) -> str:
    choices = [_TRIED.get(one, one) for one in fitting]
    if not fitting or ("VALUES" in fitting and "}" not in fitting):
        choices.insert(0, "the end")
    *others, last = choices if len(choices) <= _LISTED else [*choices[: _LISTED - 2], "the like"]
    return f"{', '.join(others)} or {last}" if others else last


def _error(text: str, start: int, fault: str) -> InputError:
    line, column = text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start)
    return InputError(f"the query has a syntax error in line {line}, column {column}: {fault}")
