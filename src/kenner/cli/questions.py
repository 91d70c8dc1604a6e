"""Questions in words, to a model or to an index of files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import kenner
from kenner.cli import show
from kenner.cli.options import (
    Flags,
    Json,
    Missing,
    ModelOrIndex,
    Phrasebook,
    SentenceEncoder,
    Settings,
    Tuning,
    spreads_flags,
    takes_llm,
)
from kenner.cli.passages import show_answer
from kenner.cli.replies import show_reply
from kenner.support.errors import InputError

_FOR_A_MODEL = ("phrasebook", "encoder", "missing")
_FOR_AN_INDEX = ("method", "tuning", "settings", "retrieve")


def index(
    sources: Annotated[list[Path], Argument(metavar="SOURCE...", help="Files or folders.")],
    output: Annotated[Path, Option("--output", "-o", help="The index to write, or to update.")],
    encoder: SentenceEncoder = None,
    image_model: Annotated[
        str | None, Option(metavar="NAME", help="An image-text model, such as SigLIP or CLIP.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Index documents, tables and images for `ask`. Run it again to take in what changed."""
    from kenner.api.language import index_counts

    sizes, changes = index_counts(*sources, output=output, encoder=encoder, image_model=image_model)
    held = ", ".join(f"{name}: {count:,}" for name, count in sizes.items())
    show.outcome(
        sizes | changes,
        as_json,
        f"Wrote {output}. {held.capitalize()}.",
        f"Files read: {changes['read']:,}, unchanged: {changes['unchanged']:,}, "
        f"removed: {changes['removed']:,}, skipped: {len(changes['skipped']):,}.",
    )


@dataclass
class AskFlags(Flags):
    phrasebook: Phrasebook = None
    encoder: SentenceEncoder = None
    top: Annotated[
        int | None, Option(min=1, metavar="K", help="How many to show: 10 answers, or 5 passages.")
    ] = None
    retrieve: Annotated[
        bool, Option("--retrieve", help="For an index: only list the best passages.")
    ] = False
    missing: Missing = None
    method: Annotated[
        str,
        Option(help="For an index: default, mdr, fusion, iterative, implicit-decomp, bm25, dense."),
    ] = "default"
    tuning: Tuning = None
    settings: Settings = None
    minutes: Annotated[float | None, Option(help="For an index: a time limit for --learn.")] = None
    seed: Annotated[int, Option(help="For an index: the seed of --learn.")] = 0


@spreads_flags
@takes_llm
def ask(
    model: ModelOrIndex,
    question: Annotated[str | None, Argument(metavar="[QUESTION]", help="In English.")] = None,
    questions: Annotated[Path | None, Option(help="Answer each question of this file.")] = None,
    learn: Annotated[Path | None, Option(help="Learn from questions and answers.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Where --learn writes what it learned.")
    ] = None,
    *,
    flags: AskFlags,
    llm: Any,
    as_json: Json = False,
) -> None:
    """Answer a question in words from a model or an index, and show the evidence."""
    from kenner.api import files, language

    if sum(given is not None for given in (question, questions, learn)) != 1:
        raise InputError("give one of: a question in quotes, --questions or --learn.")
    is_index = files.kind_of(model) == "index"
    (_check_for_index if is_index else _check_for_model)(model, learn, output, flags)
    if learn and output:
        if llm:
            raise InputError("--learn uses no language model, so leave out --llm.")
        (_learn_tuning if is_index else _learn_phrasebook)(model, learn, output, flags, as_json)
        return
    asked = model if is_index else kenner.load(model)
    how = flags.keywords(_FOR_AN_INDEX if is_index else _FOR_A_MODEL)
    how |= {name: own for name, own in (("top", flags.top), ("llm", llm)) if own}
    replies = (
        language.ask_many(asked, questions, **how)
        if questions
        else [language.ask(asked, question or "", **how)]
    )
    for number, reply in enumerate(replies):
        if as_json:
            show.json_lines([reply.to_dict()])
            continue
        if questions:
            show.say("\n" * bool(number) + reply.question)
        (show_answer if is_index else show_reply)(reply)


def _check_for_index(index: Path, learn: Path | None, output: Path | None, flags: Flags) -> None:
    flags.refuse(
        _FOR_A_MODEL,
        f"--phrasebook, --encoder and --missing are for a model, and {index} is an index. "
        "It takes --method, --tuning and --set.",
    )
    usage = (
        "learn with --learn EXAMPLES -o FILE [--minutes N] [--seed N], then ask with "
        "--tuning FILE and any --method."
    )
    flags.refuse(["tuning", "method", "retrieve"] if learn else ["minutes", "seed"], usage)
    if (learn is None) != (output is None):
        raise InputError(usage)


def _check_for_model(model: Path, learn: Path | None, output: Path | None, flags: AskFlags) -> None:
    flags.allow_only(
        [*_FOR_A_MODEL, "top"],
        "--method, --tuning, --set, --retrieve, --minutes and --seed are for an index, "
        f"not {model}.",
    )
    if (learn is None) != (output is None) or (learn and flags.phrasebook):
        raise InputError(
            "write a phrasebook with --learn EXAMPLES -o FILE, then use it with --phrasebook FILE."
        )


def _learn_tuning(index: Path, examples: Path, output: Path, flags: Flags, as_json: bool) -> None:
    from kenner.api.language import learn_questions

    show.check_output(output, "tuning")
    tuning = learn_questions(index, examples, **flags.keywords(["settings", "minutes", "seed"]))
    tuning.save(output)
    show.outcome(
        {"examples": tuning.examples, "learned": tuning.parts},
        as_json,
        f"Examples: {tuning.examples:,}. Learned: {', '.join(tuning.parts)}.",
        f"To use them, add: --tuning {output}",
    )


def _learn_phrasebook(
    model: Path, examples: Path, output: Path, flags: Flags, as_json: bool
) -> None:
    from kenner.api.language import learn_questions

    show.check_output(output, "phrasebook")
    book = learn_questions(kenner.load(model), examples, **flags.keywords(["encoder"]))
    book.save(output)
    show.outcome(
        {"examples": book.examples, "paths": len(book.paths)},
        as_json,
        f"Examples learned from: {book.examples:,}. Paths: {len(book.paths):,}.",
        f"To use them, add: --phrasebook {output}",
    )
