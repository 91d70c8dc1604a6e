"""Whether an entity's attributes repeat the words of its name, as an email address does.

A slip is made once. So Eric and Erica are two names if each is in its own entity's address.
"""

import numpy as np
import polars as pl

from kenner.curation.matching.names import LONGEST, normalised
from kenner.graph.graph import Graph


def attribute_words(graph: Graph) -> pl.Series:
    """(entities,) the words of each one's attributes, apart from copies of its label."""
    rows = graph.attributes.filter(
        pl.col("value") != graph.entities.shown[graph.attributes["entity"]]
    )
    rows = rows.filter(kind="text").group_by("entity").agg(pl.col("value").str.head(LONGEST))
    words = normalised(rows["value"].list.join(" ")).str.replace_all(r"\d+", " ")
    return pl.repeat("", len(graph.entities), eager=True).scatter(rows["entity"], " " + words + " ")


def echoes(
    words: pl.Series, pairs: np.ndarray, found: pl.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    """How many of a pair's two spellings only their own entity repeats; how many the other does.

    `words` are `attribute_words`, and `found` has `only_short` and `only_long` for the `pairs`.
    """
    own, foreign = np.zeros((2, len(pairs)), np.int8)
    for spelling, ends in (found["only_short"], pairs), (found["only_long"], pairs[:, ::-1]):
        rows = np.flatnonzero(
            (words != "").to_numpy()[ends].any(axis=1) & (spelling != "").to_numpy()
        )
        here, there = (
            words[end].str.contains(" " + spelling[rows] + " ", literal=True).to_numpy()
            for end in ends[rows].T
        )
        own[rows] += here & ~there
        foreign[rows] += there
    return own, foreign
