"""Reading the graph and asking the model. Nothing here changes anything."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query

from kenner.api import dated
from kenner.api.explaining import labels_of
from kenner.curation.decisions import key
from kenner.server import findings, questions, schemas
from kenner.server.notices import collecting
from kenner.server.routes import Space
from kenner.server.schemas import Name, Time, Top
from kenner.server.workspace import Opened

router = APIRouter(prefix="/api", tags=["exploring"])


@router.get("/predict", response_model=schemas.Prediction, response_model_exclude_unset=True)
async def predict(asked: Annotated[schemas.Question, Query()], space: Space) -> Any:
    """The likeliest missing tails for a head, or heads for a tail, as `kenner predict`."""
    request = space.current.model, space.decisions, asked
    return await space.quick.run_together(questions.answer_all, request)


@router.get("/search", response_model=list[schemas.Match])
def search(
    space: Space, text: Name = "", kind: Literal["entity", "relation"] = "entity", top: Top = 10
) -> Any:
    """Names that hold every word of `text`, whatever their case and accents."""
    return space.current.browser.search(text, kind, top)


@router.get("/entity", response_model=schemas.Entity)
def entity(entity: Name, space: Space, time: Time = None) -> Any:
    """An entity with its first facts of each relation; if dated, from before `time`."""
    opened = space.current
    return opened.browser.entity(*_found(opened, entity, time))


@router.get("/neighbours", response_model=list[schemas.Neighbour])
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
    number, end = _found(opened, entity, time)
    step = 2 * opened.model.graph.relations.find(relation) + incoming
    return opened.browser.neighbours(number, step, end, offset, top)


@router.get("/missing", response_model=list[schemas.Finding])
async def missing(
    entity: Name, space: Space, time: Time = None, top: Annotated[int, Query(ge=1, le=50)] = 12
) -> Any:
    """An entity's likeliest missing facts, of any relation."""
    opened = space.current
    return await space.quick.run(
        lambda: findings.missing(opened.model, space.decisions, *_found(opened, entity, time), top)
    )


@router.get("/explain", response_model=schemas.Explanation)
async def explain(head: Name, relation: Name, tail: Name, space: Space, time: Time = None) -> Any:
    """One fact's probability and reasons, as `kenner explain`."""
    model, fact = space.current.model, [head, relation, tail]
    return await space.quick.run(findings.explain, model, space.decisions, fact, time)


@router.post("/query", response_model=schemas.QueryResult)
async def query(asked: schemas.QueryRequest, space: Space) -> Any:
    """The stored answers to SPARQL and then the likely ones, as `kenner query`."""
    model = space.current.model

    def work() -> Any:
        with collecting() as notices:
            rows = findings.query(model, space.decisions, asked.query, asked.top, asked.known)
        edges = [key(edge) for row in rows for edge in row["edges"]]
        return {"answers": rows, "labels": labels_of(model.graph, edges), "notices": notices}

    return await space.slow.run(work)


@router.get("/query/example")
def example_query(space: Space) -> str | None:
    """A query in this graph's names."""
    return space.current.browser.example_query()


@router.get("/relations", response_model=list[dict[str, Any]])
async def relations(space: Space) -> Any:
    """What each relation is like, with the keys of `kenner relations` but `eigenvalues`."""
    model = space.current.model
    return await space.slow.run(lambda: model.relations().drop("eigenvalues").to_dicts())


@router.get("/rules", response_model=list[schemas.Rule])
def rules(space: Space, relation: Name | None = None, top: Top = 30) -> Any:
    """The learned rules, the most reliable first."""
    return space.current.model.rules(relation, top=top).to_dicts()


def _found(opened: Opened, entity: str, time: str | None) -> tuple[int, int | None]:
    model = opened.model
    return model.graph.entities.find(entity), dated.time_of(model.method, time, quietly=True)
