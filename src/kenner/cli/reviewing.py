"""Commands that look at a whole model."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import kenner
from kenner.cli import indexing, show
from kenner.cli.options import (
    Among,
    Beam,
    FalseFacts,
    Json,
    Missing,
    ModelPath,
    Output,
    Relation,
    Settings,
    Time,
    TNorm,
    Top,
    Type,
    Why,
    reads_files,
)
from kenner.cli.querying import show_query_evaluation
from kenner.cli.wording import Phrasebook, show_question_evaluation
from kenner.support.defaults import MISSING_SHARE
from kenner.support.errors import InputError

_FINDINGS = {**show.FACT_COLUMNS, "probability": "probability"}
_RELATIONS_SHOWN, _RULES_SHOWN = 20, 30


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
    show.check_output(output, facts=True)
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
    show.check_output(output, facts=True)
    found = kenner.load(model).audit(relation, top=top, missing=missing, why=why)
    show.deliver(found, _FINDINGS, as_json, output)


@reads_files
def evaluate(
    model: indexing.ModelOrIndex,
    test: Annotated[Path, Argument(metavar="TEST", help="True facts, queries or questions.")],
    false: FalseFacts = None,
    ignore: Annotated[Path | None, Option(help="Further true facts, to filter out.")] = None,
    among: Among = None,
    type_: Type = None,
    missing: Missing = MISSING_SHARE,
    plot: Annotated[
        Path | None, Option(help="Draw the reliability plot: .png, .svg, .pdf.")
    ] = None,
    multi_step: Annotated[
        bool, Option("--multi-step", help="Keep dated test facts out of the history.")
    ] = False,
    tails_only: Annotated[bool, Option("--tails-only", help="Ask for no heads.")] = False,
    target_filtering: Annotated[
        bool, Option("--target-filtering", help="Offer only entities that answer the relation.")
    ] = False,
    in_batch: Annotated[
        int | None, Option(metavar="N", help="Offer only the answers of N test facts.")
    ] = None,
    method: Annotated[
        str,
        Option(help="How to run queries, as in `query`, or to answer from an index, as in `ask`."),
    ] = "default",
    t_norm: TNorm = "product",
    beam: Beam = None,
    phrasebook: Phrasebook = None,
    tuning: indexing.Tuning = None,
    settings: Settings = None,
    as_json: Json = False,
    *,
    options: Any,
) -> None:
    """Measure accuracy and calibration on test facts, or on a file of queries or questions."""
    from kenner.language.asking import evaluate_questions, holds_questions
    from kenner.language.library import is_index
    from kenner.query.evaluation import holds_queries

    executor: dict[str, Any] = {"method": method, "t_norm": t_norm, "beam": beam}
    for_facts = any((false, among, type_, plot, tails_only, target_filtering, in_batch))
    if is_index(model):
        for_models = ignore or phrasebook or multi_step or missing != MISSING_SHARE
        if for_facts or for_models or (t_norm, beam) != ("product", None):
            raise InputError("an index takes only --method, --tuning and --set.")
        show_question_evaluation(indexing.figures(model, test, method, tuning, settings), as_json)
        return
    if tuning or settings:
        raise InputError(f"--tuning and --set are for an index, and {model} is none.")
    if holds_questions(test):
        if for_facts or ignore or (method, t_norm, beam) != ("default", "product", None):
            raise InputError("a file of questions takes only --phrasebook and --missing.")
        scored = evaluate_questions(
            kenner.load(model), test, phrasebook=phrasebook, missing=missing
        )
        show_question_evaluation(scored.to_dict(), as_json)
        return
    if phrasebook is not None:
        raise InputError(f"--phrasebook is for questions in words, and {test} holds none.")
    if holds_queries(test):
        if for_facts:
            raise InputError(
                "--false, --among, --type, --plot, --tails-only, --target-filtering and --in-batch "
                "are for facts, not for queries."
            )
        found = kenner.load(model).evaluate_queries(
            test, ignore=ignore, missing=missing, options=options, **executor
        )
        show_query_evaluation(found.to_dict(), as_json)
        return
    if (method, t_norm, beam) != ("default", "product", None):
        raise InputError(f"--method, --t-norm and --beam are for queries, and {test} holds none.")
    show.check_plots(plot)
    result = kenner.load(model).evaluate(
        test,
        false=false,
        ignore=ignore,
        among=among,
        type=type_,
        missing=missing,
        multi_step=multi_step,
        tails_only=tails_only,
        target_filtering=target_filtering,
        in_batch=in_batch,
        options=options,
    )
    record = result.to_dict()
    if as_json:
        show.json_lines([record])
    else:
        metrics = ["questions", "mrr", "mr", "hits@1", "hits@3", "hits@10"]
        rows = result.by_relation.select("label", *metrics).head(_RELATIONS_SHOWN).rows()
        show.table(["relation", *metrics], [("all", *(record[name] for name in metrics)), *rows])
        if (more := result.by_relation.height - len(rows)) > 0:
            show.say(f"... and {more:,} more; --json has them all")
        if result.calibration_error is not None:
            show.say(f"\nCalibration error of first answers: {result.calibration_error:.3f}\n")
            show.table(["probability", "share true", "questions"], result.reliability.rows())
        if result.classification:
            figures = (f"{name} {value:.3f}" for name, value in result.classification.items())
            show.say(f"\nTrue against false facts, at probability 0.5: {', '.join(figures)}")
    if plot is not None:
        result.plot(plot)


def rules(
    model: ModelPath,
    relation: Relation = None,
    top: Annotated[int | None, Option(min=1, help="Default: 30 on screen, else all.")] = None,
    output: Output = None,
    as_json: Json = False,
) -> None:
    """List the learned rules, the most reliable first."""
    show.check_output(output, facts=False)
    found = kenner.load(model).rules(
        relation, top=top or (None if as_json or output else _RULES_SHOWN)
    )
    show.deliver(
        found, {name: name for name in ("confidence", "support", "cases", "rule")}, as_json, output
    )


def export(model: ModelPath, output: Output = None, as_json: Json = False) -> None:
    """Write each entity's vector by name. Without -o, prints JSON lines."""
    show.check_output(output, facts=False)
    show.deliver(kenner.load(model).export(), {}, as_json or output is None, output)
