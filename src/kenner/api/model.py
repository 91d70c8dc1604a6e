"""The `Model`: every method behind one set of verbs, in the user's names.

Its beliefs never change, and `update` replaces them whole. So a verb reads `self.beliefs` or
`self.method` once, and then sees one model from start to end.
"""

import threading
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from kenner.api import dated, explaining, learned, merging, other_columns, scoring, storage
from kenner.api.dated import Time
from kenner.api.files import check_output
from kenner.api.predicting import Predictor, find_query, stored_answers
from kenner.api.relations import describe_relations
from kenner.api.results import Evaluation, Explanation, Prediction
from kenner.api.unseen import with_unseen_entity
from kenner.api.updating import Update, updated
from kenner.core.beliefs import Beliefs
from kenner.core.contract import (
    Forecasts,
    HasRules,
    Method,
    Suggests,
    Updates,
    capable,
    inability,
)
from kenner.core.records import allowed_entities, check_top
from kenner.curation import learning, suggestions
from kenner.curation.entity_suggestions import missing_facts
from kenner.curation.gaps import gaps
from kenner.evaluation import forecasting, link_prediction
from kenner.evaluation.report import FitReport
from kenner.graph.conflicts import conflicts
from kenner.graph.facts import fully_named, no_facts
from kenner.graph.graph import Graph
from kenner.io import changes
from kenner.io.readers import ReadOptions, Source
from kenner.io.readers.options import DETECT
from kenner.support.defaults import QUERY_SECONDS
from kenner.support.errors import InputError, UnsupportedError
from kenner.support.files import PathLike
from kenner.support.forks import check_not_forked
from kenner.support.progress import progress_bars

if TYPE_CHECKING:
    from kenner.evaluation.complex_queries import QueryEvaluation
    from kenner.language.asking import Reply
    from kenner.language.describing import Description
    from kenner.query import Query
    from kenner.query.executors import Engine

# Kept outside the models, which could not be copied or sent to a process if they held a lock.
_UPDATING: "WeakKeyDictionary[Model, threading.Lock]" = WeakKeyDictionary()


