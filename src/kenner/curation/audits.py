"""The stored facts that are likeliest to be wrong."""

import numpy as np
import polars as pl
from scipy.special import expit

from kenner.core.beliefs import checked_share
from kenner.core.contract import Answerer, Audits, Explains, capable, classifies
from kenner.core.explaining import counted
from kenner.core.records import fact_table, reasons_column
from kenner.core.rows import best_first, open_scores
from kenner.graph.facts import both_ways
from kenner.graph.wording import Reason, clause
from kenner.learn.losses import MOST_LIKELY
from kenner.support.errors import InputError
from kenner.support.progress import notify


def audit(
    method: Answerer, top: int, relation: int | None, missing: float, why: bool, seed: int
) -> pl.DataFrame:
    auditor: Audits = capable(method, Audits)
    graph, missing = method.graph, checked_share(missing)
    if len(graph.facts) < 2:
        raise InputError("an audit judges each fact by the others, so it needs at least two.")
    facts = graph.known
    mentions = np.bincount(facts[:, [0, 2]].ravel())
    lone = (mentions[facts[:, 0]] == 1) | (mentions[facts[:, 2]] == 1)
    if relation is not None:
        facts, lone = (column[facts[:, 1] == relation] for column in (facts, lone))
    score, log_odds = auditor.audit(facts, seed)
    chances = expit(score if classifies(method) else log_odds + np.log(missing))
    if lone.any():
        notify(f"Facts listed last, as they are all that is known of an entity: {lone.sum():,}.")
    worst = np.lexsort((score, lone))[:top]
    columns = score[worst], chances[worst].clip(max=MOST_LIKELY), np.ones(len(worst), bool)
    table = fact_table(graph, facts[worst], *columns)
    if not why:
        return table
    return table.with_columns(reasons_column(_doubts(method, fact) for fact in facts[worst]))


def _doubts(method: Answerer, fact: np.ndarray) -> list[Reason]:
    """What supports a stored fact, if anything, and the answer that the model would give next."""
    graph = method.graph
    explainer: Explains = capable(method, Explains)
    reasons = counted(explainer.reasons(method.edges(fact[None])[0]))
    reasons = reasons or [Reason("unsupported", "No rule or shared fact supports this.")]
    # The end with fewer answers is the one that a curator could correct.
    edges = both_ways(fact[None])
    query = edges[graph.index.answer_counts(edges).argmin(), :2]
    _, scores = next(open_scores(method, query[None], None))
    for answer in best_first(scores, 1):
        edge = np.append(query, answer).astype(np.int32)
        doubted = list(graph.name(fact[None]).row(0))
        # The fact that it is to replace cannot speak for it.
        for reason in [r for r in counted(explainer.reasons(edge)) if doubted not in r.facts][:1]:
            text = f'Perhaps "{clause(graph, *edge)}" instead: {reason.text}'
            reasons.append(
                Reason("alternative", text, reason.facts, reason.confidence, reason.support)
            )
    return reasons
