"""Answering queries that are assumed to lack an answer."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from kenner.api import dated
from kenner.api.results import Prediction
from kenner.core.contract import Answerer, Forecasts
from kenner.core.explaining import explain_edges
from kenner.core.records import allowed_entities, check_top, complaints, nullable, reasons_column
from kenner.core.rows import best_first, open_scores
from kenner.graph.graph import Graph
from kenner.io.readers import Source
from kenner.support.errors import InputError
from kenner.support.parallel import parallel_map, slices
from kenner.support.progress import notify
from kenner.support.sizes import batch_size

ASKED = "?"


@dataclass(frozen=True)
class Predictor:
    method: Answerer
    top: int
    allowed: np.ndarray | None
    with_known: bool
    why: bool

    @classmethod
    def of(
        cls,
        method: Answerer,
        top: int,
        among: Source | None,
        type: str | None,
        known: bool,
        why: bool,
    ) -> Self:
        check_top(top)
        return cls(method, top, allowed_entities(method.graph, among, type), known, why)

    def answer_dated_rows(
        self, method: Forecasts, rows: pl.DataFrame, given: dated.Time
    ) -> Iterator[Prediction]:
        """As `answer_rows`, each row at its own time."""
        found: dict[int, Prediction] = {}
        for time, places, own in dated.by_time(method, rows, given):
            text = dated.text_of(method.graph, time)
            answers = replace(self, method=method.at(time)).answer_rows(own)
            found.update(zip(places, (replace(one, time=text) for one in answers), strict=True))
        return (found[place] for place in range(rows.height))

    def answer_rows(self, rows: pl.DataFrame) -> Iterator[Prediction]:
        """A prediction for each named fact with `?` at one end, in order."""
        graph = self.method.graph
        numbers = graph.number(rows, labels=True)
        open_head, open_tail = ((rows[end] == ASKED).to_numpy() for end in ("head", "tail"))
        is_open = np.column_stack([open_head, np.zeros_like(open_head), open_tail])
        errors = complaints(graph, rows, (numbers < 0) & ~is_open).scatter(
            np.flatnonzero(open_head == open_tail), f"a question needs {ASKED} at exactly one end"
        )
        usable = errors.is_null().to_numpy()
        if failed := errors.count():
            notify(
                f"Questions left without answers: {failed:,}. The first: {errors.drop_nulls()[0]}."
            )
        asked = np.where(open_head, numbers[:, 2], numbers[:, 0])
        queries = np.stack([asked, 2 * numbers[:, 1] + open_head], axis=1, dtype=np.int32)[usable]

        parts = slices(len(queries), batch_size(len(graph.entities)))
        batches = parallel_map(lambda part: self.answer(queries[part]), parts)
        tables = (table for batch in batches for table in batch)
        nothing = self._table(np.empty(0, int), np.empty(0), np.empty(0), np.zeros(2, int))
        for (head, relation, tail), error in zip(rows.iter_rows(), errors, strict=True):
            head, tail = (None if end == ASKED else end for end in (head, tail))
            yield Prediction(head, relation, tail, nothing if error else next(tables), error)

    def answer(self, queries: np.ndarray) -> list[pl.DataFrame]:
        tables = []
        all_scores = open_scores(self.method, queries, self.allowed)
        for query, (scores, offered) in zip(queries, all_scores, strict=True):
            known = self._known_answers(query)
            answers = best_first(offered, self.top - len(known))
            chances = self.method.probabilities(query, scores, answers)
            tables.append(
                self._table(
                    np.concatenate([known, answers]),
                    np.concatenate([np.ones(len(known)), chances]),
                    np.concatenate([np.full(len(known), np.inf), scores[answers]]),
                    query,
                )
            )
        return tables

    def _known_answers(self, query: np.ndarray) -> np.ndarray:
        if not self.with_known:
            return np.empty(0, np.int32)
        known = self.method.graph.known_answers(*query)
        return (known if self.allowed is None else known[self.allowed[known]])[: self.top]

    def _table(
        self, answers: np.ndarray, chances: np.ndarray, scores: np.ndarray, query: np.ndarray
    ) -> pl.DataFrame:
        entities = self.method.graph.entities
        columns = [
            entities.ids.gather(answers).alias("entity"),
            entities.shown.gather(answers).alias("label"),
            nullable("probability", chances),
            pl.Series("known", scores == np.inf),
            nullable("score", scores),
        ]
        if self.why:
            edges = np.column_stack([np.tile(query, (len(answers), 1)), answers]).astype(np.int32)
            columns.append(reasons_column(why for why, _ in explain_edges(self.method, edges)))
        return pl.DataFrame(columns)


def find_query(graph: Graph, head: object, relation: object, tail: object) -> tuple[int, int]:
    """The entity and the directed relation of a query whose open end is None."""
    if relation is None or (head is None) == (tail is None):
        raise InputError("a question needs a relation, and either a head or a tail.")
    entity = graph.entities.find(tail if head is None else head)
    return entity, 2 * graph.relations.find(relation) + (head is None)


def answers_as_facts(graph: Graph, predictions: Iterable[Prediction]) -> pl.DataFrame:
    """One table with a row an answer. A query that failed keeps one row, with its error."""
    tables = []
    for number, one in enumerate(predictions, 1):
        answers = one.answers.clear(1) if one.error else one.answers
        ends = {"head": one.head, "relation": one.relation, "tail": one.tail}
        tables.append(
            answers.select(
                pl.lit(number).alias("question"),
                *(
                    pl.coalesce(pl.lit(name, pl.String), "entity").alias(role)
                    for role, name in ends.items()
                ),
                *[pl.lit(one.time).alias("time")] * (one.time is not None),
                pl.exclude("entity", "label"),
                error=pl.lit(one.error, pl.String),
            )
        )
    table = pl.concat(tables)
    numbers = graph.number(table, labels=True)
    ids, labels = graph.name(numbers), graph.name(numbers, labels=True)
    return table.with_columns(
        *(ids[role].fill_null(table[role]) for role in graph.roles),
        *labels.rename(lambda role: f"{role}_label"),
    )
