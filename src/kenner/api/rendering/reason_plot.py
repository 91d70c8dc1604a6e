"""An explanation as a picture: the facts that it rests on, from the head to the tail."""

import textwrap
from collections import deque
from collections.abc import Mapping, Sequence
from io import BytesIO
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kenner.api.rendering.plots import drawing, shortened
from kenner.support.files import PathLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LINES_A_LABEL = 3
Place = tuple[float, float]


class _Link(NamedTuple):
    head: str
    tail: str
    text: str
    cited: bool


def plot_reasons(
    asked: list[str],
    probability: float | None,
    known: bool,
    cited: Sequence[list[str]],
    further: Sequence[list[str]],
    labels: Mapping[str, Mapping[str, str]],
    path: PathLike | BytesIO,
) -> None:
    """Cited facts are dark, and further ones pale. A fact is three ids, and perhaps a time."""
    entities, relations = labels.get("entities", {}), labels.get("relations", {})
    (fact,) = _links([asked], relations, cited=True)
    links = _links(cited, relations, cited=True) + _links(further, relations, cited=False)
    places = _layout(fact.head, fact.tail, links)
    width, height = np.abs(np.array([*places.values()])).max(axis=0).tolist()
    with drawing(path, max(3.6 * (width + 1), 8), 3.4 + 2.0 * height) as figure:
        axes = figure.subplots()
        _draw_links(axes, links, places)
        if fact.head != fact.tail:
            chance = "" if probability is None else f": {probability:.2g}"
            style, arch = "-" if known else "--", -2 * (height + 0.9) / width
            start, end = places[fact.head], places[fact.tail]
            _arrow(axes, start, end, fact.text + chance, "C1", style, arch)
        for entity, (x, y) in places.items():
            colour = "#fde3c8" if entity in (fact.head, fact.tail) else "#e3edf7"
            box = {"boxstyle": "round,pad=0.4", "fc": colour, "ec": "0.4"}
            name = textwrap.fill(shortened(entities.get(entity, entity), 54), 18)
            axes.text(x, y, name, ha="center", va="center", fontsize=9, bbox=box)
        axes.set(xlim=(-0.3, width + 0.3), ylim=(-height - 0.6, height + 1.2))
        axes.axis("off")


def _links(facts: Sequence[list[str]], labels: Mapping[str, str], *, cited: bool) -> list[_Link]:
    return [
        _Link(head, tail, ", ".join([shortened(labels.get(relation, relation)), *time]), cited)
        for head, relation, tail, *time in dict.fromkeys(map(tuple, facts))
    ]


def _draw_links(axes: "Axes", links: list[_Link], places: dict[str, Place]) -> None:
    """One arrow for all the links from one entity to another."""
    for ends in dict.fromkeys((link.head, link.tail) for link in links if link.head != link.tail):
        own = [link for link in links if (link.head, link.tail) == ends]
        lines = [link.text for link in own]
        if len(lines) > _LINES_A_LABEL:
            lines[_LINES_A_LABEL - 1 :] = [f"and {len(lines) - _LINES_A_LABEL + 1} more"]
        colour = "0.15" if any(link.cited for link in own) else "0.6"
        start, end = (places[entity] for entity in ends)
        is_paired = any((link.tail, link.head) == ends for link in links)
        bend = 0.22 * (is_paired or abs(start[0] - end[0]) != 1)
        _arrow(axes, start, end, "\n".join(lines), colour, "-", bend)


def _layout(head: str, tail: str, links: list[_Link]) -> dict[str, Place]:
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
    places: dict[str, Place] = {}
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
    x, y = curve[20]
    axes.text(x, y, text, color=colour, ha="center", va="center", fontsize=7.5, bbox=box)
