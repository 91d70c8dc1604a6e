"""Scoring stored facts by evidence that has never seen them."""

from dataclasses import replace

import numpy as np

from kenner.core.contract import Assessment
from kenner.evaluation.splits import audit_folds
from kenner.graph.facts import places_in
from kenner.methods.ensemble.building import Builder
from kenner.methods.ensemble.ensemble import Ensemble
from kenner.support.progress import Deadline, track

_FEWEST_FOLDS, _MOST_FOLDS = 4, 10


def audit(method: Ensemble, facts: np.ndarray, seed: int) -> Assessment:
    """Each fold of `facts` is scored by evidence built again without it."""
    graph, learned = method.graph, method.learned
    # What curators are about to add says nothing of the stored facts.
    warm = replace(learned.warm, triple_scorer=replace(learned.warm.triple_scorer, added=None))
    method = replace(method, learned=(learned := replace(learned, warm=warm)))
    result = Assessment(np.empty(len(facts)), np.empty(len(facts)))
    # Validation facts were never evidence, so the model as it is can score them.
    stored_at = places_in(graph.facts, facts)
    is_evidence = stored_at >= 0
    if not is_evidence.all():
        assessed = method.without_validation().assess(facts[~is_evidence])
        result.score[~is_evidence], result.log_odds[~is_evidence] = assessed

    # A graph small enough for many folds in its fit can afford many folds.
    n_folds = int(np.clip(2 * learned.folds, _FEWEST_FOLDS, _MOST_FOLDS))
    dealt = audit_folds(graph, n_folds, seed)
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
        assessed = Ensemble(evidence, learned).assess(facts[places])
        result.score[places], result.log_odds[places] = assessed
    return result
