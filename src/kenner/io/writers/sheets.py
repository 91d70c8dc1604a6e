"""CSV, TSV and xlsx files, in which a spreadsheet takes all text for text."""

import io
import math
import re
import traceback
from pathlib import Path

import polars as pl
import polars.selectors as cs

from kenner.io.spreadsheet_text import guarded
from kenner.support.errors import OutputError
from kenner.support.progress import notify

_NAME_COLUMNS = re.compile(r"(head|relation|tail)(_label)?|entity|label|id|name|\?.*")
_NUMBER = r"^-?[0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?$"

_SHEET_ROWS = 1_048_576
_SHEET_COLUMNS = 16_384
_CELL_LENGTH = 32_767  # in UTF-16 code units
_SHEET_NUMBER_LIMIT = 10**15  # Excel keeps 15 digits


def _texts(frame: pl.DataFrame) -> list[pl.Series]:
    """The header, then each column of text."""
    return [pl.Series("the header", frame.columns, pl.String), *frame.select(cs.string())]


def write_csv(frame: pl.DataFrame, draft: Path) -> None:
    without_formulas(frame).write_csv(draft)


def without_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before any text that a spreadsheet would run on opening the file."""
    header, *texts = _texts(frame)
    risky = [text.name for text in texts if not _holds_numbers(text)]
    protected = frame.with_columns(guarded(pl.col(risky)))
    protected.columns = pl.select(guarded(pl.lit(header))).to_series().to_list()
    if count := sum(
        (new != old).sum() for new, old in zip(_texts(protected), _texts(frame), strict=True)
    ):
        notify(
            f"Put an apostrophe before the text of {count:,} cell(s) that a spreadsheet would run "
            "as a formula. kenner takes it off again; for other programs, use xlsx, Parquet or "
            "JSON Lines."
        )
    return protected


def _holds_numbers(text: pl.Series) -> bool:
    """Amounts that a user's file brought along. A name such as -5 must stay text."""
    return not _NAME_COLUMNS.fullmatch(text.name) and bool(text.str.contains(_NUMBER).all())


def write_tsv(frame: pl.DataFrame, draft: Path) -> None:
    for text in _texts(frame):
        broken = text.filter(text.str.contains(r"[\t\r\n]"))
        if len(broken):
            raise OutputError(
                f"{broken[0][:60]!r} in {text.name} has a tab or a line break, which TSV cannot "
                "hold. Use .csv, .xlsx, .parquet or .jsonl."
            )
    without_formulas(frame).write_csv(draft, separator="\t", quote_style="never")


def write_xlsx(frame: pl.DataFrame, draft: Path) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    _check_fits_sheet(frame)
    options = {"constant_memory": True, "use_zip64": True, "tmpdir": str(draft.parent)}
    try:
        # In memory, since a ZIP file that a full disk stops prints a traceback when it is freed.
        with Workbook(packed := io.BytesIO(), options) as book:
            sheet = book.add_worksheet()
            sheet.freeze_panes(1, 0)
            bold = book.add_format({"bold": True})
            for column, name in enumerate(frame.columns):
                sheet.write_string(0, column, name, bold)
            for row, values in enumerate(frame.iter_rows(), start=1):
                for column, value in enumerate(values):
                    # Never `sheet.write`, which takes some text for a formula or a link.
                    if isinstance(value, bool):
                        sheet.write_boolean(row, column, value)
                    elif _is_sheet_number(value):
                        sheet.write_number(row, column, value)
                    elif value is not None:
                        sheet.write_string(row, column, str(value))
    except FileCreateError as error:
        # Frees its unfinished ZIP file now. The collector might close the buffer first.
        traceback.clear_frames(error.args[0].__traceback__)
        raise error.args[0] from None  # the OSError inside, which `replacing` explains
    draft.write_bytes(packed.getbuffer())


def _is_sheet_number(value: object) -> bool:
    if isinstance(value, int):
        return abs(value) < _SHEET_NUMBER_LIMIT
    return isinstance(value, float) and math.isfinite(value)


def _check_fits_sheet(frame: pl.DataFrame) -> None:
    """XlsxWriter drops or cuts whatever exceeds Excel's limits, and raises nothing."""
    remedy = "Use .csv, .parquet or .jsonl."
    if frame.height >= _SHEET_ROWS or frame.width > _SHEET_COLUMNS:
        raise OutputError(
            f"the table has {frame.height:,} rows and {frame.width:,} columns, and a sheet holds "
            f"{_SHEET_ROWS - 1:,} rows and {_SHEET_COLUMNS:,} columns. {remedy}"
        )
    for text in _texts(frame):
        lengths = text.str.len_chars() + text.str.count_matches(r"[\x{10000}-\x{10FFFF}]")
        too_long = text.filter(lengths > _CELL_LENGTH)
        if len(too_long):
            raise OutputError(
                f"the text that starts {too_long[0][:30]!r} in {text.name} is longer than the "
                f"{_CELL_LENGTH:,} characters that a cell holds. {remedy}"
            )
