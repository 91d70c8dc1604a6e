"""The application: the routes, the page, and errors as JSON."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from kenner.server import schemas
from kenner.server.guard import Guard
from kenner.server.limits import Refusal
from kenner.server.routes import building, exploring, review, sparql, words
from kenner.server.workspace import Workspace
from kenner.support import errors

PAGE = Path(__file__).parent / "page"
_STATUSES = {errors.UnknownNameError: 404, errors.ConflictError: 409, errors.DatabaseError: 503}


def create_app(workspace: Workspace, token: str | None = None) -> FastAPI:
    """Without a token, it answers only requests that are addressed to loopback."""
    if not (PAGE / "vendor").exists():
        raise errors.UnsupportedError(
            "this installation lacks the page's libraries, Cytoscape.js and CodeMirror, which are "
            "fetched from the npm registry when kenner is built. While online, run in a clone: "
            'pip install ".[serve]"'
        )

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        try:
            yield
        finally:
            workspace.close()

    app = FastAPI(
        title="kenner",
        version=version("kenner"),
        summary="What a knowledge graph is missing, how likely each finding is, and why.",
        description="If the server has a token, send it as `Authorization: Bearer TOKEN`.",
        docs_url=None,  # these two pages load scripts from the internet
        redoc_url=None,
        lifespan=lifespan,
        responses={"4XX": {"model": schemas.Error, "description": "A refusal, with its remedy"}},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.workspace = workspace
    for module in (exploring, building, review, sparql, words):
        app.include_router(module.router)

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(PAGE / "index.html")

    mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which is no module
    app.mount("/page", StaticFiles(directory=PAGE))
    for kind in (errors.KennerError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _error)
    app.add_middleware(Guard, token=token)
    return app


async def _error(request: Request, error: Exception) -> JSONResponse:
    headers = None
    match error:
        case Refusal():
            status, text = error.status, str(error)
            headers = {"retry-after": "1"} if status == 429 else None
        case errors.KennerError():
            status, text = _STATUSES.get(type(error), 400), str(error)
        case RequestValidationError():
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:3])
            status, text = 422, "; ".join(faults)
        case HTTPException():
            status, text, headers = error.status_code, error.detail, dict(error.headers or {})
        case _:
            status, text = 500, "this is a fault in kenner. The server's terminal has the details."
    return JSONResponse({"error": text.encode(errors="replace").decode()}, status, headers)
