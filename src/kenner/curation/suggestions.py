"""The likeliest missing facts of a graph."""

import numpy as np
import polars as pl

from kenner.core.contract import Answerer, Suggests, capable
from kenner.core.probabilities import count_missing
from kenner.core.records import fact_table, with_reasons
from kenner.core.rows import best_first


def suggest(
    method: Answerer,
    top: int,
    relation: int | None,
    allowed: np.ndarray | None,
    missing: float,
    why: bool,
) -> pl.DataFrame:
    suggester: Suggests = capable(method, Suggests)
    facts, assessed = suggester.suggest(
        top, relation, allowed, count_missing(method.graph, missing)
    )
    best = best_first(assessed.score, top)
    columns = assessed.score[best], assessed.probability[best], np.zeros(len(best), bool)
    table = fact_table(method.graph, facts[best], *columns)
    return with_reasons(table, method, facts[best]) if why else table
