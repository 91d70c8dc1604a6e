"""Deciding on facts, and what becomes of the decisions."""

import secrets
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Response

from kenner.server import schemas
from kenner.server.notices import collecting, with_notices
from kenner.server.routes import Space
from kenner.support.errors import OutputError

router = APIRouter(prefix="/api", tags=["review"])
Format = Literal[
    "csv",
    "tsv",
    "xlsx",
    "parquet",
    "jsonl",
    "ttl",
    "nt",
    "jsonld",
    "graphml",
    "cypher",
    "sql",
    "ru",
]


@router.get("/queues/{kind}", response_model=schemas.Queue)
async def queue(kind: Literal["suggest", "audit"], space: Space) -> Any:
    """The undecided facts that the last job of this kind found.

    Suggestions are scored and ordered anew after each decision, with the `implied` ones last.
    """

    def work() -> Any:
        if (found := space.result(kind)) is None:
            return {"searched": False, "facts": []}
        return space.review.queue(space.current.model, kind, found) | {"searched": True}

    return await space.slow.run(work)


@router.get("/decisions", response_model=list[schemas.Decided])
def decisions(space: Space) -> Any:
    """The decision that stands for each fact, the latest first."""
    return space.review.standing(space.current.model)


@router.post("/decisions", response_model=schemas.Decision, status_code=201)
def decide(asked: schemas.DecisionRequest, space: Space) -> Any:
    """Accept a fact as true or reject it as false. It is on the disk when this answers."""
    return space.review.decide(space.current.model, **asked.model_dump())


@router.delete("/decisions/{number}", response_model=schemas.Decision)
def undo(number: Annotated[int, Path(ge=0, lt=2**63)], space: Space) -> Any:
    """Take back a decision that has not been applied."""
    with space.changing:
        return space.decisions.undo(number)


@router.post("/decisions/apply", response_model=schemas.Applied)
async def apply(space: Space) -> Any:
    """Rewrite the model's file so that it agrees with the decisions, as `kenner update`."""
    return await space.slow.run(with_notices, space.apply_decisions)


@router.get("/decisions/export", response_class=Response)
def export(
    space: Space, format: Format = "csv", verdict: schemas.Verdict | None = None
) -> Response:
    """The decisions as a table, GraphML, RDF that asserts only the accepted facts, or a script.

    A script adds the accepted facts and removes the rejected ones.
    """
    name, path = f"{verdict or 'decisions'}.{format}", space.scratch / secrets.token_hex(4)
    path = path.with_suffix(f".{format}")
    try:
        with collecting():
            space.review.export(space.current.model, verdict, path)
        content = path.read_bytes()
    except OutputError as error:
        raise OutputError(str(error).replace(str(path), name)) from None
    finally:
        path.unlink(missing_ok=True)
    headers = {"content-disposition": f'attachment; filename="{name}"'}
    return Response(content, headers=headers, media_type="application/octet-stream")
