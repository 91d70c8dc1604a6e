"""The queues, deciding on their rows, and what becomes of the decisions."""

import json
import secrets
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Response

from kenner.api.applying import fit_of
from kenner.server import review_schemas as bodies
from kenner.server import schemas
from kenner.server.limits import Refusal
from kenner.server.notices import collecting, with_notices
from kenner.server.routes import Space
from kenner.server.schemas import Name, Time
from kenner.server.workspace import Workspace
from kenner.support.errors import OutputError
from kenner.support.files import check_writable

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
    "sssom.tsv",
]


@router.post("/jobs/suggest", response_model=schemas.Job, status_code=202)
def suggest(asked: bodies.SearchRequest, space: Space) -> Any:
    """Fill the queue of likely missing facts."""
    space.refresh()
    return _search_facts(space, "suggest", asked, time=space.current.model.time(asked.time))


@router.post("/jobs/audit", response_model=schemas.Job, status_code=202)
def audit(asked: bodies.SearchRequest, space: Space) -> Any:
    """Fill the queue of stored facts that look wrong."""
    space.refresh()
    return _search_facts(space, "audit", asked)


@router.post("/jobs/duplicates", response_model=schemas.Job, status_code=202)
def duplicates(asked: bodies.PairSearchRequest, space: Space) -> Any:
    """Fill the queue of pairs of entities that look like one."""
    return _search(space, "duplicates", top=asked.top)


@router.get("/queues/{kind}", response_model=bodies.Queue)
async def queue(kind: bodies.Kind, space: Space) -> Any:
    """The undecided `facts` or `pairs` that the last job of this kind found.

    They are scored and ordered anew after each decision, with the `implied` ones last.
    """

    def work() -> Any:
        space.refresh()
        result = space.search_result(opened := space.current, kind)
        found = space.review.queue(opened.model, kind, result) if result else {}
        return found | {"searched": bool(result), "waiting": space.waiting()}

    return await space.slow.run(work)


@router.post("/queues/{kind}", response_model=bodies.Batch, status_code=201)
def decide_rows(kind: bodies.Kind, asked: bodies.ChoiceRequest, space: Space) -> Any:
    """Make one choice on one row of a queue, or on many. All is on the disk when this answers."""
    if not (result := space.search_result(opened := space.current, kind)):
        raise Refusal(404, "this model has no such queue yet. Nothing was decided.")
    shown = [row.model_dump() for row in asked.rows]
    return space.review.decide_rows(opened.model, kind, result, shown, asked.choice, asked.overrule)


@router.delete("/batches/{batch}", response_model=bodies.Undone)
def undo_batch(batch: str, space: Space) -> Any:
    """Take back the decisions that were made at once, but for the applied and the overruled."""
    with space.changing:
        return space.review.undo(batch)[1]


@router.get("/decisions", response_model=list[bodies.Decided])
def decisions(space: Space) -> Any:
    """The decision that stands for each fact, the latest first."""
    return space.review.standing(space.current.model)


@router.post("/decisions", response_model=schemas.Decision, status_code=201)
def decide(asked: bodies.DecisionRequest, space: Space) -> Any:
    """Accept any fact as true or reject it as false. It is on the disk when this answers."""
    return space.review.decide(space.current.model, **asked.model_dump())


@router.get("/decisions/standing", response_model=schemas.Decision | None)
def standing(head: Name, relation: Name, tail: Name, space: Space, time: Time = None) -> Any:
    """The decision that stands for one fact, which is given by its ids."""
    return space.decisions.latest((head, relation, tail, time))


@router.get("/decisions/pairs", response_model=list[bodies.DecidedPair])
def decided_pairs(space: Space) -> Any:
    """The decision that stands for each pair of entities, the latest first."""
    return space.review.against(space.current.model).pairs


@router.post("/decisions/pairs", response_model=bodies.PairDecision, status_code=201)
def decide_pair(asked: bodies.PairRequest, space: Space) -> Any:
    """Accept that any two entities are one, or reject it. They are merged when it is applied."""
    return space.review.decide_pair(space.current.model, **asked.model_dump())


@router.delete("/decisions/{number}", response_model=schemas.Decision)
def undo(number: Annotated[int, Path(ge=0, lt=2**63)], space: Space) -> Any:
    """Take back a decision on a fact or a pair, unless it has been applied or overruled."""
    with space.changing:
        return space.review.undo(number)[0][0]


@router.get("/decisions/waiting", response_model=bodies.Waiting)
def waiting(space: Space) -> Any:
    """What applying the decisions would change."""
    space.refresh()
    opened = space.current
    return space.review.against(opened.model).pending().counts() | {"unsaved": opened.unsaved}


@router.post("/decisions/apply", response_model=bodies.Applied)
async def apply(space: Space) -> Any:
    """Rewrite the model's file so that it agrees with the decisions, as `kenner update`."""
    return await space.slow.run(with_notices, space.apply_decisions)


@router.get("/decisions/export", response_class=Response)
def export(
    space: Space,
    format: Format = "csv",
    verdict: schemas.Verdict | None = None,
    of: Literal["facts", "pairs"] = "facts",
) -> Response:
    """The decisions as a table, GraphML, RDF that asserts only the accepted ones, or a script.

    A script adds the accepted facts and removes the rejected ones. The header `kenner-notices`
    has a JSON list, which names any rows that the format cannot hold.
    """
    name = f"{verdict or 'decisions'}{'-on-pairs' * (of == 'pairs')}.{format}"
    path = space.scratch / f"{secrets.token_hex(4)}.{format}"
    try:
        with collecting() as notices:
            space.review.export(space.current.model, verdict, path, pairs=of == "pairs")
        content = path.read_bytes()
    except OutputError as error:
        raise OutputError(str(error).replace(str(path), name)) from None
    finally:
        path.unlink(missing_ok=True)
    headers = {
        "content-disposition": f'attachment; filename="{name}"',
        "kenner-notices": json.dumps([text.replace(str(path), name) for text in notices]),
    }
    return Response(content, headers=headers, media_type="application/octet-stream")


def _search_facts(space: Workspace, kind: str, asked: bodies.SearchRequest, **more: Any) -> Any:
    model, relation = space.current.model, asked.relation
    model.require(kind)
    if relation is not None:
        relation = model.graph.relations.ids[model.graph.relations.find(relation)]
    return _search(space, kind, relation=relation, top=asked.top, **more)


def _search(space: Workspace, kind: str, **asked: Any) -> Any:
    check_writable(space.decisions.path)
    files = {"model": str(space.model_file()), "decisions": str(space.decisions.path)}
    fit = fit_of(space.current.model)

    def finish(found: Any, notices: list[str]) -> None:
        space.decisions.keep_result(fit, kind, asked | {"facts": found, "notices": notices})

    return space.jobs.start(kind, files | asked, finish).to_dict()
