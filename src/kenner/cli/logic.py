"""The `kenner ltl` commands."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import kenner
from kenner.cli import show
from kenner.cli.options import Device, Json, Output, Seed, Settings, named_values, reads_files
from kenner.support.extras import require

FormulaText = Annotated[
    str, Argument(metavar="FORMULA", help="Such as 'G (ordered -> F shipped)'.")
]


def solve(
    formula: FormulaText,
    seconds: Annotated[float, Option(help="After this time the answer is undecided.")] = 30.0,
    model: Annotated[Path | None, Option(help="A Transformer that proposes first.")] = None,
    as_json: Json = False,
) -> None:
    """Find an infinite trace that satisfies a formula, or prove that there is none."""
    solution = kenner.logic.solve(formula, seconds=seconds, model=model)
    if as_json:
        text = solution.trace and str(solution.trace)
        show.json_lines([{**asdict(solution), "text": text}])
    elif solution.satisfiable is None:
        show.say(f"Undecided after {seconds:g} s. Give it more with --seconds.")
    elif solution.satisfiable:
        show.say(f"Satisfiable. The {solution.solver} solver found this trace, and it was checked:")
        show.say(f"  {solution.trace}")
    else:
        show.say("Unsatisfiable. The exact solver ruled out every trace.")


@reads_files
def check(
    source: Annotated[
        Path, Argument(metavar="SOURCE", help="An event log, dated facts, or a model of them.")
    ],
    formula: Annotated[
        str, Argument(metavar="FORMULA", help="Such as 'G (ordered -> F shipped within 3 days)'.")
    ],
    every: Annotated[
        bool, Option("--all", help="List every event that breaks it, not each case's first.")
    ] = False,
    case_column: Annotated[str | None, Option(help="A log's cases: name or number.")] = None,
    activity_column: Annotated[str | None, Option(help="A log's activities.")] = None,
    role: Annotated[str, Option(help="Whose history a fact is in: head, tail or any.")] = "head",
    output: Output = None,
    as_json: Json = False,
    *,
    options: Any,
) -> None:
    """List the cases or entities whose history breaks a formula, and the events that do."""
    import polars as pl

    show.check_output(output, "table")
    report = kenner.logic.check(
        source, formula, role=role, case=case_column, activity=activity_column, options=options
    )
    breaches, pending = report.breaches, report.pending
    broken = report.events if every else breaches
    if as_json or output is not None:
        parts = [own.with_columns(pending=own is pending) for own in (broken, pending)]
        show.deliver(pl.concat(parts), {}, as_json, output)
    if as_json:
        return
    who = "case" if report.is_log else "entity"
    headings = {"label": who, "time": "when", "happened": "event"}
    headings |= {name: name for name in ("line", "unmet", "due", "came")}

    def section(rows: pl.DataFrame, summary: str) -> None:
        if rows.height and output is None:
            show.results(rows, {name: own for name, own in headings.items() if rows[name].count()})
            show.say()
        show.say(summary)

    wholes = "Cases" if report.is_log else "Histories"
    section(broken, f"{wholes} that break the formula: {breaches.height:,} of {report.checked:,}.")
    if more := report.events.height - broken.height:
        show.say(f"Further events that break it, which --all lists: {more:,}.")
    if pending.height:
        show.say()
        section(pending, f"Still waiting, but not overdue at the last event: {pending.height:,}.")


def generate(
    output: Annotated[Path, Option("--output", "-o", help="The .jsonl file to write.")],
    count: Annotated[int, Option(help="How many examples.")] = 200_000,
    smallest: Annotated[int, Option(help="The fewest tokens in a formula.")] = 1,
    largest: Annotated[int, Option(help="The most tokens in a formula.")] = 20,
    unlike: Annotated[Path | None, Option(help="Leave out this file's formulas.")] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Make training data: random formulas, each with a trace that satisfies it."""
    sizes = {"count": count, "smallest": smallest, "largest": largest}
    written = kenner.logic.generate(output, **sizes, unlike=unlike, seed=seed)
    show.outcome({"examples": written}, as_json, f"Examples written to {output}: {written:,}")


def train(
    examples: Annotated[Path, Argument(metavar="EXAMPLES", help="From `kenner ltl generate`.")],
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    minutes: Annotated[float | None, Option(help="Finish in about this time.")] = None,
    seed: Seed = 0,
    settings: Settings = None,
    device: Device = "cpu",
    as_json: Json = False,
) -> None:
    """Train the Transformer of Hahn et al. to write traces."""
    require("neural", "`kenner ltl train`")
    show.check_output(output, "ltl")
    model, accuracy = kenner.logic.train(
        examples, minutes=minutes, seed=seed, settings=named_values(settings), device=device
    )
    model.save(output)
    show.outcome(
        asdict(accuracy),
        as_json,
        f"Learned {output}. On {accuracy.formulas:,} held-out formulas, its first trace was "
        f"right for {accuracy.semantic:.1%}, and was the solver's for {accuracy.syntactic:.1%}.",
    )
