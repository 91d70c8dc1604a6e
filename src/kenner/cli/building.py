"""Commands that read a graph and make or change a model."""

import logging
import os
import shlex
import sys
import time
from contextlib import nullcontext, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import kenner
from kenner.cli import show
from kenner.cli.merging import conflict_lines, merged_text
from kenner.cli.options import (
    Device,
    Entities,
    FalseFacts,
    Flags,
    Json,
    MergeFrom,
    ModelPath,
    Seed,
    Settings,
    Shapes,
    Sources,
    reads_files,
    spreads_flags,
)
from kenner.support.errors import InputError
from kenner.support.files import locked
from kenner.support.progress import log, progress_bars

if TYPE_CHECKING:
    import polars as pl

_GAPS_SHOWN = 6
_COMPILES = "The first run compiles kenner's kernels, which adds about half a minute.\n"


def demo(
    output: Annotated[
        Path | None, Option("--output", "-o", help="Save the demo's model to this file.")
    ] = None,
    data: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Only write the demo's files to this new folder."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Learn a small real graph and find facts that were hidden from it."""
    from kenner.demo import FOLDER, run_demo, write_data
    from kenner.demo.compiling import compiling_ahead, is_first_run

    if data is not None:
        if output is not None:
            raise InputError(
                f"--data fits no model. Afterwards, run: kenner fit {data} -o {output}"
            )
        counts = write_data(data)
        summary = f"Facts in train.tsv: {counts['train']:,}. Hidden in test.tsv: {counts['test']}."
        show.outcome(counts, as_json, f"Wrote {data}. {summary}")
        return
    show.check_output(output, "model")
    if not as_json:
        show.say("Hiding some facts about countries, and learning from the rest.")
        show.say(_COMPILES * is_first_run())
    with compiling_ahead():
        result = run_demo()
    if output is not None:
        result.model.save(output)
    if as_json:
        show.json_lines(result.questions.iter_rows(named=True))
        return

    found, size = result.suggestions, len(result.model.graph.facts)
    show.say(
        f"Learned from {size:,} facts, with no word of the {result.questions.height} hidden.\n"
    )
    show.say("\n".join([*_gap_lines(result.model.gaps()), "", "The surest suggestions:", ""]))
    columns = show.FACT_COLUMNS | {"probability": "probability", "correct": "was hidden?"}
    show.results(found, columns)
    why = result.explanation
    show.say(f'\nWhy "{why.head} {why.relation} {why.tail}"?')
    show.reasons([reason.text for reason in why.reasons[:2]])

    show.say("\nTry next:")
    model = output or "countries.kenner"
    if output is None:
        show.say(f"  kenner demo -o {model}")
    show.say(f'  kenner predict {model} --head "{why.head}" --relation {why.relation} --why')
    show.say(f"  kenner suggest {model}")
    show.say("  kenner fit my.csv -o my.kenner")
    show.say(f"\nData: GeoNames (CC BY 4.0) and Unicode CLDR. See {FOLDER / 'CREDIT.txt'}")


Overrule = Annotated[
    bool, Option("--overrule", help="Add facts even if they were retracted or marked false before.")
]
Names = Annotated[
    str | None,
    Option(
        "--names",
        metavar="ids|labels",
        help="Take a known entity's label for that entity (labels), or for a new one (ids).",
    ),
]
Merge = Annotated[
    Path | None,
    Option(metavar="PAIRS", help="Join these pairs of entities, as `duplicates` lists them."),
]
AllowGap = Annotated[bool, Option("--allow-gap", help="Accept times that lie far from all others.")]


@dataclass
class FitFlags(Flags):
    valid: Annotated[
        Path | None,
        Option(
            help="Validation facts. They train the ranker and count as known, but not as evidence."
        ),
    ] = None
    tune_on: Annotated[
        Path | None, Option(help="Facts that only choose settings, and never enter the model.")
    ] = None
    false: FalseFacts = None
    entities: Entities = None
    merge: Merge = None
    min_probability: MergeFrom = None
    shapes: Shapes = None
    start: Annotated[
        Path | None,
        Option("--from", help="Add the sources to this model's graph, and continue its training."),
    ] = None
    earlier: Annotated[
        str | None,
        Option(metavar="OLD", help="Learn from what was added since this older export or model."),
    ] = None
    text: Annotated[
        bool,
        Option(
            "--text",
            help="Read names and descriptions with a sentence encoder, which is downloaded.",
        ),
    ] = False
    encoder: Annotated[
        str | None,
        Option(help="The encoder for --text: its name on the Hugging Face hub, or its folder."),
    ] = None
    method: Annotated[
        str, Option(help="Fit a published method, such as complex, instead of the default.")
    ] = "default"
    settings: Settings = None
    device: Device = "cpu"
    checkpoint: Annotated[
        Path | None, Option(help="Keep the fit's progress here, and resume from it.")
    ] = None
    minutes: Annotated[
        float | None, Option(help="Shorten the training to finish in about this many minutes.")
    ] = None
    seed: Seed = 0
    overrule: Overrule = False
    names: Names = None
    allow_gap: AllowGap = False


@reads_files
@spreads_flags
def fit(
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    sources: Sources = None,
    *,
    flags: FitFlags,
    as_json: Json = False,
    options: Any,
) -> None:
    """Learn a model from facts."""
    began = time.monotonic()
    # Under torchrun, the first process alone speaks and writes.
    distributed = "TORCHELASTIC_RUN_ID" in os.environ
    leads = not distributed or os.environ["RANK"] == "0"
    if leads:
        show.check_output(output, "model")
    else:
        log.setLevel(logging.ERROR)

    def show_facts(graph: "kenner.Graph") -> None:
        with redirect_stdout(sys.stderr if as_json else sys.stdout):
            show.first_facts(graph)

    with locked(output) if leads else nullcontext():
        model = kenner.fit(
            *sources or [],
            **flags.keywords(),
            options=options,
            distributed=distributed,
            progress=leads,
            on_read=show_facts if leads else None,
        )
        if not leads:
            return
        model.save(output)
    _show_fit(model, output, time.monotonic() - began, as_json)


@reads_files
def update(
    model: ModelPath,
    sources: Sources = None,
    entities: Entities = None,
    retract: Annotated[
        Path | None, Option(help="A file of facts to remove, so that they are unknown again.")
    ] = None,
    false: FalseFacts = None,
    merge: Merge = None,
    unmerge: Annotated[
        Path | None, Option(metavar="PAIRS|all", help="Undo the merge of these pairs, or of all.")
    ] = None,
    min_probability: MergeFrom = None,
    shapes: Shapes = None,
    overrule: Overrule = False,
    names: Names = None,
    allow_gap: AllowGap = False,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="Write the new model here. Default: replace MODEL."),
    ] = None,
    as_json: Json = False,
    *,
    options: Any,
) -> None:
    """Add or retract facts, and add or merge entities, without fitting again."""
    show.check_output(output, "model")
    with progress_bars():
        updated = kenner.update(
            model,
            *sources or [],
            entities=entities,
            retract=retract,
            false=false,
            merge=merge,
            unmerge=unmerge,
            min_probability=min_probability,
            shapes=shapes,
            overrule=overrule,
            names=names,
            allow_gap=allow_gap,
            output=output,
            options=options,
        )
    lines = [f"Updated {output or model}. {_size_text(updated)}"]
    if so_far := updated.precision():
        lines.append(
            f"Of {so_far['decided']:,} decided suggestions, {so_far['precision']:.0%} were right; "
            f"of the last {so_far['recent']}, {so_far['recent_precision']:.0%}."
        )
    record: dict[str, Any] = _size(updated) | (so_far or {})
    if merge or unmerge or updated.graph.merges.join_any:
        merges, conflicts = updated.merges(), updated.conflicts()
        record |= {"merged": merges.height, "conflicts": conflicts.to_dicts()}
        lines += [merged_text(merges), *conflict_lines(conflicts)] if merge or unmerge else []
    if merge and record["merged"]:
        again = ["kenner", "update", str(output or model), "--unmerge", str(merge)]
        lines.append(f"To undo it: {shlex.join(again)}")
    show.outcome(record, as_json, *lines)


