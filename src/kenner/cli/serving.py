"""The command that opens the explorer."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kenner.cli import show
from kenner.support.extras import require


def serve(
    model: Annotated[
        Path | None, Argument(metavar="[MODEL]", help="Without one, start from your files.")
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8737,
    host: Annotated[str, Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    decisions: Annotated[
        Path | None, Option(help="The review's file. Default: beside MODEL.")
    ] = None,
    browser: Annotated[bool, Option("--open/--no-open", help="Open a browser.")] = True,
) -> None:
    """Explore and review in a web page, with an HTTP API and a SPARQL endpoint."""
    require("serve", "the explorer")
    from kenner.demo import FOLDER
    from kenner.server import running
    from kenner.server.workspace import Workspace

    token = running.choose_token(host, os.environ.get("KENNER_TOKEN"))
    with running.listen(host, port) as listener:
        workspace, link = Workspace(model, decisions, FOLDER), running.link(listener, token)
        show.say(f"The explorer is at {link}")
        show.say(f"Decisions are kept in {workspace.decisions.path}. Ctrl+C stops the server.")
        since = model.stat().st_mtime_ns if model else 0
        if names := [
            own.name for own in workspace.saved_models() if own.stat().st_mtime_ns > since
        ]:
            show.say(f"The page offers {'newer' if model else 'saved'} models: {', '.join(names)}.")
        if not running.is_loopback(host):
            show.say("Whoever has this link can read and change the model. It is not encrypted.")
        sys.stdout.flush()
        if browser and _has_screen():
            import webbrowser

            webbrowser.open(link)
        with suppress(KeyboardInterrupt):
            running.run(workspace, listener, token)


def _has_screen() -> bool:
    """Without one, Python would start a text browser in the server's terminal."""
    is_graphical = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
    return sys.stdout.isatty() and bool(is_graphical)
