"""What a user can say about a source when detection is not enough."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from kenner.io.readers.formats import format_named
from kenner.support.errors import InputError
from kenner.support.files import PathLike

SEPARATORS = {"tab": "\t", "comma": ",", "semicolon": ";", "bar": "|", "space": " "}
ROLES = ("head", "relation", "tail", "time", "weight", "truth")


@dataclass(frozen=True)
class ReadOptions:
    """None means "detect". A column is given by its name or by its position, counted from 1."""

    head: str | int | None = None
    relation: str | int | Literal[False] | None = None  # False, or "none", reads no such column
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
    mapping: PathLike | Mapping[str, Any] | None = None  # of relational tables: TOML, or its data
    weight: str | int | Literal[False] | None = None
    # The column that says which rows are true. With False, every row is among the facts.
    truth: str | int | Literal[False] | None = None
    separate_ids: bool | None = None  # whether heads and tails are numbered separately
    # For a model's later files: what the numbers of each relation's heads and tails have in front.
    id_spaces: Mapping[str, tuple[str, str]] = field(default_factory=dict, compare=False)
    known_relations: frozenset[str] = field(default=frozenset(), compare=False)  # of that model
    model_mapping: Mapping[str, Any] | None = None  # of the model that is being updated
    # The rows are known to be events, with times of this kind: "date", "step" or "any".
    event_times: str | None = None
    retracts: bool = False  # then a time that went unread would take out a fact's whole history
    other_columns: bool = False  # whether facts keep the rest of their rows, as "other:TITLE"

    def __post_init__(self) -> None:
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise InputError(f"--date-order must be dmy, mdy or ymd, not {self.date_order!r}.")
        for role in ("relation", "weight", "truth"):
            if getattr(self, role) == "none":
                object.__setattr__(self, role, False)
        if self.encoding is not None:
            try:
                b"text".decode(self.encoding, "replace")
            except (LookupError, ValueError):
                raise InputError(
                    f"--encoding {self.encoding!r} is not known. Give a name such as utf-8, "
                    "utf-16 or cp1252."
                ) from None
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
        chosen = {role: getattr(self, role) for role in ROLES}
        return {role: c for role, c in chosen.items() if c is not None and c is not False}


DETECT = ReadOptions()
