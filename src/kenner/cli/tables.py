"""Laying out a table of text in columns."""

import sys
from collections.abc import Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

Row = Sequence[str]


def lines(headings: Row, rows: Sequence[Row], numeric: Sequence[bool]) -> list[str]:
    """Rich is a hundred times slower, so it draws the rows only if they need folding."""
    # Piped output is never folded, so that a row stays one line.
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    gap = f" {box.SIMPLE_HEAD.substitute(console.options).mid_vertical} "
    columns = list(zip(headings, *rows, strict=True))
    widths = [max(map(cell_len, column)) for column in columns]
    is_plain = all(text.isprintable() for column in columns for text in column)
    if not is_plain or sum(widths) + len(gap) * (len(widths) - 1) > console.width:
        return drawn(console, headings, rows, numeric)
    padded = [
        [_padded(text, width, to_right) for text in column[1:]]
        for column, width, to_right in zip(columns, widths, numeric, strict=True)
    ]
    top = drawn(console, headings, [["-" * width for width in widths]], numeric)[:-1]
    return top + [gap.join(row).rstrip() for row in zip(*padded, strict=True)]


def drawn(
    console: Console, headings: Row, rows: Sequence[Row], numeric: Sequence[bool]
) -> list[str]:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading, to_right in zip(headings, numeric, strict=True):
        grid.add_column(Text(heading), justify="right" if to_right else "left", overflow="fold")
    for row in rows:
        grid.add_row(*map(Text, row))
    with console.capture() as captured:
        console.print(grid)
    return [line.rstrip() for line in captured.get().splitlines()]


def _padded(text: str, width: int, to_right: bool) -> str:
    text = text.rstrip()
    spaces = " " * (width - cell_len(text))
    return spaces + text if to_right else text + spaces
