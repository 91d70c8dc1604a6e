"""Reading the graph and asking the model. Nothing here changes anything."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query

from kenner.api.batching import Call, predict_together
from kenner.server import limits, schemas
from kenner.server.exploring_schemas import (
    Entity,
    Gap,
    Match,
    Neighbour,
    Prediction,
    PredictRequest,
    RelationSample,
    Rule,
)
from kenner.server.notices import with_notices
from kenner.server.routes import Space
from kenner.server.schemas import Name, Time, Top
from kenner.support.errors import InputError

router = APIRouter(prefix="/api", tags=["exploring"])


@router.get("/predict", response_model=Prediction, response_model_exclude_unset=True)
async def predict(asked: Annotated[PredictRequest, Query()], space: Space) -> Any:
    """The stored tails for a head, or heads for a tail, and the best others, as `predict`."""
    call = Call(space.current.model, space.review, **asked.model_dump())
    if call.why and call.top > limits.EXPLAINED_ANSWERS:
        raise InputError(f"with reasons, top may be {limits.EXPLAINED_ANSWERS} at most.")
    return await space.quick.run_together(predict_together, call)


@router.get("/search", response_model=list[Match])
def search(
    space: Space,
    text: Name = "",
    kind: Literal["entity", "relation"] = "entity",
    top: Top = 10,
    time: Time = None,
) -> Any:
    """Names whose label or id holds every word of `text`, or else nearly does."""
    return space.current.browser.search(text, kind, top, time)


@router.get("/entity", response_model=Entity)
def entity(entity: Name, space: Space, time: Time = None) -> Any:
    """An entity with its first facts of each relation; if dated, from before `time`."""
    opened = space.current
    return with_notices(opened.browser.entity, entity, time, space.review.standing(opened.model))


@router.get("/neighbours", response_model=list[Neighbour])
def neighbours(
    entity: Name,
    relation: Name,
    space: Space,
    incoming: bool = False,
    time: Time = None,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    top: Top = 100,
) -> Any:
    """More of an entity's facts of one relation."""
    opened = space.current
    decided = space.review.standing(opened.model)
    return opened.browser.neighbours(entity, relation, incoming, time, offset, top, decided)


@router.get("/missing", response_model=list[schemas.Finding])
async def missing(
    entity: Name, space: Space, time: Time = None, top: Annotated[int, Query(ge=1, le=50)] = 12
) -> Any:
    """An entity's likeliest missing facts, of any relation."""
    return await space.quick.run(space.review.suggest_for, space.current.model, entity, time, top)


@router.get("/explain", response_model=schemas.Explanation)
async def explain(head: Name, relation: Name, tail: Name, space: Space, time: Time = None) -> Any:
    """One fact's probability and reasons, as `kenner explain`."""
    model, fact = space.current.model, (head, relation, tail)
    return await space.quick.run(with_notices, space.review.explain, model, fact, time)


@router.get("/query/example")
def example_query(space: Space) -> str | None:
    """A query in this graph's names."""
    return space.current.browser.example_query()


@router.get("/relations", response_model=list[dict[str, Any]])
async def relations(space: Space) -> Any:
    """What each relation is like, with the keys of `kenner relations` but `eigenvalues`."""
    model = space.current.model
    return await space.slow.run(lambda: model.relations().drop("eigenvalues").to_dicts())


@router.get("/relation", response_model=RelationSample)
def relation(relation: Name, space: Space) -> Any:
    """An example of one relation, and the types that it usually joins."""
    return space.current.browser.relation(relation)


@router.get("/gaps", response_model=list[Gap])
async def gaps(space: Space) -> Any:
    """How many facts each relation of an undated graph lacks; the most first."""
    return await space.quick.run(space.current.browser.gaps)


@router.get("/rules", response_model=list[Rule])
def rules(space: Space, relation: Name | None = None, top: Top = 30) -> Any:
    """The learned rules, each once, the most reliable first."""
    return space.current.model.rules(relation, top=top).to_dicts()
