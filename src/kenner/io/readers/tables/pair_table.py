"""Tables of pairs: which columns hold the two names, the probability and a person's verdict."""

import polars as pl

from kenner.graph.graph import Graph
from kenner.io.readers.tables.attributes import as_numbers
from kenner.io.readers.tables.grid import PLACE, Grid, Row, cell, filled
from kenner.io.readers.tables.header import split_header
from kenner.io.readers.tables.qualifiers import ANSWERS
from kenner.io.readers.tables.rows import complete_rows, without_totals
from kenner.io.readers.tables.vocabulary import (
    NEGATION_WORDS,
    VERDICT_WORDS,
    candidates,
    parse_column,
    recognise,
    tokens,
)
from kenner.support.errors import InputError
from kenner.support.progress import notify

_ROLES = {
    "entity": """entity subjectid keep kept survivor canonical canonicalid master new newid into to
        left subject head""",
    "other": """other objectid drop remove duplicate duplicateid alias old oldid merge from right
        object tail""",
    "probability": "probability confidence matchprobability",
    "predicate": "predicateid predicate relation",
    "kind": "kind",
    "entity_source": "entitysource",
    "other_source": "othersource",
    "modifier": "predicatemodifier",
    "justification": "mappingjustification",
}
_VERDICTS: dict[str, bool | None] = {
    **ANSWERS,
    **dict.fromkeys(["same", "match", "merge", "duplicate", "ok", "approved", "right"], True),
    **dict.fromkeys(["different", "distinct", "separate", "not same", "no match", "not"], False),
    **dict.fromkeys(["?", "maybe", "unsure", "skip", "undecided"], None),
}
_VERDICT_TITLES = f"{VERDICT_WORDS} same merge match correct accept accepted approved"
_DENYING_TITLES = {*NEGATION_WORDS.split(), "wrong", "different", "reject", "rejected"}
_NO_VERDICTS = {"group", "label", "reasons", "score", "index", "id", "checked", "seen", "done"}
_SEARCHED_ROWS = 30
_SAME_AS = r"(?i)(sameAs|exactMatch|equivalent(Class|Property))$"


def read_pair_table(grid: Grid, graph: Graph | None, *, skip_bad_rows: bool) -> pl.DataFrame:
    """Entity and other, and any of the other roles that the table has, with `same` a verdict."""
    grid = _with_header(grid, graph)
    grid = without_totals(grid) if grid.rows.height else grid
    roles, n_notices = recognise(grid.header or (), _ROLES), len(grid.notices)
    if grid.rows.is_empty():
        return pl.DataFrame(schema=dict.fromkeys(("entity", "other"), pl.String))
    if not {"entity", "other"} <= set(roles):
        roles = _by_place(grid, {r: i for r, i in roles.items() if r not in ("entity", "other")})
    verdict = _verdict_column(grid, [i for i in grid.filled_columns() if i not in roles.values()])
    grid = complete_rows(grid, {end: roles[end] for end in ("entity", "other")}, skip=skip_bad_rows)
    for notice in grid.notices[n_notices:]:
        notify(notice)
    rows = grid.rows.select(**{role: cell(i) for role, i in roles.items()})
    rows = rows.with_columns(same=pl.lit(None, pl.Boolean))
    if "probability" in roles:
        rows = rows.with_columns(probability=_probabilities(grid, roles["probability"]))
    if "kind" in roles:
        kind = pl.col("kind").str.strip_chars().str.to_lowercase()
        rows = rows.with_columns(pl.when(kind.is_in(["entity", "relation", "inverse"])).then(kind))
    if "justification" in roles:
        is_manual = pl.col("justification").str.ends_with("ManualMappingCuration")
        rows = rows.with_columns(same=pl.when(is_manual).then(True))
    if "modifier" in roles:
        is_denied = pl.col("modifier").str.to_lowercase() == "not"
        rows = rows.with_columns(same=pl.when(is_denied).then(False).otherwise("same"))
    return rows if verdict is None else _with_verdicts(rows, grid, verdict)


