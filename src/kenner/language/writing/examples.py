"""Reading examples: facts, with the texts that state them."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from kenner.language.mentions import valid_text
from kenner.language.records import Record, records
from kenner.language.verbalising.selection import Claim, written
from kenner.language.writing.brief import Brief
from kenner.support.errors import InputError
from kenner.support.forks import check_not_forked

MOST_EXAMPLES, MOST_ITEMS = 200_000, 100  # items: an example's facts, its entities, or its texts
LONGEST_TEXT, LONGEST_NAME = 5000, 500  # characters
_TEXTS = ("text", "texts", "references", "reference", "abstract", "sentence")
_ROLES = (("head", "subject"), ("relation", "predicate"), ("tail", "object"))
_DAMAGE = (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException)


class Example(NamedTuple):
    brief: Brief
    texts: tuple[str, ...]


def read_examples(*sources: Any) -> list[Example]:
    """A row is a whole example, or one fact of the example that has its text."""
    check_not_forked()
    examples: list[Example] = []
    by_text: dict[tuple[str, str], dict[Claim, None]] = {}
    for source in sources:
        for row in records(_as_rows(source), _TEXTS):
            if not any(str(value).strip() for value in row.fields.values()):
                continue
            title, texts = _title(row), _texts(row)
            if row.get(*_ROLES[0], *_ROLES[2]) is None:
                examples.append(Example(_brief(row, title), texts))
            else:
                for text in texts:
                    facts = by_text.setdefault((title, text), {})
                    facts[_fact(row.fields, row.place)] = None
                    _check_count(len(facts), "facts", row.place)
            if len(examples) + len(by_text) > MOST_EXAMPLES:
                raise InputError(f"there are over {MOST_EXAMPLES:,} examples. Give a sample.")
    alike: dict[tuple[str, frozenset[Claim]], Example] = {}
    for (title, text), facts in by_text.items():
        key = title, frozenset(facts)
        brief, texts = alike.get(key) or (Brief.of(facts, title), ())
        alike[key] = Example(brief, (*texts, text))
    if not examples and not alike:
        raise InputError("there are no examples. Give rows that have `facts` and a `text`.")
    return [*examples, *alike.values()]


def _as_rows(source: Any) -> Any:
    """Lists would not survive as a table's cells."""
    if isinstance(source, str | Path):
        source = Path(source)
        if source.suffix.lower() == ".parquet":
            with suppress(*_DAMAGE):  # `records` names what is wrong
                return pl.read_parquet(source, glob=False)
    if hasattr(source, "notna"):  # pandas
        return source.astype(object).where(source.notna(), None).to_dict("records")
    return source


def _title(row: Record) -> str:
    title = row.name("title") or ""
    return written(_name(title, row.place)) if title.strip() else ""


def _texts(row: Record) -> tuple[str, ...]:
    given = row.get(*_TEXTS)
    is_list = not isinstance(given, str) or (given[:2] == '["' and given[-2:] == '"]')
    texts = _listed(given, "texts", row.place) if is_list else [given]
    if not texts or not all(isinstance(text, str) and text.strip() for text in texts):
        raise InputError(f"{row.place}: there is no text. Give every row a `text`, in words.")
    if (length := max(map(len, texts))) > LONGEST_TEXT:
        raise InputError(
            f"{row.place}: a text may have {LONGEST_TEXT:,} characters, and this has {length:,}."
        )
    return tuple(" ".join(valid_text(text).split()) for text in texts)


def _brief(row: Record, title: str) -> Brief:
    place = row.place
    listed = _listed(row.get("entities"), "entities", place)
    entities = [written(_name(name, place)) for name in listed]
    facts = [_fact(fact, place) for fact in _listed(row.get("facts", "triples"), "facts", place)]
    for fact in _listed(row.get("relations"), "relations", place):
        head, relation, tail = _fact(fact, place)
        numbered = {str(number): name for number, name in enumerate(entities)}
        if head not in numbered or tail not in numbered:
            raise InputError(
                f"{place}: the ends of `relations` are places in `entities`, counted from 0, "
                f"and those of {fact!r:.60} are not. To give names, call the field `facts`."
            )
        facts.append((numbered[head], relation, numbered[tail]))
    if not (facts or entities or title):
        raise InputError(
            f"{place}: there is nothing to write from. Give `facts` as a list of "
            "[head, relation, tail], or the columns head, relation and tail."
        )
    _check_count(len(facts), "facts", place)
    return Brief.of(facts, title, entities)


def _listed(given: Any, what: str, place: str) -> list[Any]:
    """A table's cell holds a list as JSON."""
    try:
        items = json.loads(given.strip() or "[]") if isinstance(given, str) else given
    except (ValueError, RecursionError):
        items = given
    if items is None:
        return []
    if not isinstance(items, list | tuple | np.ndarray):
        raise InputError(f"{place}: the {what} must be a JSON list, not {given!r:.60}.")
    _check_count(len(items), what, place)
    return list(items)


def _fact(given: Any, place: str) -> Claim:
    parts = given
    if isinstance(given, Mapping):
        parts = [Record(place, given).get(*keys) for keys in _ROLES]
    if not isinstance(parts, list | tuple | np.ndarray) or len(parts) != 3:
        raise InputError(f"{place}: a fact is [head, relation, tail], not {given!r:.60}.")
    for (role, _), part in zip(_ROLES, parts, strict=True):
        if part is None:
            raise InputError(f"{place}: a fact has no {role}.")
    head, relation, tail = parts
    return written(_name(head, place)), _name(relation, place), written(_name(tail, place))


def _name(given: Any, place: str) -> str:
    if not isinstance(given, str | int | float | np.number) or not str(given).strip():
        raise InputError(f"{place}: {given!r:.60} is not a name.")
    if len(name := " ".join(valid_text(str(given)).split())) > LONGEST_NAME:
        raise InputError(
            f"{place}: a name or title may have {LONGEST_NAME} characters, not {len(name):,}."
        )
    return name


def _check_count(count: int, what: str, place: str) -> None:
    if count > MOST_ITEMS:
        raise InputError(f"{place}: an example may have {MOST_ITEMS} {what}. Split it.")
