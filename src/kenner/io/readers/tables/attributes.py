"""Deciding whether an attribute holds numbers, dates or text."""

import polars as pl

from kenner.io.readers.part import counted
from kenner.io.readers.tables.dates import days

_PLACEHOLDER = r"(?i)^(n/?a|nan|null|none|unknown|-|\?|\\N|#N/A|#[A-Z/0]+[!?])$"
_SHARE_NEEDED = 0.6  # of an attribute's values, for it to be a number or a date
_SCREENED_VALUES = 200
_TEXT = pl.col("value").str.normalize("NFKC").str.strip_chars()


def _number(decimal_mark: str, group_marks: str) -> pl.Expr:
    bare = _TEXT.str.replace_all(r"^[$€£¥]\s*|\s*[$€£¥%]$", "").str.replace("\u2212", "-")
    whole = rf"(\d+|[1-9]\d{{0,2}}([{group_marks}]\d{{3}})+)"
    shape = rf"^[+-]?({whole}([{decimal_mark}]\d*)?|[{decimal_mark}]\d+)([eE][+-]?\d+)?$"
    plain = bare.str.replace_all(f"[{group_marks}]", "").str.replace(",", ".")
    number = plain.cast(pl.Float64, strict=False)
    return pl.when(bare.str.contains(shape) & number.is_finite()).then(number)


_SPACES = " '\u2019"
# Each kind has two rival spellings. The one that fits more of an attribute's values counts.
_SPELLINGS = {
    "number": (_number(".", "," + _SPACES), _number(",", "." + _SPACES)),
    "date": (days(_TEXT, "dmy"), days(_TEXT, "mdy")),
}


def as_numbers(texts: pl.Series) -> pl.Series:
    """In the spelling that fits more of them; null for other text."""
    usual, rival = _SPELLINGS["number"]
    return max(texts.to_frame("value").select(usual=usual, rival=rival), key=pl.Series.count)


def with_kinds(attributes: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Fill in `kind` and `number`, and say what was doubtful. A declared `kind` is a hint."""
    typed, notices = [attributes.clear()], []
    for (name,), rows in attributes.group_by("attribute", maintain_order=True):
        rows, doubts = _with_kind(rows)
        typed.append(rows)
        notices += [f"Attribute {name!r}: {doubt}." for doubt in doubts]
    return pl.concat(typed), notices


def _with_kind(rows: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    as_text = rows.with_columns(kind=pl.lit("text"))
    given = rows.filter(~_TEXT.str.contains(_PLACEHOLDER))
    declared = set(given["kind"])
    for kind in _possible_kinds(given, declared):
        usual, rival = given.select(usual=_SPELLINGS[kind][0], rival=_SPELLINGS[kind][1])
        numbers = max(usual, rival, key=pl.Series.count)
        if numbers.count() < (1 if kind in declared else _SHARE_NEEDED * given.height):
            continue
        doubts = []
        if usual.count() == rival.count() and not usual.equals(rival) and declared != {"number"}:
            unclear = usual.ne_missing(rival).arg_true()[0]
            value, number = given["value"][unclear], usual[unclear]
            if kind == "number":
                doubts.append(
                    f"{value!r} was read as {'text' if number is None else number}. If the comma "
                    "is your decimal mark, write decimal points and no thousands separators"
                )
            elif "." not in value[:6]:  # dates with dots have the day first
                return as_text, [
                    f"in {value!r} the day or the month could come first, so it was read as text. "
                    "Write dates as YYYY-MM-DD"
                ]
        if others := numbers.null_count():
            doubts.append(
                f"read as {kind}s, with {counted(others, 'value')} kept as text, such as "
                f"{given['value'].filter(numbers.is_null())[0]!r:.60}"
            )
        kinds = pl.when(numbers.is_null()).then(pl.lit("text")).otherwise(pl.lit(kind))
        return given.with_columns(kind=kinds, number=numbers), doubts
    return as_text, []


def _possible_kinds(rows: pl.DataFrame, declared: set[str | None]) -> list[str]:
    if kinds := [kind for kind in _SPELLINGS if kind in declared]:
        return kinds
    screened = rows["value"].gather_every(rows.height // _SCREENED_VALUES + 1)
    if 2 * screened.str.contains(r"\d").sum() <= len(screened):
        return []
    is_code = rows.select(_TEXT.str.contains(r"^0\d+$").any()).item()  # postcodes and the like
    return ["date"] if is_code or declared == {"text"} else ["number", "date"]
