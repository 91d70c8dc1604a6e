"""The bodies of requests and responses, from which the OpenAPI description is made."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from kenner.server import limits

Name = Annotated[str, Field(max_length=limits.NAME_CHARACTERS, description="An id or a label.")]
Time = Annotated[
    str | None, Field(max_length=60, description="For a dated model. Default: the next time step.")
]
Top = Annotated[int, Field(ge=1, le=limits.ROWS)]
Verdict = Literal["accepted", "rejected"]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid")


class SearchRequest(Request):
    relation: Name | None = None
    top: Top = 200
    time: Time = None


class QueryRequest(Request):
    query: str
    top: Top = 50
    known: bool = Field(True, description="Whether to list the stored answers too.")


class DecisionRequest(Request):
    head: Name
    relation: Name
    tail: Name
    time: Time = None
    verdict: Verdict
    probability: Annotated[float, Field(ge=0, le=1)] | None = None


class Error(BaseModel):
    error: str


class Noticed(BaseModel):
    notices: list[str] = []


class Fact(BaseModel):
    head: str
    relation: str
    tail: str
    time: str | None = None
    probability: float | None = None


class Decision(Fact):
    id: int
    verdict: Verdict
    decided: str
    applied: bool


class Reason(BaseModel):
    kind: str
    text: str
    facts: list[list[str]]
    confidence: float | None
    support: int | None


class Labelled(Fact):
    head_label: str
    relation_label: str
    tail_label: str


class Finding(Labelled):
    reasons: list[Reason] | None = None
    decision: Decision | None = None


class Decided(Decision, Labelled):
    status: Literal["stored", "false", "unknown", "foreign"] = Field(
        description="In the model; foreign if it lacks one of the names."
    )
    pending: bool = Field(description="Whether applying it would change the model.")


class Labels(BaseModel):
    entities: dict[str, str]
    relations: dict[str, str]


class Correction(BaseModel):
    head: str
    relation: str
    tail: str
    share: float = Field(description="The chance that it was meant, if the stored fact is wrong.")
    head_label: str
    relation_label: str
    tail_label: str


class Queued(Finding):
    instead: Correction | None = Field(None, description="For a suspect fact, a likelier one.")
    implied: bool = Field(False, description="Whether it only follows by transitivity.")


class Precision(BaseModel):
    decided: int
    precision: float = Field(description="The share of the decided suggestions that were accepted.")
    recent: int
    recent_precision: float


class Queue(Noticed):
    searched: bool
    relation: str | None = None
    facts: list[Queued]
    precision: Precision | None = None
    labels: Labels | None = Field(None, description="Of the facts that the reasons cite.")


class Applied(Noticed):
    accepted: int
    rejected: int


class Explanation(Fact, Noticed):
    known: bool
    reasons: list[Reason]
    shares: dict[str, float]
    labels: Labels
    decision: Decision | None


class Answer(BaseModel):
    entity: str | None
    label: str | None
    probability: float | None
    known: bool
    score: float | None = None


class Edge(Fact):
    stored: bool


class QueryAnswer(Answer):
    bindings: dict[str, str | None]
    labels: dict[str, str | None]
    edges: list[Edge]


class QueryResult(Noticed):
    answers: list[QueryAnswer]
    labels: Labels


class Progress(BaseModel):
    task: str
    share: float


class Job(Noticed):
    id: int
    kind: Literal["fit", "evaluate", "suggest", "audit"]
    state: Literal["running", "done", "failed", "cancelled"]
    upload: str | None
    progress: list[Progress]
    seconds: float
    error: str | None
