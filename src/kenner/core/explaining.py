"""Reasons for facts and answers, from any method that gives them."""

from dataclasses import replace

import numpy as np

from kenner.core.contract import Answerer, Explains, capable
from kenner.graph.checking.checker import Checker
from kenner.graph.checking.wording import Wording
from kenner.graph.constraint import ONTOLOGY, SHAPES
from kenner.graph.facts import as_facts
from kenner.graph.graph import Graph
from kenner.graph.patterns import MOSTLY
from kenner.graph.wording import Reason, cite, clause

_BROKEN = {SHAPES: "It breaks one of your shapes", ONTOLOGY: "It breaks an axiom of the ontology"}


def explain_edges(
    method: Answerer, edges: np.ndarray
) -> list[tuple[list[Reason], dict[str, float]]]:
    """For each (asked entity, directed relation, answer): its reasons, and the sources' shares."""
    graph = method.graph
    explainer: Explains = capable(method, Explains)
    true, false = graph.status(as_facts(edges))
    open_shares = iter(explainer.source_shares(edges[~true & ~false]))
    explained, breaches = [], _given_reasons(graph, as_facts(edges))
    for edge, is_true, is_false, broken in zip(edges, true, false, breaches, strict=True):
        statement, shares = clause(graph, *edge), {}
        if is_false:
            reasons = [Reason("false", f'"{statement}" is known to be false.')]
        elif is_true:
            stored = Reason("stored", f'"{statement}" is in the graph.', cite(graph, [edge]))
            reasons = [stored, *counted(explainer.reasons(edge))]
        else:
            shares = dict(sorted(next(open_shares).items(), key=lambda item: -item[1]))
            reasons = explainer.reasons(edge) + [_shares_reason(shares)] * bool(shares)
        explained.append((reasons + broken if is_true or is_false else broken + reasons, shares))
    return explained


def explain_facts(
    method: Answerer, facts: np.ndarray
) -> list[tuple[list[Reason], dict[str, float]]]:
    return explain_edges(method, method.edges(facts))


def _given_reasons(graph: Graph, facts: np.ndarray) -> list[list[Reason]]:
    """The user's constraints that each fact breaks, or else that its twin does."""
    reasons = breach_reasons(graph, graph.checker, facts)
    if not graph.constraints or graph.time_kind:
        return reasons
    of_twins = breach_reasons(graph, graph.checker, graph.patterns.twins(facts, MOSTLY))
    return [
        own or [replace(one, text=one.text.replace("It", "Its twin", 1)) for one in other]
        for own, other in zip(reasons, of_twins, strict=True)
    ]


def breach_reasons(graph: Graph, checker: Checker, facts: np.ndarray) -> list[list[Reason]]:
    """For each fact, the constraints that it breaks, or would break."""
    reasons: list[list[Reason]] = [[] for _ in facts]
    if not len((breaches := checker.breaches(facts)).row):
        return reasons
    wording = Wording(checker.statements)
    for row, number in zip(*breaches, strict=True):
        check = checker.checks[number]
        own, kept = check.constraint, check.cases - len(check.violations)
        detail, cited = wording.breach(check, facts[row])
        lead = (
            _BROKEN.get(own.source) or f"It breaks what holds in {kept:,} of {check.cases:,} cases"
        )
        text = f"{lead}: {wording.sentence(own)} {detail}".strip()
        reasons[row].append(Reason("constraint", text, [*map(list, graph.name(cited).rows())]))
    return reasons


def counted(reasons: list[Reason]) -> list[Reason]:
    """For a stored fact only counted patterns mean anything: vectors have memorised it."""
    return [reason for reason in reasons if reason.confidence is not None]


def _shares_reason(shares: dict[str, float]) -> Reason:
    parts = [f"{source} {share:+.0%}" for source, share in shares.items() if abs(share) >= 0.005]
    return Reason("shares", f"Shares of the score: {', '.join(parts) or 'none stands out'}.")
