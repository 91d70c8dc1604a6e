"""A rule and one of its groundings, as a reason."""

from collections.abc import Sequence

import numpy as np

from kenner.graph.graph import Graph
from kenner.graph.past import cite_events, event_text
from kenner.graph.wording import Reason, cite, clause, listing, rule_record, rule_text
from kenner.rules.book import RuleBook


def rule_reason(graph: Graph, book: RuleBook, rule: int, visited: Sequence[int]) -> Reason:
    """For a rule whose body leads through the entities `visited`."""
    body = book.body[rule, : book.length[rule]].tolist()
    edges = [(visited[i], along, visited[i + 1]) for i, along in enumerate(body)]
    clauses = [clause(graph, *edge) for edge in edges]
    return _reason(graph, book, rule, clauses, cite(graph, edges), "held")


def temporal_rule_reason(graph: Graph, book: RuleBook, rule: int, events: np.ndarray) -> Reason:
    clauses = [event_text(graph, event) for event in events]
    return _reason(graph, book, rule, clauses, cite_events(graph, events), "came true")


def _reason(
    graph: Graph, book: RuleBook, rule: int, clauses: list[str], facts: list[list[str]], verb: str
) -> Reason:
    confidence, support = float(book.confidence[rule]), int(book.support[rule])
    stated = rule_text(graph, book.head[rule], book.body[rule].tolist())
    record = rule_record(stated, support, book.predictions[rule], confidence, verb=verb)
    return Reason("rule", f"{listing(clauses)}. {record}", facts, confidence, support)
