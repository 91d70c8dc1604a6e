"""The likeliest missing facts of a whole graph, found without scoring every triple."""

from collections.abc import Iterator

import numpy as np

from kenner.core.contract import Assessment, Scope
from kenner.graph.facts import as_facts
from kenner.methods.ensemble.ensemble import Ensemble
from kenner.methods.ensemble.feature_set import distinct_rows
from kenner.methods.ensemble.sources.base import Pairs
from kenner.support.parallel import parallel_map, slices
from kenner.support.progress import notify, track

_MOST_QUERIES, _QUERY_CELLS = 120_000, 3e10
_FEWEST_ANSWERS, _ANSWERS_A_RESULT = 3, 20  # scored from the head of each source's list


def suggest(method: Ensemble, count: int, scope: Scope) -> Iterator[tuple[np.ndarray, Assessment]]:
    graph, allowed = method.graph, scope.tails
    searched = method.evidence.warm.listed and allowed is None
    budget = int(min(_MOST_QUERIES, _QUERY_CELLS / (1 if searched else len(graph.entities))))
    queries, plausible = method.query_prior.promising(budget, scope)
    if plausible > budget:
        notify(
            f"Looked at the {budget:,} most promising of {plausible:,} questions."
            + " --relation looks deeper into one relation." * (len(scope.relations) > 1)
        )
    # With few queries, each has to give more answers.
    depth = _FEWEST_ANSWERS + _ANSWERS_A_RESULT * count // max(len(queries), 1)
    retracted = graph.index_of(graph.retracted)

    def work(job: tuple[bool, np.ndarray, np.ndarray | None]) -> tuple[np.ndarray, Assessment]:
        warm, asked, answers_allowed = job
        found = method.evidence.feature_set(warm).examine(asked, answers_allowed)
        pairs = Pairs.of(*distinct_rows(np.hstack([own[:, :depth] for own in found.proposals])))
        edges = np.column_stack([asked[pairs.query], pairs.entity])
        assessed = method.assessed(warm, found, pairs)
        fresh = ~retracted.holds(edges)
        return as_facts(edges[fresh]), Assessment(*assessed[fresh].T)

    def jobs() -> Iterator[tuple[bool, np.ndarray, np.ndarray | None]]:
        for backwards in (0, 1):  # asked backwards, the tail is already in the query
            own = queries[queries[:, 1] % 2 == backwards]
            for warm, places in method.evidence.route(own):
                for part in slices(len(places), method.evidence.feature_set(warm).batch_size):
                    yield warm, own[places[part]], None if backwards else allowed

    all_jobs = list(jobs())
    return track(parallel_map(work, all_jobs), "Looking for missing facts", len(all_jobs))
