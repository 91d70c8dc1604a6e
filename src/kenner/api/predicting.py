"""A query's stored answers, and its best unknown ones."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from kenner.api import dated
from kenner.api.results import Prediction
from kenner.core.beliefs import Assessments, Beliefs
from kenner.core.contract import Forecasts
from kenner.core.explaining import explain_edges
from kenner.core.records import allowed_entities, check_top, complaints, nullable, reasons_column
from kenner.core.rows import best_permitted, edges_of, open_scores
from kenner.graph.facts import as_facts, no_facts
from kenner.graph.graph import Graph
from kenner.io.readers import Source
from kenner.io.readers.tables.id_spaces import id_spaces_of
from kenner.support.errors import InputError
from kenner.support.parallel import parallel_map, slices
from kenner.support.progress import notify
from kenner.support.sizes import batch_size

ASKED = "?"
_ALWAYS_SCORED, _FAINT = 25, 0.005


@dataclass(frozen=True)
class Predictor:
    beliefs: Beliefs
    top: int
    allowed: np.ndarray | None
    with_known: bool
    why: bool

    @classmethod
    def of(
        cls,
        beliefs: Beliefs,
        top: int,
        among: Source | None,
        type: str | None,
        known: bool,
        why: bool,
    ) -> Self:
        check_top(top)
        return cls(beliefs, top, allowed_entities(beliefs.graph, among, type), known, why)

    def answer_dated_rows(
        self, method: Forecasts, rows: pl.DataFrame, given: dated.Time
    ) -> Iterator[Prediction]:
        """As `answer_rows`, each row at its own time."""
        found: dict[int, Prediction] = {}
        for time, places, own in dated.by_time(method, rows, given):
            text = dated.text_of(method.graph, time)
            answers = replace(self, beliefs=Beliefs(method.at(time))).answer_rows(own)
            found.update(zip(places, (replace(one, time=text) for one in answers), strict=True))
        return (found[place] for place in range(rows.height))

    def answer_rows(self, rows: pl.DataFrame) -> Iterator[Prediction]:
        """A prediction for each named fact with `?` at one end, in order."""
        graph = self.beliefs.graph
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
        nothing = self._table(no_facts(), *np.empty((3, 0)))
        asked_in_turn, limited = iter(queries), self.allowed is not None
        for (head, relation, tail), error in zip(rows.iter_rows(), errors, strict=True):
            head, tail = (None if end == ASKED else end for end in (head, tail))
            if error:
                yield Prediction(head, relation, tail, nothing, error)
            else:
                stored = stored_answers(graph, next(asked_in_turn))
                yield Prediction(head, relation, tail, next(tables), None, None, stored, limited)

    def answer(self, queries: np.ndarray) -> list[pl.DataFrame]:
        method, edges, shares, scores = self.beliefs.method, [], [], []
        all_scores, said = open_scores(method, queries, self.allowed), Assessments(method)
        for query, (row, offered) in zip(queries, all_scores, strict=True):
            if self.allowed is None:
                said.note_row(query, row)
            known = self._known_answers(query)
            answers, settled = (
                best_permitted(method.graph, query, offered, self.top - len(known)),
                np.full(len(known), np.nan),
            )
            edges.append(edges_of(query, np.append(known, answers)))
            shares += [settled, method.answer_shares(query, row, answers)]
            scores += [settled, row[answers]]
        chances = self._probabilities(edges, np.hstack(shares), said)
        table = self._table(np.vstack(edges), chances, np.hstack(shares), np.hstack(scores))
        ends = np.cumsum([len(own) for own in edges])
        return [table.slice(end - len(own), len(own)) for own, end in zip(edges, ends, strict=True)]

    def _probabilities(
        self, answers: list[np.ndarray], shares: np.ndarray, said: Assessments
    ) -> np.ndarray:
        """A fact is scored from one end, so each answer from the other is a query of its own.

        Far down such a list, faint answers get their share, scaled as those above them are.
        """
        edges, sizes = np.vstack(answers), [len(own) for own in answers]
        facts, query = as_facts(edges), np.repeat(np.arange(len(answers)), sizes)
        is_far = np.concatenate([np.arange(size) for size in sizes]) >= _ALWAYS_SCORED
        is_turned = self.beliefs.method.edges(facts)[:, 1] != edges[:, 1]
        scaled, chances = is_far & is_turned & (shares < _FAINT), np.zeros(len(edges))
        chances[~scaled] = self.beliefs.assess(facts[~scaled], said)[0].probability
        unknown = ~scaled & (shares > 0)
        sums = [np.bincount(query[unknown], own[unknown], len(sizes)) for own in (chances, shares)]
        chances[scaled] = (shares * np.minimum(sums[0] / (sums[1] + 1e-300), 1)[query])[scaled]
        return chances

    def _known_answers(self, query: np.ndarray) -> np.ndarray:
        if not self.with_known:
            return np.empty(0, np.int32)
        known = self.beliefs.graph.known_answers(*query)
        return (known if self.allowed is None else known[self.allowed[known]])[: self.top]

    def _table(
        self, edges: np.ndarray, chances: np.ndarray, shares: np.ndarray, scores: np.ndarray
    ) -> pl.DataFrame:
        entities = self.beliefs.graph.entities
        columns = [
            entities.ids.gather(edges[:, 2]).alias("entity"),
            entities.shown.gather(edges[:, 2]).alias("label"),
            nullable("probability", chances),
            pl.Series("known", np.isnan(scores)),
            nullable("score", scores),
            nullable("share", shares),
        ]
        if self.why:
            explained = explain_edges(self.beliefs.method, edges)
            columns.append(reasons_column(why for why, _ in explained))
        return pl.DataFrame(columns)


def stored_answers(graph: Graph, query: np.ndarray | tuple[int, int]) -> list[dict[str, Any]]:
    """None on a dated graph, where each time has answers of its own."""
    known = [] if graph.time_kind else graph.known_answers(*query).tolist()
    names = graph.entities
    return [
        {"entity": entity, "label": label, "probability": 1.0, "known": True}
        for entity, label in zip(names.ids.gather(known), names.shown.gather(known), strict=True)
    ]


def find_query(graph: Graph, head: object, relation: object, tail: object) -> tuple[int, int]:
    """The entity and the directed relation of a query whose open end is None."""
    if relation is None or (head is None) == (tail is None):
        raise InputError("a question needs a relation, and either a head or a tail.")
    name = tail if head is None else head
    if str(name).isdecimal() and graph.entities.ids.index_of(str(name)) is None:
        # The number as the user's table has it, which kenner calls `user:1`.
        spaces = id_spaces_of(graph).get(graph.relations.ids[graph.relations.find(relation)])
        name = f"{spaces[head is None]}:{name}" if spaces and all(spaces) else name
    entity = graph.entities.find(name)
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
