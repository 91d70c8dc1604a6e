"""Any table of results as a Polars frame with one plain value a cell."""

import json
from typing import Any

import polars as pl

from kenner.support.errors import OutputError

_REASON_SEPARATOR = " | "


def as_polars(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    if not hasattr(frame, "iloc") or frame.ndim != 2:
        raise OutputError(f"give a Polars or pandas data frame, not a {type(frame).__name__}.")
    if any(frame.index.names):  # as after `set_index("head")`
        frame = frame.reset_index(allow_duplicates=True)
    # `pl.from_pandas` needs PyArrow for any column of text.
    return pl.DataFrame(
        [
            pl.Series(str(name), own.astype(object).where(own.notna(), None).tolist(), strict=False)
            for name, own in frame.items()
        ]
    )


def flattened(frame: pl.DataFrame) -> pl.DataFrame:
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
