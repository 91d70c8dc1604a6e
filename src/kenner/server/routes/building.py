"""From files to a model: uploads, jobs, and the model's own state."""

from contextlib import ExitStack
from importlib.util import find_spec
from typing import Any

from fastapi import APIRouter, UploadFile
from fastapi.responses import FileResponse

from kenner import ReadOptions
from kenner.api.files import readable_formats
from kenner.server import limits, schemas
from kenner.server.building_schemas import FitRequest, Inspection, Status, Upload, UploadRequest
from kenner.server.limits import Refusal
from kenner.server.routes import Space
from kenner.server.workspace import Opened, Workspace
from kenner.support.errors import InputError, ModelFileError
from kenner.support.files import check_writable

router = APIRouter(prefix="/api", tags=["models"])
_REPORTED = (
    "seconds",
    "seed",
    "mrr",
    "mrr_low",
    "mrr_high",
    "hits_at_1",
    "hits_at_10",
    "questions",
    "added",
    "popularity_mrr",
    "found_a_pattern",
)


@router.get("/status", response_model=Status)
def status(space: Space) -> Any:
    """The model, if there is one, with what it can do; and the running job."""
    space.refresh()
    job, opened = space.jobs.running, space.opened
    return {
        "model": opened and _described(space, opened),
        "job": job and job.to_dict(),
        "decisions_file": space.decisions.path.name,
        "has_sample": space.sample is not None,
        "upload_bytes": limits.UPLOAD_BYTES,
        "formats": readable_formats(),
    }


@router.get("/model", response_class=FileResponse)
def download_model(space: Space) -> FileResponse:
    path = space.model_file()
    return FileResponse(path, filename=path.name, media_type="application/octet-stream")


@router.post("/uploads", response_model=Upload, status_code=201)
def upload(files: list[UploadFile], space: Space) -> Any:
    """Files of facts and entities, which are read as one folder; or one model."""
    named = [(file.filename or "", file.file) for file in files]
    return space.uploads.add(named, space.jobs.upload_in_use)


@router.post("/uploads/sample", response_model=Upload, status_code=201)
def upload_sample(space: Space) -> Any:
    """The demo's graph of countries, as if it had been uploaded."""
    if space.sample is None:
        raise Refusal(404, "this server has no sample.")
    paths = space.sample.glob("*.tsv")
    with ExitStack() as stack:
        files = [(path.name, stack.enter_context(path.open("rb"))) for path in paths]
        return space.uploads.add(files, space.jobs.upload_in_use)


@router.get("/uploads/{upload}", response_model=Upload)
def get_upload(upload: str, space: Space) -> Any:
    return space.uploads.describe(upload)


@router.post("/uploads/{upload}/open", response_model=Status)
def open_model(upload: str, space: Space) -> Any:
    """Serve an uploaded model, from a new file. The model before it is left as it is."""
    space.jobs.check_idle()
    try:
        space.adopt(space.uploads.source(upload))
    except ModelFileError as error:
        raise InputError(space.uploads.without_paths(str(error))) from None
    return status(space)


@router.post("/inspect", response_model=Inspection)
async def inspect(asked: UploadRequest, space: Space) -> Any:
    """How an upload is read with these options."""
    options = ReadOptions(**asked.options.model_dump())
    return await space.slow.run(space.uploads.inspect, asked.upload, options)


@router.post("/jobs/fit", response_model=schemas.Job, status_code=202)
def fit(asked: FitRequest, space: Space) -> Any:
    """Learn a model from an upload, save it as a new file, and serve it."""
    check_writable(space.free_path())
    output = space.scratch / "fitted.kenner"

    def finish(evaluation: Any, notices: list[str]) -> None:
        space.adopt(output)
        output.unlink()
        if evaluation is not None:
            space.decisions.keep_result(space.current.mark, "evaluate", evaluation)

    arguments = _reading(space, asked) | {"output": str(output)}
    arguments |= asked.model_dump(include={"minutes", "allow_gap"})
    return space.jobs.start("fit", arguments, finish, asked.upload).to_dict()


@router.post("/jobs/evaluate", response_model=schemas.Job, status_code=202)
def evaluate(asked: UploadRequest, space: Space) -> Any:
    """Measure the model on uploaded test facts. The figures come with `/api/status`."""
    return start_on_model(space, "evaluate", _reading(space, asked), {}, asked.upload)


@router.post("/jobs/suggest", response_model=schemas.Job, status_code=202)
def suggest(asked: schemas.SearchRequest, space: Space) -> Any:
    """Fill the queue of likely missing facts."""
    space.refresh()  # the job reads the file, so the decisions are compared with that
    model = space.current.model
    more = {"time": model.time(asked.time), "decided": space.review.standing(model)}
    return _search(space, "suggest", asked, more)


@router.post("/jobs/audit", response_model=schemas.Job, status_code=202)
def audit(asked: schemas.SearchRequest, space: Space) -> Any:
    """Fill the queue of stored facts that look wrong. It learns from the decisions on such."""
    space.refresh()
    decided = space.review.standing(space.current.model)
    return _search(space, "audit", asked, {"decided": decided})


@router.get("/jobs/{number}", response_model=schemas.Job)
async def get_job(number: int, space: Space) -> Any:
    return space.jobs.get(number).to_dict()


@router.delete("/jobs/{number}", response_model=schemas.Job)
def cancel_job(number: int, space: Space) -> Any:
    space.jobs.stop(job := space.jobs.get(number))
    return job.to_dict()


def _reading(space: Workspace, asked: UploadRequest) -> dict[str, Any]:
    options = asked.options.model_dump()
    ReadOptions(**options)  # a slip is refused here, and not in the job
    return {"source": str(space.uploads.source(asked.upload)), "options": options}


def _search(space: Workspace, kind: str, asked: schemas.SearchRequest, more: Any) -> Any:
    model, relation = space.current.model, asked.relation
    model.require(kind)
    if relation is not None:
        relation = model.graph.relations.ids[model.graph.relations.find(relation)]
    # Decided facts leave the queue, so as many more are looked for.
    top = asked.top + len(space.decisions.standing())
    kept = {"relation": relation, "top": asked.top}
    return start_on_model(space, kind, kept | {"top": top} | more, kept)


def start_on_model(
    space: Workspace, kind: str, arguments: Any, kept: Any, upload: str | None = None
) -> Any:
    def finish(result: Any, notices: list[str]) -> None:
        space.decisions.keep_result(space.current.mark, kind, result | kept | {"notices": notices})

    check_writable(space.decisions.path)
    arguments = arguments | {"model": str(space.model_file())}
    return space.jobs.start(kind, arguments, finish, upload).to_dict()


def _described(space: Workspace, opened: Opened) -> dict[str, Any]:
    model = opened.model
    can = ["apply" if verb == "update" else verb for verb in model.capabilities()]
    return {
        "file": opened.path.name,
        "method": model.name,
        "summary": model.graph.summary(),
        "report": {name: getattr(model.report, name) for name in _REPORTED},
        "evaluation": space.decisions.result(opened.mark, "evaluate"),
        "time_kind": model.graph.time_kind,
        "next_time": model.time(),
        "can": [verb for verb in can if verb != "ask" or find_spec("transformers")],
    }
