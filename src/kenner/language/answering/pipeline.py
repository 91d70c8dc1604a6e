"""From a question to its answer by one method: retrieve and read, or decompose."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from kenner.language.answering.analysis import QuestionAnalysis, likely_type, single_type
from kenner.language.answering.comparing import compared
from kenner.language.answering.implicit_decomp import Executor
from kenner.language.answering.keywords import tokenise
from kenner.language.answering.one_hop import (
    best_chunks,
    proposed_chunks,
    read_one_hop,
    takes_one_hop,
)
from kenner.language.answering.query import Chain, Query, chunks_in
from kenner.language.answering.question_types import TABLE_Q
from kenner.language.answering.quoting import SENT, quoted_answer
from kenner.language.answering.reading import HopAnswer, read
from kenner.language.answering.retrieval import RETRIEVERS
from kenner.language.answering.settings import METHODS, TOP, Settings
from kenner.language.answering.table_module import Selection
from kenner.language.answering.tuning import Models, Tuning
from kenner.language.indexing.bm25 import stems_of
from kenner.language.indexing.chunks import IMAGE, PASSAGE, ROW, Chunk, tidy
from kenner.language.indexing.contents import Index
from kenner.language.llm import LanguageModel
from kenner.support.errors import InputError, UnsupportedError

LONGEST, MOST_WORDS = 1000, 120
TOO_LONG = f"a question may have up to {MOST_WORDS} words and {LONGEST:,} characters."
_NEEDS = {"mdr": PASSAGE, "fusion": ROW, "iterative": ROW}
_FULL_COVERAGE = 0.9  # of a question's words, weighed by their IDF
_NOTHING = "nothing in the index answers it."
_ADVICE = {"should", "must", "can"}
_JOINED = 20  # items of a list, in `answer`


@dataclass(frozen=True)
class Answer:
    question: str
    answer: str | None = None
    confidence: float | None = None
    evidence: list[dict[str, Any]] = field(default_factory=list)  # in the order of the hops
    items: list[str] = field(default_factory=list)  # of an answer that is a list; else it alone
    reason: str | None = None  # why there is no answer
    type: str | None = None  # the program that ran, if the question was decomposed
    unused: list[str] = field(default_factory=list)  # words that matched nothing in the table
    passages: list[dict[str, Any]] = field(default_factory=list)  # the best, with or without one
    quote: str | None = None  # the sentence from which a language model took the answer

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class Result(NamedTuple):
    answer: Answer
    retrieved: Sequence[int] = ()  # chunks, the best first


def too_long(question: str) -> bool:
    return len(question) > LONGEST or len(tokenise(question)) > MOST_WORDS


class Pipeline:
    def __init__(self, index: Index, method: str, settings: Settings, tuning: Tuning) -> None:
        if method not in METHODS:
            raise InputError(f"unknown method {method!r:.60}. Choose from: {', '.join(METHODS)}")
        if method in _NEEDS and not index.numbers[_NEEDS[method]]:
            raise UnsupportedError(
                f"--method {method} needs {_NEEDS[method]}s, and this index has none."
            )
        if settings.modality != "all" and method != "implicit-decomp":
            raise InputError("the setting modality is for --method implicit-decomp.")
        self.method, self.settings = method, settings
        self.models = Models(index, tuning, settings.reader)
        self.index = self.models.reencoded(index)

    def query(self, question: str) -> Query:
        return Query(tidy(question), self.index, self.models, self.settings)

    def run(
        self,
        question: str,
        *,
        top: int = TOP,
        retrieve: bool = False,
        llm: LanguageModel | None = None,
    ) -> Result:
        if too_long(question) or not tokenise(question):
            reason = TOO_LONG if too_long(question) else "the question has no words."
            return Result(Answer(question, reason=reason))
        analysis = QuestionAnalysis(query := self.query(question))
        if retrieve:
            result = Result(Answer(question), self._search(query, top)[1])
        elif self.method == "implicit-decomp":
            kind = self._type_of(analysis)
            result = self._concluded(question, Executor(analysis).run(kind), kind)
        elif self.method == "default" and (decomposed := self._decomposed(question, analysis)):
            result = decomposed
        else:
            result = self._read(question, analysis, top, llm)
        best = list(dict.fromkeys(result.retrieved[:top]))
        if len(best) < top:
            best = list(dict.fromkeys([*best, *proposed_chunks(query)]))[:top]
        passages = [_described(self.index[chunk]) for chunk in best]
        return result._replace(answer=replace(result.answer, passages=passages))

    def _search(self, query: Query, top: int) -> tuple[list[Chain] | None, list[int]]:
        """The chains, or None if one hop is enough; and the chunks, the best first."""
        chains = RETRIEVERS[self.method](query)
        if self.method == "default" and chains and takes_one_hop(query, chains[0]):
            return None, list(dict.fromkeys([*best_chunks(query, top), *chunks_in(chains)]))
        return chains, chunks_in(chains)

    def _read(
        self, question: str, analysis: QuestionAnalysis, top: int, llm: LanguageModel | None
    ) -> Result:
        chains, chunks = self._search(query := analysis.query, top)
        if llm and chunks and (found := quoted_answer(llm, query, chunks[:SENT])):
            if found.answer is None:
                return Result(Answer(question, reason=_NOTHING), chunks)
            evidence = [_described(self.index[found.chunk])]
            answer = Answer(
                question, found.answer, None, evidence, [found.answer], quote=found.quote
            )
            return Result(answer, chunks)
        hop = read_one_hop(query, chunks) if chains is None else read(query, chains)
        if self.method == "default" and hop.items and _guesses_a_row(analysis, hop):
            reason = f"nothing in the table matches {', '.join(map(repr, analysis.rest))}."
            return Result(Answer(question, reason=reason), chunks)
        return Result(self._concluded(question, hop).answer, chunks)

    def _type_of(self, analysis: QuestionAnalysis) -> str:
        if self.settings.modality != "all":
            return single_type(analysis, self.settings.modality)
        classifier = self.models.classifier
        return classifier.classify(analysis.query.question) if classifier else likely_type(analysis)

    def _decomposed(self, question: str, analysis: QuestionAnalysis) -> Result | None:
        """For what a reader of text cannot do: to see, to count, and to compare."""
        if comparison := compared(analysis.query):
            return self._concluded(question, comparison)
        executor, in_one_passage = Executor(analysis), _in_one_passage(analysis.query)
        may_need_image = self.index.numbers[IMAGE] and not in_one_passage
        if may_need_image and "Image" in (kind := self._type_of(analysis)):
            result = self._concluded(question, executor.run(kind), kind)
            # Text cannot say which thing an image shows, but it may say what one looks like.
            if result.answer.items or "ImageList" in kind:
                return result
        if (selection := analysis.selection) and _suffices(selection, analysis.tokens):
            if selection.unused and in_one_passage:
                return None
            if selection.items:
                return self._concluded(question, executor.selected_answer(selection), TABLE_Q)
            return Result(Answer(question, reason="no row of the table fits.", type=TABLE_Q))
        return None

    def _concluded(self, question: str, hop: HopAnswer, kind: str | None = None) -> Result:
        if not hop.items:
            reason = _NOTHING
        elif hop.confidence < self.settings.threshold:
            reason = f"the best guess has a confidence of only {hop.confidence:.3f}."
        else:
            items, more = list(hop.items), len(hop.items) - _JOINED
            text = ", ".join(items[:_JOINED]) + f" and {more:,} more" * (more > 0)
            evidence = [_described(self.index[chunk]) for chunk in hop.evidence]
            answer = Answer(
                question, text, hop.confidence, evidence, items, None, kind, [*hop.unused]
            )
            return Result(answer, hop.evidence)
        return Result(Answer(question, reason=reason, type=kind), hop.evidence)


shared_pipeline = lru_cache(maxsize=1)(Pipeline)


def _in_one_passage(query: Query) -> bool:
    """Whether one passage has nearly all of the question's words, as for "who manages Sales"."""
    return any(query.coverage([n]) > _FULL_COVERAGE for n in query.index.best(query.bm25_scores, 3))


