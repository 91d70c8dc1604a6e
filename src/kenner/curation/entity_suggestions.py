"""The likeliest missing facts of one entity."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from kenner.core.beliefs import Beliefs
from kenner.core.records import fact_table
from kenner.core.rows import best_first, best_open_edges
from kenner.graph.facts import as_facts, distinct, fully_named, no_facts, without
from kenner.graph.graph import Graph
from kenner.graph.tables import FACT_SCHEMA

_QUERIES, _ANSWERS_A_QUERY, _FAINTEST_SHARE = 24, 5, 0.05


def missing_facts(
    graph: Graph, beliefs: Beliefs, entity: int, top: int, exclude: Sequence[Sequence[str]]
) -> pl.DataFrame:
    """Candidates for the `top`, in any order, each with the probability that `score` gives."""
    relations = likely_relations(graph, entity)
    queries = np.column_stack([np.full(len(relations), entity), relations]).astype(np.int32)
    depth = max(_ANSWERS_A_QUERY, top // max(len(queries), 1)) + min(len(exclude), top)
    edges = best_open_edges(beliefs.method, queries, depth)
    facts = distinct(as_facts(np.vstack([no_facts(), *edges])))
    if (is_old := graph.has_deprecated(facts)).any():
        instead = graph.in_current_terms(facts[is_old])
        instead = instead[(instead[:, ::2] == entity).any(axis=1)]
        facts = distinct(np.vstack([facts[~is_old], instead]))
    excluded = graph.number(pl.DataFrame(list(exclude), FACT_SCHEMA, orient="row"))
    facts = without(facts, np.vstack([graph.retracted, excluded[fully_named(excluded)]]))
    facts = facts[np.unique(beliefs.statements(facts), axis=0, return_index=True)[1]]
    scored, known = beliefs.assess(facts)
    order = np.lexsort((-scored.score, -scored.probability))
    kept = np.sort(order[beliefs.keeps(facts[order])])
    return fact_table(graph, facts[kept], scored.score[kept], scored.probability[kept], known[kept])


def likely_relations(graph: Graph, entity: int) -> np.ndarray:
    """The directed relations that entities like this one have. O(queries)."""
    index = graph.index
    source, directed = index.group_source, index.group_relation
    own = directed[index.first_group[entity] : index.first_group[entity + 1]]
    # Sharing a rare relation makes two entities more alike than sharing a common one.
    rarity = np.zeros(index.n_directed)
    rarity[own] = np.log1p(index.n_entities / np.bincount(directed)[own])
    alike = np.bincount(source, rarity[directed], index.n_entities) ** 3
    if not len(own):
        types = graph.typed[graph.typed[:, 0] == entity, 1]
        alike[graph.typed[np.isin(graph.typed[:, 1], types), 0]] = 1
        alike += not alike.any()
    share = np.bincount(directed, alike[source], index.n_directed) / alike.sum()
    share[own] += _FAINTEST_SHARE
    return best_first(np.where(share >= _FAINTEST_SHARE, share, -np.inf), _QUERIES)
