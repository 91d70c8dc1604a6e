"""Questions in words."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import kenner
from kenner.cli import indexing, show
from kenner.cli.building import check_model_path
from kenner.cli.options import Json, Missing, Settings, Top
from kenner.support.defaults import MISSING_SHARE
from kenner.support.errors import InputError

if TYPE_CHECKING:
    from kenner.language.asking import Reply

_TOP = 10
Phrasebook = Annotated[Path | None, Option(help="A file that `kenner ask --learn` wrote.")]


def ask(
    model: indexing.ModelOrIndex,
    question: Annotated[str | None, Argument(metavar="[QUESTION]", help="In English.")] = None,
    questions: Annotated[Path | None, Option(help="Answer each question of this file.")] = None,
    learn: Annotated[Path | None, Option(help="Learn from questions and answers.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Where --learn writes what it learned.")
    ] = None,
    phrasebook: Phrasebook = None,
    encoder: Annotated[
        str | None, Option(metavar="NAME", help="A sentence encoder on the hub, or its folder.")
    ] = None,
    top: Top = _TOP,
    missing: Missing = MISSING_SHARE,
    method: indexing.Method = "default",
    tuning: indexing.Tuning = None,
    settings: Settings = None,
    minutes: Annotated[float | None, Option(help="For an index: a time limit for --learn.")] = None,
    seed: Annotated[int, Option(help="For an index: the seed of --learn.")] = 0,
    as_json: Json = False,
) -> None:
    """Answer a question in words from a model or an index, and show the evidence."""
    from kenner.language.library import is_index

    if sum(given is not None for given in (question, questions, learn)) != 1:
        raise InputError("give one of: a question in quotes, --questions or --learn.")
    if is_index(model):
        if phrasebook or encoder or (top, missing) != (_TOP, MISSING_SHARE):
            raise InputError(
                f"--phrasebook, --encoder, --top and --missing are for a model, and {model} is an "
                "index. It takes --method, --tuning and --set."
            )
        if learn and output and not tuning and method == "default":
            indexing.learn(model, learn, output, settings, minutes, seed, as_json)
        elif learn or output or minutes is not None or seed:
            raise InputError(
                "learn with --learn EXAMPLES -o FILE [--minutes N] [--seed N], then ask with "
                "--tuning FILE and any --method."
            )
        else:
            indexing.answer(model, question, questions, method, tuning, settings, as_json)
        return
    if tuning or settings or minutes is not None or seed or method != "default":
        raise InputError(
            f"--method, --tuning, --set, --minutes and --seed are for an index, not {model}."
        )
    if (learn is None) != (output is None) or (learn and phrasebook):
        raise InputError(
            "write a phrasebook with --learn EXAMPLES -o FILE, then use it with --phrasebook FILE."
        )
    if learn and output:
        _learn(model, learn, output, encoder, as_json)
        return
    from kenner.language import asking

    loaded = kenner.load(model)
    how: dict[str, Any] = {"phrasebook": phrasebook, "encoder": encoder, "missing": missing}
    replies = (
        asking.ask_many(loaded, questions, top=top, **how)
        if questions
        else [asking.ask(loaded, question or "", top=top, **how)]
    )
    for number, reply in enumerate(replies):
        if as_json:
            show.json_lines([reply.to_dict()])
            continue
        if questions:
            show.say("\n" * bool(number) + reply.question)
        _show_reply(reply)


def show_question_evaluation(record: dict[str, Any], as_json: bool) -> None:
    if as_json:
        show.json_lines([record])
    else:
        show.table(list(record), [list(record.values())])


def _learn(model: Path, examples: Path, output: Path, encoder: str | None, as_json: bool) -> None:
    from kenner.language.asking import learn_questions
    from kenner.language.asking.phrasebook import MARK

    check_model_path(output, MARK)
    book = learn_questions(kenner.load(model), examples, encoder=encoder)
    book.save(output)
    if as_json:
        show.json_lines([{"examples": book.examples, "paths": len(book.paths)}])
    else:
        show.say(f"Examples learned from: {book.examples:,}. Paths: {len(book.paths):,}.")
        show.say(f"To use them, add: --phrasebook {output}")


def _show_reply(reply: "Reply") -> None:
    if reply.answer is None:
        show.say(f"No answer: {reply.reason}")
    else:
        show.say(f"{reply.answer} (confidence {show.cell(reply.confidence)})")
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
