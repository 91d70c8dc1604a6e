"""Tables of facts: from the columns with a role to facts, and all that the rows say about them."""

from itertools import chain, count

import polars as pl

from kenner.io.readers.options import ROLES, ReadOptions
from kenner.io.readers.part import DENIED, Part, counted, listed
from kenner.io.readers.tables import qualifiers
from kenner.io.readers.tables.grid import PLACE, Grid, cell
from kenner.io.readers.tables.id_spaces import ASKED, id_spaces
from kenner.io.readers.tables.literals import split_literals
from kenner.io.readers.tables.origins import edge_origins
from kenner.io.readers.tables.profiles import Profile, profiles
from kenner.io.readers.tables.readings import DEFAULT_RELATION, Reading
from kenner.io.readers.tables.roles import find_roles
from kenner.io.readers.tables.rows import complete_rows, entity_ids, without_padding, without_totals
from kenner.io.readers.tables.sides import ids_repeat_across_types, side_columns
from kenner.io.readers.tables.times import time_column, with_times
from kenner.io.readers.tables.verdicts import accepted_among
from kenner.io.readers.tables.vocabulary import FACT_ROLES, VERDICT_WORDS, candidates, names_results

_ROWS_TO_SHOW_OVERLAP = 10
_ENDS = ("head", "tail")
_UNDIRECTED = "undirected"

_Sides = dict[str, tuple[Profile, Profile]]


def read_fact_table(grid: Grid, options: ReadOptions) -> Part:
    grid = without_totals(grid)
    if grid.rows.is_empty():
        return Part(understood=[f"{grid.name}: {grid.how}; no rows"], notices=list(grid.notices))
    columns = profiles(grid)
    roles = find_roles(grid, columns, options)
    needed = {role: roles[role] for role in FACT_ROLES if role in roles}
    grid = complete_rows(grid, needed, skip=options.skip_bad_rows)
    if grid.rows.is_empty():
        return read_fact_table(grid, options)
    head, tail = (columns[roles[end]] for end in _ENDS)
    grid = without_padding(grid, [columns[i] for i in needed.values()], head, tail)
    rest = [c for i, c in columns.items() if i not in roles.values()]
    sides = {} if names_results(grid.header or ()) else side_columns(head, tail, rest)
    taken = {*roles.values(), *(column.index for pair in sides.values() for column in pair)}
    free = [i for i in grid.filled_columns() if i not in taken]

    grid, roles, said = _qualified(grid, columns, roles, free, options)
    facts = grid.rows.select(
        head=entity_ids(grid, head.index),
        relation=cell(roles["relation"]) if "relation" in roles else pl.lit(DEFAULT_RELATION),
        tail=entity_ids(grid, tail.index),
        **said,
    )
    aside = [] if options.other_columns else [columns[i] for i in free if i not in roles.values()]
    doubts = _doubts(grid, facts, roles, aside, options)
    facts, added, apart = _with_id_spaces(grid, facts, (head, tail), sides, options)
    if options.truth is not False:
        facts = qualifiers.with_denying_relations(facts)
    is_kgtk = [columns[i].word for i in needed.values()] == ["node1", "label", "node2"]
    if options.other_columns:
        part = Part(facts=facts)
    else:
        part = split_literals(facts, head, tail, is_kgtk=is_kgtk)
        _settle_truth(part, grid, roles)
    part.notices = [*grid.notices, *doubts, *apart, *part.notices]
    part.origins = edge_origins(head.title, tail.title, added)
    part.understood = [_understood(grid, roles, sides, part.facts.height)]
    _describe_ends(part, grid, facts, sides)
    _settle_directions(part, grid.name)
    return part


def _qualified(
    grid: Grid, columns: dict[int, Profile], roles: Reading, free: list[int], options: ReadOptions
) -> tuple[Grid, Reading, dict[str, pl.Expr | pl.Series]]:
    """The good rows, the roles with any time, and the further columns of their facts."""
    said: dict[str, pl.Expr | pl.Series] = {}
    if roles.get("truth") in columns:
        truth = columns[roles["truth"]]
        grid, said[DENIED] = qualifiers.with_denials(grid, truth, options)
    column, roles = roles.get("time"), {role: i for role, i in roles.items() if role != "time"}
    if column is None and options.time is None:
        free = [i for i in free if i > roles["head"] or not columns[i].numbers_rows]
        column = time_column(grid, free, roles.get("relation"), options)
    if column is not None and grid.rows.height:
        grid, times = with_times(grid, column, options)
        if times is not None:
            roles["time"], said[times.name] = column, times
    if "weight" in roles:
        weights, doubts = qualifiers.weights(grid, roles["weight"])
        grid, said[weights.name] = grid.noting(*doubts), weights
    if options.other_columns:  # then each row is wanted once, and is not mirrored
        said |= _other_columns(grid, roles)
    elif "direction" in roles:
        said[_UNDIRECTED] = qualifiers.both_ways(grid, columns[roles["direction"]])
    elif grid.is_undirected:
        said[_UNDIRECTED] = pl.lit(True)
    return grid, roles, said


def _understood(grid: Grid, roles: Reading, sides: _Sides, links: int) -> str:
    used = [f"{r} = {grid.title(roles[r])}" for r in (*ROLES, "direction") if r in roles]
    for field, pair in sides.items():
        used.append(f"{field}s = {' and '.join(grid.title(column.index) for column in pair)}")
    rows = counted(grid.rows.height, "row")
    if values := grid.rows.height - links:
        rows += f", {values:,} of them with labels or values"
    return f"{grid.name}: {grid.how}; {', '.join(used)}; {rows}"


