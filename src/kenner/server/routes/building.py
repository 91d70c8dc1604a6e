"""From files to a model: uploads, jobs, and the model's own state."""

import os
from contextlib import ExitStack
from datetime import UTC, datetime
from importlib.util import find_spec
from typing import Any

from fastapi import APIRouter, UploadFile
from fastapi.responses import FileResponse

from kenner import ReadOptions
from kenner.api.files import readable_formats
from kenner.server import limits, schemas
from kenner.server.building_schemas import (
    FitRequest,
    Inspection,
    InspectRequest,
    OpenRequest,
    RelatedTable,
    SavedModel,
    Status,
    Upload,
    UploadRequest,
)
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


@router.get("/models", response_model=list[SavedModel])
def saved_models(space: Space) -> Any:
    """The models that share this server's decisions, the newest first."""
    opened = space.opened
    served = opened.path.stat() if opened and opened.path.is_file() else None
    stats = {path.name: path.stat() for path in space.saved_models()}
    return [
        {
            "file": name,
            "saved": datetime.fromtimestamp(own.st_mtime, UTC),
            "bytes": own.st_size,
            "is_served": served is not None and os.path.samestat(own, served),
            "is_newer": served is not None and own.st_mtime_ns > served.st_mtime_ns,
        }
        for name, own in stats.items()
    ]


@router.post("/models/open", response_model=Status)
def open_saved_model(asked: OpenRequest, space: Space) -> Any:
    """Serve another of those."""
    space.jobs.check_idle()
    if not (paths := [path for path in space.saved_models() if path.name == asked.file]):
        raise Refusal(404, f"there is no saved model {asked.file!r} here.")
    space.serve(paths[0])
    return status(space)


@router.delete("/evaluation", response_model=Status)
def remove_evaluation(space: Space) -> Any:
    """Forget the measurement on a test file. That of the fit shows again."""
    space.decisions.keep_result(space.current.mark, "evaluate", None)
    return status(space)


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
async def inspect(asked: InspectRequest, space: Space) -> Any:
    """How an upload is read with these options, which it then remembers."""
    options, uploads = ReadOptions(**asked.options.model_dump()), space.uploads
    uploads.remember(asked.upload, asked.options.model_dump(exclude_defaults=True))
    if asked.use == "test":
        return await space.slow.run(
            uploads.inspect_test, asked.upload, options, space.current.model
        )
    return await space.slow.run(uploads.inspect, asked.upload, options)


@router.post("/tables", response_model=list[RelatedTable])
async def tables(asked: UploadRequest, space: Space) -> Any:
    """An upload's tables and columns, from which to write a `mapping`."""
    options = ReadOptions(**asked.options.model_dump(exclude={"mapping"}))
    return await space.slow.run(space.uploads.tables, asked.upload, options)


@router.post("/jobs/fit", response_model=schemas.Job, status_code=202)
def fit(asked: FitRequest, space: Space) -> Any:
    """Learn a model from an upload, save it as a new file, and serve it."""
    check_writable(space.free_path())
    output = space.scratch / "fitted.kenner"

    def finish(evaluation: Any, notices: list[str]) -> None:
        space.adopt(output)
        output.unlink()
        if evaluation is not None:
            space.decisions.keep_result(space.current.mark, "reliability", evaluation)

    arguments = _reading(space, asked) | {"output": str(output)}
    arguments |= asked.model_dump(include={"minutes", "allow_gap"})
    return space.jobs.start("fit", arguments, finish, asked.upload).to_dict()


@router.post("/jobs/evaluate", response_model=schemas.Job, status_code=202)
def evaluate(asked: UploadRequest, space: Space) -> Any:
    """Measure the model on uploaded test facts. The figures come with `/api/status`."""
    check_writable(space.decisions.path)
    arguments = _reading(space, asked) | {"model": str(space.model_file())}

    def finish(result: Any, notices: list[str]) -> None:
        space.decisions.keep_result(space.current.mark, "evaluate", result | {"notices": notices})

    return space.jobs.start("evaluate", arguments, finish, asked.upload).to_dict()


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


def _described(space: Workspace, opened: Opened) -> dict[str, Any]:
    model, tested = opened.model, space.decisions.result(opened.mark, "evaluate")
    can = ["apply" if verb == "update" else verb for verb in model.capabilities()]
    return {
        "file": opened.path.name,
        "method": model.name,
        "summary": model.graph.summary(),
        "report": {name: getattr(model.report, name) for name in _REPORTED},
        "evaluation": tested or space.decisions.result(opened.mark, "reliability"),
        "waiting": space.waiting(),
        "can_remove_evaluation": tested is not None,
        "time_kind": model.graph.time_kind,
        "next_time": model.time(),
        "can": [verb for verb in can if verb != "ask" or find_spec("transformers")],
    }
