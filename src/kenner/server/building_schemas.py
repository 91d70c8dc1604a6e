"""The bodies of requests and responses about uploads, fits and the model's state."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from kenner.server import limits
from kenner.server.schemas import Job, Request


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
