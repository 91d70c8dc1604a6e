"""The type and the flag of each of the `ReadOptions`."""

from pathlib import Path
from typing import Any

from typer import Option

READING: dict[str, tuple[Any, Any]] = {
    **{
        role: (str | None, Option(f"--{role}-column", help=f"The {role}'s column: name or number."))
        for role in ("head", "relation", "tail", "time")
    },
    "weight": (str | None, Option("--weight-column", help="Of weights or ratings, or none.")),
    "truth": (str | None, Option("--truth-column", help="Of 1 for true and 0 for false, or none.")),
    "separate_ids": (
        bool | None,
        Option("--separate-ids/--shared-ids", help="Whether head 1 and tail 1 are two entities."),
    ),
    "no_time": (bool, Option("--no-time", help="Leave any time column unread.")),
    "date_order": (str | None, Option("--date-order", help="Of 01/02/03: dmy, mdy or ymd.")),
    "separator": (str | None, Option("--separator", help="Between fields: a character, or tab.")),
    "header": (bool | None, Option("--header/--no-header", help="Whether columns have names.")),
    "sheet": (str | None, Option("--sheet", help="A workbook's sheet: name or number.")),
    "format": (str | None, Option("--format", help="Read as this format, such as csv or ttl.")),
    "skip_bad_rows": (bool, Option("--skip-bad-rows", help="Leave out rows that lack a field.")),
    "encoding": (str | None, Option("--encoding", help="Of text files, such as cp1252. Detected.")),
    "undirected": (bool, Option("--undirected", help="Every fact holds both ways.")),
    "mapping": (Path | None, Option("--mapping", help="How tables become facts; see `inspect`.")),
}
