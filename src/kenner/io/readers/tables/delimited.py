"""CSV, TSV and TXT: finding the dialect, and splitting the text into cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from itertools import islice
from statistics import mode

import polars as pl

from kenner.io.readers.content import plain_bytes
from kenner.io.readers.options import SEPARATORS, ReadOptions
from kenner.io.readers.part import listed
from kenner.io.readers.tables.comments import comments_in, opening
from kenner.io.readers.tables.grid import Grid, cell, numbered_rows, spread
from kenner.io.readers.tables.vocabulary import names_entities, names_facts
from kenner.support.errors import InputError

_SAMPLE_CHARACTERS = 1 << 18
_SAMPLE_ROWS = 200
_BATCH_ROWS = 100_000
_QUOTED = r'"(?:[^"]|"")*"'
# Excel and pandas quote just the fields that hold a list separator, a quote or a line break.
_QUOTED_OF_NEED = r'"[^"\t]*(?:[,;\n]|"")(?:[^"\t]|"")*"'
_QUOTED_TEXT = re.compile(r'"[^"]*"')
_DOUBLE_COLONS = re.compile(rb"\d+(::[\d.]+){2,}\n")  # between the numbers of older MovieLens files
_BARE_NUMBER = re.compile(r"[-+.\deE]+|NA")
_WORDS = {mark: word for word, mark in SEPARATORS.items()}


@dataclass(frozen=True)
class _Dialect:
    separator: str  # " " stands for any run of spaces and tabs
    quoted: bool
    padded: bool = False  # a space follows every separator

    def __str__(self) -> str:
        word = _WORDS.get(self.separator, repr(self.separator))
        return f"{word}-separated text" + (", CSV quoting" if self.quoted else ", no quoting")


def read_delimited(data: bytes, name: str, form: str, options: ReadOptions) -> Grid:
    data, notices = plain_bytes(data, name, options.encoding)
    if options.separator is None and _DOUBLE_COLONS.match(data) and b"\t" not in data:
        data = data.replace(b"::", b"\t")
    sample = data[: data.find(b"\n", _SAMPLE_CHARACTERS) + 1 or None].decode()
    above = opening(sample)
    body = sample[len(above) :]
    separator = options.separator or _separator(body, name, form)
    dialect = _dialect(body, data, separator, form, forced=options.format is not None)
    usual = mode([len(row) for _, row in _first_rows(body, dialect)] or [1])
    comments = comments_in(above, body, usual, lambda line: _cells(line, dialect))
    if comments.kept != above:
        data, sample = comments.kept.encode() + data[len(above.encode()) :], comments.kept + body
    if comments.lines:
        notices.append(f"{name}: comments set aside (line {listed(comments.lines)}).")
    widths = {line: len(row) for line, row in _first_rows(sample, dialect)}
    width = max(widths.values(), default=1)
    rows = _split_regular(data, dialect, width)
    if rows is None:
        rows = _split_irregular(data.decode(), dialect, width, name)
    return Grid(
        name,
        str(dialect),
        _without_later_comments(rows) if comments.lines else rows,
        "line",
        may_hold_header=True,
        widths=widths,
        notices=tuple(notices),
        is_undirected=comments.say_undirected,
        opens_with_header=comments.end_in_header,
        dialect=astuple(dialect),
        may_be_guarded=b"'" in data,
        field_counts=(lambda: {line: len(row) for line, row in _records(data.decode(), dialect)})
        if rows.width > 1 + min(widths.values(), default=1)
        else None,
    )


def _without_later_comments(rows: pl.DataFrame) -> pl.DataFrame:
    """In a file that opens with comments, others may stand among the rows or after them."""
    is_alone = cell(1).is_null() if "1" in rows.columns else pl.lit(False)
    is_comment = (cell(0) == "#") | (cell(0).str.starts_with("#") & is_alone)
    return rows.filter(~is_comment.fill_null(False))


def _separator(sample: str, name: str, form: str) -> str:
    """The mark that reveals a header or, failing that, gives most rows the same width."""
    usual = "," if form == "csv" else "\t"
    evenness = {}
    for mark in dict.fromkeys([usual, "\t", ",", ";", "|", " "]):
        rows = [row for _, row in _first_rows(sample, _Dialect(mark, mark != "\t"))]
        split = [row for row in rows if len(row) > 1]
        if split and mark != " " and (names_facts(split[0]) or names_entities(split[0])):
            return mark
        if 2 * len(split) >= len(rows) > 0:
            width, count = Counter(map(len, split)).most_common(1)[0]
            is_strict = '"' not in sample or _has_only(sample.encode(), mark, _QUOTED)
            evenness[mark] = (mark == "\t", width > 2, count / len(rows), is_strict)
    # Names hold spaces so often that these separate fields only where nothing else does.
    if evenness.pop(" ", None) and not evenness and form != "csv":
        return " "
    best = [mark for mark, score in evenness.items() if score == max(evenness.values())]
    if len(best) > 1 and usual not in best:
        raise InputError(
            f"{name}, line 1: both {best[0]!r} and {best[1]!r} could separate the fields. "
            "Choose with --separator."
        )
    return best[0] if best else usual


def _dialect(sample: str, data: bytes, separator: str, form: str, *, forced: bool) -> _Dialect:
    if separator == " ":
        return _Dialect(separator, quoted=True, padded=True)
    # Quoted text becomes a NUL. The sample may end inside a quoted field.
    outline = _QUOTED_TEXT.sub("\0", sample).partition('"')[0]
    if separator == "\t" and form == "csv" and not forced and not _is_quotable(data):
        return _Dialect(separator, quoted=False)  # such as ConceptNet's, with JSON in a cell
    if separator == "\t" and form != "csv":
        # R and some databases quote all text in a TSV file; no real names look like that.
        is_whole = sample.count('"') % 2 == 0 or len(sample) > _SAMPLE_CHARACTERS
        only_quoted = "\0" in outline and not _BARE_NUMBER.sub("", outline).strip("\0\t\n")
        as_excel = b'"' in data and _has_only(data, separator, _QUOTED_OF_NEED)
        # A name that opens a quote and another that closes it would join their rows.
        as_excel = as_excel and _widest(sample, quoted=True) <= _widest(sample, quoted=False)
        return _Dialect(separator, quoted=((only_quoted and is_whole) or as_excel) and not forced)
    followers = {piece[:1] for piece in outline.split(separator)[1:]} - {"", "\n"}
    return _Dialect(separator, quoted=True, padded=followers == {" "})


def _widest(sample: str, *, quoted: bool) -> int:
    return max((len(row) for _, row in _first_rows(sample, _Dialect("\t", quoted))), default=0)


def _is_quotable(data: bytes) -> bool:
    return data.startswith(b'"') or b'\t"' in data or b'\n"' in data


def _first_rows(sample: str, dialect: _Dialect) -> list[tuple[int, list[str]]]:
    rows = ((line, row) for line, row in _records(sample, dialect) if "".join(row).strip())
    return list(islice(rows, _SAMPLE_ROWS))


def _cells(line: str, dialect: _Dialect) -> list[str]:
    return next(_records(line, dialect), (0, []))[1]


def _split_regular(data: bytes, dialect: _Dialect, width: int) -> pl.DataFrame | None:
    """The fast way. Polars defines its result only for strict RFC 4180, so None for other text."""
    quoted = dialect.quoted and b'"' in data
    if dialect.separator == " " and not quoted:
        if b"\t" in data or data.startswith(b" ") or b"  " in data or b"\n " in data:
            words = _as_series(data).str.split("\n").explode().str.extract_all(r"[^ \t]+")
            return numbered_rows(spread(words, width + 1))
    elif dialect.padded or (quoted and not _has_only(data, dialect.separator, _QUOTED)):
        return None
    # A header of our own fixes the width, and keeps Polars from taking "x^" for zlib's signature.
    header = dialect.separator.join(map(chr, range(0x100, 0x100 + width)))
    try:
        cells = pl.read_csv(
            f"{header}\n".encode() + data,
            separator=dialect.separator,
            quote_char='"' if quoted else None,
            infer_schema=False,
        )
    except (pl.exceptions.ComputeError, pl.exceptions.SchemaError):  # a row wider than any before
        return None
    if not quoted:
        return numbered_rows(cells)
    lines = 1 + pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
    return numbered_rows(cells, cells.select(lines.cum_sum() - lines + 1).to_series())


def _has_only(data: bytes, separator: str, quoted: str) -> bool:
    """Whether every field with a quote in it has the pattern `quoted`."""
    ends = rf"\x{ord(separator):02x}\n"
    field = rf'(?:{quoted}|[^"{ends}]*)'
    return bool(_as_series(data).str.contains(rf"\A{field}(?:[{ends}]{field})*\z").item())


def _as_series(data: bytes) -> pl.Series:
    return pl.Series([data]).cast(pl.String)


def _split_irregular(text: str, dialect: _Dialect, width: int, name: str) -> pl.DataFrame:
    """Row by row, for stray quotes, padding and overlong rows. The surplus goes in one cell."""
    records = _records(text, dialect, name)
    batches = []
    while batch := list(islice(records, _BATCH_ROWS)):
        columns = {str(i): [r[i] if i < len(r) else None for _, r in batch] for i in range(width)}
        columns["surplus"] = ["".join(row[width:]) for _, row in batch]
        cells = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
        batches.append(numbered_rows(cells, pl.Series([line for line, _ in batch])))
    return pl.concat(batches)


def _records(
    text: str, dialect: _Dialect, name: str | None = None
) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line that it starts on. Given the file's `name`, bad quoting raises."""
    lines: Iterator[str] = io.StringIO(text)
    if dialect.separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))
    reader = csv.reader(
        lines,
        delimiter=dialect.separator,
        quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
        skipinitialspace=dialect.padded,
        strict=name is not None,
    )
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{name}, line {line}: a quote opens a field but does not close it, so the file is cut "
            'off or wrongly quoted. Close the quote, and double any quote inside a field ("").'
        ) from None
