"""`predict` for many clients: questions cost far less each when they are ranked together."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from kenner.api import dated
from kenner.api.model import Model
from kenner.api.predicting import Predictor
from kenner.core.records import allowed_entities
from kenner.curation.decisions import Decisions
from kenner.server.schemas import Question
from kenner.support.errors import InputError, KennerError

_MOST_EXPLAINED = 20


class _Settings(NamedTuple):
    """What the questions of one batch must share."""

    model: Model
    time: int | None
    top: int
    type: str | None
    known: bool
    why: bool

    def predictor(self) -> Predictor:
        allowed = allowed_entities(self.model.graph, None, self.type)
        method = dated.at(self.model.method, self.time)
        return Predictor(method, self.top, allowed, self.known, self.why)


class _Prepared(NamedTuple):
    asked: Question
    numbers: tuple[int, int]  # entity, step
    time: str | None
    rejected: set[str]

    def reply(self, answers: list[dict[str, Any]]) -> dict[str, Any]:
        kept = [row for row in answers if row["known"] or row["entity"] not in self.rejected]
        ends = self.asked.model_dump(include={"head", "relation", "tail"})
        return ends | {"time": self.time, "answers": kept[: self.asked.top]}


def answer_all(requests: list[tuple[Model, Decisions, Question]]) -> list[Any]:
    """For each request, its answers without the rejected ones, or its own error."""
    outcomes: list[Any] = [None] * len(requests)
    batches: dict[_Settings, dict[int, _Prepared]] = defaultdict(dict)
    for place, request in enumerate(requests):
        try:
            settings, prepared = _prepare(*request)
            batches[settings][place] = prepared
        except KennerError as error:
            outcomes[place] = error
    for settings, batch in batches.items():
        questions = np.array([one.numbers for one in batch.values()], np.int32)
        try:
            tables = settings.predictor().answer(questions)
            for (place, one), table in zip(batch.items(), tables, strict=True):
                outcomes[place] = one.reply(table.to_dicts())
        except KennerError as error:
            for place in batch:
                outcomes[place] = error
    return outcomes


def _prepare(model: Model, decisions: Decisions, asked: Question) -> tuple[_Settings, _Prepared]:
    if (asked.head is None) == (asked.tail is None):
        raise InputError("a question needs either a head or a tail.")
    if asked.why and asked.top > _MOST_EXPLAINED:
        raise InputError(f"with reasons, top may be {_MOST_EXPLAINED} at most.")
    graph, backwards = model.graph, asked.head is None
    given, open_end = ("tail", "head") if backwards else ("head", "tail")
    entity, relation = (
        graph.entities.find(getattr(asked, given)),
        graph.relations.find(asked.relation),
    )
    text = model.time(asked.time)
    wanted = graph.entities.ids[entity], graph.relations.ids[relation], text, "rejected"
    rejected = {
        row[open_end]
        for row in decisions.about(wanted[0]).values()
        if (row[given], row["relation"], row["time"], row["verdict"]) == wanted
    }
    time, top = dated.time_of(model.method, asked.time, quietly=True), asked.top + len(rejected)
    return (
        _Settings(model, time, top, asked.type, asked.known, asked.why),
        _Prepared(asked, (entity, 2 * relation + backwards), text, rejected),
    )
