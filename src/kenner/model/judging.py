"""Probabilities of single facts: given ones, likely missing ones, and suspect stored ones."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from kenner.evidence.source import Reason
from kenner.evidence.wording import clause
from kenner.graph.facts import both_ways, fully_named
from kenner.graph.graph import Graph
from kenner.model.contract import Answerer, Assessment, Audits, Explains, Suggests, capable
from kenner.model.explaining import counted, explain_facts
from kenner.model.predicting import best_first
from kenner.model.ranks import open_scores
from kenner.model.records import complaints, fact_table, reasons_column
from kenner.support.errors import InputError
from kenner.support.progress import notify

_ROWS_AT_ONCE = 8192


def count_missing(graph: Graph, share: float) -> float:
    if not 0 < share < np.inf:
        raise InputError(f"--missing must be a share above 0, such as 0.1, not {share}.")
    return share * max(len(graph.facts) + len(graph.valid), 1)


def assess(method: Answerer, facts: np.ndarray, missing: float) -> tuple[Assessment, np.ndarray]:
    """For any numbered facts, NaN where a name is unknown; and which are known to be true."""
    graph = method.graph
    named = fully_named(facts)
    true, false = np.zeros((2, len(facts)), bool)
    true[named], false[named] = graph.status(facts[named])
    result = Assessment(np.full(len(facts), np.nan), np.full(len(facts), np.nan))
    result.probability[true], result.probability[false] = 1, 0
    unknown = named & ~true & ~false
    result.score[unknown], result.probability[unknown] = method.assess(
        facts[unknown], count_missing(graph, missing)
    )
    return result, true


def score(
    method: Answerer, rows: pl.DataFrame, missing: float, why: bool
) -> Iterator[pl.DataFrame]:
    """A row out for each named row in, a few thousand at a time."""
    graph = method.graph
    numbers = graph.number(rows, labels=True)
    if failed := np.count_nonzero((numbers < 0).any(axis=1)):
        notify(f"Rows with an unknown or ambiguous name get no probability: {failed:,}.")
    for start in range(0, max(rows.height, 1), _ROWS_AT_ONCE):
        part, facts = rows.slice(start, _ROWS_AT_ONCE), numbers[start : start + _ROWS_AT_ONCE]
        judged, known = assess(method, facts, missing)
        # A row keeps the names that it came with.
        table = fact_table(graph, facts, *judged, known).with_columns(
            *part, complaints(graph, part, facts < 0)
        )
        yield _with_reasons(table, method, facts) if why else table


def suggest(
    method: Answerer,
    top: int,
    relation: int | None,
    allowed: np.ndarray | None,
    missing: float,
    why: bool,
) -> pl.DataFrame:
    suggester: Suggests = capable(method, Suggests)
    facts, judged = suggester.suggest(top, relation, allowed, count_missing(method.graph, missing))
    best = best_first(judged.score, top)
    columns = judged.score[best], judged.probability[best], np.zeros(len(best), bool)
    table = fact_table(method.graph, facts[best], *columns)
    return _with_reasons(table, method, facts[best]) if why else table


def audit(
    method: Answerer, top: int, relation: int | None, missing: float, why: bool, seed: int
) -> pl.DataFrame:
    auditor: Audits = capable(method, Audits)
    graph = method.graph
    if len(graph.facts) < 2:
        raise InputError("an audit judges each fact by the others, so it needs at least two.")
    facts = graph.known
    mentions = np.bincount(facts[:, [0, 2]].ravel())
    lone = (mentions[facts[:, 0]] == 1) | (mentions[facts[:, 2]] == 1)
    if relation is not None:
        facts, lone = (column[facts[:, 1] == relation] for column in (facts, lone))
    judged = auditor.audit(facts, count_missing(graph, missing), seed)
    if lone.any():
        notify(f"Facts listed last, as they are all that is known of an entity: {lone.sum():,}.")
    worst = np.lexsort((judged.score, lone))[:top]
    columns = judged.score[worst], judged.probability[worst], np.ones(len(worst), bool)
    table = fact_table(graph, facts[worst], *columns)
    if not why:
        return table
    return table.with_columns(reasons_column(_doubts(method, fact) for fact in facts[worst]))


def _with_reasons(table: pl.DataFrame, method: Answerer, facts: np.ndarray) -> pl.DataFrame:
    named = fully_named(facts)
    explained = iter(explain_facts(method, facts[named]))
    return table.with_columns(reasons_column(next(explained)[0] if ok else [] for ok in named))


def _doubts(method: Answerer, fact: np.ndarray) -> list[Reason]:
    """What supports a stored fact, if anything, and the answer that the model would give next."""
    graph = method.graph
    explainer: Explains = capable(method, Explains)
    reasons = counted(explainer.reasons(explainer.edges(fact[None])[0]))
    reasons = reasons or [Reason("unsupported", "No rule or shared fact supports this.")]
    # The end with fewer answers is the one that a curator could correct.
    edges = both_ways(fact[None])
    question = edges[graph.index.answer_counts(edges).argmin(), :2]
    _, scores = next(open_scores(method, question[None], None))
    for answer in best_first(scores, 1):
        edge = np.append(question, answer).astype(np.int32)
        doubted = list(graph.name(fact[None]).row(0))
        # The fact that it is to replace cannot speak for it.
        for reason in [r for r in counted(explainer.reasons(edge)) if doubted not in r.facts][:1]:
            text = f'Perhaps "{clause(graph, *edge)}" instead: {reason.text}'
            reasons.append(
                Reason("alternative", text, reason.facts, reason.confidence, reason.support)
            )
    return reasons
