"""Questions and descriptions in English."""

from dataclasses import asdict
from typing import Any

from fastapi import APIRouter

from kenner.api.explaining import labels_of
from kenner.server import schemas
from kenner.server.notices import collecting
from kenner.server.routes import Space
from kenner.support.extras import require

router = APIRouter(prefix="/api", tags=["words"])


@router.post("/ask", response_model=schemas.Reply)
async def ask(asked: schemas.WordsRequest, space: Space) -> Any:
    """As `kenner ask`. It needs the `text` extra, and downloads an encoder on first use."""
    require("text", "a question in words")
    model = space.current.model

    def work() -> Any:
        from kenner.language import asking  # it loads PyTorch

        with collecting() as notices:
            reply = asking.ask(model, asked.question, top=asked.top)
        labels = labels_of(model.graph, [one["fact"] for one in reply.evidence])
        return asdict(reply) | {"labels": labels, "notices": notices}

    return await space.slow.run(work)


@router.get("/describe", response_model=schemas.Description)
def describe(entity: schemas.Name, space: Space) -> Any:
    """A paragraph of an entity's stored facts, as `kenner describe`."""
    from kenner.language import describing

    return asdict(describing.describe(space.current.model, entity))
