"""Finding the keys of tables and the references between them, where none are declared."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import polars as pl

from kenner.io.readers.relational.mapping import Reference
from kenner.io.readers.relational.profiles import Profile, Profiles
from kenner.io.readers.relational.words import is_key_name, noun_of, spelling_of, stem_of, words_of
from kenner.io.readers.tables.vocabulary import PART_WORDS, PEOPLE, word_set

# The better a column's name fits, the fewer of its values must be keys of the other table.
_SOME, _MOST, _NEARLY_ALL = 0.2, 0.6, 0.9
# How a column's name may point to a table `customers` with the key `custno`: not at all, or as
# `customary`, `billed_customer_id`, `custno` and `customer_id` do.
_NO_SIGN, _HINT, _ENDING, _KEY_NAME, _TABLE_NAME = range(5)
_FEWEST_UNNAMED = 3  # values, for a reference that only its values show
_SHORTEST_HINT = 4  # letters
_WIDEST_KEY, _KEY_COLUMNS_TRIED = 3, 4
_SELF_WORDS = ("parent", "manager", "reportto", "reportsto", "supervisor", "boss", "mgr")
_PEOPLE = PEOPLE | word_set("employee staff account")
_PEOPLES_PARTS = word_set("author owner creator assignee reporter reviewer buyer seller")


@dataclass(frozen=True)
class Keyed:
    """A table as a reference sees it."""

    name: str
    cells: pl.DataFrame
    profiles: Profiles
    key: list[str]


def find_key(table: str, cells: pl.DataFrame, profiles: Profiles) -> list[str]:
    """A column that is called the table's id, or else the first columns if they tell rows apart."""
    for column, own in profiles.items():
        is_own_id = words_of(column)[-1:] != ("key",) and stem_of(column) in ("", noun_of(table))
        # A few empty or repeated ids are faults to report, and no reason for another key.
        if is_own_id and is_key_name(column) and own.distinct >= _NEARLY_ALL * cells.height:
            return [column]
    if (distinct := cells.unique()).height >= _NEARLY_ALL * cells.height:
        cells = distinct  # a few rows were exported twice
    leading: list[str] = []
    for column, own in list(profiles.items())[:_WIDEST_KEY]:
        is_measure = own.kind == "number" and not is_key_name(column)
        if own.has_gaps or own.is_long or (is_measure and not own.is_whole):
            break
        leading.append(column)
        if leading == [column] and is_measure and not own.counts_up:
            break
        if cells.select(leading).n_unique() == cells.height:
            if len(leading) == 1 or any(map(is_key_name, leading)) or cells.width <= _WIDEST_KEY:
                return leading
            break
    named = [c for c, own in profiles.items() if is_key_name(c) and not own.has_gaps]
    choices = [*combinations(named, 1), *combinations(named[:_KEY_COLUMNS_TRIED], 2)]
    return next(([*own] for own in choices if cells.select(own).n_unique() == cells.height), [])


def find_references(
    child: Keyed, tables: list[Keyed], declared: list[Reference]
) -> list[Reference]:
    """Those of the columns that no `declared` reference uses."""
    found: list[Reference] = []
    for parent in tables:
        if composite := _composite(child, parent):
            found.append(composite)
    found = [own for own in found if not any(set(own.columns) & set(d.columns) for d in declared)]
    taken = {column for own in declared + found for column in own.columns}
    for column in child.profiles:
        if column in taken or not child.profiles[column].filled:
            continue
        ranked = sorted(_parents(child, column, tables), key=lambda one: one[0], reverse=True)
        if ranked and (len(ranked) == 1 or ranked[0][0] > ranked[1][0]):
            found.append(Reference([column], ranked[0][1].name, ranked[0][1].key))
    return found


def _composite(child: Keyed, parent: Keyed) -> Reference | None:
    """The child has columns with the names of all of the parent's key, and with its values."""
    by_words = {spelling_of(column): column for column in child.profiles}
    columns = [by_words.get(spelling_of(column), "") for column in parent.key]
    if len(columns) < 2 or not all(columns) or set(columns) == set(child.key):
        return None
    values = child.cells.select(columns).drop_nulls().unique()
    known = values.join(parent.cells, left_on=columns, right_on=parent.key, how="semi")
    is_included = known.height >= _NEARLY_ALL * values.height > 0
    return Reference(columns, parent.name, parent.key) if is_included else None


def _parents(
    child: Keyed, column: str, tables: list[Keyed]
) -> Iterator[tuple[tuple[float, ...], Keyed]]:
    """Each table that the column could refer to, after the strength of the evidence."""
    own = child.profiles[column]
    for parent in tables:
        if len(parent.key) != 1 or (parent is child and parent.key == [column]):
            continue
        key = parent.profiles[parent.key[0]]
        naming = _naming(child, column, parent)
        needed = _NEARLY_ALL if naming <= _HINT else _SOME if is_key_name(column) else _MOST
        if not naming and not _is_distinctive(own):
            continue
        if child.key == [column] and not _extends(child, parent, naming):
            continue
        shared = own.shared_with(key)
        # Small numbers are keys of every table, so under a mere hint they must be most of its keys.
        is_chance = naming == _HINT and own.kind == "number" and 2 * shared < key.distinct
        if shared >= needed * own.distinct and not is_chance:
            is_owner = stem_of(parent.key[0]) in ("", noun_of(parent.name))
            yield (naming, is_owner, shared, -key.distinct), parent


def _naming(child: Keyed, column: str, parent: Keyed) -> int:
    stem, noun, key_stem = stem_of(column), noun_of(parent.name), stem_of(parent.key[0])
    own = child.profiles[column]
    if not stem or (parent is child and stem == noun and not is_key_name(column)):
        return _NO_SIGN  # a `rating` in `ratings` is what the row says
    is_same = words_of(column) == words_of(parent.key[0]) and is_key_name(column)
    # `rooms` in a table of houses counts rooms, and `room` names one.
    is_count = own.kind == "number" and not is_key_name(column) and column.lower().endswith("s")
    if stem == noun and not is_count:
        return _TABLE_NAME
    if is_same or (is_key_name(column) and stem == key_stem):
        return _KEY_NAME
    ends = stem.endswith(noun) or (bool(key_stem) and stem.endswith(key_stem))
    if is_key_name(column) and (ends or (len(stem) >= _SHORTEST_HINT and noun.endswith(stem))):
        return _ENDING
    if parent is child:
        return _ENDING if stem.endswith(_SELF_WORDS) else _NO_SIGN
    is_alike = any(word[:_SHORTEST_HINT] == noun[:_SHORTEST_HINT] for word in words_of(column))
    # `follower_id` and `owner_id` say what part a row plays, and not which table has it.
    is_part = stem in PART_WORDS or (stem in _PEOPLES_PARTS and noun in _PEOPLE)
    if is_part and is_key_name(column):
        return _HINT
    return _HINT if (is_alike or ends) and not is_count and not own.is_quantity else _NO_SIGN


def _is_distinctive(column: Profile) -> bool:
    """Whether its values are unlikely to be another table's keys by chance."""
    return column.kind == "text" and column.distinct >= _FEWEST_UNNAMED


def _extends(child: Keyed, parent: Keyed, naming: int) -> bool:
    """Of two tables with one key, the one that the key is named after is referred to."""
    if stem_of(child.key[0]) == noun_of(child.name) or parent is child:
        return False
    is_larger = (parent.cells.height, child.name) > (child.cells.height, parent.name)
    return naming == _TABLE_NAME or (naming != _HINT and is_larger and stem_of(child.key[0]) != "")
