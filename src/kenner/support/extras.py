"""Optional dependencies: a missing one gives a line with the command that installs it."""

from importlib.util import find_spec

from kenner.support.errors import UnsupportedError

_PACKAGES = {"plot": "matplotlib", "neural": "torch", "text": "transformers", "serve": "fastapi"}


def require(extra: str, subject: str) -> None:
    """`subject` starts the message, as in "a plot"."""
    if find_spec(_PACKAGES[extra]) is None:
        raise UnsupportedError(
            f'{subject} needs the {extra} extra. In a clone, run: pip install ".[{extra}]"'
        )
