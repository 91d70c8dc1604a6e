"""The option that says how likely a fact must be to get into a script."""

from pathlib import Path
from typing import Annotated

from typer import Option

from kenner.support.errors import InputError

ScriptBound = Annotated[
    float | None,
    Option(
        min=0,
        max=1,
        metavar="P",
        help="When -o names a script, add only facts that are at least this likely. Default: 0.5.",
    ),
]


def check_bound(min_probability: float | None, output: Path | None) -> None:
    from kenner.api.files import is_script

    if min_probability is not None and not is_script(output):
        raise InputError("--min-probability is for a script: -o FILE.cypher, FILE.sql or FILE.ru.")
