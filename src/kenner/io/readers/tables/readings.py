"""A reading gives each role a column. Where a table has no one reading, the refusal says why."""

import shlex
from collections.abc import Sequence

from kenner.io.readers.options import ROLES
from kenner.io.readers.tables.grid import PLACE, Grid
from kenner.io.readers.tables.profiles import Profile
from kenner.support.errors import InputError

DEFAULT_RELATION = "related_to"
FLAGS = "--head-column, --relation-column and --tail-column"
_SHOWN_COLUMNS, _SHOWN_CHARACTERS = 40, 40

Reading = dict[str, int]


class NoFactColumnsError(InputError):
    """Neither the header nor the content shows a head and a tail."""


def reading_of(**columns: Profile | None) -> Reading:
    return {role: column.index for role, column in columns.items() if column is not None}


def no_facts(grid: Grid) -> InputError:
    columns = grid.filled_columns()
    titles = ", ".join(
        grid.header[i] or grid.title(i) for i in columns[:_SHOWN_COLUMNS] if grid.header
    )
    if len(columns) > 2:
        return NoFactColumnsError(
            f"{grid.name}: it is not clear which of the columns{f' ({titles})' * bool(titles)} is "
            f"the head and which is the tail. Name them with {FLAGS}."
        )
    pairs = ""
    if len(columns) == 2:
        pairs = " or, if each row links two entities, pass " + _options(
            grid, {"head": columns[0], "tail": columns[1]}, relation=False
        )
    return NoFactColumnsError(
        f"{grid.at(grid.rows[PLACE][0])}: expected 3 fields (head, relation, tail), found "
        f"{len(columns)}{f' (columns: {titles})' * bool(titles)}. Check --separator{pairs}."
    )


def undecided(grid: Grid, readings: Sequence[Reading]) -> InputError:
    """Shows the first row in each reading, with the options that choose it."""
    place, *row = grid.rows.row(0)
    lines = []
    for reading in readings:
        said = {role: (row[i] or "").strip()[:_SHOWN_CHARACTERS] for role, i in reading.items()}
        fact = f"({said['head']}, {said.get('relation', DEFAULT_RELATION)}, {said['tail']})"
        fact += "".join(f" with {role} {said[role]}" for role in ROLES[3:] if role in said)
        lines.append(f"\n  {fact}: {_options(grid, reading)}")
    titles = f" ({', '.join(filter(None, grid.header[:_SHOWN_COLUMNS]))})" if grid.header else ""
    return InputError(
        f"{grid.name}: its columns{titles} can be read in more than one way. Pass the options "
        f"after the right reading of {grid.unit} {place}:{''.join(lines)}"
    )


def _options(grid: Grid, reading: Reading, *, relation: bool = True) -> str:
    header = grid.header or ()

    def named(column: int) -> str:
        title = header[column] if header else ""
        is_plain = title[:1].isalpha() and title != "none" and header.count(title) == 1
        return shlex.quote(title) if is_plain else str(column + 1)

    given = {role: named(reading[role]) for role in ROLES if role in reading}
    if relation and len(grid.filled_columns()) > len(given):
        given.setdefault("relation", "none")
    return " ".join(f"--{role}-column {column}" for role, column in given.items())
