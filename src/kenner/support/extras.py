"""Optional dependencies: a missing one gives a line with the command that installs it."""

from importlib.util import find_spec

from kenner.support.errors import UnsupportedError

_PACKAGES = {
    "llm": "openai",
    "logic": "pysat",
    "mcp": "mcp",
    "neural": "torch",
    "plot": "matplotlib",
    "postgres": "psycopg",
    "serve": "fastapi",
    "text": "transformers",
}


def require(extra: str, subject: str, *more: str) -> None:
    """`subject` starts the message, as in "a plot". It needs these `more` packages of the extra."""
    if not all(map(find_spec, (_PACKAGES[extra], *more))):
        raise UnsupportedError(
            f'{subject} needs the {extra} extra. In a clone, run: pip install ".[{extra}]"'
        )
