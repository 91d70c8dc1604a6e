"""Writing a table of results in the format that the file's extension names."""

import io
import json
import logging
import math
from pathlib import Path

import polars as pl
import polars.selectors as cs

from kenner.support.errors import OutputError
from kenner.support.files import PathLike, check_writable, replacing
from kenner.support.forks import check_not_forked

log = logging.getLogger("kenner")

DEFAULT_BASE = "urn:kenner:"
TABLE_EXTENSIONS = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl")
RDF_EXTENSIONS = (".ttl", ".nt", ".nq", ".trig", ".rdf", ".jsonld")

_FACT_COLUMNS = ("head", "relation", "tail")
_REASON_SEPARATOR = " | "
_FORMULA_START = r"^([=+\-@\t\r])"

_SHEET_ROWS = 1_048_576
_SHEET_COLUMNS = 16_384
_CELL_LENGTH = 32_767  # in UTF-16 code units
_SHEET_NUMBER_LIMIT = 10**15  # Excel keeps 15 digits


def check_output(path: PathLike, *, facts: bool) -> None:
    """Fail now, before long work, if `write` would refuse `path`.

    `facts` says whether the result will have `head`, `relation` and `tail` columns.
    """
    extension = Path(path).suffix.lower()
    choices = ", ".join(TABLE_EXTENSIONS + RDF_EXTENSIONS if facts else TABLE_EXTENSIONS)
    if extension not in TABLE_EXTENSIONS + RDF_EXTENSIONS:
        raise OutputError(
            f"cannot write {path}: its extension names no format that kenner writes. "
            f"Use one of {choices}."
        )
    if extension in RDF_EXTENSIONS and not facts:
        raise OutputError(
            f"cannot write {path}: RDF holds facts, and this table does not have the columns "
            f"head, relation and tail. Use one of {choices}."
        )
    check_writable(path)


def write(frame: pl.DataFrame, path: PathLike, *, base: str = DEFAULT_BASE) -> None:
    """Write results as CSV, TSV, xlsx, Parquet, JSON Lines or RDF, by the extension of `path`.

    In RDF, names that are not IRIs are percent-encoded and put after `base`. An existing file
    is replaced in one step, and stays as it was if this raises `OutputError`.
    """
    check_not_forked()
    check_output(path, facts=set(_FACT_COLUMNS) <= set(frame.columns))
    with replacing(path) as draft:
        try:
            _write_as(Path(path).suffix.lower(), frame, draft, base)
        except (OutputError, pl.exceptions.PolarsError) as error:
            # The format writers see only the draft, so the user's path is added here.
            raise OutputError(f"cannot write {path}: {error}") from error


def _write_as(extension: str, frame: pl.DataFrame, draft: Path, base: str) -> None:
    match extension:
        case ".csv":
            _without_formulas(_flat(frame)).write_csv(draft)
        case ".tsv":
            _write_tsv(_flat(frame), draft)
        case ".xlsx":
            _write_xlsx(_flat(frame), draft)
        case ".parquet":
            frame.write_parquet(draft)
        case ".jsonl":
            frame.write_ndjson(draft)
        case _:
            from kenner.io.rdf_writer import check_base, write_rdf

            check_base(base)
            write_rdf(_flat(_whole_facts(frame)), draft, extension, base)


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """The same rows with one plain value a cell."""
    return pl.DataFrame([flat for column in frame for flat in _flat_columns(column)])


def _flat_columns(column: pl.Series) -> list[pl.Series]:
    dtype = column.dtype
    if isinstance(dtype, pl.Array):
        parts = (column.arr.get(i).alias(f"{column.name}_{i}") for i in range(dtype.size))
        return [flat for part in parts for flat in _flat_columns(part)]
    if _holds_reasons(dtype):
        return [column.list.eval(pl.element().struct["text"]).list.join(_REASON_SEPARATOR)]
    if dtype.is_nested():
        texts = [
            None if value is None else json.dumps(value, ensure_ascii=False, default=str)
            for value in column.to_list()
        ]
        return [pl.Series(column.name, texts, pl.String)]
    if isinstance(dtype, pl.Categorical | pl.Enum):
        return [column.cast(pl.String)]
    return [column]


def _holds_reasons(dtype: pl.DataType) -> bool:
    return (
        isinstance(dtype, pl.List)
        and isinstance(dtype.inner, pl.Struct)
        and dtype.inner.to_schema().get("text") == pl.String
    )


def _texts(frame: pl.DataFrame) -> list[pl.Series]:
    """The header, then each column of text."""
    return [pl.Series("the header", frame.columns, pl.String), *frame.select(cs.string())]


def _without_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before any text that a spreadsheet would run on opening the file."""
    texts = _texts(frame)
    count = sum(text.str.contains(_FORMULA_START).sum() for text in texts)
    if not count:
        return frame
    log.warning(
        "Put an apostrophe before the text of %d cell(s) that a spreadsheet would run as a "
        "formula. xlsx, Parquet and JSON Lines keep names exactly.",
        count,
    )
    protected = frame.with_columns(cs.string().str.replace(_FORMULA_START, "'$1"))
    protected.columns = texts[0].str.replace(_FORMULA_START, "'$1").to_list()
    return protected


def _write_tsv(frame: pl.DataFrame, draft: Path) -> None:
    for text in _texts(frame):
        broken = text.filter(text.str.contains(r"[\t\r\n]"))
        if len(broken):
            raise OutputError(
                f"{broken[0][:60]!r} in {text.name} has a tab or a line break, which TSV cannot "
                "hold. Use .csv, .xlsx, .parquet or .jsonl."
            )
    _without_formulas(frame).write_csv(draft, separator="\t", quote_style="never")


def _write_xlsx(frame: pl.DataFrame, draft: Path) -> None:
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


def _whole_facts(frame: pl.DataFrame) -> pl.DataFrame:
    """The rows that have no error, each with three names."""
    if "error" in frame.columns and (failed := frame["error"].count()):
        log.warning("Left %d row(s) with an error out of the RDF. Table formats keep them.", failed)
        frame = frame.filter(pl.col("error").is_null())
    frame = frame.with_columns(pl.col(_FACT_COLUMNS).cast(pl.String))
    for column in _FACT_COLUMNS:
        if frame[column].fill_null("").eq("").any():
            raise OutputError(
                f"a row has no {column}, and RDF holds only whole facts. "
                "Remove such rows, or use a table format such as .csv."
            )
    return frame
