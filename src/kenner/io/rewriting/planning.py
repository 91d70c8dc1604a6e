"""What must change in the sheets of some files for them to say what the merged graph does."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import polars as pl

from kenner.graph.conflicts import conflicts
from kenner.graph.facts import as_frame, fully_named, places_in, without
from kenner.graph.graph import Graph
from kenner.graph.names import Names
from kenner.io.readers.tables.readings import DEFAULT_RELATION
from kenner.io.readers.tables.vocabulary import parse_column
from kenner.io.rewriting.combining import Record, combined, with_aliases
from kenner.io.rewriting.sheet import Sheet
from kenner.io.spreadsheet_text import unguarded

_TEXT = pl.col("text")
# What the readers take off a name: quotes, spaces, an apostrophe, and the end of 7.0.
_BARE = _TEXT.str.replace('(?s)^"(.+)"$', "$1").str.strip_chars()
_FORMS = _TEXT, unguarded(_TEXT), _BARE, _BARE.str.replace(r"^(\d+)[.,]0$", "$1")
_LONGEST_VALUE = 80


class _Column(NamedTuple):
    """One key of a sheet."""

    names: Names
    texts: pl.Series
    numbers: np.ndarray  # as written; negative where the graph has no such name
    by_label: bool


class Plan:
    """`source` is the graph as the files give it, and `cleaned` has the same numbers."""

    def __init__(self, source: Graph, cleaned: Graph) -> None:
        self.source, self.cleaned, self.written = source, cleaned, cleaned.as_written()
        known = source.known
        self.removed = known[places_in(cleaned.known, self.written.folded(known)) < 0]
        self.removed = without(self.removed, cleaned.known)
        self._has_nodes = False
        self._lost: list[tuple[int, str]] = []
        self._inherited: dict[int, list[Record]] = defaultdict(list)

    def apply(self, sheets: list[Sheet]) -> None:
        sheets = sorted(sheets, key=lambda sheet: not sheet.lists_nodes)
        columns = [self._columns(sheet) for sheet in sheets]
        spelt = [column for own in columns for column in own.values()]
        nodes = [(s, own["id"]) for s, own in zip(sheets, columns, strict=True) if s.lists_nodes]
        for sheet, own in zip(sheets, columns, strict=True):
            # An edge must spell its ends as their nodes do.
            sheet.renamed = sheet.renamed.with_columns(
                self._respelt(column, spelt, spelt[: len(nodes)]).alias(role)
                for role, column in own.items()
            )
            if not sheet.lists_nodes:
                self._plan_edges(sheet, own)
        self._has_nodes = bool(nodes)
        self._plan_nodes(nodes)

    @property
    def conflicts(self) -> pl.DataFrame:
        """Those of the merged graph. In a table of nodes, a second value may have no room."""
        own = conflicts(self.cleaned)
        if self._has_nodes:
            own = own.filter(~pl.col("kind").is_in(["attribute", "type"]))
        numbers, names = np.array([number for number, _ in self._lost], int), self.cleaned.entities
        columns = {"entity": names.at(numbers), "label": names.at(numbers, labels=True)}
        columns["text"] = pl.Series([text for _, text in self._lost], dtype=pl.String)
        return pl.concat(
            [own, pl.DataFrame(columns).with_columns(kind=pl.lit("value"))], how="diagonal"
        )

    def named_share(self, texts: pl.Series, role: str) -> float:
        """How many of these are ids of the graph."""
        return float((_numbers(self._names(role), texts, []) >= 0).mean()) if len(texts) else 0

    def _names(self, role: str) -> Names:
        return self.written.relations if role == "relation" else self.written.entities

    def _columns(self, sheet: Sheet) -> dict[str, _Column]:
        columns = {}
        for texts in sheet.keys.select(pl.exclude("^.*_label$")):
            names = self._names(texts.name)
            numbers = _numbers(names, texts, sheet.prefixes.get(texts.name, []))
            by_label = not sheet.lists_nodes and bool((numbers < 0).all())
            columns[texts.name] = _Column(
                names, texts, names.match(texts) if by_label else numbers, by_label
            )
        return columns

    def _respelt(self, own: _Column, everywhere: list[_Column], nodes: list[_Column]) -> pl.Series:
        """The survivor's name for each that was merged away, as the files spell it; else null."""
        names, into = own.names, own.names.survivor(own.numbers)
        survivors = np.unique(names.survivor(np.flatnonzero(~self._is_kept(names))))
        spellings = [
            pl.DataFrame({"number": column.numbers, "text": column.texts}).filter(
                np.isin(column.numbers, survivors)
            )
            for column in (*nodes, own, *everywhere)
            if column.names is names and column.by_label == own.by_label
        ]
        fallback = {"number": survivors, "text": names.at(survivors, labels=own.by_label)}
        first = pl.concat([*spellings, pl.DataFrame(fallback)], how="vertical_relaxed")
        first = first.unique("number", keep="first")
        texts = pl.Series(into).replace_strict(
            first["number"], first["text"], default=None, return_dtype=pl.String
        )
        is_renamed = pl.Series(into != own.numbers)
        for column in nodes if names is self.written.entities else ():  # one id, spelt in two ways
            is_renamed |= own.texts.is_in(
                column.texts.filter(np.isin(column.numbers, survivors)).implode()
            )
        return pl.select(pl.when(is_renamed & (texts != own.texts)).then(texts)).to_series()

    def _is_kept(self, names: Names) -> np.ndarray:
        return (self.cleaned.entities if names.kind == "entity" else self.cleaned.relations).is_kept

    def _plan_edges(self, sheet: Sheet, columns: dict[str, _Column]) -> None:
        usual = self.source.relations.numbers(pl.Series([DEFAULT_RELATION]))[0]
        relations = np.full(sheet.keys.height, usual)
        if own := columns.get("relation"):
            relations = np.where(own.texts.is_null(), usual, own.numbers)
        facts = np.column_stack([columns["head"].numbers, relations, columns["tail"].numbers])
        facts = facts.astype(np.int32)
        folded = self.written.folded(facts)
        sheet.is_kept = places_in(self.removed, facts) < 0
        for row in np.flatnonzero(~sheet.is_kept) if sheet.style.inherited else ():
            if folded[row, 0] == folded[row, 2]:
                record = sheet.record(int(row))
                kept = {title: record.get(title) for title in sheet.style.inherited}
                self._inherited[int(folded[row, 0])].append(kept)
        for end, ends in (("head", folded[:, 0]), ("tail", folded[:, 2])):
            if (role := f"{end}_label") in sheet.keys.columns:
                label = self.cleaned.entities.at(ends, labels=True)
                renamed = pl.when(pl.col(end).is_not_null()).then(label)
                sheet.renamed = sheet.renamed.with_columns(renamed.alias(role))
        self._join_parallel(sheet, facts, folded)

    def _join_parallel(self, sheet: Sheet, facts: np.ndarray, folded: np.ndarray) -> None:
        """Edges that were different facts and are now one, unless that would lose a value."""
        is_moved = (folded != facts).any(axis=1)
        if sheet.is_undirected:
            facts, folded = facts.copy(), folded.copy()
            facts[:, ::2].sort(axis=1)
            folded[:, ::2].sort(axis=1)
        fact = ["head", "relation", "tail", "rest"]
        rows = as_frame(folded).with_columns(
            rest=0 if sheet.rest is None else sheet.rest,
            written=as_frame(facts).to_struct(),
            is_moved=is_moved,
        )
        rows = rows.with_row_index("row").filter(sheet.is_kept & fully_named(facts))
        rows = rows.filter(pl.col("is_moved").any().over(fact)).sort("is_moved", "row")
        if sheet.rest is not None:
            is_repeat = pl.col("written") != pl.first("written").over(fact)
            sheet.is_kept[rows.filter(is_repeat)["row"]] = False
            return
        groups = rows.group_by(fact, maintain_order=True).agg("row", n=pl.n_unique("written"))
        are_distinct = (pl.col("row").list.len() == pl.col("n")) | bool(sheet.style.inherited)
        for leader, *others in groups.filter(pl.col("n") > 1, are_distinct)["row"].to_list():
            whole, lost = combined([_values(sheet, row) for row in (leader, *others)], sheet.style)
            if sheet.style.inherited or not lost:
                sheet.values[leader], sheet.is_kept[others] = whole, False
                sheet.taken_into |= dict.fromkeys(others, leader)

    def _plan_nodes(self, nodes: list[tuple[Sheet, _Column]]) -> None:
        """A group's rows, in whichever files, go into the survivor's, or else into the first."""
        names = self.cleaned.entities
        members = np.union1d(names.gone, names.survivor(names.gone))
        groups: dict[int, list[tuple[Sheet, int, int]]] = defaultdict(list)
        for sheet, column in nodes:
            for row in np.flatnonzero(np.isin(column.numbers, members)).tolist():
                number = column.numbers[row]
                groups[int(names.survivor(number))].append((sheet, row, int(number)))
        for survivor, rows in groups.items():
            rows.sort(key=lambda own: own[2] != survivor)
            # Files with other columns say different things of one entity, and each keeps a row.
            homes = {sheet: row for sheet, row, number in reversed(rows) if number == survivor}
            shares: dict[Sheet, list[tuple[Sheet, int, int]]] = defaultdict(list)
            for own in rows:
                shares[own[0] if own[0] in homes else rows[0][0]].append(own)
            for share in shares.values():
                self._join_nodes(survivor, share)

    def _join_nodes(self, survivor: int, rows: list[tuple[Sheet, int, int]]) -> None:
        (home, leader, _), labels = rows[0], self.source.entities.table["label"]
        records = [_values(sheet, row) for sheet, row, _ in rows]
        whole, lost = combined([*records, *self._inherited[survivor]], home.style)
        aliases = dict.fromkeys(labels[number] for _, _, number in rows)
        whole = with_aliases(whole, [*filter(None, aliases)][1:], records[0])
        label = self.cleaned.entities.shown[survivor]
        self._lost += [
            (
                survivor,
                f"{label} keeps the {_plain(title)} {_quoted(kept)}, and not {_quoted(other)}.",
            )
            for title, kept, other in lost
        ]
        for title in [own for own in whole if home.has_fixed_columns and own not in records[0]]:
            value = f"{_plain(title)} {_quoted(whole.pop(title))}"
            self._lost.append((survivor, f"{label} is in a file with no column for the {value}."))
        home.values[leader] = whole
        for sheet, row, _ in rows[1:]:
            sheet.is_kept[row] = False
            if sheet is home:
                sheet.taken_into[row] = leader


def _numbers(names: Names, texts: pl.Series, prefixes: list[pl.Expr]) -> np.ndarray:
    numbers, cells = np.full(len(texts), -1, np.int32), texts.to_frame("text")
    for form in [*(prefix + _FORMS[-1] for prefix in prefixes), *_FORMS]:
        if len(missed := np.flatnonzero(numbers < 0)):
            numbers[missed] = names.numbers(cells.select(form).to_series().gather(missed))
    return numbers


def _values(sheet: Sheet, row: int) -> Record:
    """All but its keys."""
    return {key: own for key, own in sheet.record(row).items() if key not in sheet.titles.values()}


def _plain(title: str) -> str:
    return parse_column(title).name or title


def _quoted(value: object) -> str:
    text = str(value).strip('"')
    return f'"{text[:_LONGEST_VALUE]}{"..." * (len(text) > _LONGEST_VALUE)}"'
