"""An audit in the user's names, with the decisions that it is to learn from."""

import numpy as np
import polars as pl

from kenner.core.beliefs import Beliefs
from kenner.core.records import check_top
from kenner.curation.auditing.doubts import Verdicts
from kenner.curation.auditing.listing import audit as audited
from kenner.graph.facts import among, distinct, no_facts
from kenner.io import changes
from kenner.io.readers import ReadOptions, Source
from kenner.support.progress import progress_bars


def audit(
    beliefs: Beliefs, relation: object, top: int, decisions: Source | None, why: bool, seed: int
) -> pl.DataFrame:
    check_top(top)
    graph = beliefs.graph
    number = None if relation is None else graph.relations.find(relation)
    kept = rejected = no_facts()
    if decisions is not None:
        kept, rejected = changes.read_verdicts(graph, decisions, ReadOptions())

    def stored(facts: np.ndarray) -> np.ndarray:
        return distinct(among(graph.with_mirrors(facts), graph.known))

    earlier = beliefs.decisions.folded(graph)
    removed = among(earlier.facts[earlier.is_removal], graph.false)
    verdicts = Verdicts(stored(kept), stored(rejected), removed)
    with progress_bars():
        return audited(beliefs.method, top, number, verdicts, why, seed)
