"""The type and the flag of each of the `ReadOptions`."""

from pathlib import Path
from typing import Any

from typer import Option

READING: dict[str, tuple[Any, Any]] = {
    **{
        role: (
            str | None,
            Option(f"--{role}-column", help=f"The name or number of the {role} column."),
        )
        for role in ("head", "relation", "tail", "time")
    },
    "weight": (
        str | None,
        Option("--weight-column", help="The column of weights or ratings, or `none`."),
    ),
    "truth": (
        str | None,
        Option("--truth-column", help="The column that says which rows are true, or `none`."),
    ),
    "separate_ids": (
        bool | None,
        Option(
            "--separate-ids/--shared-ids",
            help="Whether the same id as head and as tail means two entities. Default: detected.",
        ),
    ),
    "no_time": (bool, Option("--no-time", help="Ignore any time column.")),
    "date_order": (
        str | None,
        Option("--date-order", help="How to read a date such as 01/02/03: dmy, mdy or ymd."),
    ),
    "separator": (
        str | None,
        Option("--separator", help="One character, or tab, comma, semicolon, bar or space."),
    ),
    "header": (
        bool | None,
        Option(
            "--header/--no-header",
            help="Whether the first row names the columns. Default: detected.",
        ),
    ),
    "sheet": (str | None, Option("--sheet", help="The name or number of a workbook's sheet.")),
    "format": (
        str | None,
        Option(
            "--format",
            help="Read as this format, such as csv or turtle, whatever the file's extension.",
        ),
    ),
    "skip_bad_rows": (
        bool,
        Option(
            "--skip-bad-rows",
            help="Leave out and count the rows that have too few or too many fields.",
        ),
    ),
    "encoding": (
        str | None,
        Option("--encoding", help="The encoding of text files, such as cp1252. Default: detected."),
    ),
    "undirected": (
        bool,
        Option("--undirected", help="Read every fact as holding in both directions."),
    ),
    "mapping": (
        Path | None,
        Option(
            "--mapping",
            help="How relational tables become facts, in the TOML that `kenner inspect` prints.",
        ),
    ),
}
