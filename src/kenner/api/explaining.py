"""The reasons for one fact, in the user's names."""

from dataclasses import replace

import numpy as np

from kenner.api import dated, scoring
from kenner.api.results import Explanation, labels_of
from kenner.core.beliefs import Beliefs
from kenner.core.contract import Explains, HasSubgraph, Method
from kenner.core.explaining import explain_facts
from kenner.graph.graph import Graph
from kenner.graph.past import cite_events
from kenner.support.files import PathLike

_FURTHER_EDGES = 8


def explain(
    beliefs: Beliefs,
    names: tuple[object, ...],
    given: dated.Time,
    need_reasons: bool = True,
) -> Explanation:
    """Without `need_reasons`, a method that cannot give them gives only the probability."""
    graph, fact = beliefs.graph, find_fact(beliefs.graph, names)
    beliefs = dated.beliefs_at(beliefs, time := dated.time_of(beliefs.method, given))
    answerer = beliefs.method
    why = need_reasons or isinstance(answerer, Explains)
    reasons, shares = explain_facts(answerer, fact)[0] if why else ([], {})
    (scored,) = scoring.score(beliefs, graph.name(fact), False)
    row = dated.stamped(graph, scored, time).row(0, named=True)
    head, relation, tail = ids = [row[role] for role in graph.roles]
    labels = labels_of(graph, [ids, *(cited for reason in reasons for cited in reason.facts)])
    chance, known = row["probability"], row["known"]
    return Explanation(
        head, relation, tail, chance, known, reasons, shares, row.get("time"), labels
    )


def plot(method: Method, explanation: Explanation, path: PathLike) -> None:
    """With the strongest other edges of the subgraph that a method reasoned over, if it has one."""
    answerer = dated.at(method, dated.time_of(method, explanation.time, quietly=True))
    graph, cited, further = answerer.graph, explanation.cited, []
    if isinstance(answerer, HasSubgraph):
        ((head, relation, tail),) = find_fact(graph, tuple(explanation.fact[:3])).tolist()
        events, weights = answerer.subgraph(np.array([head, 2 * relation, tail]))
        strongest = cite_events(graph, events[np.argsort(-weights, kind="stable")])
        further = [row for row in strongest if row not in cited][:_FURTHER_EDGES]
    labels = labels_of(graph, [explanation.fact, *cited, *further])
    replace(explanation, labels=labels).plot(path, further)


def find_fact(graph: Graph, names: tuple[object, ...]) -> np.ndarray:
    """(1, 3) numbers of a head, a relation and a tail. An unknown name is an error."""
    given = zip(graph.roles.values(), names, strict=True)
    return np.array([[known.find(name) for known, name in given]], np.int32)