def _show_fit(model: "kenner.Model", output: Path, seconds: float, as_json: bool) -> None:
    report = model.report
    record: dict[str, Any] = {"seconds": seconds, "mrr": report.mrr}
    record |= {"mrr_low": report.mrr_low, "mrr_high": report.mrr_high}
    record |= {"hits@1": report.hits_at_1, "hits@10": report.hits_at_10}
    record |= {"added": report.added} if report.added else {}
    lines = [f"Learned {output} in {seconds:.0f} s. {_size_text(model)}"]
    if report.mrr is not None:
        interval = ""
        if report.mrr_low is not None:
            interval = f", 95% interval {report.mrr_low:.3f} to {report.mrr_high:.3f}"
        about = " about facts added since the earlier export" * bool(report.added)
        lines.append(
            f"On {report.questions:,} held-out questions{about}, the right answer came first for "
            f"{report.hits_at_1:.0%} and in the top 10 for {report.hits_at_10:.0%} "
            f"(MRR {report.mrr:.3f}{interval})."
        )
    record |= {"popularity_mrr": report.popularity_mrr, "found_a_pattern": report.found_a_pattern}
    if report.popularity_mrr is not None:
        lines.append(f"Always offering the commonest answers has MRR {report.popularity_mrr:.3f}.")
    if report.found_a_pattern is False:
        lines.append("The model does no better than that: it found no pattern in this graph.")
    if not model.graph.time_kind:
        gaps = model.gaps()
        record["missing"] = gaps.drop("label").to_dicts()
        lines += ["", *_gap_lines(gaps)]
    show.outcome({**record, "questions": report.questions, **_size(model)}, as_json, *lines)


def _gap_lines(gaps: "pl.DataFrame") -> list[str]:
    lines = [f"  {text}" for text in gaps["text"][:_GAPS_SHOWN]]
    if others := dict(sorted(gaps["completeness"][_GAPS_SHOWN:].value_counts().rows())):
        counts = ", ".join(f"{count:,} {state}" for state, count in others.items())
        lines.append(f"  The other relations: {counts}. `kenner relations` lists them.")
    return ["What is missing:", *lines]


def _size(model: "kenner.Model") -> dict[str, int]:
    summary = model.graph.summary()
    return {name: summary[name] for name in ("facts", "entities", "relations")}


def _size_text(model: "kenner.Model") -> str:
    return (
        ", ".join(f"{name}: {count:,}" for name, count in _size(model).items()).capitalize() + "."
    )
