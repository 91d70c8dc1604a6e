"""Tables of facts: choosing the head, relation and tail columns."""

import polars as pl

from kenner.io.readers.grid import PLACE, Grid, cell
from kenner.io.readers.options import ReadOptions
from kenner.io.readers.part import Part, counted, listed
from kenner.io.readers.rows import complete_rows, entity_ids
from kenner.io.readers.times import time_column, with_times
from kenner.io.readers.vocabulary import FACT_ROLES, TIME_WORDS, candidates, parse_column, recognise
from kenner.support.errors import InputError

DEFAULT_RELATION = "related_to"
_ROWS_TO_JUDGE_BY = 10
_FLAGS = "--head-column, --relation-column and --tail-column"


def read_fact_table(grid: Grid, options: ReadOptions) -> Part:
    if grid.rows.is_empty():
        return Part(understood=[f"{grid.name}: {grid.how}; no rows"], notices=list(grid.notices))
    roles = _roles(grid, options)
    column, times = roles.pop("time", None), None
    grid = complete_rows(grid, roles, skip=options.skip_bad_rows)
    free = [i for i in grid.filled_columns() if i not in roles.values()]
    if column is None and options.time is None:
        column = time_column(grid, free, roles.get("relation"))
    if column is not None and grid.rows.height:
        grid, times = with_times(grid, column, options)
        roles |= {} if times is None else {"time": column}
    facts = grid.rows.select(
        head=entity_ids(grid, roles["head"]),
        relation=cell(roles["relation"]) if "relation" in roles else pl.lit(DEFAULT_RELATION),
        tail=entity_ids(grid, roles["tail"]),
    )
    notices = list(grid.notices)
    if "relation" not in roles:
        notices.append(
            f"{grid.name} has no relation column, so every fact has the relation "
            f"{DEFAULT_RELATION!r}. If it has one, name it with --relation-column."
        )
    if extra := [grid.title(i) for i in free if i not in roles.values()]:
        hint = " If one holds the facts' times, name it with --time-column."
        notices.append(
            f"{grid.name}: {counted(len(extra), 'column')} set aside: {listed(extra)}."
            + hint * (options.time is None and times is None)
        )
    may_be_header = options.header is None and not grid.is_positional
    if grid.header is None and may_be_header and _first_stands_apart(facts):
        notices.append(
            f"{grid.at(grid.rows[PLACE][0])} ({listed(facts.row(0))}) was read as a fact, though "
            "it stands apart from the other rows. If it is a header, pass --header."
        )
    columns = ", ".join(
        f"{role} = {grid.title(roles[role])}" for role in (*FACT_ROLES, "time") if role in roles
    )
    understood = f"{grid.name}: {grid.how}; {columns}; {counted(facts.height, 'row')}"
    if times is not None:
        facts = facts.with_columns(times)
    return Part(facts=facts, understood=[understood], notices=notices)


def _roles(grid: Grid, options: ReadOptions) -> dict[str, int]:
    """The column of each role: as chosen, else by its name, else by its position."""
    roles = {role: _chosen(grid, role, column) for role, column in options.columns.items()}
    if len(set(roles.values())) < len(roles):
        raise InputError(f"{grid.name}: {_FLAGS} must name different columns.")
    header = grid.header or ()
    taken = [*roles.values(), *_false_relation_columns(grid)]
    unclaimed = [None if i in taken else title for i, title in enumerate(header)]
    roles = recognise(unclaimed, FACT_ROLES) | roles
    free = [i for i in grid.filled_columns() if i not in roles.values()]
    if header:
        free = [i for i in free if header[i]]  # not the unnamed index that pandas and R write
    missing = [role for role in FACT_ROLES if role not in roles]
    if header and len(
        timeless := [i for i in free if i not in candidates(header, TIME_WORDS)]
    ) >= len(missing):
        free = timeless
    if missing == ["relation"] and (header or not free):
        # `source, verb, target` has a relation column, but `source, target, weight` has none.
        between = len(free) == 1 and roles["head"] < free[0] < roles["tail"]
        return roles | {"relation": free[0]} if between else roles
    if len(free) < len(missing):
        found = len(free) + len(roles)
        columns = f" (columns: {listed(filter(None, header))})" if header else ""
        raise InputError(
            f"{grid.at(grid.rows[PLACE][0])}: expected 3 fields (head, relation, tail), found "
            f"{found}{columns}. Check --separator or, for a list of pairs, pass --head-column 1 "
            "--tail-column 2."
        )
    roles |= dict(zip(missing, free, strict=False))
    in_order = options.columns or roles["head"] < roles["relation"] < roles["tail"]
    if header and missing and (len(free) > len(missing) or not in_order):
        raise InputError(
            f"{grid.name}: it is not clear which of the columns ({listed(filter(None, header))}) "
            f"is the {missing[0]}. Name them with {_FLAGS}."
        )
    return roles


def _false_relation_columns(grid: Grid) -> list[int]:
    """Gephi's edge lists have a `Type`, which is the direction, and a `Label`, often empty."""
    return [
        i
        for i in candidates(grid.header or (), "type label")
        if grid.rows.select(cell(i).is_in(["Directed", "Undirected"]).all()).item()
    ]


def _chosen(grid: Grid, role: str, column: str | int) -> int:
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


def _first_stands_apart(facts: pl.DataFrame) -> bool:
    """Whether the first row's relation and ends are foreign to the other rows."""
    head, relation, tail = facts.row(0)
    rest = facts.slice(1)
    if rest.is_empty() or (relation != DEFAULT_RELATION and (rest["relation"] == relation).any()):
        return False
    shared = sum(((rest["head"] == end) | (rest["tail"] == end)).any() for end in (head, tail))
    return shared == 0 or (shared == 1 and rest.height >= _ROWS_TO_JUDGE_BY)
