"""`predict` for many callers at once: queries cost far less each when they are ranked together."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from kenner.api import dated
from kenner.api.model import Model
from kenner.api.predicting import Predictor, find_query
from kenner.api.reviewing import Review
from kenner.support.errors import KennerError


class Call(NamedTuple):
    """The arguments of one `Model.predict`, and the review whose rejected facts it leaves out."""

    model: Model
    review: Review
    head: str | None
    relation: str
    tail: str | None
    time: str | None
    top: int
    type: str | None
    known: bool
    why: bool


class _Settings(NamedTuple):
    """What the queries of one batch must share."""

    model: Model
    time: int | None
    top: int
    type: str | None
    known: bool
    why: bool

    def predictor(self) -> Predictor:
        method = dated.at(self.model.method, self.time)
        return Predictor.of(method, self.top, None, self.type, self.known, self.why)


class _Prepared(NamedTuple):
    call: Call
    query: tuple[int, int]  # entity, directed relation
    time: str | None
    rejected: set[str]

    def reply(self, answers: list[dict[str, Any]]) -> dict[str, Any]:
        kept = [row for row in answers if row["known"] or row["entity"] not in self.rejected]
        ends = {"head": self.call.head, "relation": self.call.relation, "tail": self.call.tail}
        return ends | {"time": self.time, "answers": kept[: self.call.top]}


def predict_together(calls: list[Call]) -> list[Any]:
    """For each call, a line as of `predict --json`, or its own error."""
    outcomes: list[Any] = [None] * len(calls)
    batches: dict[_Settings, dict[int, _Prepared]] = defaultdict(dict)
    for place, call in enumerate(calls):
        try:
            settings, prepared = _prepare(call)
            batches[settings][place] = prepared
        except KennerError as error:
            outcomes[place] = error
    for settings, batch in batches.items():
        queries = np.array([one.query for one in batch.values()], np.int32)
        try:
            tables = settings.predictor().answer(queries)
            for (place, one), table in zip(batch.items(), tables, strict=True):
                outcomes[place] = one.reply(table.to_dicts())
        except KennerError as error:
            for place in batch:
                outcomes[place] = error
    return outcomes


def _prepare(call: Call) -> tuple[_Settings, _Prepared]:
    graph = call.model.graph
    entity, directed = query = find_query(graph, call.head, call.relation, call.tail)
    time = dated.time_of(call.model.method, call.time, quietly=True)
    text, own = dated.text_of(graph, time), graph.entities.ids[entity]
    facts = call.review.decisions.rejected(own, text)
    edges = (fact[::-1] if directed % 2 else fact for fact in facts)
    rejected = {edge[2] for edge in edges if edge[:2] == (own, graph.relations.ids[directed // 2])}
    top = call.top + len(rejected)
    return (
        _Settings(call.model, time, top, call.type, call.known, call.why),
        _Prepared(call, query, text, rejected),
    )
