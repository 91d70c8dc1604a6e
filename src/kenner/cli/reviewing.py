"""Commands that look at a whole model."""

from typing import Annotated

from typer import Option

import kenner
from kenner.cli import show
from kenner.cli.options import (
    Among,
    Json,
    Missing,
    ModelPath,
    Output,
    Relation,
    Time,
    Top,
    Type,
    Why,
)
from kenner.support.defaults import MISSING_SHARE

_FINDINGS = {**show.FACT_COLUMNS, "probability": "probability"}
_RULES_SHOWN = 30


def suggest(
    model: ModelPath,
    relation: Relation = None,
    time: Time = None,
    top: Top = 20,
    among: Among = None,
    type_: Type = None,
    missing: Missing = MISSING_SHARE,
    why: Why = False,
    output: Output = None,
    as_json: Json = False,
) -> None:
    """List the likeliest missing facts. --among and --type limit their tails."""
    show.check_output(output, "facts")
    loaded = kenner.load(model)
    found = loaded.suggest(
        relation, top=top, among=among, type=type_, missing=missing, why=why, time=time
    )
    show.deliver(
        found, _FINDINGS | {"time": "time"} if "time" in found else _FINDINGS, as_json, output
    )


def audit(
    model: ModelPath,
    relation: Relation = None,
    top: Top = 20,
    missing: Missing = MISSING_SHARE,
    why: Why = False,
    output: Output = None,
    as_json: Json = False,
) -> None:
    """List the stored facts most likely to be wrong. Takes two or three times as long as a fit."""
    show.check_output(output, "facts")
    found = kenner.load(model).audit(relation, top=top, missing=missing, why=why)
    show.deliver(found, _FINDINGS, as_json, output)


def rules(
    model: ModelPath,
    relation: Relation = None,
    top: Annotated[int | None, Option(min=1, help="Default: 30 on screen, else all.")] = None,
    output: Output = None,
    as_json: Json = False,
) -> None:
    """List the learned rules, the most reliable first."""
    show.check_output(output, "table")
    found = kenner.load(model).rules(
        relation, top=top or (None if as_json or output else _RULES_SHOWN)
    )
    show.deliver(
        found, {name: name for name in ("confidence", "support", "cases", "rule")}, as_json, output
    )


def export(model: ModelPath, output: Output = None, as_json: Json = False) -> None:
    """Write each entity's vector by name. Without -o, prints JSON lines."""
    show.check_output(output, "table")
    show.deliver(kenner.load(model).export(), {}, as_json or output is None, output)
