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
    Top,
    Tuning,
    spreads_flags,
)
from kenner.support.errors import InputError

_FOR_A_MODEL = ("phrasebook", "encoder", "top", "missing")
_FOR_AN_INDEX = ("method", "tuning", "settings")
_SHOWN, _EXCERPT = 8, 320  # pieces of evidence, and characters of each; --json has them whole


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
    top: Top = 10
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
    as_json: Json = False,
) -> None:
    """Answer a question in words from a model or an index, and show the evidence."""
    from kenner.api import files, language

    if sum(given is not None for given in (question, questions, learn)) != 1:
        raise InputError("give one of: a question in quotes, --questions or --learn.")
    is_index = files.kind_of(model) == "index"
    (_check_for_index if is_index else _check_for_model)(model, learn, output, flags)
    if learn and output:
        (_learn_tuning if is_index else _learn_phrasebook)(model, learn, output, flags, as_json)
        return
    asked = model if is_index else kenner.load(model)
    how = flags.keywords(_FOR_AN_INDEX if is_index else _FOR_A_MODEL)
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
        if reply.answer is None:
            show.say(f"No answer: {reply.reason}")
        else:
            show.say(f"{reply.answer} (confidence {show.cell(reply.confidence)})")
        (_show_passages if is_index else _show_facts)(reply)


def _check_for_index(index: Path, learn: Path | None, output: Path | None, flags: Flags) -> None:
    flags.refuse(
        _FOR_A_MODEL,
        f"--phrasebook, --encoder, --top and --missing are for a model, and {index} is an "
        "index. It takes --method, --tuning and --set.",
    )
    usage = (
        "learn with --learn EXAMPLES -o FILE [--minutes N] [--seed N], then ask with "
        "--tuning FILE and any --method."
    )
    flags.refuse(["tuning", "method"] if learn else ["minutes", "seed"], usage)
    if (learn is None) != (output is None):
        raise InputError(usage)


def _check_for_model(model: Path, learn: Path | None, output: Path | None, flags: AskFlags) -> None:
    flags.allow_only(
        _FOR_A_MODEL,
        f"--method, --tuning, --set, --minutes and --seed are for an index, not {model}.",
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


def _show_facts(reply: Any) -> None:
    if reply.answer is not None:
        show.reasons(
            [
                one["text"] + f" (predicted, {show.cell(one['probability'])})" * (not one["stored"])
                for one in reply.evidence
            ]
        )
    if reply.answers:
        show.say()
        rows = [(one["label"], one["probability"], one["known"]) for one in reply.answers]
        show.table(["answer", "probability", "known"], rows)
        if reply.known > len(rows):
            show.say(f"Stored answers: {reply.known:,}. For more, raise --top.")
    if reply.query:
        show.say(f"\nRead as: {reply.query}")
    if reply.unused:
        show.say(f"Words that matched nothing: {', '.join(reply.unused)}")


def _show_passages(found: Any) -> None:
    if found.answer is None:
        return
    here = f"{Path.cwd()}/"
    show.reasons(
        [
            f"{one['title']}{': ' * bool(one['text'])}{_excerpt(one['text'], found.answer)} "
            f"[{one['source'].removeprefix(here)}]"
            for one in found.evidence[:_SHOWN]
        ]
    )
    if (more := len(found.evidence) - _SHOWN) > 0:
        show.say(f"Further evidence, which --json lists: {more:,}.")
    if found.unused:
        show.say(f"Words that matched nothing in the table: {', '.join(found.unused)}")


def _excerpt(text: str, answer: str) -> str:
    """Around the answer, if the text has it."""
    at = max(min(text.find(answer) - _EXCERPT // 2, len(text) - _EXCERPT), 0)
    start, end = text.rfind(" ", 0, at) + 1, (text + " ").find(" ", min(at + _EXCERPT, len(text)))
    return "... " * (start > 0) + text[start:end] + " ..." * (end < len(text))
