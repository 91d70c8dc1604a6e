"""What a user can say about a source when detection is not enough."""

from dataclasses import dataclass
from typing import Literal

from kenner.io.readers.formats import format_named
from kenner.support.errors import InputError
from kenner.support.files import PathLike

SEPARATORS = {"tab": "\t", "comma": ",", "semicolon": ";", "bar": "|", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """None means "detect". A column is given by its name or by its position, counted from 1."""

    head: str | int | None = None
    relation: str | int | None = None
    tail: str | int | None = None
    separator: str | None = None
    header: bool | None = None
    sheet: str | int | None = None
    format: str | None = None
    skip_bad_rows: bool = False
    time: str | int | Literal[False] | None = None  # False leaves every time column unread
    date_order: str | None = None
    encoding: str | None = None
    undirected: bool = False
    mapping: PathLike | None = None  # of relational tables

    def __post_init__(self) -> None:
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise InputError(f"--date-order must be dmy, mdy or ymd, not {self.date_order!r}.")
        if self.format is not None:
            object.__setattr__(self, "format", format_named(self.format))
        if self.separator is not None:
            mark = {**SEPARATORS, r"\t": "\t"}.get(self.separator.lower(), self.separator)
            if len(mark) != 1 or not mark.isascii() or mark in '"\r\n':
                raise InputError(
                    f"--separator {self.separator!r} cannot separate fields. "
                    f"Give one ASCII character, or one of: {', '.join(SEPARATORS)}."
                )
            object.__setattr__(self, "separator", mark)

    @property
    def columns(self) -> dict[str, str | int]:
        """The columns that the user chose, by role."""
        chosen = {"head": self.head, "relation": self.relation, "tail": self.tail}
        if self.time is not False:
            chosen["time"] = self.time
        return {role: column for role, column in chosen.items() if column is not None}


DETECT = ReadOptions()
