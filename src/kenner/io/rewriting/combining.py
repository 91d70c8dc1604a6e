"""Making one record of those of a merged entity, or of edges that have become one."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from kenner.io.readers.tables.entity_table import ARRAY_MARK, TYPE_MARKS
from kenner.io.readers.tables.grid import LIST_MARK
from kenner.io.readers.tables.vocabulary import ENTITY_ROLES, names_weight, parse_column

Record = dict[str, Any]
Rule = Callable[[list[Any]], Any]  # from the values that are there, the survivor's first
Lost = list[tuple[str, Any, Any]]  # a title, the value kept, and one that had no room

_DESCRIPTIONS = ENTITY_ROLES["description"].split()
_NAMES = {*ENTITY_ROLES["label"].split()[:-2], *ENTITY_ROLES["id"].split(), "key"}
_LISTS = re.compile(r"types|labels|categories|category|tags|alias(es)?|synonyms?|xrefs?")
_ALIASES = re.compile(r"alias(es)?|synonyms?")


@dataclass(frozen=True)
class Style:
    """How the program that wrote a file joins values."""

    rules: Mapping[str, Rule] = field(default_factory=dict)  # by title
    # With these, one pair of nodes has one edge, and a link between two merged nodes leaves
    # its values of these titles to their node.
    inherited: tuple[str, ...] = ()
    blanks: tuple[str, ...] = ("",)


PLAIN = Style()


def first(values: list[Any]) -> Any:
    return values[0]


def joining(mark: str) -> Rule:
    """For lists that are written as one text."""
    return lambda values: mark.join(_distinct(p for own in values for p in str(own).split(mark)))


def largest(values: list[Any]) -> Any:
    return max(values, key=float)


def combined(records: list[Record], style: Style) -> tuple[Record, Lost]:
    whole: Record = {}
    lost: Lost = []
    for title in dict.fromkeys(title for record in records for title in record):
        values = [r[title] for r in records if r.get(title) not in (None, *style.blanks)]
        if not values:
            continue
        if all(isinstance(value, dict) for value in values):
            whole[title], inner = combined(values, style)
            lost += inner
        elif rule := style.rules.get(title) or _rule(title, values):
            whole[title] = rule(values)
        else:
            whole[title] = values[0]
            lost += [(title, values[0], other) for other in _distinct(values)[1:]]
    return whole, lost


def with_aliases(record: Record, names: list[str], titles: Iterable[str]) -> Record:
    """With the other labels, if the file has a place for such."""
    for title in titles:
        if names and _ALIASES.fullmatch(parse_column(title).word):
            old = record.get(title)
            added = [names] if isinstance(old, list) else names
            values = [old, *added] if old else added
            return record | {title: (_rule(title, values) or first)(values)}
    return record


def _rule(title: str, values: list[Any]) -> Rule | None:
    column = parse_column(title)
    if all(isinstance(value, list) for value in values):
        return lambda lists: _distinct(item for own in lists for item in own)
    if names_weight(title) and all(map(_is_number, values)):
        return largest
    if column.word in _NAMES:  # the list of merges keeps the others
        return first
    if not all(isinstance(value, str) for value in values):
        return None
    if column.word in _DESCRIPTIONS:
        return lambda texts: " ".join(_distinct(texts))
    if values[0].startswith(":") and column.word == "labels":  # Neo4j's GraphML
        return joining(":")
    if column.is_list or column.word in TYPE_MARKS:
        return joining(TYPE_MARKS.get(column.word, ARRAY_MARK))
    is_list = _LISTS.fullmatch(column.word) or any(LIST_MARK in value for value in values)
    return joining(LIST_MARK) if is_list else None


def _distinct(values: Iterable[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())


def _is_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return True
