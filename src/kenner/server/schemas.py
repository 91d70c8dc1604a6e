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
    known: bool = False
    forecast: float | None = Field(None, description="If dated, its chance from earlier facts.")
    reasons: list[Reason] | None = None
    decision: Decision | None = None


class Labels(BaseModel):
    entities: dict[str, str]
    relations: dict[str, str]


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


class Progress(BaseModel):
    task: str
    share: float


class Job(Noticed):
    id: int
    kind: Literal["fit", "evaluate", "suggest", "audit", "duplicates"]
    state: Literal["running", "done", "failed", "cancelled"]
    upload: str | None
    progress: list[Progress]
    seconds: float
    error: str | None
