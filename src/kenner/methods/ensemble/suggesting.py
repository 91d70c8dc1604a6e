"""The likeliest missing facts of a whole graph, found without scoring every triple."""

from collections.abc import Iterator

import numpy as np

from kenner.core.contract import Assessment, Merit, Scope
from kenner.core.query_search import QuerySearch
from kenner.graph.facts import as_facts
from kenner.methods.ensemble.ensemble import Ensemble
from kenner.methods.ensemble.feature_set import distinct_rows
from kenner.methods.ensemble.sources.base import Pairs
from kenner.support.parallel import parallel_map, slices
from kenner.support.progress import notify, task

_MOST_QUERIES, _QUERY_CELLS = 120_000, 3e10
_FEWEST_ANSWERS, _ANSWERS_A_RESULT = 3, 20  # scored from the head of each source's list

_Job = tuple[bool, np.ndarray, np.ndarray | None]  # warm; the queries' places; allowed answers


def suggest(
    method: Ensemble, count: int, scope: Scope, merit: Merit
) -> Iterator[tuple[np.ndarray, Assessment]]:
    """It gives up on the kinds of query that yield none of the best facts."""
    graph, allowed = method.graph, scope.tails
    searched = method.evidence.warm.listed and allowed is None
    budget = int(min(_MOST_QUERIES, _QUERY_CELLS / (1 if searched else len(graph.entities))))
    queries, plausible = method.query_prior.promising(budget, scope)
    # With few queries, each has to give more answers.
    depth = _FEWEST_ANSWERS + _ANSWERS_A_RESULT * count // max(len(queries), 1)
    retracted, search = graph.index_of(graph.retracted), QuerySearch(method.query_prior, queries)

    def work(job: _Job) -> tuple[np.ndarray, np.ndarray, Assessment]:
        warm, places, answers_allowed = job
        found = method.evidence.feature_set(warm).examine(queries[places], answers_allowed)
        pairs = Pairs.of(*distinct_rows(np.hstack([own[:, :depth] for own in found.proposals])))
        owners = places[pairs.query]
        edges = np.column_stack([queries[owners], pairs.entity])
        assessed, fresh = method.assessed(warm, found, pairs), ~retracted.holds(edges)
        return owners[fresh], as_facts(edges[fresh]), Assessment(*assessed[fresh].T)

    def jobs(places: np.ndarray) -> Iterator[_Job]:
        for backwards in (0, 1):  # asked backwards, the tail is already in the query
            own = places[queries[places, 1] % 2 == backwards]
            for warm, routed in method.evidence.route(queries[own]):
                for part in slices(len(routed), method.evidence.feature_set(warm).batch_size):
                    yield warm, own[routed[part]], None if backwards else allowed

    n_asked = 0
    with task("Looking for missing facts", len(queries)) as advance:
        for places in search.rounds(count, merit):
            planned, n_asked = list(jobs(places)), n_asked + len(places)
            for job, found in zip(planned, parallel_map(work, planned), strict=True):
                search.note(*found)
                advance(len(job[1]))
                yield found[1:]
    if plausible > budget:
        notify(
            f"Looked at the {n_asked:,} most promising of {plausible:,} questions."
            + " --relation looks deeper into one relation." * (len(scope.relations) > 1)
        )
