"""Facts and rules in the words that people read."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from kenner.graph.facts import as_facts
from kenner.graph.graph import Graph

Edge = tuple[int, int, int]  # source, directed relation, target


def cite(graph: Graph, edges: Sequence[Edge]) -> list[list[str]]:
    """The distinct facts that `edges` walk, by id."""
    facts = dict.fromkeys(map(tuple, as_facts(np.array(edges, np.int32).reshape(-1, 3)).tolist()))
    entities, relations = graph.entities.ids, graph.relations.ids
    return [[entities[head], relations[relation], entities[tail]] for head, relation, tail in facts]


def clause(graph: Graph, source: int | str, directed: int, target: int | str) -> str:
    """One edge read in its relation's own direction. An end may be a variable's name."""
    ends = [end if isinstance(end, str) else label(graph, end) for end in (source, target)]
    head, tail = reversed(ends) if directed & 1 else ends
    return f"{head} {graph.relations.shown[int(directed) // 2]} {tail}"


def label(graph: Graph, entity: int) -> str:
    return str(graph.entities.shown[int(entity)])


def listing(items: Sequence[str]) -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"


def rule_text(graph: Graph, head: int, body: Sequence[int]) -> str:
    """Such as "X lies_in Y if X borders A and A lies_in Y"."""
    hops = [directed for directed in body if directed >= 0]
    variables = ["X", *"ABCDE"[: len(hops) - 1], "Y"]
    conditions = [clause(graph, variables[i], hop, variables[i + 1]) for i, hop in enumerate(hops)]
    return f"{clause(graph, 'X', head, 'Y')} if {listing(conditions)}"


def rule_record(
    rule: str, support: int, cases: int, confidence: float, *, verb: str = "held", such_as: str = ""
) -> str:
    """The sentence that says how often a rule was right."""
    counts = f"{support:,} of {cases:,} cases" + (such_as and f", such as {such_as}")
    return f'The rule "{rule}" {verb} in {counts} (confidence {confidence:.2f}).'


@dataclass(frozen=True)
class Reason:
    """One sentence about a fact, and the stored facts that it rests on."""

    kind: str
    text: str
    # Each is [head, relation, tail] by id, then any time.
    facts: list[list[str]] = field(default_factory=list)
    confidence: float | None = None
    support: int | None = None
