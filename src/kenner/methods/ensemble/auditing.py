"""Judging stored facts by evidence that has never seen them."""

from dataclasses import replace

import numpy as np

from kenner.core.contract import Assessment
from kenner.evaluation.splits import statements
from kenner.graph.facts import places_in
from kenner.methods.ensemble.building import Builder
from kenner.methods.ensemble.method import DefaultMethod
from kenner.support.progress import Deadline, track

_FEWEST_FOLDS, _MOST_FOLDS = 4, 10


def audit(method: DefaultMethod, facts: np.ndarray, n_missing: float, seed: int) -> Assessment:
    """Each fold of `facts` is judged by evidence built again without it."""
    graph, learned = method.graph, method.learned
    result = Assessment(np.empty(len(facts)), np.empty(len(facts)))
    # Validation facts were never evidence, so the model as it is can judge them.
    stored_at = places_in(graph.facts, facts)
    is_evidence = stored_at >= 0
    if not is_evidence.all():
        judged = method.without_validation().assess(facts[~is_evidence], n_missing)
        result.score[~is_evidence], result.probability[~is_evidence] = judged

    # A graph small enough for many rounds in its fit can afford many folds.
    n_folds = int(np.clip(2 * learned.rounds, _FEWEST_FOLDS, _MOST_FOLDS))
    dealt = _deal(graph.facts, graph.index.degrees, seed) % n_folds
    fold = np.where(is_evidence, dealt[stored_at], -1)
    needed, builder = np.unique(fold[is_evidence]), Builder(seed).like(method.evidence)
    for own in track(needed, "Auditing", len(needed)):
        rest, places = replace(graph, facts=graph.facts[dealt != own]), fold == own
        trainer = builder.trainer(rest, learned.embedding, Deadline())
        evidence = builder.evidence(rest, trainer, Deadline())
        if texts := method.evidence.texts:
            evidence = replace(
                evidence, texts=texts.untrained(seed).trained(rest, seed, Deadline())
            )
        judged = DefaultMethod(evidence, learned).assess(facts[places], n_missing)
        result.score[places], result.probability[places] = judged
    return result


def _deal(facts: np.ndarray, degrees: np.ndarray, seed: int) -> np.ndarray:
    """A number a fact: equal for twins, and consecutive for the facts of a little-known entity.

    Taken modulo the number of folds, that leaves such an entity some facts in every fold.
    """
    first, statement = np.unique(statements(facts), return_inverse=True)
    head, _, tail = facts[first].T
    poorer = np.where(degrees[head] <= degrees[tail], head, tail)
    order = np.lexsort((np.random.default_rng(seed).random(len(first)), poorer))
    return np.argsort(order)[statement]
