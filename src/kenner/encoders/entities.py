"""What is read of each entity, and how a fitted model finds its encoder again."""

from typing import NamedTuple

import numpy as np
import polars as pl

from kenner.encoders.hub import lasting
from kenner.encoders.text import Encoder, shared_encoder
from kenner.graph.names import Names


class PinnedEncoder(NamedTuple):
    """An encoder as a model file names it."""

    name: str
    fingerprint: str

    @classmethod
    def named(cls, name: str) -> "PinnedEncoder":
        name = lasting(name)
        return cls(name, shared_encoder(name).fingerprint)

    @property
    def encoder(self) -> Encoder:
        return shared_encoder(self.name).as_saved(self.fingerprint, "this model", "fit it again")


def spoken(entities: Names) -> pl.Series:
    """Each name as it would stand in a sentence."""
    return entities.shown.str.replace_all("_", " ", literal=True)


def entity_texts(entities: Names) -> pl.Series:
    """The name, then the description."""
    parts = pl.lit(spoken(entities)), pl.col("description")
    return entities.table.select(
        pl.concat_str(parts, separator=": ", ignore_nulls=True)
    ).to_series()


def rewritten(old: Names, new: Names) -> np.ndarray:
    """The numbers of `new`, which extends `old`, whose text is new or has changed."""
    changed = entity_texts(new)[: len(old)] != entity_texts(old)
    return np.concatenate([np.flatnonzero(changed), np.arange(len(old), len(new))])
