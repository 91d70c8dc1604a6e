"""The likeliest missing facts of a whole graph, found without scoring every triple."""

from collections.abc import Iterator

import numpy as np

from kenner.core.contract import Assessment
from kenner.graph.facts import as_facts, no_facts
from kenner.methods.ensemble.ensemble import Ensemble
from kenner.methods.ensemble.feature_set import distinct_rows
from kenner.methods.ensemble.ranking.triple_scorer import fact_features, feature_names
from kenner.methods.ensemble.sources.base import Pairs
from kenner.support.parallel import parallel_map, slices
from kenner.support.progress import notify, track

_MOST_QUERIES, _QUERY_CELLS = 120_000, 3e10
_FEWEST_ANSWERS, _ANSWERS_A_RESULT = 3, 20  # scored from the head of each source's list


def suggest(
    method: Ensemble,
    count: int,
    relation: int | None,
    allowed: np.ndarray | None,
    n_missing: float,
) -> tuple[np.ndarray, Assessment]:
    """With `allowed`, only facts whose tail is among those entities."""
    graph = method.graph
    searched = method.evidence.warm.listed and allowed is None
    budget = int(min(_MOST_QUERIES, _QUERY_CELLS / (1 if searched else len(graph.entities))))
    queries, plausible = method.query_prior.promising(budget, relation, allowed)
    if plausible > budget:
        notify(
            f"Looked at the {budget:,} most promising of {plausible:,} questions."
            + (" --relation looks deeper into one relation." if relation is None else "")
        )
    # With few queries, each has to give more answers.
    depth = _FEWEST_ANSWERS + _ANSWERS_A_RESULT * count // max(len(queries), 1)
    retracted = graph.index_of(graph.retracted)

    def work(job: tuple[bool, np.ndarray, np.ndarray | None]) -> tuple[np.ndarray, ...]:
        warm, asked, answers_allowed = job
        feature_set, triple_scorer = (
            method.evidence.feature_set(warm),
            method.learned.scorers(warm).triple_scorer,
        )
        found = feature_set.examine(asked, answers_allowed)
        pairs = Pairs.of(
            *distinct_rows(np.hstack([ranked[:, :depth] for ranked in found.proposals]))
        )
        scores = triple_scorer.log_densities(
            fact_features(found, pairs, method.query_prior), feature_names(feature_set)
        )
        edges = np.column_stack([asked[pairs.query], pairs.entity])
        fresh = ~retracted.holds(edges)
        return (
            as_facts(edges[fresh]),
            scores[fresh],
            triple_scorer.probabilities(scores[fresh], n_missing),
        )

    def jobs() -> Iterator[tuple[bool, np.ndarray, np.ndarray | None]]:
        for backwards in (0, 1):  # asked backwards, the tail is already in the query
            own = queries[queries[:, 1] % 2 == backwards]
            for warm, places in method.evidence.route(own):
                for part in slices(len(places), method.evidence.feature_set(warm).batch_size):
                    yield warm, own[places[part]], None if backwards else allowed

    best: tuple[np.ndarray, ...] = (no_facts(), np.empty(0), np.empty(0))
    all_jobs = list(jobs())
    for found in track(parallel_map(work, all_jobs), "Looking for missing facts", len(all_jobs)):
        best = tuple(map(np.concatenate, zip(best, found, strict=True)))
        if len(best[1]) > 2 * count:
            kept = np.argsort(-best[1], kind="stable")[:count]
            best = tuple(column[kept] for column in best)
    return best[0], Assessment(*best[1:])
