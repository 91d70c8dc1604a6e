"""Commands that look at a whole model."""

from pathlib import Path
from typing import Annotated, Any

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
from kenner.support.errors import InputError

_FINDINGS = {**show.FACT_COLUMNS, "probability": "probability"}
_RULES_SHOWN = 30


def suggest(
    model: ModelPath,
    relation: Relation = None,
    head: Annotated[str | None, Option(help="List only facts with this head.")] = None,
    exclude: Annotated[
        list[str] | None,
        Option(metavar="RELATION", help="Leave out this relation. May be repeated."),
    ] = None,
    min_probability: Annotated[
        float | None,
        Option(
            metavar="P",
            help="List only facts that are at least this likely. Default for a script: 0.5.",
        ),
    ] = None,
    time: Time = None,
    top: Top = 20,
    among: Among = None,
    type_: Type = None,
    missing: Missing = None,
    why: Why = False,
    output: Output = None,
    as_json: Json = False,
) -> None:
    """List the likeliest missing facts. --among and --type limit their tails."""
    show.check_output(output, "facts")
    loaded = kenner.load(model)
    scope: dict[str, Any] = {
        "head": head,
        "exclude": exclude or (),
        "among": among,
        "type": type_,
        "time": time,
    }
    found = loaded.suggest(
        relation, top=top, min_probability=min_probability or 0, missing=missing, why=why, **scope
    )
    more = ["time"] * ("time" in found) + ["implied"] * found["implied"].any()
    columns = _FINDINGS | {name: name for name in more}
    show.deliver(
        found, columns, as_json, output, graph=loaded.graph, min_probability=min_probability
    )
    if not as_json and output is None and found["probability"].count():
        expected = found["probability"].sum()
        show.say(f"\nExpect about {expected:,.0f} of these {found.height:,} to be true.")


def audit(
    model: ModelPath,
    relation: Relation = None,
    top: Top = 20,
    decided: Annotated[
        Path | None,
        Option("--decisions", help="Learn from a file of stored facts with a `verdict` column."),
    ] = None,
    why: Why = False,
    output: Output = None,
    as_json: Json = False,
) -> None:
    """List the stored facts most likely to be wrong, each with its chance of being true."""
    import polars as pl

    show.check_output(output, "suspects")
    found = kenner.load(model).audit(relation, top=top, decisions=decided, why=why)
    if as_json or output is not None:
        show.deliver(found, _FINDINGS, as_json, output)
        return
    meant = pl.col("instead").struct
    words = pl.concat_str((meant[name] for name in show.FACT_COLUMNS), separator=" ")
    guess = pl.format("{} ({}%)", words, (100 * meant["share"]).floor().cast(int).clip(0, 99))
    columns = _FINDINGS | ({"instead": "perhaps instead"} if found["instead"].count() else {})
    show.results(found.with_columns(instead=guess), columns)
    if found["probability"].count():
        expected = (1 - found["probability"]).sum()
        show.say(f"\nExpect about {expected:,.0f} of these {found.height:,} to be wrong.")


def report(
    model: ModelPath,
    output: Annotated[Path, Option("--output", "-o", help="The page to write: .html.")],
    top: Annotated[
        int, Option(min=1, metavar="K", help="How many findings to show in each list.")
    ] = 20,
    title: Annotated[str | None, Option(help="The graph's name. Default: the file's.")] = None,
    as_json: Json = False,
) -> None:
    """Write one page of what is missing, wrong and doubled, to send to a colleague."""
    counts = kenner.load(model).write_report(output, top=top, title=title or model.stem)
    show.outcome(counts, as_json, f"Wrote {output}. It quotes facts of your graph.")


def rules(
    model: ModelPath,
    relation: Relation = None,
    top: Annotated[
        int | None,
        Option(
            min=1,
            help="How many rules to list. Default: 30 on screen, and all in a file or as JSON.",
        ),
    ] = None,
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


def export(
    model: ModelPath,
    facts: Annotated[bool, Option("--facts", help="Write the model's facts instead.")] = False,
    merges: Annotated[bool, Option("--merges", help="Write its merged pairs instead.")] = False,
    output: Output = None,
    as_json: Json = False,
) -> None:
    """Write each entity's vector by name. Without -o, prints JSON lines."""
    if facts and merges:
        raise InputError("--facts and --merges are two tables. Ask for one at a time.")
    show.check_output(output, "facts" if facts else "matches" if merges else "table")
    loaded = kenner.load(model)
    table = loaded.facts() if facts else loaded.merges() if merges else loaded.export()
    if output is None and not (facts or merges):
        from kenner.cli.vectors import print_vectors

        print_vectors(table)
    else:
        show.deliver(table, {}, as_json or output is None, output, graph=loaded.graph)
