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
    source: Annotated[Path, Argument(metavar="SOURCE", help="Dated facts, or a model of them.")],
    formula: FormulaText,
    role: Annotated[str, Option(help="Whose history a fact is in: head, tail or any.")] = "head",
    output: Output = None,
    as_json: Json = False,
    *,
    options: Any,
) -> None:
    """List the entities whose history breaks a formula over the relations, and when."""
    show.check_output(output, "table")
    report = kenner.logic.check(source, formula, role=role, options=options)
    breaches = report.breaches
    if as_json or output is not None or breaches.height:
        columns = {"label": "entity", "time": "when", "happened": "what happened then"}
        show.deliver(breaches, columns, as_json, output)
    if not as_json:
        lead = "\n" * (breaches.height > 0 and output is None)
        show.say(
            f"{lead}Histories that break the formula: {breaches.height:,} of {report.checked:,}."
        )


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
