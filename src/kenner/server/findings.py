"""The model's findings as the API gives them: with labels, and without what was rejected."""

from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from kenner.api import dated, scoring
from kenner.api.explaining import labels_of
from kenner.api.model import Model
from kenner.core.contract import Explains
from kenner.core.records import fact_table
from kenner.core.rows import best_first, open_scores
from kenner.curation.decisions import Decisions, key
from kenner.graph.facts import as_facts, distinct, no_facts, without
from kenner.graph.graph import Graph
from kenner.server import limits
from kenner.server.notices import collecting
from kenner.support.defaults import MISSING_SHARE

Row = dict[str, Any]
_QUESTIONS, _ANSWERS_A_QUESTION, _FAINTEST_STEP = 24, 5, 0.05


def missing(
    model: Model, decisions: Decisions, entity: int, time: int | None, top: int
) -> list[Row]:
    """One entity's likeliest missing facts, each with the probability that `score` gives."""
    graph, method = model.graph, dated.at(model.method, time)
    decided = decisions.about(graph.entities.ids[entity])
    steps = _likely_steps(graph, entity)
    questions = np.column_stack([np.full(len(steps), entity), steps]).astype(np.int32)
    depth = max(_ANSWERS_A_QUESTION, top // max(len(steps), 1)) + min(len(decided), top)
    edges = [
        (*question, answer)
        for question, (_, offered) in zip(
            questions, open_scores(method, questions, None) if len(steps) else (), strict=True
        )
        for answer in best_first(offered, depth)
    ]
    facts = distinct(as_facts(np.array(edges, np.int32))) if edges else no_facts()
    facts = without(facts, graph.retracted)
    judged, known = scoring.assess(method, facts, MISSING_SHARE)
    table = dated.stamped(graph, fact_table(graph, facts, *judged, known), time)
    rows = table.filter(~pl.col("known")).sort("probability", "score", descending=True).to_dicts()
    rows = [row | {"decision": decided.get(key(row))} for row in rows]
    return [row for row in rows if not _is_rejected(row["decision"])][:top]


def explain(model: Model, decisions: Decisions, fact: list[str], time: str | None) -> Row:
    graph = model.graph
    with collecting() as notices:
        if isinstance(dated.at(model.method, dated.time_of(model.method, time)), Explains):
            found = asdict(model.explain(*fact, time=time))
        else:
            ids = [
                names.ids[names.find(n)]
                for names, n in zip(graph.roles.values(), fact, strict=True)
            ]
            found = model.score([tuple(ids)], time=time).row(0, named=True)
            found |= {"reasons": [], "shares": {}}
    cited = [key(found), *(row for reason in found["reasons"] for row in reason["facts"])]
    decision = decisions.about(found["head"]).get(key(found))
    return found | {"labels": labels_of(graph, cited), "decision": decision, "notices": notices}


def query(model: Model, decisions: Decisions, asked: Any, top: int, known: bool) -> list[Row]:
    """Without the answers whose best bindings need a rejected fact."""
    rejected = {key(row) for row in decisions.standing() if _is_rejected(row)}
    rows = model.query(asked, top=top, known=known, seconds=limits.QUERY_SECONDS).to_dicts()
    return [
        row
        for row in rows
        if not any(key(edge) in rejected and not edge["stored"] for edge in row["edges"])
    ]


def _is_rejected(decision: Row | None) -> bool:
    return decision is not None and decision["verdict"] == "rejected"


def _likely_steps(graph: Graph, entity: int) -> np.ndarray:
    """The relations, with their directions, that entities like this one have. O(questions)."""
    index = graph.index
    source, step = index.group_source, index.group_relation
    own = step[index.first_group[entity] : index.first_group[entity + 1]]
    # Sharing a rare relation makes two entities more alike than sharing a common one.
    rarity = np.zeros(index.n_directed)
    rarity[own] = np.log1p(index.n_entities / np.bincount(step)[own])
    alike = np.bincount(source, rarity[step], index.n_entities) ** 3
    if not len(own):
        types = graph.typed[graph.typed[:, 0] == entity, 1]
        alike[graph.typed[np.isin(graph.typed[:, 1], types), 0]] = 1
        alike += not alike.any()
    share = np.bincount(step, alike[source], index.n_directed) / alike.sum()
    share[own] += _FAINTEST_STEP
    return best_first(np.where(share >= _FAINTEST_STEP, share, -np.inf), _QUESTIONS)
