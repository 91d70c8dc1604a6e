"""The bodies of requests and responses about uploads, fits and the model's state."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from kenner.server import limits
from kenner.server.schemas import Job, Name, Request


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
    # Never a path: a request names no file.
    mapping: dict[str, dict[str, Any]] | None = Field(
        default=None, min_length=1, description="Of related tables, by table, as in a mapping file."
    )


class UploadRequest(Request):
    upload: str
    options: Reading = Reading()


class InspectRequest(UploadRequest):
    use: Literal["fit", "test"] = Field("fit", description="A test is read for the served model.")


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
    options: dict[str, Any] = Field(description="Those that it was last inspected with.")


class Table(BaseModel):
    file: str
    columns: list[str]
    rows: list[list[str]]
    roles: dict[str, int]


class Column(BaseModel):
    name: str
    examples: list[str]


class RelatedTable(BaseModel):
    name: str
    rows: int
    columns: list[Column]
    mapping: dict[str, Any] = Field(description="The one that is detected.")


class TestCounts(BaseModel):
    new: int
    held: int = Field(description="By the model already. They are left out.")
    unknown: int = Field(description="With a name that the model lacks.")


class Inspection(BaseModel):
    error: str | None = Field(None, description="Why the files cannot be read with these options.")
    summary: dict[str, Any] | None = Field(None, description="As `kenner inspect --json`.")
    examples: list[list[str]] = []
    table: Table | None
    mapping: str | None = Field(None, description="How related tables were read, as TOML.")
    test: TestCounts | None = None
    notices: list[str] = []


class SavedModel(BaseModel):
    file: str
    saved: datetime
    bytes: int
    is_served: bool
    is_newer: bool = Field(description="Than the one that is served.")


class OpenRequest(Request):
    file: Name = Field(description="One of `/api/models`.")


class ModelStatus(BaseModel):
    file: str
    method: str
    summary: dict[str, Any] = Field(description="As `kenner inspect --json`.")
    report: dict[str, Any] = Field(
        description="What the fit measured. `mrr_low` and `mrr_high` are a 95% interval."
    )
    evaluation: dict[str, Any] | None = Field(
        description="As `kenner evaluate --json`, `on` a file or on facts that the fit kept back."
    )
    can_remove_evaluation: bool
    waiting: int = Field(description="Decisions that have not been applied.")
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
