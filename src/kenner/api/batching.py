"""`predict` for many callers at once: queries cost far less each when they are ranked together."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from kenner.api import dated
from kenner.api.model import Model
from kenner.api.predicting import Predictor, find_query, stored_answers
from kenner.api.reviewing import Review
from kenner.support.errors import KennerError


class Call(NamedTuple):
    """The arguments of one `Model.predict`, and the review whose decisions it heeds."""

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


class _Prepared(NamedTuple):
    call: Call
    query: tuple[int, int]  # entity, directed relation
    time: str | None
    rejected: set[str]

    def reply(self, answers: list[dict[str, Any]]) -> dict[str, Any]:
        kept = [row for row in answers if row["known"] or row["entity"] not in self.rejected]
        ends = {"head": self.call.head, "relation": self.call.relation, "tail": self.call.tail}
        stored = stored_answers(self.call.model.graph, self.query)
        return ends | {"time": self.time, "stored": stored, "answers": kept[: self.call.top]}


def predict_together(calls: list[Call]) -> list[Any]:
    """For each call, a line as of `predict --json`, or its own error."""
    outcomes: list[Any] = [None] * len(calls)
    batches: dict[Call, dict[int, _Prepared]] = defaultdict(dict)
    for place, call in enumerate(calls):
        try:
            shared, prepared = _prepare(call)
            batches[shared][place] = prepared
        except KennerError as error:
            outcomes[place] = error
    for shared, batch in batches.items():
        queries = np.array([one.query for one in batch.values()], np.int32)
        try:
            time = dated.time_of(
                (beliefs := shared.model.beliefs).method, shared.time, quietly=True
            )
            beliefs = dated.beliefs_at(beliefs, time)
            predictor = Predictor.of(
                beliefs, shared.top, None, shared.type, shared.known, shared.why
            )
            tables = predictor.answer(queries)
            for (place, one), table in zip(batch.items(), tables, strict=True):
                outcomes[place] = one.reply(table.to_dicts())
        except KennerError as error:
            for place in batch:
                outcomes[place] = error
    return outcomes


def _prepare(call: Call) -> tuple[Call, _Prepared]:
    """What the calls of one batch must share, and the rest."""
    graph = call.model.graph
    entity, directed = query = find_query(graph, call.head, call.relation, call.tail)
    time, own = call.model.time(call.time), graph.entities.ids[entity]
    facts = call.review.decisions.rejected(own, time)
    edges = (fact[::-1] if directed % 2 else fact for fact in facts)
    rejected = {edge[2] for edge in edges if edge[:2] == (own, graph.relations.ids[directed // 2])}
    model, top = call.review.informed(call.model), call.top + len(rejected)
    shared = call._replace(model=model, head=None, relation="", tail=None, top=top)
    return shared, _Prepared(call, query, time, rejected)
