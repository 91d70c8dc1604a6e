"""The bodies of the review's requests and responses."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from kenner.server import limits
from kenner.server.schemas import (
    Decision,
    Labelled,
    Labels,
    Name,
    Noticed,
    Reason,
    Request,
    Time,
    Top,
    Verdict,
)

Kind = Literal["suggest", "audit", "duplicates"]
Shown = Annotated[float | None, Field(ge=0, le=1, description="As it was shown, for the record.")]
Pending = Annotated[bool, Field(description="Whether applying it would change the model.")]


class PairSearchRequest(Request):
    top: Top = 200


class SearchRequest(PairSearchRequest):
    relation: Name | None = None
    time: Time = None


class DecisionRequest(Request):
    head: Name
    relation: Name
    tail: Name
    time: Time = None
    verdict: Verdict
    probability: Shown = None
    replaces: int | None = Field(
        None,
        description="The id of the decision that you saw on this fact, or 0 if you saw none. "
        "Any other decision to the contrary then gives 409. Without it, the latest decision wins.",
    )


class PairRequest(Request):
    entity: Name = Field(description="The one that a merge keeps.")
    other: Name
    verdict: Verdict


class ShownRow(Request):
    key: str
    probability: Shown = None


class ChoiceRequest(Request):
    rows: list[ShownRow] = Field(min_length=1, max_length=limits.ROWS)
    choice: Literal["accept", "reject", "replace", "swap"] = Field(
        description="`accept` calls a fact true, or merges a pair. `replace` rejects a fact and "
        "accepts its `instead`. `swap` merges a pair, and keeps `other`."
    )
    overrule: bool = Field(False, description="Without it, a contrary decision gives 409.")


class Batch(BaseModel):
    batch: str | None = Field(description="For undoing it. Null if nothing had to be recorded.")
    decided: int = Field(description="Rows. The others had been settled by earlier decisions.")


class Undone(BaseModel):
    undone: int
    stay: int = Field(description="Those that were applied, or overruled by a later decision.")
    restored: int = Field(description="How many earlier decisions stand again.")


class Recorded(BaseModel):
    queue: str | None = Field(description="Whose precision it counts towards.")
    batch: str | None = Field(description="Shared by the decisions that were made at once.")
    pending: Pending


class Decided(Decision, Labelled, Recorded):
    status: Literal["stored", "false", "unknown", "foreign"] = Field(
        description="In the model; foreign if it lacks one of the names."
    )


class Pair(BaseModel):
    entity: str
    other: str
    probability: float | None


class LabelledPair(Pair):
    entity_label: str
    other_label: str


class PairDecision(Pair):
    id: int
    verdict: Verdict
    decided: str
    applied: bool


class DecidedPair(PairDecision, LabelledPair, Recorded):
    status: Literal["merged", "apart", "unknown", "foreign"]


class Correction(Labelled):
    share: float = Field(description="The chance that it was meant, if the stored fact is wrong.")


class Row(BaseModel):
    key: str
    ground: str | None = Field(description="Its leading reason, as like rows share it.")
    reasons: list[Reason] | None = None


class QueuedFact(Labelled, Row):
    instead: Correction | None = Field(None, description="For a stored fact, a likelier one.")
    twin: Labelled | None = Field(None, description="A stored mirror, which is rejected with it.")
    implied: bool = Field(False, description="Whether it only follows by transitivity.")


class QueuedPair(LabelledPair, Row):
    entity_into: str | None = Field(None, description="The label of what it is merged into.")
    other_into: str | None = None


class Precision(BaseModel):
    decided: int
    precision: float = Field(description="The share of the decided findings that were right.")
    recent: int
    recent_precision: float


class Queue(Noticed):
    searched: bool
    relation: str | None = None
    facts: list[QueuedFact] = Field([], description="Of `suggest` and `audit`.")
    pairs: list[QueuedPair] = Field([], description="Of `duplicates`.")
    precision: Precision | None = None
    waiting: int = Field(description="How many decisions of any queue are yet to be applied.")
    labels: Labels | None = Field(None, description="Of the facts that the reasons cite.")


class Changes(BaseModel):
    accepted: int
    rejected: int
    merged: int
    kept_apart: int


class Waiting(Changes):
    unsaved: int = Field(description="Applied to an earlier fit, and not yet in this one's file.")


class Applied(Changes, Noticed):
    pass
