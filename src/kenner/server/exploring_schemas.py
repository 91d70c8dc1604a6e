"""The bodies of requests and responses that look things up and ask the model."""

from typing import Literal

from pydantic import BaseModel, Field

from kenner.server.schemas import Answer, Labels, Name, Noticed, Reason, Request, Time, Top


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


class Reply(Noticed):
    answer: str | None
    confidence: float | None
    answers: list[Answer]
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


class Group(BaseModel):
    relation: str
    label: str
    incoming: bool
    count: int = Field(description="Of neighbours.")
    facts: int = Field(description="As `count`, but a fact counts each time that it happened.")
    neighbours: list[Neighbour]


class Entity(BaseModel):
    id: str
    label: str
    description: str | None
    types: list[str]
    attributes: list[dict[str, str]]
    facts: int
    groups: list[Group]


class Gap(BaseModel):
    relation: str
    label: str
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