def _settle_truth(part: Part, grid: Grid, roles: Reading) -> None:
    if roles.get("truth") in candidates(grid.header or (), VERDICT_WORDS):
        part.accepted = accepted_among(part.facts)
    if DENIED in part.facts.columns and (denied := int(part.facts[DENIED].sum())):
        by = grid.title(roles["truth"]) if "truth" in roles else "NOT"
        part.notices.append(
            f"{grid.name}: {counted(denied, 'row')} negated by {by}, and so known to be false."
        )


def _other_columns(grid: Grid, roles: Reading) -> dict[str, pl.Expr]:
    read = [roles[role] for role in (*FACT_ROLES, "time") if role in roles]
    titles = dict(enumerate(grid.header or ()))
    others: dict[str, pl.Expr] = {}
    for i in range(grid.width):
        if i not in read and (titles.get(i) or grid.rows[str(i)].count()):
            name = f"other:{titles.get(i) or grid.title(i)}"
            numbered = (f"{name}_{n}" for n in count(2))
            others[next(n for n in chain([name], numbered) if n not in others)] = cell(i)
    return others


def _with_id_spaces(
    grid: Grid,
    facts: pl.DataFrame,
    ends: tuple[Profile, Profile],
    sides: _Sides,
    options: ReadOptions,
) -> tuple[pl.DataFrame, tuple[str, str], list[str]]:
    """Numbers that count different things get what they count in front, as in `user:1`."""
    names = "", ""
    if facts.is_empty() or any(end.has_id_space for end in ends):
        return facts, names, []
    if options.separate_ids is not False and ids_repeat_across_types(grid, ends, sides):
        spaces = [pl.lit(grid.rows[str(column.index)]) + ":" for column in sides["type"]]
    elif any(names := id_spaces(grid, *ends, facts, options)):
        spaces = [pl.lit(f"{name}:") for name in names]
    else:
        return facts, names, []
    facts = facts.with_columns(
        pl.concat_str(pl.when(pl.col(end) != ASKED).then(space), end, ignore_nulls=True).alias(end)
        for space, end in zip(spaces, _ENDS, strict=True)
    )
    notice = (
        f"{grid.name}: the heads and the tails count different things, so they have names such as "
        f"{facts['head'][0]!r} and {facts['tail'][0]!r}. If one number means one entity in both "
        "columns, pass --shared-ids."
    )
    return facts, names, [notice] * (options.separate_ids is None and not options.id_spaces)


def _describe_ends(part: Part, grid: Grid, facts: pl.DataFrame, sides: _Sides) -> None:
    for field, pair in sides.items():
        rows = pl.concat(
            grid.rows.select(
                facts[end].alias("id"), cell(column.index).str.strip_chars().alias(field)
            )
            for end, column in zip(_ENDS, pair, strict=True)
        )
        rows = rows.filter(pl.col(field) != pl.col("id")).unique(maintain_order=True)
        if field == "label":
            part.entities = pl.concat([part.entities, rows], how="diagonal")
        else:
            part.types = rows.rename({"id": "entity"})


def _settle_directions(part: Part, name: str) -> None:
    if _UNDIRECTED in part.facts.columns:
        undirected = part.facts[_UNDIRECTED]
        part.facts, part.undirected = qualifiers.with_directions(
            part.facts.drop(_UNDIRECTED), undirected
        )
        if edges := int(undirected.sum()):
            part.notices.append(f"{name}: {counted(edges, 'undirected edge')} read both ways.")


def _doubts(
    grid: Grid, facts: pl.DataFrame, roles: Reading, aside: list[Profile], options: ReadOptions
) -> list[str]:
    notices = []
    extra = [grid.title(column.index) for column in aside]
    if "relation" not in roles and options.relation is None:
        notices.append(
            f"{grid.name} has no relation column, so every fact has the relation "
            f"{DEFAULT_RELATION!r}."
            + " If it has one, name it with --relation-column."
            * bool(extra)
        )
    if extra:
        hint, may_be_times = "", any(column.is_mostly_figures for column in aside)
        if "truth" not in roles and any(map(qualifiers.holds_labels, aside)):
            hint = " If one says which rows are true, name it with --truth-column."
        elif options.time is None and "time" not in roles and may_be_times:
            hint = " If one holds the facts' times, name it with --time-column."
        notices.append(
            f"{grid.name}: {counted(len(extra), 'column')} set aside: {listed(extra)}.{hint}"
        )
    may_be_header = grid.header is None and options.header is None and not grid.is_positional
    if may_be_header and _first_stands_apart(facts):
        notices.append(
            f"{grid.at(grid.rows[PLACE][0])} ({listed(facts.row(0)[:3])}) was read as a fact, "
            "though it stands apart from the other rows. If it is a header, pass --header."
        )
    return notices


def _first_stands_apart(facts: pl.DataFrame) -> bool:
    """Whether the first row's relation and ends are foreign to the other rows."""
    if facts.height < 2:
        return False
    (head, relation, tail, *_), rest = facts.row(0), facts.slice(1)
    if relation != DEFAULT_RELATION and (rest["relation"] == relation).any():
        return False
    if head.isdecimal() or tail.isdecimal():
        return False
    shared = sum(((rest["head"] == end) | (rest["tail"] == end)).any() for end in (head, tail))
    return shared == 0 or (shared == 1 and rest.height >= _ROWS_TO_SHOW_OVERLAP)
