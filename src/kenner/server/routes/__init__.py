"""The HTTP API, a module a topic."""

from typing import Annotated

from fastapi import Depends, Request

from kenner.server.workspace import Workspace


async def _workspace(request: Request) -> Workspace:
    workspace: Workspace = request.app.state.workspace
    return workspace


Space = Annotated[Workspace, Depends(_workspace)]
