"""Results as a notebook shows them: tables, with pictures if the `plot` extra is there."""

import base64
from collections.abc import Callable, Iterable, Sequence
from html import escape
from importlib.util import find_spec
from io import BytesIO

from kenner.api.evaluating import Evaluation
from kenner.api.explaining import Explanation
from kenner.api.plots import plot_reliability
from kenner.api.predicting import Prediction
from kenner.api.reason_plot import draw_explanation


def explanation_html(found: Explanation) -> str:
    head, tail = (found.label("entities", end) for end in (found.head, found.tail))
    title = _title(head, found.label("relations", found.relation), tail, found.time)
    chance = "stored" if found.known else f"probability {_cell(found.probability)}"
    reasons = [(why.kind, why.text, why.confidence) for why in found.reasons]
    has_paths = any(why.facts for why in found.reasons if why.kind != "stored")
    return _block(
        f"<p>{title}: {chance}</p>",
        _picture(lambda file: draw_explanation(found, file), "The cited facts", 760) * has_paths,
        _table(["kind", "reason", "confidence"], reasons),
    )


def prediction_html(found: Prediction) -> str:
    title = f"<p>{_title(found.head or '?', found.relation, found.tail or '?', found.time)}</p>"
    if found.error:
        return _block(title, f"<p>{_cell(found.error)}</p>")
    rows = found.answers.to_dicts()
    for row in rows:
        if "reasons" in row:
            row["reasons"] = " ".join(reason["text"] for reason in row["reasons"])
    return _block(title, _table(found.answers.columns, (row.values() for row in rows)))


def evaluation_html(found: Evaluation) -> str:
    figures = {name: value for name, value in found.to_dict().items() if type(value) is not list}
    parts = [_table(list(figures), [figures.values()])]
    if (error := found.calibration_error) is not None:
        bins = found.reliability
        parts.append(_picture(lambda file: plot_reliability(bins, error, file), "Reliability", 400))
    return _block(*parts)


def _block(*parts: str) -> str:
    # These classes keep a name with dollar signs from being typeset as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _title(head: str, relation: str, tail: str, time: str | None) -> str:
    when = f" ({_cell(time)})" if time else ""
    return f"<b>{_cell(head)}</b> {_cell(relation)} <b>{_cell(tail)}</b>{when}"


def _table(headings: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    def line(tag: str, values: Iterable[object]) -> str:
        cells = (f'<{tag} style="text-align:left">{_cell(value)}</{tag}>' for value in values)
        return f"<tr>{''.join(cells)}</tr>"

    body = "".join(line("td", row) for row in rows)
    return f"<table><thead>{line('th', headings)}</thead><tbody>{body}</tbody></table>"


def _cell(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.3g}" if isinstance(value, float) and value < 100 else escape(str(value))


def _picture(draw: Callable[[BytesIO], None], description: str, width: int) -> str:
    if find_spec("matplotlib") is None:
        return ""
    draw(file := BytesIO())
    data = base64.b64encode(file.getvalue()).decode()
    return f'<img alt="{description}" width="{width}" src="data:image/png;base64,{data}">'