def _suffices(selection: Selection, tokens: list[str]) -> bool:
    """Whether the table accounts for enough of a question to answer it alone."""
    operation, unused = selection.operation, len(selection.unused)
    if selection.is_unsupported or selection.may_be_narrower:
        return False
    if not selection.items:
        return not unused and selection.conditions > 0 and not len(selection.rows)
    if operation == "cells" and not selection.conditions:  # "what is Acme" asks for no list
        return not unused and (tokens[0] in ("which", "list", "name") or "are" in tokens[:2])
    if operation in ("sum", "mean"):
        return True
    # A verb is often left, as in "who works in Sales". In "where does the winner live" it matters.
    asks_for_rows = operation == "count" or selection.column == selection.table.subject_column
    asks_for_rows &= _ADVICE.isdisjoint(tokens[:2])  # "what should I do about E07"
    return not unused or (selection.conditions > 0 and asks_for_rows)


def _guesses_a_row(analysis: QuestionAnalysis, hop: HopAnswer) -> bool:
    """Whether the reader chose among rows by words that they lack, as in "who manages Sales"."""
    selection, index = analysis.selection, analysis.index
    if not selection or len(selection.rows) < 2 or not selection.may_be_narrower:
        return False
    if not np.isin(hop.evidence, selection.table.rows).all():
        return False
    left, read = stems_of([" ".join(selection.unused), " ".join(index.full_texts(hop.evidence))])
    return set(left).isdisjoint(read)


def _described(chunk: Chunk) -> dict[str, Any]:
    shown = {"kind": chunk.kind, "source": chunk.source, "title": chunk.heading, "text": chunk.text}
    cells = {"header": list(chunk.header), "cells": list(chunk.cells)} if chunk.kind == ROW else {}
    return shown | {"file": chunk.file} | cells
