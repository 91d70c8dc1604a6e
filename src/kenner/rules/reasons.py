"""A rule and one of its groundings, as a reason."""

from collections.abc import Sequence

from kenner.graph.graph import Graph
from kenner.graph.wording import Reason, cite, clause, listing, rule_text
from kenner.rules.book import RuleBook


def rule_reason(graph: Graph, book: RuleBook, rule: int, visited: Sequence[int]) -> Reason:
    """For a rule whose body leads through the entities `visited`."""
    confidence, support = float(book.confidence[rule]), int(book.support[rule])
    body = book.body[rule, : book.length[rule]].tolist()
    edges = [(visited[i], along, visited[i + 1]) for i, along in enumerate(body)]
    text = (
        f"{listing([clause(graph, *edge) for edge in edges])}. "
        f'The rule "{rule_text(graph, book.head[rule], body)}" held in {support:,} of '
        f"{book.predictions[rule]:,} cases (confidence {confidence:.2f})."
    )
    return Reason("rule", text, cite(graph, edges), confidence, support)
