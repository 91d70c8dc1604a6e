"""The bodies of requests and responses that look things up and ask the model."""

from typing import Literal

from pydantic import BaseModel, Field

from kenner.server.schemas import (
    Answer,
    Decision,
    Labelled,
    Labels,
    Name,
    Noticed,
    Reason,
    Request,
    Time,
    Top,
)


class PredictRequest(BaseModel):
    relation: Name
    head: Name | None = None
    tail: Name | None = None
    top: Top = 10
    type: Name | None = None
    known: bool = False
    why: bool = False
    time: Time = None


class WordsRequest(Request):
    question: str = Field(min_length=1, max_length=1000)
    top: Top = 10


class ExplainedAnswer(Answer):
    share: float | None = Field(description="Its chance, given that the query lacks an answer.")
    reasons: list[Reason] | None = None


class Prediction(BaseModel):
    head: str | None
    relation: str
    tail: str | None
    time: str | None
    stored: list[Answer]
    answers: list[ExplainedAnswer] = Field(description="In the order of `share`, however unlikely.")


class Evidence(BaseModel):
    kind: str
    text: str
    fact: list[str]
    stored: bool
    probability: float | None


class WordedAnswer(Answer):
    detail: str | None = Field(None, description="A value's owner, or what was compared.")


class Respelling(BaseModel):
    typed: str
    read: str


class Reply(Noticed):
    answer: str | None
    confidence: float | None
    reading: str | None = Field(None, description="How the question was understood.")
    kind: str | None = None
    predicted: bool = Field(False, description="Whether `answer` rests on the model.")
    note: str | None = None
    known: int = Field(description="How many answers are stored, listed or not.")
    unused: list[str] = Field([], description="Words that matched nothing.")
    corrections: list[Respelling] = Field([], description="Names taken for slips.")
    answers: list[WordedAnswer]
    evidence: list[Evidence]
    query: str | None
    reason: str | None = Field(description="Why there is no answer.")
    labels: Labels


class Description(BaseModel):
    text: str
    facts: list[list[str]]


class Match(BaseModel):
    id: str
    label: str
    description: str | None
    types: list[str]
    facts: int
    approximate: bool = Field(description="Whether it was found only by another spelling.")
    term: str | None = Field(description="How to name it in a query, if a query can.")


class Neighbour(BaseModel):
    entity: str
    label: str
    time: str | None = Field(None, description="Of the latest such event.")
    times: int | None = Field(None, description="How often it happened.")
    decision: Decision | None = Field(description="A rejection that has not been applied.")


class Direction(BaseModel):
    relation: str
    label: str
    incoming: bool = Field(description="Whether the entity is the tail.")


class Lacking(Direction):
    usual: bool = Field(description="Whether entities like this one have it.")


class Group(Direction):
    count: int = Field(description="Of neighbours.")
    facts: int = Field(description="As `count`, but a fact counts each time that it happened.")
    neighbours: list[Neighbour]


class Entity(Noticed):
    id: str
    label: str
    description: str | None
    types: list[str]
    attributes: list[dict[str, str]]
    facts: int
    groups: list[Group]
    lacks: list[Lacking]
    happened: list[Labelled] = Field(description="If dated, its facts of the time itself.")


class RelationSample(BaseModel):
    example: Labelled | None
    head_type: str | None
    tail_type: str | None


class Gap(BaseModel):
    relation: str
    label: str
    facts: int
    missing: int
    missing_low: int
    missing_high: int
    completeness: Literal["incomplete", "complete", "unsettled"]
    text: str


class Rule(BaseModel):
    relation: str
    rule: str
    confidence: float
    support: int
    cases: int
    length: int
