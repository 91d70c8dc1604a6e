"""A rule and one of its groundings, as a reason."""

from collections.abc import Sequence

from kenner.graph.graph import Graph
from kenner.graph.wording import Reason, cite, clause, listing, rule_record, rule_text
from kenner.rules.book import RuleBook


def rule_reason(graph: Graph, book: RuleBook, rule: int, visited: Sequence[int]) -> Reason:
    """For a rule whose body leads through the entities `visited`."""
    confidence, support = float(book.confidence[rule]), int(book.support[rule])
    body = book.body[rule, : book.length[rule]].tolist()
    edges = [(visited[i], along, visited[i + 1]) for i, along in enumerate(body)]
    stated = rule_text(graph, book.head[rule], body)
    record = rule_record(stated, support, book.predictions[rule], confidence)
    text = f"{listing([clause(graph, *edge) for edge in edges])}. {record}"
    return Reason("rule", text, cite(graph, edges), confidence, support)
