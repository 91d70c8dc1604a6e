"""A period or a typical gap in words, with the counts that a reader can check."""

from collections.abc import Iterator

import numpy as np

from kenner.graph.graph import Graph
from kenner.graph.past import CITED, Past, cite_events
from kenner.graph.wording import Reason, clause
from kenner.methods.ensemble.sources.history.cycles import Cycle, Grain, Shape
from kenner.methods.ensemble.sources.history.rhythms import Rhythm
from kenner.methods.ensemble.sources.history.series import typical_gap

_TURNS = 12  # the latest are counted
_LEAST_POSTERIOR, _LEAST_LIFT, _FEWEST_HITS = 0.5, 1.25, 2
# From 1 January 1970, which is slot 0.
_WEEKDAYS = "Thursday Friday Saturday Sunday Monday Tuesday Wednesday".split()  # noqa: SIM905
_MONTHS = (  # noqa: SIM905
    "January February March April May June July August September October November December"
).split()


def period_reasons(
    graph: Graph, past: Past, rhythm: Rhythm, key: np.ndarray, edges: np.ndarray, asked: int | str
) -> list[Reason]:
    """For the series with this (1,) key, whose `edges` lead from an answer to who is `asked`."""
    line, numbers = past.timeline, rhythm.numbers(key)
    if not len(edges) or rhythm.outlook(past, numbers).log_lift[0] < np.log(_LEAST_LIFT):
        return []
    what = clause(graph, int(line.source[edges[0]]), int(line.directed[edges[0]]), asked)
    return [
        Reason(
            "period",
            f'"{what}" {text}.',
            cite_events(graph, line.events(cited[::-1][:CITED])),
            support=len(cited),
        )
        for text, cited in _accounts(graph, past, rhythm, numbers, edges)
    ]


def _accounts(
    graph: Graph, past: Past, rhythm: Rhythm, numbers: np.ndarray, edges: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    """For each grain that speaks for the series: what it says, and the edges that it counts."""
    times = past.timeline.time[edges]
    for verdict in rhythm.verdicts(past, numbers):
        speaks = verdict.posterior[:, 0] * (verdict.lifts[:, 0] >= _LEAST_LIFT)
        if speaks.sum() < _LEAST_POSTERIOR:
            continue
        grain, known = verdict.grain, verdict.known
        cycle, slots = rhythm.cycles[grain][speaks.argmax()], grain.slots(times)
        now = int(grain.slots(past.now))
        if cycle.shape is Shape.GAP:
            gap, _ = typical_gap(np.unique(slots[slots <= known]))
            last = graph.time_text(times[-1])
            yield f"happens about every {_duration(gap, grain)}, most recently {last}", edges
            continue
        earlier = np.arange(max(slots[0], known - int(4 * _TURNS * cycle.period)), known + 1)
        due = earlier[cycle.phases(earlier) == cycle.phases(now)][-_TURNS:]
        hits, on_time = int(np.isin(due, slots).sum()), np.isin(slots, due)
        if hits >= _FEWEST_HITS:
            turns = f"{'each' if hits == len(due) else hits} of the last {len(due)}"
            in_all = int(((slots >= due[0]) & (slots <= known)).sum())
            share = f"{on_time.sum():,} of its {in_all:,} times in that span"
            yield f"happened {_when(cycle, grain, now, turns)} ({share})", edges[on_time]


def _duration(slots: float, grain: Grain) -> str:
    for coarser in (Grain.DAY, Grain.HOUR):
        if grain in (Grain.MINUTE, Grain.HOUR) and slots * grain.length >= 3 * coarser.length:
            slots, grain = slots * grain.length / coarser.length, coarser
    return f"{slots:,.0f} {grain.name.lower()}s"


def _when(cycle: Cycle, grain: Grain, slot: int, turns: str) -> str:
    """`turns` is such as "11 of the last 12"."""
    phase = int(cycle.phases(slot))
    if cycle.shape is not Shape.FIXED:
        day = _day_of_month(cycle.shape, phase, _WEEKDAYS[slot % 7])
        return f"on the {day} of {turns} months" + " that have one" * (phase >= 28)
    match grain, int(cycle.period):
        case Grain.DAY, 7:
            return f"on {turns} {_WEEKDAYS[phase]}s"
        case Grain.DAY, 14:
            return f"on {turns} alternate {_WEEKDAYS[phase % 7]}s"
        case Grain.HOUR, 24:
            return f"between {phase:02}:00 and {phase + 1:02}:00 on {turns} days"
        case Grain.MINUTE, 60:
            return f"in minute {phase} of {turns} hours"
        case Grain.MONTH, 12:
            return f"in {_MONTHS[phase]} of {turns} years"
    return f"at this point of {turns} cycles of {cycle.period:.0f} {grain.name.lower()}s"


def _day_of_month(shape: Shape, phase: int, weekday: str) -> str:
    is_date = shape in (Shape.DATE, Shape.DATE_FROM_END)
    number = (phase if is_date else phase // 7) + 1
    suffix = {1: "st", 2: "nd", 3: "rd"}.get(number if number < 20 else number % 10, "th")
    if shape in (Shape.DATE, Shape.WEEKDAY):
        return f"{number}{suffix}" + f" {weekday}" * (not is_date)
    return f"{number}{suffix} " * (number > 1) + f"last {'day' if is_date else weekday}"
