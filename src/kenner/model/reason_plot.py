"""An explanation as a picture: the facts that it rests on, from the head to the tail."""

import textwrap
from collections import deque
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from kenner.graph.facts import as_facts
from kenner.graph.times import facts_of
from kenner.model.contract import Answerer, HasSubgraph
from kenner.model.explaining import Explanation
from kenner.model.plots import drawing, shortened
from kenner.support.files import PathLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FURTHER_EDGES, _LINES_A_LABEL = 8, 3
Place = tuple[float, float]


class _Link(NamedTuple):
    head: int
    tail: int
    text: str
    cited: bool


def plot_reasons(method: Answerer, explanation: Explanation, path: PathLike) -> None:
    """Cited facts are dark. If the method reasoned over a subgraph, its strongest others are pale."""
    graph = method.graph
    asked = [explanation.head, explanation.relation, explanation.tail]
    cited = [
        fact for reason in explanation.reasons if reason.kind != "stored" for fact in reason.facts
    ]
    named = pl.DataFrame([fact[:3] for fact in [asked, *cited]], list(graph.roles), orient="row")
    (head, relation, tail), *facts = graph.number(named).tolist()
    rows = {(*fact, *given[3:]): True for fact, given in zip(facts, cited, strict=True)}
    if isinstance(method, HasSubgraph):
        events, weights = method.subgraph(np.array([head, 2 * relation, tail], np.int32))
        events = events[np.argsort(-weights, kind="stable")[: len(rows) + _FURTHER_EDGES]]
        for fact, time in zip(
            as_facts(facts_of(events)).tolist(), graph.time_texts(events[:, 3]), strict=True
        ):
            rows.setdefault((*fact, time), False)
    links = [
        _Link(
            own[0],
            own[2],
            ", ".join([shortened(graph.relations.shown[own[1]]), *own[3:]]),
            is_cited,
        )
        for own, is_cited in rows.items()
    ]
    places = _layout(head, tail, links)
    columns, height = (
        max(x for x, _ in places.values()) + 1,
        max(abs(y) for _, y in places.values()),
    )
    with drawing(path, max(3.6 * columns, 8), 3.4 + 2.0 * height) as figure:
        axes = figure.subplots()
        for ends in dict.fromkeys(
            (link.head, link.tail) for link in links if link.head != link.tail
        ):
            own = [link for link in links if (link.head, link.tail) == ends]
            lines = [link.text for link in own]
            if len(lines) > _LINES_A_LABEL:
                lines[_LINES_A_LABEL - 1 :] = [f"and {len(lines) - _LINES_A_LABEL + 1} more"]
            colour = "0.15" if any(link.cited for link in own) else "0.6"
            start, end = (places[entity] for entity in ends)
            is_paired = any((link.tail, link.head) == ends for link in links)
            bend = 0.22 * (is_paired or start[0] == end[0] or abs(start[0] - end[0]) > 1)
            _arrow(axes, start, end, "\n".join(lines), colour, "-", bend)
        chance = "" if explanation.probability is None else f": {explanation.probability:.2f}"
        text = ", ".join(
            filter(None, [shortened(graph.relations.shown[relation]), explanation.time])
        )
        arch = -2 * (height + 0.9) / max(columns - 1, 1)
        if head != tail:
            _arrow(
                axes,
                places[head],
                places[tail],
                text + chance,
                "C1",
                "-" if explanation.known else "--",
                arch,
            )
        for entity, place in places.items():
            box = {
                "boxstyle": "round,pad=0.4",
                "fc": "#fde3c8" if entity in (head, tail) else "#e3edf7",
                "ec": "0.4",
            }
            name = textwrap.fill(shortened(graph.entities.shown[entity], 54), 18)
            axes.text(*place, name, ha="center", va="center", fontsize=9, bbox=box)
        axes.set(xlim=(-0.3, columns - 0.7), ylim=(-height - 0.6, height + 1.2))
        axes.axis("off")


def _layout(head: int, tail: int, links: list[_Link]) -> dict[int, Place]:
    """Columns by the distance from the head, with the tail alone in the last."""
    pairs = [(a, b) for link in links for a, b in ((link.head, link.tail), (link.tail, link.head))]
    column, queue = {head: 0}, deque([head])
    while queue:
        here = queue.popleft()
        for other in (b for a, b in pairs if a == here and b not in column and b != tail):
            column[other] = column[here] + 1
            queue.append(other)
    column |= {a: 1 for a, _ in pairs if a not in column and a != tail}
    column.setdefault(tail, max(column.values()) + 1)
    places = {}
    for x in set(column.values()):
        own = [entity for entity, place in column.items() if place == x]
        places |= {entity: (float(x), (len(own) - 1) / 2 - i) for i, entity in enumerate(own)}
    return places


def _arrow(
    axes: "Axes", start: Place, end: Place, text: str, colour: str, style: str, bend: float
) -> None:
    """A curve, in the coordinates of the data, whose middle is pushed aside by `bend` / 2."""
    a, b = np.array(start), np.array(end)
    control = (a + b) / 2 + bend * np.array([b[1] - a[1], a[0] - b[0]])
    t = np.linspace(0, 1, 41)[:, None]
    curve = (1 - t) ** 2 * a + 2 * t * (1 - t) * control + t**2 * b
    axes.plot(*curve.T, style, color=colour, linewidth=1.2, zorder=1)
    head = {"arrowstyle": "-|>", "color": colour, "mutation_scale": 16, "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", curve[31], curve[30], arrowprops=head)
    box = {"fc": "white", "ec": "none", "pad": 1.5}
    axes.text(*curve[20], text, color=colour, ha="center", va="center", fontsize=7.5, bbox=box)
