"""What a notebook shows: tables, with pictures if the `plot` extra is there."""

import base64
from collections.abc import Callable, Iterable, Sequence
from html import escape
from importlib.util import find_spec
from io import BytesIO


def block(*parts: str) -> str:
    # These classes keep a name with dollar signs from being typeset as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def title(head: str, relation: str, tail: str, time: str | None) -> str:
    when = f" ({cell(time)})" if time else ""
    return f"<b>{cell(head)}</b> {cell(relation)} <b>{cell(tail)}</b>{when}"


def table(headings: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    def line(tag: str, values: Iterable[object]) -> str:
        cells = (f'<{tag} style="text-align:left">{cell(value)}</{tag}>' for value in values)
        return f"<tr>{''.join(cells)}</tr>"

    body = "".join(line("td", row) for row in rows)
    return f"<table><thead>{line('th', headings)}</thead><tbody>{body}</tbody></table>"


def cell(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.3g}" if isinstance(value, float) and value < 100 else escape(str(value))


def picture(draw: Callable[[BytesIO], None], description: str, width: int) -> str:
    if find_spec("matplotlib") is None:
        return ""
    draw(file := BytesIO())
    data = base64.b64encode(file.getvalue()).decode()
    return f'<img alt="{description}" width="{width}" src="data:image/png;base64,{data}">'
