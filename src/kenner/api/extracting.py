"""`extract`, joined to the search for duplicates that its new entities need."""

from typing import Any

import polars as pl

from kenner.graph.graph import Graph
from kenner.graph.tables import PAIR_SCHEMA
from kenner.language.protocol import Completer


def extract(
    model: Completer | None, *documents: Any, new_entities: bool = False, **options: Any
) -> pl.DataFrame:
    from kenner.language import extracting

    doubles = _doubles if new_entities else None
    return extracting.extract(model, *documents, doubles=doubles, **options)


def _doubles(graph: Graph) -> pl.DataFrame:
    from kenner.curation.matching.listing import DOUBTFUL, list_duplicates

    how: dict[str, Any] = {"top": None, "relations": False, "encoder": None, "why": False}
    pairs = list_duplicates(graph, PAIR_SCHEMA.to_frame(), min_probability=DOUBTFUL, **how)
    return pairs.drop_nulls("group")  # only the likely pairs have one
