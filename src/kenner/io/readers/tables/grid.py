"""The form in which every kind of table arrives: cells of text, in numbered rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from kenner.io.readers.part import counted, listed
from kenner.support.errors import InputError

PLACE = "place"
LIST_MARK = "|"  # between the items of a list in one cell
_FEW_BAD_ROWS = 3

Row = Sequence[str | None]


@dataclass(frozen=True)
class Grid:
    name: str  # the file or object, for messages
    how: str  # its format and dialect, in words
    rows: pl.DataFrame  # PLACE, counted from 1; then the cells, named "0", "1", ...; null if empty
    unit: str = "row"  # what PLACE counts
    header: tuple[str, ...] | None = None
    may_hold_header: bool = False  # whether a header may be among the rows, as in a CSV file
    is_positional: bool = False  # made by a program, so that a header would be a surprise
    # The number of fields, empty ones included, in the first rows of a text file, by place.
    widths: dict[int, int] = field(default_factory=dict)
    notices: tuple[str, ...] = ()
    is_undirected: bool = False  # as the file declares of all its edges
    opens_with_header: bool = False  # one that the file wrote as its last comment
    may_be_guarded: bool = False  # by the apostrophes of `spreadsheet_text.guarded`
    # As `widths`, but of every row, and slow. None if no row is longer than another.
    field_counts: Callable[[], dict[int, int]] | None = None
    dialect: tuple[str, bool, bool] | None = None  # of text: its separator; if quoted; if padded

    @property
    def width(self) -> int:
        return self.rows.width - 1

    def at(self, place: int) -> str:
        return f"{self.name}, {self.unit} {place}"

    def title(self, column: int) -> str:
        """What to call a column in a message."""
        named = self.header is not None and self.header[column]
        return repr(named) if named else f"column {column + 1}"

    def noting(self, *notices: str) -> "Grid":
        return replace(self, notices=(*self.notices, *notices))

    def filled_columns(self) -> list[int]:
        return [i for i in range(self.width) if self.rows[str(i)].count()]

    def without_bad_rows(self, bad: pl.Expr, fault: str, *, skip: bool) -> "Grid":
        """Skip the rows where `bad` holds, or raise with `fault`, which describes the first."""
        places = self.rows.filter(bad)[PLACE]
        if not skip:
            others = f" ({counted(len(places), 'row')} are bad in all)" if len(places) > 1 else ""
            remedy = "Mend the row, or leave such rows out with --skip-bad-rows"
            if self.header is None and len(places) > max(_FEW_BAD_ROWS, self.rows.height / 3):
                remedy = "So many suggest another layout: check --separator and --format"
            elif len(places) == self.rows.height > 1:
                remedy = "No row is good: check the file, and the options that name its columns"
            raise InputError(f"{self.at(places[0])}: {fault}{others}. {remedy}.")
        return replace(self, rows=self.rows.filter(~bad)).noting(
            f"{self.name}: {counted(len(places), 'bad row')} skipped "
            f"({self.unit} {listed(places)})."
        )


def cell(column: int) -> pl.Expr:
    return pl.col(str(column))


def numbered_rows(cells: pl.DataFrame, places: pl.Series | None = None) -> pl.DataFrame:
    """Columns of text as `Grid.rows`. Blank cells become null, and blank rows go."""
    if not cells.width:
        return pl.DataFrame(schema={PLACE: pl.UInt32})
    cells = cells.rename({name: str(i) for i, name in enumerate(cells.columns)})
    place = pl.int_range(1, pl.len() + 1) if places is None else pl.lit(places)
    # Comparing is much faster than stripping, and no blank text sorts between "!" and U+0085.
    plain = cells.select(pl.all().is_between(pl.lit("!"), pl.lit("\x84")).all()).row(0)
    rows = cells.select(
        place.cast(pl.UInt32).alias(PLACE),
        *(
            cell(i) if is_plain else pl.when(cell(i).str.strip_chars() != "").then(cell(i))
            for i, is_plain in enumerate(plain)
        ),
    )
    if not all(rows[name].has_nulls() for name in cells.columns):
        return rows
    return rows.filter(pl.any_horizontal(pl.exclude(PLACE).is_not_null()))


def spread(rows: pl.Series, width: int) -> pl.DataFrame:
    """A series of lists as `width` columns."""
    return pl.DataFrame({str(i): rows.list.get(i, null_on_oob=True) for i in range(width)})


def extent(row: Row) -> int:
    """The number of cells up to the last filled one."""
    return max((i + 1 for i, text in enumerate(row) if text), default=0)


def filled(row: Row) -> int:
    return sum(map(bool, row))
