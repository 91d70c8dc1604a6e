"""The apostrophe that keeps a spreadsheet from running a cell of a CSV or TSV file."""

import polars as pl

# Text that looks guarded already gets a further apostrophe, so that reading undoes it exactly.
_GUARDED = r"'*[=+\-@\t\r]"


def guarded(text: pl.Expr) -> pl.Expr:
    return text.str.replace(f"^({_GUARDED})", "'$1")


def unguarded(text: pl.Expr) -> pl.Expr:
    """The inverse of `guarded`. A name such as `'s-Hertogenbosch` passes both unchanged."""
    return text.str.replace(f"^'({_GUARDED})", "$1")
