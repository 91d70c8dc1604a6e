"""Delimited text and Parquet. A line of text that need not change is copied as it is."""

import codecs
import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from kenner.io.readers.content import read_bytes, to_utf8
from kenner.io.readers.options import ReadOptions
from kenner.io.readers.tables.entity_table import id_column_of, lists_entities, titles_of
from kenner.io.readers.tables.frames import parquet_grid
from kenner.io.readers.tables.grid import PLACE, Grid, cell
from kenner.io.readers.tables.header import with_entity_header, with_fact_header
from kenner.io.readers.tables.id_spaces import id_spaces_of, space_of
from kenner.io.readers.tables.profiles import profiles
from kenner.io.readers.tables.roles import find_roles
from kenner.io.readers.tables.sides import ids_repeat_across_types, side_columns
from kenner.io.readers.tables.vocabulary import (
    ENTITY_ROLES,
    FACT_ROLES,
    candidates,
    parse_column,
)
from kenner.io.rewriting.combining import Record
from kenner.io.rewriting.planning import Plan
from kenner.io.rewriting.sheet import Document, Sheet
from kenner.support.progress import notify

_LINE, _LINE_END = r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", r"(\r\n|\r|\n)$"
_ENDS = ("head", "tail")


def open_delimited(
    path: Path, raw: Grid, plan: Plan, options: ReadOptions, *, of_names: bool
) -> Document:
    table = _Table(raw, plan, options, of_names)

    def write() -> bytes:
        assert raw.dialect is not None
        data = read_bytes(path)
        text, _ = to_utf8(data, str(path), options.encoding)
        if is_recoded := text != data.removeprefix(codecs.BOM_UTF8):
            notify(f"The merged copy of {path} is written in UTF-8.")
        lines = pl.Series([text]).cast(pl.String).str.extract_all(_LINE).explode()
        breaks = pl.sum_horizontal(pl.exclude(PLACE).str.count_matches("\n", literal=True))
        spans = raw.rows.select(PLACE, last=pl.col(PLACE) + breaks)
        changed = table.changed_rows().join(spans, PLACE, maintain_order="left")
        gone = spans.filter(
            pl.col(PLACE).is_in(pl.concat([table.dropped, changed[PLACE]]).implode())
        )
        ends = lines.gather(changed["last"] - 1).str.extract(_LINE_END).fill_null("")
        rewritten = _lines(changed.drop(PLACE, "last"), table.width, *raw.dialect) + ends
        covered = gone.select(pl.int_ranges(pl.col(PLACE) - 1, "last")).to_series().explode()
        lines = lines.scatter(covered.drop_nulls(), "").scatter(changed[PLACE] - 1, rewritten)
        has_mark = is_recoded or data.startswith(codecs.BOM_UTF8)
        return codecs.BOM_UTF8 * has_mark + str(lines.str.join().item()).encode()

    return Document(table.sheets, write)


def open_parquet(
    data: bytes, name: str, plan: Plan, options: ReadOptions, *, of_names: bool
) -> Document:
    frame = pl.read_parquet(io.BytesIO(data))
    table = _Table(parquet_grid(data, name), plan, options, of_names)
    columns = [own for own in frame.columns if not own.startswith("__index_level_")]
    titles = dict(zip(table.titles, columns, strict=True))
    for sheet, places in zip(table.sheets, table.places, strict=True):
        sheet.titles = {role: titles[title] for role, title in sheet.titles.items()}
        sheet.record = lambda row, at=places: frame[columns].row(at[row] - 1, named=True)  # type: ignore[misc]

    def write() -> bytes:
        rows = frame
        for sheet, places in zip(table.sheets, table.places, strict=True):
            rows = edited(rows, sheet, places.to_numpy() - 1)
        return parquet_bytes(
            rows.filter(~pl.int_range(1, pl.len() + 1).is_in(table.dropped.implode()))
        )

    return Document(table.sheets, write)


def edited(frame: pl.DataFrame, sheet: Sheet, places: np.ndarray) -> pl.DataFrame:
    """With the sheet's changes, and all of its rows. `places` are theirs in the frame."""
    changes: list[tuple[str, np.ndarray, pl.Series]] = []
    for title in frame.columns:
        if own := {row: new[title] for row, new in sheet.values.items() if title in new}:
            changes.append((title, places[[*own]], pl.Series([*own.values()], strict=False)))
    for texts in sheet.renamed:
        rows = texts.is_not_null().arg_true().to_numpy()
        changes.append((sheet.titles[texts.name], places[rows], texts.drop_nulls()))
    for title, rows, values in changes:
        order = np.arange(frame.height)
        order[rows] = frame.height + np.arange(len(rows))
        column = pl.concat([frame[title], values.cast(frame[title].dtype)])
        frame = frame.with_columns(column.gather(order))
    return frame


def parquet_bytes(frame: pl.DataFrame) -> bytes:
    frame.write_parquet(file := io.BytesIO())
    return file.getvalue()