def _with_header(grid: Grid, graph: Graph | None) -> Grid:
    if not grid.may_hold_header:
        return grid
    rows = grid.rows.head(_SEARCHED_ROWS).drop(PLACE).rows()
    for start, row in enumerate(rows):
        if {"entity", "other"} <= set(recognise(row, _ROLES)) and not _names_known(row, graph):
            return split_header(grid, start, has_header=True)
    start = next((i for i, row in enumerate(rows) if filled(row) > 1), 0)
    is_header = graph is not None and len(rows) > start + 1 and not _names_known(rows[start], graph)
    if has_header := is_header and not grid.is_positional:  # it may be a pair that is misspelt
        titles = ", ".join(filter(None, rows[start]))
        notify(f"{grid.name}: {titles!r:.80} is read as a header, since the graph lacks the names.")
    return split_header(grid, start, has_header=has_header)


def _names_known(row: Row, graph: Graph | None) -> bool:
    """Whether the row has two of the graph's names, or one and no other title."""
    if graph is None:
        return False
    cells = pl.Series([text.strip() for text in row if text], dtype=pl.String)
    known = (graph.entities.match(cells) != -1) | (graph.relations.match(cells) != -1)
    return bool(known.sum() > bool(recognise(row, _ROLES)))


def _by_place(grid: Grid, roles: dict[str, int]) -> dict[str, int]:
    """Two columns of names, with owl:sameAs between them or a probability after them."""
    free = [i for i in grid.filled_columns() if i not in roles.values()]
    if len(free) > 2 and grid.rows[str(free[1])].str.contains(_SAME_AS).any():
        roles = roles | {"predicate": free.pop(1)}
    for column in free[2:]:
        texts = grid.rows[str(column)].drop_nulls()
        if _verdict_column(grid, [column]) is not None:
            continue
        if "probability" in roles or not as_numbers(texts).is_between(0, 1).fill_null(False).all():
            free = []
            break
        roles = roles | {"probability": column}
    if len(free) < 2:
        raise InputError(
            f"{grid.name} does not show which two columns hold the names to join. Call the one to "
            "keep `entity`, and the other `other`."
        )
    return roles | {"entity": free[0], "other": free[1]}


def _said(grid: Grid, column: int) -> pl.Series:
    return grid.rows[str(column)].str.strip_chars().str.to_lowercase()


def _verdict_column(grid: Grid, free: list[int]) -> int | None:
    """By its title, or else any that a curator added and that mostly says yes or no."""
    header = grid.header or ()
    titled = [i for i in candidates(header, _VERDICT_TITLES) if i in free]
    for column in titled + free:
        if column in titled:
            return column
        said = _said(grid, column).drop_nulls()
        is_own = header and _NO_VERDICTS & set(tokens(header[column]))
        if not is_own and 2 * said.is_in([*_VERDICTS, "x"]).sum() > len(said):
            return column
    return None


def _with_verdicts(rows: pl.DataFrame, grid: Grid, column: int) -> pl.DataFrame:
    said = _said(grid, column)
    if len(odd := (~said.is_in([*_VERDICTS])).arg_true()):
        raise InputError(
            f"{grid.at(grid.rows[PLACE][odd[0]])}: {grid.title(column)} has {said[odd[0]]!r:.40}, "
            "which is neither yes nor no. Write one of those, or leave the cell empty."
        )
    same = said.replace_strict(_VERDICTS, default=None, return_dtype=pl.Boolean)
    if grid.header and parse_column(grid.header[column]).word in _DENYING_TITLES:
        same = ~same
    is_unsure = said.is_not_null() & same.is_null()
    if unsure := is_unsure.sum():
        notify(f"{grid.name}: pairs whose verdict is unsure are left out: {unsure:,}.")
    return rows.with_columns(same=pl.coalesce(same, "same")).filter(~is_unsure)


def _probabilities(grid: Grid, column: int) -> pl.Series:
    texts = grid.rows[str(column)]
    numbers = texts.cast(pl.Float64, strict=False).fill_nan(None)
    numbers = numbers.fill_null(
        texts.str.replace(",", ".").cast(float, strict=False).fill_nan(None)
    )
    numbers = numbers.fill_null(as_numbers(texts) / 100)  # as a spreadsheet writes 97%
    if len(odd := (texts.is_not_null() & ~numbers.is_between(0, 1).fill_null(False)).arg_true()):
        raise InputError(
            f"{grid.at(grid.rows[PLACE][odd[0]])}: {grid.title(column)} has {texts[odd[0]]!r:.40}, "
            "which is no probability. Write a number from 0 to 1, or leave the cell empty."
        )
    return numbers
