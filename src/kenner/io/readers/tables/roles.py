"""Which column of a table of facts has which role: as chosen, else by header and content."""

from kenner.io.readers.options import ReadOptions
from kenner.io.readers.part import listed
from kenner.io.readers.tables.grid import Grid
from kenner.io.readers.tables.id_spaces import is_reversed
from kenner.io.readers.tables.named_roles import read_named
from kenner.io.readers.tables.profiles import Profile
from kenner.io.readers.tables.qualifiers import direction_column, truth_column, weight_column
from kenner.io.readers.tables.readings import NoFactColumnsError, Reading, no_facts, reading_of
from kenner.io.readers.tables.unnamed_roles import read_unnamed, with_relation
from kenner.io.readers.tables.vocabulary import (
    FACT_ROLES,
    TRUTH_WORDS,
    candidates,
    names_results,
    parse_column,
)
from kenner.support.errors import InputError


def find_roles(grid: Grid, columns: dict[int, Profile], options: ReadOptions) -> Reading:
    """Head and tail, and any of relation, weight, truth and direction; time only if chosen."""
    roles = {role: chosen_column(grid, role, column) for role, column in options.columns.items()}
    if len(set(roles.values())) < len(roles):
        flags = listed(f"--{role}-column" for role in roles)
        raise InputError(f"{grid.name}: {flags} must name different columns.")

    def free() -> list[Profile]:
        return [column for i, column in columns.items() if i not in roles.values()]

    def profile(i: int) -> Profile:
        return columns.get(i) or Profile(i, "", grid.rows[str(i)].head(1), 1)

    ends = {role: profile(i) for role, i in roles.items() if role in FACT_ROLES}
    if grid.header is not None:
        roles = reading_of(direction=direction_column(free())) | roles
        roles = reading_of(truth=truth_column(grid, free())) | roles
        try:
            roles |= read_named(grid, free() + _unfilled(grid, columns, roles), ends)
        except NoFactColumnsError as error:
            truth = profile(roles["truth"]).word if "truth" in roles else ""
            if truth and truth not in (*TRUTH_WORDS.split(), "excluded", "denied", "negative"):
                raise InputError(str(error)) from None  # as records, negated rows would be true
            if "direction" in roles or candidates(grid.header, "predicate"):
                raise InputError(str(error)) from None  # edges that lack an end are no records
            raise
    elif "head" in ends and "tail" in ends:
        if options.relation is None:
            roles = with_relation(grid, ends["head"], ends["tail"], free()) | roles
    elif ends or options.relation is False:
        missing = [role for role in FACT_ROLES if getattr(options, role) is None]
        if len(free()) < len(missing):
            raise no_facts(grid)
        roles |= {role: column.index for role, column in zip(missing, free(), strict=False)}
    else:
        roles = read_unnamed(grid, free(), options) | roles
    are_bare_pairs = not ends and "relation" not in roles
    if are_bare_pairs and is_reversed(profile(roles["head"]), profile(roles["tail"]), options):
        roles |= {"head": roles["tail"], "tail": roles["head"]}
    roles = reading_of(truth=truth_column(grid, free(), lesser=True)) | roles
    own = ("probability", "score") if names_results(grid.header or ()) else ()
    roles = reading_of(weight=weight_column([c for c in free() if c.title not in own])) | roles
    return {role: i for role, i in roles.items() if getattr(options, role, None) is not False}


def _unfilled(grid: Grid, columns: dict[int, Profile], roles: Reading) -> list[Profile]:
    """Empty columns that the header calls a head or a tail, so that their rows are named as bad."""
    words = ["head", "subject", "relation", "predicate", "tail", "object"]
    return [
        Profile(i, title, grid.rows[str(i)].head(1), 1)
        for i, title in enumerate(grid.header or ())
        if i not in columns and i not in roles.values() and parse_column(title).word in words
    ]


def chosen_column(grid: Grid, role: str, column: str | int) -> int:
    header = grid.header or ()
    if isinstance(column, str):
        if column in header:
            return header.index(column)
        for i, title in enumerate(header):
            if column.strip().lower() in (title.lower(), parse_column(title).name.lower()):
                return i
    if str(column).isdecimal() and 1 <= int(column) <= grid.width:
        return int(column) - 1
    names = f"one of {listed(filter(None, header))}, or " if header else ""
    raise InputError(
        f"{grid.name} has no column {column!r}. Give --{role}-column {names}a position from 1 to "
        f"{max(grid.filled_columns()) + 1}."
    )