class Model:
    """A fitted model. An entity or relation may be given by id or by label.

    `among` (a list of names, or a file) and `type` limit the answers. `missing` is how many facts
    each relation lacks, as a share of those that it has; by default it is estimated. `options` say
    how to read a file. A dated model answers for `time`, by default its next time step, from
    earlier facts only.
    """

    def __init__(
        self, name: str, beliefs: Beliefs, report: FitReport, engine: "Engine | None" = None
    ) -> None:
        self.name, self._beliefs, self.report = name, beliefs, report
        self._engine = [engine]  # a cell that its snapshots share

    @property
    def beliefs(self) -> Beliefs:
        check_not_forked()  # every verb comes through here
        return self._beliefs

    @property
    def method(self) -> Method:
        return cast(Method, self.beliefs.method)

    @property
    def graph(self) -> Graph:
        return self.method.graph

    def time(self, given: Time = None) -> str | None:
        """A time as results spell it: by default the next one. None if the model is undated."""
        method = self.method
        return dated.text_of(method.graph, dated.time_of(method, given, quietly=True))

    def capabilities(self) -> list[str]:
        """Which of the verbs that only some models have this one has."""
        method = self.method
        answerer = dated.at(method, dated.time_of(method, None))
        has = {"suggest": isinstance(answerer, Suggests), "audit": not method.graph.time_kind}
        has |= {"rules": isinstance(method, HasRules), "update": isinstance(method, Updates)}
        has |= dict.fromkeys(("query", "describe", "ask"), not method.graph.time_kind)
        return [verb for verb in has if has[verb]]

    def require(self, verb: str) -> None:
        """Fail now, as `suggest` or `audit` would on a model that lacks it."""
        method = self.method
        if verb == "suggest":
            capable(dated.at(method, dated.time_of(method, None)), Suggests)
        elif method.graph.time_kind:
            raise inability(method.graph, "audit stored facts")

    def snapshot(self) -> "Model":
        """A model that later updates leave as it is, for several calls that must agree."""
        return copy(self)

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
        missing: float | None = None,
        why: bool = False,
        time: Time = None,
    ) -> pl.DataFrame:
        """The likeliest missing tails for a head, or heads for a tail. `known` lists those too.

        With a `description` the asked entity is a new one: the head, unless `tail` names it.
        """
        beliefs = self.beliefs.given(missing)
        if description is not None and relation is not None and None in (head, tail):
            check_top(top)
            method = with_unseen_entity(beliefs.method, tail if head is None else head, description)
            new = method.graph.entities.ids[-1]
            ends = (new, relation, None) if tail is None else (None, relation, new)
            answers = Model(self.name, replace(beliefs, method=method), self.report).predict(
                *ends, top=top + 1, among=among, type=type, why=why, time=time
            )
            return answers.filter(pl.col("entity") != new).head(top)
        query = find_query(beliefs.graph, head, relation, tail)
        predictor = Predictor.of(beliefs, top, among, type, known, why)
        at_time = dated.beliefs_at(beliefs, dated.time_of(beliefs.method, time))
        return replace(predictor, beliefs=at_time).answer(np.array([query], np.int32))[0]

    def stored(
        self, head: object = None, relation: object = None, tail: object = None
    ) -> list[dict[str, Any]]:
        """The known answers to a query, each with its `entity` and `label`."""
        graph = self.graph
        return stored_answers(graph, find_query(graph, head, relation, tail))

    def predict_many(
        self,
        questions: Source,
        *,
        top: int = 10,
        among: Source | None = None,
        type: str | None = None,
        known: bool = False,
        missing: float | None = None,
        why: bool = False,
        time: Time = None,
        options: ReadOptions = DETECT,
    ) -> Iterator[Prediction]:
        """Answer facts with "?" at one end, in order. A bad row gets an `error` and no answers."""
        method = (beliefs := self.beliefs.given(missing)).method
        predictor = Predictor.of(beliefs, top, among, type, known, why)
        rows = changes.read_rows(method.graph, questions, options, every_row=True)
        if dated.time_of(method, time, quietly=True) is None:
            return predictor.answer_rows(rows)
        return predictor.answer_dated_rows(capable(method, Forecasts), rows, time)

    def score(
        self,
        facts: Source,
        *,
        missing: float | None = None,
        why: bool = False,
        time: Time = None,
        options: ReadOptions = DETECT,
    ) -> pl.DataFrame:
        """The probability that each fact is true: a row for each row in, with its columns."""
        return pl.concat(
            self.score_batches(facts, missing=missing, why=why, time=time, options=options)
        )

    def score_batches(
        self,
        facts: Source,
        *,
        missing: float | None = None,
        why: bool = False,
        time: Time = None,
        options: ReadOptions = DETECT,
    ) -> Iterator[pl.DataFrame]:
        """As `score`, a few thousand rows at a time."""
        method = (beliefs := self.beliefs.given(missing)).method
        rows, others = other_columns.read(method.graph, facts, options)
        if dated.time_of(method, time, quietly=True) is None:
            return other_columns.beside(scoring.score(beliefs, rows, why), others)
        scored = scoring.score_dated(capable(method, Forecasts), rows, time, why)
        return other_columns.beside([scored], others)

    def explain(
        self,
        head: object,
        relation: object,
        tail: object,
        *,
        missing: float | None = None,
        time: Time = None,
    ) -> Explanation:
        """The probability of one fact, and the reasons for it."""
        return explaining.explain(self.beliefs.given(missing), (head, relation, tail), time)

    def plot_explanation(self, explanation: Explanation, path: PathLike) -> None:
        """Draw the facts behind an explanation as a graph: PNG, SVG or PDF."""
        explaining.plot(self.method, explanation, path)

    def suggest(
        self,
        relation: object = None,
        *,
        head: object = None,
        exclude: Sequence[object] | str = (),
        min_probability: float = 0,
        top: int = 20,
        among: Source | None = None,
        type: str | None = None,
        missing: float | None = None,
        why: bool = False,
        time: Time = None,
    ) -> pl.DataFrame:
        """The likeliest missing facts of the graph, of one relation or of one head.

        `exclude` names relations to leave out, and `among` limits the tails.
        """
        check_top(top)
        if not 0 <= min_probability <= 1:
            raise InputError(f"--min-probability must be from 0 to 1, not {min_probability}.")
        graph = (beliefs := self.beliefs.given(missing)).graph
        scope = suggestions.scope_of(graph, relation, exclude, allowed_entities(graph, among, type))
        number = None if head is None else graph.entities.find(head)
        beliefs = dated.beliefs_at(beliefs, own := dated.time_of(beliefs.method, time))
        with progress_bars():
            found = suggestions.suggest(beliefs, top, scope, number, min_probability, why)
        return dated.stamped(graph, found, own)

    def suggest_for(
        self,
        entity: object,
        *,
        top: int = 12,
        exclude: Sequence[Sequence[str]] = (),
        time: Time = None,
    ) -> pl.DataFrame:
        """One entity's likeliest missing facts, of any relation. `exclude` holds facts by id.

        Forecasts that came true keep their places. They are `known`, beside their `forecast`.
        """
        check_top(top)
        method = (beliefs := self.beliefs).method
        graph, number = method.graph, method.graph.entities.find(entity)
        own = dated.time_of(method, time, quietly=True)
        found = missing_facts(graph, dated.beliefs_at(beliefs, own), number, top, exclude)
        found = found.filter(~pl.col("known")).sort("probability", "score", descending=True)
        if own is not None:
            found = found.with_columns(forecast="probability")
        return dated.stamped(graph, found.head(top), own)

    def audit(
        self,
        relation: object = None,
        *,
        top: int = 20,
        decisions: Source | None = None,
        why: bool = False,
    ) -> pl.DataFrame:
        """The stored facts most likely to be wrong, each with its chance of being true.

        `decisions` holds stored facts with verdicts, to learn from.
        """
        from kenner.api import auditing

        self.require("audit")
        return auditing.audit(self.beliefs, relation, top, decisions, why, self.report.seed)

    def query(
        self,
        query: "str | Query",
        *,
        top: int | None = None,
        known: bool = True,
        method: str = "default",
        t_norm: str = "product",
        beam: int | None = None,
        missing: float | None = None,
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
        missing: float | None = None,
        options: ReadOptions = DETECT,
    ) -> "QueryEvaluation":
        """Rank the hard answers in a file of queries. `ignore`'s facts make further ones easy."""
        from kenner.query.evaluation import evaluate_queries
        from kenner.query.executors import Executor

        executor = Executor(method, t_norm, beam)
        engine = self._query_engine(missing)
        ignored = _rows(engine.method.graph, ignore, options)
        with progress_bars():
            return evaluate_queries(engine, queries, executor, ignored)

    def evaluate(
        self,
        test: Source,
        *,
        false: Source | None = None,
        ignore: Source | None = None,
        among: Source | None = None,
        type: str | None = None,
        missing: float | None = None,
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
        method = (beliefs := self.beliefs.given(missing)).method
        graph = method.graph
        rows = changes.read_rows(graph, test, options, split="test")
        how: dict[str, Any] = {"ignored": _rows(graph, ignore, options)}
        false_rows = None if false is None else changes.read_false_rows(graph, false, options)
        how["allowed"] = allowed_entities(graph, among, type)
        protocol = link_prediction.Protocol(tails_only, target_filtering, in_batch)
        with progress_bars():
            if not multi_step and not graph.time_kind:
                found = link_prediction.evaluate(
                    beliefs, rows, **how, false=false_rows, protocol=protocol
                )
            elif false is not None or protocol != link_prediction.Protocol():
                raise InputError(
                    "--false, --tails-only, --target-filtering and --in-batch are for undated "
                    "models."
                )
            else:
                forecaster, rows = dated.for_test(capable(method, Forecasts), rows)
                found = forecasting.evaluate(forecaster, rows, **how, multi_step=multi_step)
        return Evaluation(**vars(found))

    def update(
        self,
        *sources: Source,
        entities: Source | None = None,
        retract: Source | None = None,
        false: Source | None = None,
        merge: Source | None = None,
        unmerge: Source | None = None,
        min_probability: float | None = None,
        shapes: PathLike | Sequence[PathLike] | None = None,
        overrule: bool = False,
        names: str | None = None,
        allow_gap: bool = False,
        options: ReadOptions = DETECT,
    ) -> None:
        """Add facts and entities, join entities, then retract facts and mark others false.

        `merge` gives pairs to join, as `duplicates` and `align` list them: the accepted ones, or
        else those from `min_probability` on. `unmerge` gives pairs to part again, or is "all".
        `shapes` are SHACL shapes or OWL axioms that no suggestion may break.

        `overrule` takes back facts that were retracted or marked false. `names`, "ids" or "labels",
        says what a name is if it is a known entity's label. `allow_gap` accepts times that lie far
        from all others.

        Updates from several threads take turns. A call that is under way keeps the old facts.
        """
        policy = changes.Policy(overrule, names, allow_gap, min_probability)
        update = Update(sources, entities, shapes, unmerge, merge, retract, false)
        with _UPDATING.setdefault(self, threading.Lock()):
            self._beliefs = updated(self.beliefs, update, options, policy)

    def facts(self) -> pl.DataFrame:
        """All that it knows to be true, with any labels, weights and times."""
        return merging.facts(self.graph)

    def merges(self) -> pl.DataFrame:
        """Each entity or relation that was merged away, as `other`, and the one that was kept."""
        return merging.merges(self.graph)

    def conflicts(self) -> pl.DataFrame:
        """Where the members of a merged entity disagree, and what became of it."""
        return conflicts(self.graph)

    def duplicates(self, **options: Any) -> pl.DataFrame:
        """The pairs of entities that are probably one thing. See `kenner.duplicates`."""
        from kenner.api.duplicates import duplicates

        return duplicates(self.graph, **options)

    def constraints(
        self,
        *,
        shapes: PathLike | Sequence[PathLike] | None = None,
        output: PathLike | None = None,
    ) -> pl.DataFrame:
        """What nearly always holds, and the exceptions. `output` is a file for SHACL or a table."""
        from kenner.api import constraining

        return constraining.of_graph(self.graph, shapes, output)

    def reviewed(self, accepted: Source = (), rejected: Source = ()) -> "Model":
        """A model that has learned from these decisions, though its graph stays as it is."""
        beliefs = self.beliefs
        if (graph := beliefs.graph).time_kind:
            return self.snapshot()
        facts = [_named_facts(graph, own) for own in (accepted, rejected)]
        learned = beliefs.deciding(learning.reviewed(beliefs, *facts))
        return Model(self.name, learned, self.report)

    def precision(self) -> dict[str, float | int] | None:
        """The share of decided suggestions that were accepted; None before any rejection."""
        return learning.precision(self.beliefs.decisions)

    def gaps(self) -> pl.DataFrame:
        """How many facts each relation lacks, with a range and a sentence; the most first."""
        if (beliefs := self.beliefs).graph.time_kind:
            raise UnsupportedError("a dated graph is forecast, and taken to lack nothing.")
        return gaps(beliefs).filter(~pl.col("relation").is_in(_merged_relations(beliefs.graph)))

    def write_report(
        self, path: PathLike, *, top: int = 20, title: str | None = None
    ) -> dict[str, int | None]:
        """Write one page of what is missing, wrong and doubled, with the `top` of each list.

        Gives how many findings of each kind are more likely than not.
        """
        from kenner.api.reporting import write_report

        return write_report(self.snapshot(), path, top, title).summary()

    def rules(self, relation: object = None, *, top: int | None = None) -> pl.DataFrame:
        """The learned path rules, the most reliable first."""
        return learned.rules(self.method, relation, top)

    def relations(
        self, test: Source | None = None, *, options: ReadOptions = DETECT
    ) -> pl.DataFrame:
        """What each relation is like. Its accuracy is on `test`, or else on the fit's queries."""
        model = self.snapshot()
        tested = None if test is None else model.evaluate(test, options=options).by_relation
        table = describe_relations(model.method, model.report.by_relation, tested)
        table = table.filter(~pl.col("relation").is_in(_merged_relations(model.graph)))
        if model.graph.time_kind:
            return table
        return table.join(model.gaps().drop("label"), "relation", "left", maintain_order="left")

    def attention(self) -> pl.DataFrame:
        """ITransF's weights of the concepts for each relation's head and tail, largest first."""
        return learned.attention(self.method)

    def export(self) -> pl.DataFrame:
        """Each entity's vector, by name."""
        return learned.vectors(self.method)

    def similar(self, entity: object, *, top: int = 10, type: str | None = None) -> pl.DataFrame:
        """The entities most like this one."""
        return learned.similar(self.method, entity, top, type)

    def ask(self, question: str, **options: Any) -> "Reply":
        """Answer a question in words: `kenner.ask` with this model."""
        from kenner.language.asking import ask

        return ask(self.snapshot(), question, **options)

    def describe(self, entity: object, **options: Any) -> "Description":
        """A paragraph from an entity's facts: `kenner.describe` with this model."""
        from kenner.language.describing import describe

        return describe(self.snapshot(), entity, **options)

    def link(self, *texts: Any, **options: Any) -> pl.DataFrame:
        """The entities that texts mention: `kenner.link` with this model."""
        from kenner.language.linking import link

        return link(self.snapshot(), *texts, **options)

    def extract(self, *documents: Any, **options: Any) -> pl.DataFrame:
        """The facts that documents state: `kenner.extract` with this model."""
        from kenner.api.extracting import extract

        return extract(self.snapshot(), *documents, **options)

    def save(self, path: PathLike) -> None:
        """Write the model as one file. An existing file is replaced whole or not at all.

        A file of any other kind, such as a table of facts, is never replaced.
        """
        check_output(Path(path), "model")
        storage.save(path, self.name, self.beliefs, self.report)

    def _query_engine(self, missing: float | None) -> "Engine":
        """Kept between queries, with the rows that it has computed, until the model changes."""
        from kenner.query.executors import Engine

        beliefs, engine = self.beliefs, self._engine[0]
        if engine is None or engine.base is not beliefs or engine.missing != missing:
            engine = self._engine[0] = Engine(beliefs, missing)
        return engine

    def __repr__(self) -> str:
        return f"Model({self.name!r}, {self.graph!r})"


def _number(graph: Graph, relation: object) -> int | None:
    return None if relation is None else graph.relations.find(relation)


def _merged_relations(graph: Graph) -> list[str]:
    return graph.relations.at(graph.relations.gone).to_list()


def _named_facts(graph: Graph, facts: Source) -> np.ndarray:
    if isinstance(facts, list | tuple) and not facts:
        return no_facts()
    numbers = graph.number(changes.read_rows(graph, facts, DETECT), labels=True)
    return numbers[fully_named(numbers)]


def _rows(graph: Graph, facts: Source | None, options: ReadOptions) -> pl.DataFrame | None:
    return None if facts is None else changes.read_rows(graph, facts, options)
