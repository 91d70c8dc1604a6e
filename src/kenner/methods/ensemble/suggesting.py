"""The likeliest missing facts of a whole graph, found without scoring every triple."""

from collections.abc import Iterator

import numpy as np

from kenner.core.contract import Assessment
from kenner.graph.facts import as_facts, no_facts
from kenner.methods.ensemble.feature_set import distinct_rows
from kenner.methods.ensemble.method import DefaultMethod
from kenner.methods.ensemble.ranking.triple_scorer import fact_features, feature_names
from kenner.methods.ensemble.sources.base import Pairs
from kenner.support.parallel import parallel_map, slices
from kenner.support.progress import notify, track

_MOST_QUESTIONS, _QUESTION_CELLS = 120_000, 3e10
_FEWEST_ANSWERS, _ANSWERS_A_RESULT = 3, 20  # judged from the head of each source's list


def suggest(
    method: DefaultMethod,
    count: int,
    relation: int | None,
    allowed: np.ndarray | None,
    n_missing: float,
) -> tuple[np.ndarray, Assessment]:
    """With `allowed`, only facts whose tail is among those entities."""
    graph = method.graph
    searched = method.evidence.warm.listed and allowed is None
    budget = int(min(_MOST_QUESTIONS, _QUESTION_CELLS / (1 if searched else len(graph.entities))))
    queries, plausible = method.asking.promising(budget, relation, allowed)
    if plausible > budget:
        notify(
            f"Looked at the {budget:,} most promising of {plausible:,} questions."
            + (" --relation looks deeper into one relation." if relation is None else "")
        )
    # With few questions, each has to give more answers.
    depth = _FEWEST_ANSWERS + _ANSWERS_A_RESULT * count // max(len(queries), 1)
    retracted = graph.index_of(graph.retracted)

    def work(job: tuple[bool, np.ndarray, np.ndarray | None]) -> tuple[np.ndarray, ...]:
        warm, asked, answers_allowed = job
        panel, judge = method.evidence.panel(warm), method.learned.bench(warm).judge
        hearing = panel.hear(asked, answers_allowed)
        pairs = Pairs.of(
            *distinct_rows(np.hstack([ranked[:, :depth] for ranked in hearing.proposals]))
        )
        scores = judge.log_densities(
            fact_features(hearing, pairs, method.asking), feature_names(panel)
        )
        edges = np.column_stack([asked[pairs.query], pairs.entity])
        fresh = ~retracted.holds(edges)
        return as_facts(edges[fresh]), scores[fresh], judge.probabilities(scores[fresh], n_missing)

    def jobs() -> Iterator[tuple[bool, np.ndarray, np.ndarray | None]]:
        for backwards in (0, 1):  # asked backwards, the tail is already in the question
            own = queries[queries[:, 1] % 2 == backwards]
            for warm, places in method.evidence.route(own):
                for part in slices(len(places), method.evidence.panel(warm).batch_size):
                    yield warm, own[places[part]], None if backwards else allowed

    best: tuple[np.ndarray, ...] = (no_facts(), np.empty(0), np.empty(0))
    all_jobs = list(jobs())
    for found in track(parallel_map(work, all_jobs), "Looking for missing facts", len(all_jobs)):
        best = tuple(map(np.concatenate, zip(best, found, strict=True)))
        if len(best[1]) > 2 * count:
            kept = np.argsort(-best[1], kind="stable")[:count]
            best = tuple(column[kept] for column in best)
    return best[0], Assessment(*best[1:])
