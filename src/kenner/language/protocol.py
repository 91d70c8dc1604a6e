"""What questions and extraction need of a model. `kenner.Model` has it."""

import datetime
from typing import Protocol

import polars as pl

from kenner.graph.graph import Graph
from kenner.query import Query

Time = str | int | datetime.date | None


class Completer(Protocol):
    @property
    def graph(self) -> Graph: ...
    def time(self, given: Time = None) -> str | None: ...
    def score(self, facts: pl.DataFrame, *, missing: float | None) -> pl.DataFrame: ...
    def query(
        self, query: Query, *, top: int, known: bool, missing: float | None
    ) -> pl.DataFrame: ...