class _Table:
    """A grid's sheets, with the columns in the roles that the readers give them."""

    def __init__(self, raw: Grid, plan: Plan, options: ReadOptions, of_names: bool) -> None:
        if of_names:
            grid = raw if raw.header else with_entity_header(raw)
        else:
            grid = with_fact_header(raw, options)
        header = grid.header or ("",) * grid.width
        self.titles = [
            title if title and title not in header[:i] else f"column {i + 1}"
            for i, title in enumerate(header)
        ]
        self.width = max(grid.widths.values(), default=grid.width)
        self._plan, self._raw = plan, raw.rows
        self.sheets: list[Sheet] = []
        self.places: list[pl.Series] = []
        if {"_id", "_start", "_end"} <= set(header):  # APOC puts nodes and edges in one file
            is_edge = cell(header.index("_start")).is_not_null()
            self._add_nodes(replace(grid, rows=grid.rows.filter(~is_edge)))
            self._add_edges(replace(grid, rows=grid.rows.filter(is_edge)), options)
        elif of_names or (lists_entities(grid) and "head" not in options.columns):
            self._add_nodes(grid)
        else:
            self._add_edges(grid, options)

    @property
    def dropped(self) -> pl.Series:
        parts = (own.filter(~s.is_kept) for s, own in zip(self.sheets, self.places, strict=True))
        return pl.concat([self._raw[PLACE].clear(), *parts])

    def changed_rows(self) -> pl.DataFrame:
        parts = [self._raw.clear()]
        for sheet, places in zip(self.sheets, self.places, strict=True):
            cells = self._cells(places).drop(PLACE)
            titled = cells.rename(dict(zip(cells.columns, self.titles, strict=True)))
            rows = edited(titled, sheet, np.arange(len(places))).insert_column(0, places)
            rows.columns = self._raw.columns
            parts.append(rows[sheet.changed_rows])
        return pl.concat(parts).sort(PLACE)

    def _cells(self, places: pl.Series) -> pl.DataFrame:
        return self._raw.filter(pl.col(PLACE).is_in(places.implode()))

    def _add_nodes(self, grid: Grid) -> None:
        if grid.rows.is_empty():
            return
        header = titles_of(grid)
        column = id_column_of(header)
        prefixes = _prefixes(parse_column(header[column]).id_space, space_of(header[column]))
        # Where ids are random and the facts use the labels, those are the graph's ids.
        ids = [column, *candidates(header, ENTITY_ROLES["label"])[:1]]
        shares = [self._plan.named_share(grid.rows[str(own)], "id") for own in ids]
        is_by_label = not shares[0] and shares[-1] == 1
        self._add(grid, {"id": ids[-1] if is_by_label else column}, prefixes={"id": prefixes})

    def _add_edges(self, grid: Grid, options: ReadOptions) -> None:
        if grid.rows.is_empty():
            return
        columns = profiles(grid)
        found = find_roles(grid, columns, options)
        roles = {role: found[role] for role in FACT_ROLES if role in found}
        head, tail = (columns[roles[end]] for end in _ENDS)
        sides = side_columns(head, tail, [c for i, c in columns.items() if i not in found.values()])
        spaces, prefixes = id_spaces_of(self._plan.source).values(), {}
        for side, (end, own) in enumerate(zip(_ENDS, (head, tail), strict=True)):
            if "label" in sides:
                roles[f"{end}_label"] = sides["label"][side].index
            titled = space_of(own.title)
            held = {pair[side] for pair in spaces}
            named = [titled] if any(titled in pair for pair in spaces) else sorted(held)
            prefixes[end] = _prefixes(parse_column(own.title).id_space, *named)
            if ids_repeat_across_types(grid, (head, tail), sides):
                prefixes[end].insert(0, pl.lit(grid.rows[str(sides["type"][side].index)]) + ":")
        others = [cell(i) for i in range(grid.width) if i not in roles.values()]
        rest = grid.rows.select(pl.struct(*others, is_row=pl.col(PLACE) > 0).hash()).to_series()
        self._add(grid, roles, prefixes=prefixes, rest=rest)

    def _add(self, grid: Grid, roles: dict[str, int], **more: object) -> None:
        cells = self._cells(grid.rows[PLACE])

        def record(row: int) -> Record:
            return dict(zip(self.titles, cells.row(row)[1:], strict=True))

        keys = cells.select(**{role: cell(i) for role, i in roles.items()})
        titles = {role: self.titles[i] for role, i in roles.items()}
        self.sheets.append(Sheet(keys, titles, record, **more))  # type: ignore[arg-type]
        self.places.append(cells[PLACE])


def _prefixes(*spaces: str | None) -> list[pl.Expr]:
    return [pl.lit(f"{space}:") for space in spaces if space]


def _lines(
    cells: pl.DataFrame, width: int, separator: str, quoted: bool, padded: bool
) -> pl.Series:
    text = pl.all().fill_null("")
    if quoted:
        is_special = text.str.contains_any(['"', "\n", "\r", separator])
        in_quotes = '"' + text.str.replace_all('"', '""', literal=True) + '"'
        text = pl.when(is_special).then(in_quotes).otherwise(text).name.keep()
    width = max([width, *(i + 1 for i, own in enumerate(cells) if own.count())])
    fields = cells.select(cells.columns[:width]).select(text)
    mark = separator + " " * (padded and separator != " ")
    return fields.select(pl.concat_str(pl.all(), separator=mark)).to_series()
