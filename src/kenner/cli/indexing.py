"""Indexing files, and showing what an index answers."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from kenner.cli import show
from kenner.cli.building import check_model_path
from kenner.cli.options import Json, named_values

if TYPE_CHECKING:
    from kenner.language.answering.asker import Answer

ModelOrIndex = Annotated[
    Path, Argument(metavar="MODEL", help="A file that `kenner fit` or `kenner index` wrote.")
]
Method = Annotated[
    str, Option(help="For an index: default, mdr, fusion, iterative, implicit-decomp, bm25, dense.")
]
Tuning = Annotated[Path | None, Option(help="A file that `kenner ask INDEX --learn` wrote.")]
_SHOWN, _EXCERPT = 8, 320  # pieces of evidence, and characters of each; --json has them whole


def index(
    sources: Annotated[list[Path], Argument(metavar="SOURCE...", help="Files or folders.")],
    output: Annotated[Path, Option("--output", "-o", help="The index to write, or to update.")],
    encoder: Annotated[
        str | None, Option(metavar="NAME", help="A sentence encoder on the hub, or its folder.")
    ] = None,
    image_model: Annotated[
        str | None, Option(metavar="NAME", help="An image-text model, such as SigLIP or CLIP.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Index documents, tables and images for `ask`. Run it again to take in what changed."""
    from kenner.language.library import index_with_changes

    library, changes = index_with_changes(
        *sources, output=output, encoder=encoder, image_model=image_model
    )
    if as_json:
        show.json_lines([library.sizes | asdict(changes)])
        return
    sizes = ", ".join(f"{name}: {count:,}" for name, count in library.sizes.items())
    show.say(f"Wrote {output}. {sizes.capitalize()}.")
    show.say(
        f"Files read: {changes.read:,}, unchanged: {changes.unchanged:,}, "
        f"removed: {changes.removed:,}, skipped: {len(changes.skipped):,}."
    )


def answer(
    path: Path,
    question: str | None,
    questions: Path | None,
    method: str,
    tuning: Path | None,
    settings: list[str] | None,
    as_json: bool,
) -> None:
    from kenner.language import answering

    how: dict[str, Any] = {"method": method, "tuning": tuning, "settings": named_values(settings)}
    answers = (
        answering.ask_many(path, questions, **how)
        if questions
        else [answering.ask(path, question or "", **how)]
    )
    for number, found in enumerate(answers):
        if as_json:
            show.json_lines([found.to_dict()])
            continue
        if questions:
            show.say("\n" * bool(number) + found.question)
        _show_answer(found)


def learn(
    path: Path,
    examples: Path,
    output: Path,
    settings: list[str] | None,
    minutes: float | None,
    seed: int,
    as_json: bool,
) -> None:
    from kenner.language import answering, saving

    check_model_path(output, saving.mark("tuning"))
    own = named_values(settings)
    learned = answering.learn(path, examples, settings=own, minutes=minutes, seed=seed)
    learned.save(output)
    if as_json:
        show.json_lines([{"examples": learned.examples, "learned": learned.parts}])
    else:
        show.say(f"Examples: {learned.examples:,}. Learned: {', '.join(learned.parts)}.")
        show.say(f"To use them, add: --tuning {output}")


def figures(
    path: Path, test: Path, method: str, tuning: Path | None, settings: list[str] | None
) -> dict[str, Any]:
    from kenner.language import answering

    own = named_values(settings)
    return answering.evaluate(path, test, method=method, tuning=tuning, settings=own).to_dict()


def _show_answer(found: "Answer") -> None:
    if found.answer is None:
        show.say(f"No answer: {found.reason}")
        return
    show.say(f"{found.answer} (confidence {show.cell(found.confidence)})")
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
