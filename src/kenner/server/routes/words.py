"""Questions and descriptions in English."""

from dataclasses import asdict
from typing import Any

from fastapi import APIRouter

from kenner.api.results import labels_of
from kenner.server import schemas
from kenner.server.exploring_schemas import Description, Reply, WordsRequest
from kenner.server.notices import with_notices
from kenner.server.routes import Space
from kenner.support.extras import require

router = APIRouter(prefix="/api", tags=["words"])


@router.post("/ask", response_model=Reply)
async def ask(asked: WordsRequest, space: Space) -> Any:
    """As `kenner ask`. It needs the `text` extra, and downloads an encoder on first use."""
    require("text", "a question in words")

    def work() -> Any:
        model = space.queries.heeding(*space.reviewed())
        reply = model.ask(asked.question, top=asked.top)
        labels = labels_of(model.graph, [one["fact"] for one in reply.evidence])
        return reply.to_dict() | {"labels": labels}

    return await space.slow.run(with_notices, work)


@router.get("/describe", response_model=Description)
def describe(entity: schemas.Name, space: Space) -> Any:
    """A paragraph of an entity's stored facts, as `kenner describe`, less the rejected."""
    opened = space.current
    return asdict(opened.browser.describe(entity, space.review.standing(opened.model)))
