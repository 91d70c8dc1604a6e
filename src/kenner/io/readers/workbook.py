"""Excel workbooks."""

import io
import zipfile
from collections.abc import Container, Iterator, Sequence

import fastexcel
import polars as pl

from kenner.io.readers.content import damaged
from kenner.io.readers.limits import check_unpacked_size
from kenner.io.readers.options import ReadOptions
from kenner.io.readers.part import Part, listed
from kenner.io.readers.relational import read_sheets
from kenner.io.readers.tables.grid import PLACE, Grid, numbered_rows
from kenner.io.readers.tables.vocabulary import names_entities, names_facts
from kenner.support.errors import InputError

_ENTITY_SHEETS = ("entities", "nodes", "vertices")
_PERIOD = ("start", "end")  # in a table of records, these are no ends of an edge
_SEARCHED_ROWS = 10
_MIDNIGHT = r"^(\d{4}-\d\d-\d\d) 00:00:00$"  # how a date cell arrives as text
_MAYBE_ROUNDED = r"^-?(0|\d+\.\d+)$"
_DIGITS = 15  # that Excel keeps of a number


def workbook_pieces(
    data: bytes, name: str, options: ReadOptions, *, of_facts: bool
) -> Sequence[Grid | Part]:
    """The sheet asked for, or related sheets, or the likeliest one with any sheet of entities."""
    grids = sheets_of(data, name, options.sheet)
    if not grids:
        return []
    of_entities = [t for t in grids if t.lower() in _ENTITY_SHEETS and _has_header(grids[t], False)]
    headed = [title for title in grids if _has_header(grids[title], of_facts)]
    is_graph = of_entities or any(_has_header(grid, True, _PERIOD) for grid in grids.values())
    may_be_related = of_facts and len(grids) > 1 and not is_graph
    if may_be_related and (related := read_sheets(list(grids.values()), options)):
        return related
    wide = [t for t in grids if len(grids[t].filled_columns()) > 2 and t not in of_entities]
    main = [*([] if of_facts else of_entities), *headed, *wide, *grids][0]
    used = dict.fromkeys([main, *(of_entities if of_facts else [])])
    if unread := [repr(title) for title in grids if title not in used]:
        notice = f"{name}: sheets not read: {listed(unread)}. Choose one with --sheet."
        grids[main] = grids[main].noting(notice)
    return [grids[title] for title in used]


def sheets_of(data: bytes, name: str, sheet: str | int | None) -> dict[str, Grid]:
    """By title: the chosen sheet, or else all that are visible."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_unpacked_size(sum(m.file_size for m in archive.infolist()), len(data), name)
        book = fastexcel.read_excel(data)
        titles = book.sheet_names if sheet is None else [_chosen(book.sheet_names, sheet, name)]
        return dict(_sheets(book, titles, name, hidden_too=sheet is not None))
    except (zipfile.BadZipFile, fastexcel.FastExcelError) as error:
        raise damaged(name, "an xlsx workbook", error) from None


def _sheets(
    book: fastexcel.ExcelReader, titles: list[str], name: str, *, hidden_too: bool
) -> Iterator[tuple[str, Grid]]:
    for title in titles:
        # Without `skip_rows=0`, blank rows at the top would shift the row numbers.
        sheet = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
        if sheet.width and (hidden_too or sheet.visible == "visible"):
            cells = sheet.to_polars().select(pl.all().str.replace(_MIDNIGHT, "$1"))
            if any(column.str.contains(_MAYBE_ROUNDED).any() for column in cells):
                numbers = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="float")
                cells = pl.DataFrame(list(map(_unrounded, cells, numbers.to_polars())))
            rows = numbered_rows(cells)
            yield title, Grid(f"{name}, sheet {title!r}", "xlsx", rows, may_hold_header=True)


def _unrounded(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """As text, fastexcel gives nine decimal places, so that a small p-value would be 0."""
    lost = (texts.cast(pl.Float64, strict=False) - numbers).abs() > numbers.abs() / 10**_DIGITS
    places = lost.arg_true()
    return texts.scatter(places, [f"{number:.{_DIGITS}g}" for number in numbers[places]])


def _has_header(grid: Grid, of_facts: bool, ignored: Container[str] = ()) -> bool:
    rows = grid.rows.head(_SEARCHED_ROWS).drop(PLACE).iter_rows()
    titles = ([text for text in row if text and text.lower() not in ignored] for row in rows)
    return any(map(names_facts if of_facts else names_entities, titles))


def _chosen(titles: list[str], sheet: str | int, name: str) -> str:
    for title in titles:
        if isinstance(sheet, str) and title.lower() == sheet.lower():
            return title
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(titles):
        return titles[int(sheet) - 1]
    raise InputError(f"{name} has no sheet {sheet!r}. Give --sheet one of: {listed(titles)}.")
