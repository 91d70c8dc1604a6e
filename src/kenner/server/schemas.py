"""The bodies of requests and responses, from which the OpenAPI description is made."""

from typing import Annotated, Any, Literal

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


class Reading(Request):
    """As `kenner.ReadOptions`. Null means "detect"; a column is a name or a position from 1."""

    head: str | int | None = None
    relation: Literal[False] | int | str | None = None
    tail: str | int | None = None
    weight: Literal[False] | int | str | None = None
    truth: Literal[False] | int | str | None = None
    time: Literal[False] | int | str | None = None
    separator: str | None = None
    header: bool | None = None
    sheet: str | int | None = None
    format: str | None = None
    skip_bad_rows: bool = False
    date_order: str | None = None
    encoding: str | None = None
    undirected: bool = False
    separate_ids: bool | None = None
    # No `mapping`: a request never names a file.


class UploadRequest(Request):
    upload: str
    options: Reading = Reading()


class FitRequest(UploadRequest):
    minutes: Annotated[float, Field(gt=0, le=limits.JOB_MINUTES * 0.75)] | None = None
    allow_gap: bool = False


class SearchRequest(Request):
    relation: Name | None = None
    top: Top = 200
    time: Time = None


class PredictRequest(BaseModel):
    relation: Name
    head: Name | None = None
    tail: Name | None = None
    top: Top = 10
    type: Name | None = None
    known: bool = False
    why: bool = False
    time: Time = None


class QueryRequest(Request):
    query: str
    top: Top = 50
    known: bool = Field(True, description="Whether to list the stored answers too.")


class WordsRequest(Request):
    question: str = Field(min_length=1, max_length=1000)
    top: Top = 10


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


class Edge(Fact):
    stored: bool


class QueryAnswer(Answer):
    bindings: dict[str, str | None]
    labels: dict[str, str | None]
    edges: list[Edge]


class QueryResult(Noticed):
    answers: list[QueryAnswer]
    labels: Labels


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
    count: int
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


class UploadedFile(BaseModel):
    name: str
    bytes: int


class Upload(BaseModel):
    id: str
    files: list[UploadedFile]
    is_model: bool


class Table(BaseModel):
    file: str
    columns: list[str]
    rows: list[list[str]]
    roles: dict[str, int]


class Inspection(BaseModel):
    error: str | None = Field(None, description="Why the files cannot be read with these options.")
    summary: dict[str, Any] | None = Field(None, description="As `kenner inspect --json`.")
    examples: list[list[str]] = []
    table: Table | None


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


class ModelStatus(BaseModel):
    file: str
    method: str
    summary: dict[str, Any] = Field(description="As `kenner inspect --json`.")
    report: dict[str, Any] = Field(
        description="What the fit measured. `mrr_low` and `mrr_high` are a 95% interval."
    )
    evaluation: dict[str, Any] | None = Field(description="As `kenner evaluate --json`.")
    time_kind: Literal["date", "step"] | None
    next_time: str | None
    can: list[str]


class Status(BaseModel):
    model: ModelStatus | None
    job: Job | None = Field(description="The one that is running.")
    decisions_file: str
    has_sample: bool
    upload_bytes: int
    formats: list[str]
