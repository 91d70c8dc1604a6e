"""Printing results for people, and as JSON. Users' text is shown as text, never obeyed."""

import json
import logging
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import kenner

if TYPE_CHECKING:
    import polars as pl

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_FACTS_SHOWN = 3
FACT_COLUMNS = {"head_label": "head", "relation_label": "relation", "tail_label": "tail"}


class NoticeHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # sys.stderr is looked up each time, because progress bars replace it while they run.
        print(f"Note: {printable(record.getMessage())}", file=sys.stderr)


def printable(text: str) -> str:
    """With the characters that would steer a terminal spelt out."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def say(text: str = "") -> None:
    encoding = sys.stdout.encoding or "utf-8"  # None where a caller collects the text
    print(printable(text).encode(encoding, "backslashreplace").decode(encoding))


def json_lines(records: Iterable[Mapping[str, Any]]) -> None:
    for record in records:
        # Only a row that went wrong has an `error` key, and only a dated one a `time`.
        kept = {
            key: value
            for key, value in record.items()
            if key not in ("error", "time") or value is not None
        }
        print(json.dumps(kept, allow_nan=False))
    sys.stdout.flush()


def check_output(path: Path | None, kind: str) -> None:
    if path is not None:
        from kenner.api import files

        files.check_output(path, kind)


def figures(record: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        json_lines([record])
    else:
        table(list(record), [list(record.values())])


def outcome(record: Mapping[str, Any], as_json: bool, *lines: str) -> None:
    """What a command did: one record for programs, or these lines for people."""
    if as_json:
        json_lines([record])
    else:
        say("\n".join(lines))


def first_facts(graph: "kenner.Graph") -> None:
    """Three facts as they were understood, from which a misreading is plain at once."""
    from kenner.api.examples import example_facts

    if (examples := example_facts(graph, _FACTS_SHOWN)).is_empty():
        return
    say("Facts as they were read:\n")
    table(examples.columns, examples.rows())
    say()
    sys.stdout.flush()


def deliver(
    frame: "pl.DataFrame",
    columns: Mapping[str, str],
    as_json: bool,
    output: Path | None,
    **writing: Any,
) -> None:
    """Send a result where the user asked. `columns` are those that people see, with headings."""
    if output is not None:
        written = kenner.write(frame, output, **writing)
        print(f"Rows written to {printable(str(output))}: {written:,}", file=sys.stderr)
    if as_json:
        json_lines(frame.iter_rows(named=True))
    elif output is None:
        results(frame, columns)


def results(frame: "pl.DataFrame", columns: Mapping[str, str]) -> None:
    """A table, then any reasons under the number of their row."""
    if frame.is_empty():
        say("Nothing found.")
        return
    shown = frame.select(list(columns))
    if "reasons" not in frame.columns:
        table(list(columns.values()), shown.rows())
        return
    table(["#", *columns.values()], shown.with_row_index(offset=1).rows())
    for number, row in enumerate(frame["reasons"].to_list(), 1):
        say()
        reasons([reason["text"] for reason in row], f"{number}.")


def paragraph(text: str) -> None:
    width = min(shutil.get_terminal_size().columns, 100)
    say(textwrap.fill(text, width, break_on_hyphens=False) if sys.stdout.isatty() else text)


def reasons(texts: Sequence[str], lead: str = "") -> None:
    width = min(shutil.get_terminal_size((100, 24)).columns, 110)
    for number, text in enumerate(texts):
        first = f"{'' if number else lead:>4} - "
        wrapping = {"break_long_words": False, "break_on_hyphens": False}
        say(textwrap.fill(text, width, initial_indent=first, subsequent_indent=" " * 7, **wrapping))  # type: ignore[arg-type]


def table(headings: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    from kenner.cli import tables

    numeric = [any(type(row[n]) in (int, float) for row in rows) for n in range(len(headings))]
    texts = [list(map(cell, row)) for row in rows]
    encoding = sys.stdout.encoding or "utf-8"  # None where a caller collects the text
    for line in tables.lines(list(map(printable, headings)), texts, numeric):
        print(line.encode(encoding, "replace").decode(encoding))


def cell(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, float):
        return f"{value:.1e}" if 0 < abs(value) < 0.001 else f"{value:,.3f}"
    return f"{value:,}" if isinstance(value, int) else printable(value)
