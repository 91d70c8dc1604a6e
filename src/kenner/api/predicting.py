"""Answering questions that are assumed to lack an answer."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from kenner.core.contract import Answerer
from kenner.core.explaining import explain_edges
from kenner.core.records import complaints, nullable, reasons_column
from kenner.core.rows import best_first, open_scores
from kenner.graph.graph import Graph
from kenner.support.parallel import parallel_map, slices
from kenner.support.progress import notify
from kenner.support.sizes import batch_size

ASKED = "?"


@dataclass(frozen=True)
class Prediction:
    """One question, with None at its open end, and its answers from best to worst."""

    head: str | None
    relation: str
    tail: str | None
    answers: pl.DataFrame  # entity, label, probability, known, score; and reasons if asked for
    error: str | None = None
    time: str | None = None  # of the question, if the model is dated

    def _repr_html_(self) -> str:
        from kenner.api.notebook import prediction_html

        return prediction_html(self)


@dataclass(frozen=True)
class Predictor:
    method: Answerer
    top: int
    allowed: np.ndarray | None
    with_known: bool
    why: bool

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
        questions = np.stack([asked, 2 * numbers[:, 1] + open_head], axis=1, dtype=np.int32)[usable]

        parts = slices(len(questions), batch_size(len(graph.entities)))
        batches = parallel_map(lambda part: self.answer(questions[part]), parts)
        tables = (table for batch in batches for table in batch)
        nothing = self._table(np.empty(0, int), np.empty(0), np.empty(0), np.zeros(2, int))
        for (head, relation, tail), error in zip(rows.iter_rows(), errors, strict=True):
            head, tail = (None if end == ASKED else end for end in (head, tail))
            yield Prediction(head, relation, tail, nothing if error else next(tables), error)

    def answer(self, questions: np.ndarray) -> list[pl.DataFrame]:
        tables = []
        all_scores = open_scores(self.method, questions, self.allowed)
        for question, (scores, offered) in zip(questions, all_scores, strict=True):
            known = self._known_answers(question)
            answers = best_first(offered, self.top - len(known))
            chances = self.method.probabilities(question, scores, answers)
            tables.append(
                self._table(
                    np.concatenate([known, answers]),
                    np.concatenate([np.ones(len(known)), chances]),
                    np.concatenate([np.full(len(known), np.inf), scores[answers]]),
                    question,
                )
            )
        return tables

    def _known_answers(self, question: np.ndarray) -> np.ndarray:
        if not self.with_known:
            return np.empty(0, np.int32)
        known = self.method.graph.known_answers(*question)
        return (known if self.allowed is None else known[self.allowed[known]])[: self.top]

    def _table(
        self, answers: np.ndarray, chances: np.ndarray, scores: np.ndarray, question: np.ndarray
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
            edges = np.column_stack([np.tile(question, (len(answers), 1)), answers]).astype(
                np.int32
            )
            columns.append(reasons_column(why for why, _ in explain_edges(self.method, edges)))
        return pl.DataFrame(columns)


def answers_as_facts(graph: Graph, predictions: Iterable[Prediction]) -> pl.DataFrame:
    """One table with a row an answer. A question that failed keeps one row, with its error."""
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
