"""The `Model`: every method behind one set of verbs, in the user's names."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from kenner.api import dated, scoring, storage
from kenner.api.dated import Time
from kenner.api.evaluating import Evaluation
from kenner.api.explaining import Explanation
from kenner.api.predicting import Prediction, Predictor
from kenner.api.relations import describe_relations
from kenner.api.unseen import with_newcomer
from kenner.core.contract import (
    Forecasts,
    HasAttention,
    HasRules,
    HasVectors,
    Method,
    Updates,
    capable,
)
from kenner.core.explaining import explain_facts
from kenner.core.records import allowed_entities, check_top
from kenner.core.rows import best_first
from kenner.curation import audits, suggestions
from kenner.evaluation import forecasting, link_prediction
from kenner.graph.graph import Graph
from kenner.graph.wording import rule_text
from kenner.io import changes
from kenner.io.readers import ReadOptions, Source, read_tables
from kenner.io.readers.options import DETECT
from kenner.support.defaults import MISSING_SHARE, QUERY_SECONDS
from kenner.support.errors import InputError
from kenner.support.files import PathLike
from kenner.support.progress import notify, progress_bars

if TYPE_CHECKING:
    from kenner.language.asking import Reply
    from kenner.language.describing import Description
    from kenner.query import Query
    from kenner.query.evaluation import QueryEvaluation
    from kenner.query.executors import Engine


@dataclass(frozen=True)
class FitReport:
    seconds: float
    seed: int
    # On held-out questions that the ranker did not learn from; None if there were too few.
    mrr: float | None = None
    hits_at_1: float | None = None
    hits_at_10: float | None = None
    questions: int = 0
    # Of the same questions: (relation number, questions, MRR, Hits@10).
    by_relation: Sequence[Sequence[float]] = ()


class Model:
    """A fitted model. An entity or relation may be given by id or by label.

    `among` (a list of names, or a file) and `type` limit the answers. `missing` is how many facts
    the graph lacks, as a share of those that it has. `options` say how to read a file.
    A dated model answers for `time`, by default its next time step, from earlier facts only.
    """

    def __init__(self, name: str, method: Method, report: FitReport) -> None:
        self.name, self.method, self.report = name, method, report
        self._engine: Engine | None = None

    @property
    def graph(self) -> Graph:
        return self.method.graph

    def time(self, given: Time = None) -> str | None:
        """A time as results spell it: by default the next step. None if the model is undated."""
        return self._time_text(dated.time_of(self.method, given, quietly=True))

    def predict(
        self,
        head: object = None,
        relation: object = None,
        tail: object = None,
        *,
        description: str | None = None,
        top: int = 10,
        among: Source | None = None,
        type: str | None = None,
        known: bool = False,
        why: bool = False,
        time: Time = None,
    ) -> pl.DataFrame:
        """The likeliest missing tails for a head, or heads for a tail. `known` lists those too.

        With a `description` the asked entity is a new one: the head, unless `tail` names it.
        """
        if description is not None and relation is not None and None in (head, tail):
            check_top(top)
            method = with_newcomer(self.method, tail if head is None else head, description)
            new = method.graph.entities.ids[-1]
            ends = (new, relation, None) if tail is None else (None, relation, new)
            answers = Model(self.name, method, self.report).predict(
                *ends, top=top + 1, among=among, type=type, why=why, time=time
            )
            return answers.filter(pl.col("entity") != new).head(top)
        if relation is None or (head is None) == (tail is None):
            raise InputError("a question needs a relation, and either a head or a tail.")
        asked = self.graph.entities.find(tail if head is None else head)
        directed = 2 * self.graph.relations.find(relation) + (head is None)
        predictor = self._predictor(top, among, type, known, why)
        predictor = replace(
            predictor, method=dated.at(self.method, dated.time_of(self.method, time))
        )
        return predictor.answer(np.array([[asked, directed]], np.int32))[0]

    def predict_many(
        self,
        questions: Source,
        *,
        top: int = 10,
        among: Source | None = None,
        type: str | None = None,
        known: bool = False,
        why: bool = False,
        time: Time = None,
        options: ReadOptions = DETECT,
    ) -> Iterator[Prediction]:
        """Answer facts with "?" at one end, in order. A bad row gets an `error` and no answers."""
        predictor = self._predictor(top, among, type, known, why)
        rows = changes.read_rows(self.graph, questions, options)
        if self.time(time) is None:
            return predictor.answer_rows(rows)
        return dated.predict(predictor, capable(self.method, Forecasts), rows, time)

    def score(
        self,
        facts: Source,
        *,
        missing: float = MISSING_SHARE,
        why: bool = False,
        time: Time = None,
        options: ReadOptions = DETECT,
    ) -> pl.DataFrame:
        """The probability that each fact is true: a row out for each row in."""
        return pl.concat(
            self.score_batches(facts, missing=missing, why=why, time=time, options=options)
        )

    def score_batches(
        self,
        facts: Source,
        *,
        missing: float = MISSING_SHARE,
        why: bool = False,
        time: Time = None,
        options: ReadOptions = DETECT,
    ) -> Iterator[pl.DataFrame]:
        """As `score`, a few thousand rows at a time."""
        rows = changes.read_rows(self.graph, facts, options)
        if self.time(time) is None:
            return scoring.score(self.method, rows, missing, why)
        return iter([dated.score(capable(self.method, Forecasts), rows, time, missing, why)])

    def explain(
        self,
        head: object,
        relation: object,
        tail: object,
        *,
        missing: float = MISSING_SHARE,
        time: Time = None,
    ) -> Explanation:
        """The probability of one fact, and the reasons for it."""
        given = zip(self.graph.roles.values(), (head, relation, tail), strict=True)
        fact = np.array([[names.find(name) for names, name in given]], np.int32)
        method = dated.at(self.method, own := dated.time_of(self.method, time))
        reasons, shares = explain_facts(method, fact)[0]
        (scored,) = scoring.score(method, self.graph.name(fact), missing, False)
        row = dated.stamped(self.graph, scored, own).select(
            *self.graph.roles, "probability", "known"
        )
        found = Explanation(*row.row(0), reasons, shares, self._time_text(own))  # type: ignore[call-arg]
        return found.labelled(self.graph)

    def plot_explanation(self, explanation: Explanation, path: PathLike) -> None:
        """Draw the facts behind an explanation as a graph: PNG, SVG or PDF."""
        from kenner.api.reason_plot import plot_reasons

        time = dated.time_of(self.method, explanation.time, quietly=True)
        plot_reasons(dated.at(self.method, time), explanation, path)

    def suggest(
        self,
        relation: object = None,
        *,
        top: int = 20,
        among: Source | None = None,
        type: str | None = None,
        missing: float = MISSING_SHARE,
        why: bool = False,
        time: Time = None,
    ) -> pl.DataFrame:
        """The likeliest missing facts of the graph or of one relation. `among` limits tails."""
        check_top(top)
        allowed = allowed_entities(self.graph, among, type)
        method = dated.at(self.method, own := dated.time_of(self.method, time))
        with progress_bars():
            found = suggestions.suggest(
                method, top, self._relation(relation), allowed, missing, why
            )
        return dated.stamped(self.graph, found, own)

    def audit(
        self,
        relation: object = None,
        *,
        top: int = 20,
        missing: float = MISSING_SHARE,
        why: bool = False,
    ) -> pl.DataFrame:
        """The stored facts most likely to be wrong, each judged as if it were not stored."""
        check_top(top)
        with progress_bars():
            return audits.audit(
                self.method, top, self._relation(relation), missing, why, self.report.seed
            )

    def query(
        self,
        query: "str | Query",
        *,
        top: int | None = None,
        known: bool = True,
        method: str = "default",
        t_norm: str = "product",
        beam: int | None = None,
        missing: float = MISSING_SHARE,
        seconds: float = QUERY_SECONDS,
    ) -> pl.DataFrame:
        """The stored answers to SPARQL or to a built query, then the likely ones.

        `top` defaults to the query's LIMIT, or 20. Without `known`, stored answers are left out.
        """
        from kenner.query.answering import answer
        from kenner.query.executors import Executor

        executor = Executor(method, t_norm, beam)
        return answer(self._query_engine(missing), query, executor, top, known, seconds)

    def evaluate_queries(
        self,
        queries: PathLike,
        *,
        ignore: Source | None = None,
        method: str = "default",
        t_norm: str = "product",
        beam: int | None = None,
        missing: float = MISSING_SHARE,
        options: ReadOptions = DETECT,
    ) -> "QueryEvaluation":
        """Rank the hard answers in a file of queries. `ignore`'s facts make further ones easy."""
        from kenner.query.evaluation import evaluate_queries
        from kenner.query.executors import Executor

        executor = Executor(method, t_norm, beam)
        ignored = None if ignore is None else changes.read_rows(self.graph, ignore, options)
        with progress_bars():
            return evaluate_queries(self._query_engine(missing), queries, executor, ignored)

    def evaluate(
        self,
        test: Source,
        *,
        false: Source | None = None,
        ignore: Source | None = None,
        among: Source | None = None,
        type: str | None = None,
        missing: float = MISSING_SHARE,
        multi_step: bool = False,
        tails_only: bool = False,
        target_filtering: bool = False,
        in_batch: int | None = None,
        options: ReadOptions = DETECT,
    ) -> Evaluation:
        """Rank test facts from both ends. `ignore` holds further true facts to filter out.

        A dated model takes the earlier test facts as history, unless `multi_step`. The last three
        make the test easier, as some papers do: see `link_prediction.Protocol`.
        """
        rows = changes.read_rows(self.graph, test, options, split="test")
        ignored, false_rows = (
            None if given is None else changes.read_rows(self.graph, given, options)
            for given in (ignore, false)
        )
        how: dict[str, Any] = {
            "allowed": allowed_entities(self.graph, among, type),
            "ignored": ignored,
        }
        protocol = link_prediction.Protocol(tails_only, target_filtering, in_batch)
        with progress_bars():
            if not multi_step and not self.graph.time_kind:
                found = link_prediction.evaluate(
                    self.method, rows, **how, false=false_rows, missing=missing, protocol=protocol
                )
            elif false is not None or protocol != link_prediction.Protocol():
                raise InputError(
                    "--false, --tails-only, --target-filtering and --in-batch are for undated "
                    "models."
                )
            else:
                forecaster = capable(self.method, Forecasts)
                found = forecasting.evaluate(forecaster, rows, **how, multi_step=multi_step)
        return Evaluation(**vars(found))

    def update(
        self,
        *sources: Source,
        entities: Source | None = None,
        retract: Source | None = None,
        false: Source | None = None,
        options: ReadOptions = DETECT,
    ) -> None:
        """Add facts and entities, then retract facts and mark others false, without a refit."""
        updater: Updates = capable(self.method, Updates)
        if not sources and entities is None and retract is None and false is None:
            raise InputError("nothing to update. Give new facts, --entities, --retract or --false.")
        graph = self.graph
        if sources or entities is not None:
            tables = read_tables(
                *sources,
                entities=entities,
                options=changes.suited(options, graph),
                need_facts=False,
            )
            graph = changes.add(graph, tables)
        if retract is not None:
            graph = changes.retract(graph, changes.read_rows(self.graph, retract, options))
        if false is not None:
            graph = changes.deny(graph, changes.read_rows(self.graph, false, options))
        if not len(graph.facts):
            raise InputError("this update would leave the model without facts, so it was not made.")
        changes.check_size(graph)
        self.method = updater.updated(graph)

    def rules(self, relation: object = None, *, top: int | None = None) -> pl.DataFrame:
        """The learned path rules, the most reliable first."""
        book, graph = capable(self.method, HasRules).rules, self.graph
        wanted = self._relation(relation)
        # Each rule is counted from both ends; the forward count is the one listed.
        forward = book.head % 2 == 0 if wanted is None else book.head == 2 * wanted
        chosen = np.flatnonzero(forward)
        if top is not None:
            check_top(top)
        chosen = chosen[np.argsort(-book.confidence[chosen], kind="stable")][:top]
        texts = [rule_text(graph, book.head[rule], book.body[rule].tolist()) for rule in chosen]
        return pl.DataFrame(
            {
                "relation": graph.relations.ids.gather(book.head[chosen] // 2),
                "rule": pl.Series(texts, dtype=pl.String),
                "confidence": book.confidence[chosen].astype(float),
                "support": book.support[chosen],
                "cases": book.predictions[chosen],
                "length": book.length[chosen],
            }
        )

    def relations(
        self, test: Source | None = None, *, options: ReadOptions = DETECT
    ) -> pl.DataFrame:
        """What each relation is like. Its accuracy is on `test`, or else on the fit's questions."""
        schema = {
            "relation": pl.Int32,
            "questions": pl.Int64,
            "mrr": pl.Float64,
            "hits@10": pl.Float64,
        }
        if test is None:
            accuracy = pl.DataFrame(list(self.report.by_relation), schema, orient="row")
            accuracy = accuracy.with_columns(
                relation=self.graph.relations.ids.gather(accuracy["relation"])
            )
        else:
            accuracy = self.evaluate(test, options=options).by_relation.select(list(schema))
        return describe_relations(self.method, accuracy)

    def attention(self) -> pl.DataFrame:
        """ITransF's weights of the concepts for each relation's head and tail, largest first."""
        weights = capable(self.method, HasAttention).attention_table()
        order = np.argsort(-np.bincount(self.graph.facts[:, 1]), kind="stable")
        names = self.graph.relations
        columns = {"relation": names.at(order), "label": names.at(order, labels=True)}
        return pl.DataFrame(columns | {"head": weights[order, 0], "tail": weights[order, 1]})

    def export(self) -> pl.DataFrame:
        """Each entity's vector, by name."""
        entities, vectors = capable(self.method, HasVectors).entity_vectors()
        if lacking := len(self.graph.entities) - len(entities):
            notify(f"Entities left out because no fit has seen a fact about them: {lacking:,}.")
        return self._entities(entities).with_columns(pl.Series("vector", vectors))

    def similar(self, entity: object, *, top: int = 10, type: str | None = None) -> pl.DataFrame:
        """The entities most like this one."""
        check_top(top)
        number = self.graph.entities.find(entity)
        likeness = np.nan_to_num(capable(self.method, HasVectors).likeness(number), nan=-np.inf)
        likeness[number] = -np.inf
        if (allowed := allowed_entities(self.graph, None, type)) is not None:
            likeness[~allowed] = -np.inf
        best = best_first(likeness, top)
        return self._entities(best).with_columns(
            pl.Series("similarity", likeness[best], pl.Float64)
        )

    def ask(self, question: str, **options: Any) -> "Reply":
        """Answer a question in words: `kenner.ask` with this model."""
        from kenner.language.asking import ask

        return ask(self, question, **options)

    def describe(self, entity: object, **options: Any) -> "Description":
        """A paragraph from an entity's facts: `kenner.describe` with this model."""
        from kenner.language.describing import describe

        return describe(self, entity, **options)

    def link(self, *texts: Any, **options: Any) -> pl.DataFrame:
        """The entities that texts mention: `kenner.link` with this model."""
        from kenner.language.linking import link

        return link(self, *texts, **options)

    def extract(self, *documents: Any, **options: Any) -> pl.DataFrame:
        """The facts that documents state: `kenner.extract` with this model."""
        from kenner.language.extracting import extract

        return extract(self, *documents, **options)

    def save(self, path: PathLike) -> None:
        """Write the model as one file. An existing file is replaced whole or not at all."""
        storage.save(storage.Saved(self.name, self.method, asdict(self.report)), path)

    def _query_engine(self, missing: float) -> "Engine":
        """Kept between queries, with the rows that it has computed, until the model changes."""
        from kenner.query.executors import Engine

        engine = self._engine
        if engine is None or engine.method is not self.method or engine.missing != missing:
            engine = self._engine = Engine(self.method, missing)
        return engine

    def _predictor(
        self, top: int, among: Source | None, type: str | None, known: bool, why: bool
    ) -> Predictor:
        check_top(top)
        return Predictor(self.method, top, allowed_entities(self.graph, among, type), known, why)

    def _time_text(self, time: int | None) -> str | None:
        return None if time is None else self.graph.time_texts(np.array([time]))[0]

    def _relation(self, name: object) -> int | None:
        return None if name is None else self.graph.relations.find(name)

    def _entities(self, numbers: np.ndarray) -> pl.DataFrame:
        names = self.graph.entities
        return pl.DataFrame({"entity": names.at(numbers), "label": names.at(numbers, labels=True)})

    def __repr__(self) -> str:
        return f"Model({self.name!r}, {self.graph!r})"
