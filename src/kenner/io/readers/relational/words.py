"""The words in the names of tables and columns."""

import re
from functools import cache

from kenner.io.readers.tables.vocabulary import tokens

_PLURAL = [(r"ies$", "y"), (r"(ss|us|x|ch|sh)es$", r"\1"), (r"(?<![su])s$", ""), (r"ie$", "y")]
_IRREGULAR = {"people": "person", "children": "child"}
_PREFIXES = {"tbl", "dim", "fact", "dbo"}
_KEY_WORDS = {"id", "key", "code", "no", "nr", "num", "number", "uuid", "guid", "pk", "fk"}


@cache
def words_of(name: str) -> tuple[str, ...]:
    """In lower case and in the singular: `ShipCities` gives `ship` and `city`."""
    return tuple(map(_singular, tokens(name)))


@cache
def noun_of(table: str) -> str:
    """What a row of the table is: `shop.tbl_order_lines` gives `orderline`."""
    return "".join(w for w in words_of(table.rpartition(".")[2]) if w not in _PREFIXES)


@cache
def stem_of(column: str) -> str:
    """What the column names, without the mark of a key: `customer_id` gives `customer`."""
    return "".join(word for word in words_of(column) if word not in _KEY_WORDS)


def spelling_of(name: str) -> str:
    """The same for `shipCity`, `SHIP_CITY` and `shipcity`."""
    return "".join(words_of(name))


def is_key_name(column: str) -> bool:
    return stem_of(column) != spelling_of(column)


def ends_in(column: str, endings: str) -> bool:
    """`shipCity` ends in `city`, and so does `shipcity`. Short words must stand alone."""
    words = words_of(column)
    return bool(words) and any(
        words[-1] == ending or (len(ending) > 3 and "".join(words).endswith(ending))
        for ending in endings.split()
    )


def _singular(word: str) -> str:
    for plural, singular in _PLURAL:
        word = re.sub(plural, singular, word)
    return _IRREGULAR.get(word, word)
