"""What may be known at one time, and how old it is."""

from typing import NamedTuple

import numpy as np

from kenner.graph.facts import as_facts
from kenner.graph.graph import Graph
from kenner.graph.timeline import Timeline, earlier
from kenner.graph.times import facts_of
from kenner.graph.wording import Reason, clause, listing
from kenner.support.parallel import inner, kernel

CITED = 3  # of the times that a fact has happened
HALF_LIVES = (1, 5, 25, 250)  # in the graph's unit of time
_RATES = (np.log(2) / np.array(HALF_LIVES)).astype(np.float32)


class Past(NamedTuple):
    timeline: Timeline
    end: int  # only events before this time are known; at most `now`
    now: int  # the time asked about
    unit: float

    @property
    def last_known(self) -> int:
        """The time of the latest known event; just before `end` if there is none."""
        count = np.searchsorted(self.timeline.time, self.end)
        return int(self.timeline.time[count - 1]) if count else self.end - 1


def decayed_names(name: str) -> tuple[str, ...]:
    return tuple(f"{name}_{half_life}" for half_life in HALF_LIVES)


def decayed(past: Past, edges: np.ndarray | slice) -> np.ndarray:
    """(half-lives, edges): what is left of each edge by now."""
    ages = ((past.now - past.timeline.time[edges]) / past.unit).astype(np.float32)
    return np.exp(np.maximum(-_RATES[:, None] * ages, -60))


@kernel
def latest(past: Past, entity: int, most: int) -> np.ndarray:
    """The entity's last known edges, oldest first."""
    line = past.timeline
    edges = earlier(line.time, line.first_of_entity, line.by_entity, entity, past.end)
    return edges[max(len(edges) - most, 0) :]


@inner
def age_of(past: Past, edge: int) -> np.float32:
    return np.float32((past.now - past.timeline.time[edge]) / past.unit)


@inner
def fade(age: np.float32, out: np.ndarray) -> None:
    """What is left after `age`, at each half-life."""
    for i in range(len(_RATES)):
        out[i] = np.exp(max(-_RATES[i] * age, np.float32(-60)))


def cite_events(graph: Graph, events: np.ndarray) -> list[list[str]]:
    """(source, directed relation, target, time) rows as [head, relation, tail, time]."""
    named = graph.name(as_facts(facts_of(events))).with_columns(graph.time_texts(events[:, 3]))
    return [list(row) for row in named.unique(maintain_order=True).rows()]


def event_text(graph: Graph, event: np.ndarray) -> str:
    return f"{clause(graph, *event[:3].tolist())} ({graph.time_text(event[3])})"


def repeat_reasons(
    graph: Graph, past: Past, entity: int, directed: int, answer: int
) -> list[Reason]:
    """That the fact has happened before, if it has."""
    line = past.timeline
    edges = line.of_entity(entity, past.end)
    edges = edges[(line.directed[edges] == directed) & (line.target[edges] == answer)]
    if not len(edges):
        return []
    events = line.events(edges[::-1][:CITED])
    times = listing([graph.time_text(time) for time in events[:, 3].tolist()])
    often = "once before:" if len(edges) == 1 else f"{len(edges):,} times before, most recently"
    text = f'"{clause(graph, entity, directed, answer)}" happened {often} {times}.'
    return [Reason("repeat", text, cite_events(graph, events), support=len(edges))]
