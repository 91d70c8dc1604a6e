"""The `evaluate` command, for each kind of test: facts, queries, questions, and an index."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import kenner
from kenner.cli import show
from kenner.cli.options import (
    Among,
    Beam,
    FalseFacts,
    Flags,
    Json,
    Missing,
    ModelOrIndex,
    Phrasebook,
    Settings,
    TNorm,
    Tuning,
    Type,
    reads_files,
    spreads_flags,
)

_FOR_FACTS = ("false", "among", "type", "tails_only", "target_filtering", "in_batch")
_FOR_QUERIES = ("method", "t_norm", "beam")
_FOR_QUESTIONS = ("phrasebook", "missing")
_FOR_AN_INDEX = ("method", "tuning", "settings")
_RELATIONS_SHOWN = 20


@dataclass
class EvaluateFlags(Flags):
    false: FalseFacts = None
    ignore: Annotated[
        Path | None, Option(help="Further true facts, which do not count against a rank.")
    ] = None
    among: Among = None
    type: Type = None
    missing: Missing = None
    plot: Annotated[Path | None, Option(help="Draw the reliability plot: .png, .svg, .pdf.")] = None
    multi_step: Annotated[
        bool, Option("--multi-step", help="Keep dated test facts out of the history.")
    ] = False
    tails_only: Annotated[
        bool, Option("--tails-only", help="Ask each test fact for its tail only.")
    ] = False
    target_filtering: Annotated[
        bool,
        Option(
            "--target-filtering",
            help="Offer only entities that already answer the relation somewhere.",
        ),
    ] = False
    in_batch: Annotated[
        int | None, Option(metavar="N", help="Offer only the answers of N test facts.")
    ] = None
    method: Annotated[
        str,
        Option(help="How to run queries, as in `query`, or to answer from an index, as in `ask`."),
    ] = "default"
    t_norm: TNorm = "product"
    beam: Beam = None
    phrasebook: Phrasebook = None
    tuning: Tuning = None
    settings: Settings = None


@reads_files
@spreads_flags
def evaluate(
    model: ModelOrIndex,
    test: Annotated[Path, Argument(metavar="TEST", help="True facts, queries or questions.")],
    flags: EvaluateFlags,
    as_json: Json = False,
    *,
    options: Any,
) -> None:
    """Measure accuracy and calibration on test facts, or on a file of queries or questions."""
    from kenner.api.files import kind_of, kind_of_test

    if kind_of(model) == "index":
        return _index(model, test, flags, as_json)
    flags.refuse(
        ["tuning", "settings"], f"--tuning and --set are for an index, and {model} is none."
    )
    if (kind := kind_of_test(test)) == "questions":
        return _questions(model, test, flags, as_json)
    flags.refuse(["phrasebook"], f"--phrasebook is for questions in words, and {test} holds none.")
    return (_queries if kind == "queries" else _facts)(model, test, flags, as_json, options)


def _index(index: Path, test: Path, flags: EvaluateFlags, as_json: bool) -> None:
    from kenner.api.language import evaluate_questions

    flags.allow_only(_FOR_AN_INDEX, "an index takes only --method, --tuning and --set.")
    show.figures(evaluate_questions(index, test, **flags.keywords(_FOR_AN_INDEX)), as_json)


def _questions(model: Path, test: Path, flags: EvaluateFlags, as_json: bool) -> None:
    from kenner.api.language import evaluate_questions

    flags.allow_only(_FOR_QUESTIONS, "a file of questions takes only --phrasebook and --missing.")
    record = evaluate_questions(kenner.load(model), test, **flags.keywords(_FOR_QUESTIONS))
    show.figures(record, as_json)


def _queries(model: Path, test: Path, flags: EvaluateFlags, as_json: bool, options: Any) -> None:
    flags.refuse(
        [*_FOR_FACTS, "plot"],
        "--false, --among, --type, --plot, --tails-only, --target-filtering and --in-batch "
        "are for facts, not for queries.",
    )
    keywords = flags.keywords([*_FOR_QUERIES, "ignore", "missing"])
    record = kenner.load(model).evaluate_queries(test, **keywords, options=options).to_dict()
    if as_json:
        show.json_lines([record])
        return
    columns = ["shape", "questions", "mrr", "hits@1", "hits@3", "hits@10"]
    rows = [*record["by_shape"], {**record, "shape": "mean"}]
    show.table(columns, [[row[name] for name in columns] for row in rows])


def _facts(model: Path, test: Path, flags: EvaluateFlags, as_json: bool, options: Any) -> None:
    flags.refuse(
        _FOR_QUERIES, f"--method, --t-norm and --beam are for queries, and {test} holds none."
    )
    show.check_output(flags.plot, "plot")
    keywords = flags.keywords([*_FOR_FACTS, "ignore", "missing", "multi_step"])
    result = kenner.load(model).evaluate(test, **keywords, options=options)
    record = result.to_dict()
    if as_json:
        show.json_lines([record])
    else:
        metrics = ["questions", "mrr", "mr", "hits@1", "hits@3", "hits@10"]
        rows = result.by_relation.select("label", *metrics).head(_RELATIONS_SHOWN).rows()
        show.table(["relation", *metrics], [("all", *(record[name] for name in metrics)), *rows])
        if (more := result.by_relation.height - len(rows)) > 0:
            show.say(f"... and {more:,} more; --json has them all")
        if result.given_away:
            others = show.cell(result.mrr_without_given_away)
            show.say(
                f"\nTest facts whose mirror or inverse is stored: {result.given_away:,} of "
                f"{result.facts:,}. The MRR of the others is {others}."
            )
        if result.calibration_error is not None:
            show.say(f"\nCalibration error of first shares: {result.calibration_error:.3f}\n")
            show.table(["share", "were true", "questions"], result.reliability.rows())
        if result.classification:
            figures = (f"{name} {value:.3f}" for name, value in result.classification.items())
            show.say(f"\nTrue against false facts: {', '.join(figures)}")
    if flags.plot is not None:
        result.plot(flags.plot)
