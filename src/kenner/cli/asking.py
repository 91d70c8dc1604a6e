"""Commands that ask a model about given entities and facts."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import kenner
from kenner.cli import show
from kenner.cli.options import (
    Among,
    Json,
    Missing,
    ModelPath,
    Output,
    Plot,
    Time,
    Top,
    Type,
    Why,
    reads_files,
)
from kenner.cli.scripts import ScriptBound, check_bound
from kenner.support.errors import InputError

if TYPE_CHECKING:
    import polars as pl

_HEADINGS = {"share": "share, if one is missing"}


@reads_files
def predict(
    model: ModelPath,
    head: Annotated[str | None, Option(help="Ask for the tails of (HEAD, RELATION, ?).")] = None,
    relation: Annotated[str | None, Option(help="The relation to ask about.")] = None,
    tail: Annotated[str | None, Option(help="Ask for the heads of (?, RELATION, TAIL).")] = None,
    description: Annotated[
        str | None,
        Option(
            help="Ask about a new entity that has this description. --head or --tail may name it."
        ),
    ] = None,
    questions: Annotated[
        Path | None,
        Option(help="Answer each row of this file of facts, which has ? as head or tail."),
    ] = None,
    time: Time = None,
    top: Top = 10,
    among: Among = None,
    type_: Type = None,
    known: Annotated[
        bool, Option("--known", help="Also put the stored answers first in the table.")
    ] = False,
    missing: Missing = None,
    why: Why = False,
    output: Output = None,
    min_probability: ScriptBound = None,
    as_json: Json = False,
    *,
    options: Any,
) -> None:
    """Show the stored answers to a query, and rank the unknown ones."""
    if questions is not None and {head, relation, tail, description} != {None}:
        raise InputError("give either --questions, or --relation with --head or --tail.")
    show.check_output(output, "facts")
    check_bound(min_probability, output)
    loaded = kenner.load(model)
    how: dict[str, Any] = {
        "top": top,
        "among": among,
        "type": type_,
        "known": known,
        "missing": missing,
        "why": why,
        "time": time,
    }
    predictions: Iterable[kenner.Prediction]
    if questions is None:
        answers = loaded.predict(head, relation, tail, description=description, **how)
        stored = loaded.stored(head, relation, tail) if description is None else []
        head = description if head is None and tail is None else head
        predictions = [
            kenner.Prediction(
                head,
                str(relation),
                tail,
                answers,
                None,
                loaded.time(time),
                stored,
                bool(among or type_),
            )
        ]
    else:
        predictions = loaded.predict_many(questions, **how, options=options)

    if output is not None:
        from kenner.api.predicting import answers_as_facts

        predictions = list(predictions)
        facts = answers_as_facts(loaded.graph, predictions)
        show.deliver(facts, {}, False, output, graph=loaded.graph, min_probability=min_probability)
    for prediction in predictions:
        if as_json:
            line = {**vars(prediction), "answers": prediction.answers.to_dicts()}
            del line["is_limited"]
            show.json_lines([line])
        elif output is None:
            _show_prediction(prediction, known)


@reads_files
def score(
    model: ModelPath,
    facts: Annotated[Path, Argument(metavar="FACTS", help="A file of facts to score.")],
    time: Time = None,
    missing: Missing = None,
    why: Why = False,
    output: Output = None,
    min_probability: ScriptBound = None,
    as_json: Json = False,
    *,
    options: Any,
) -> None:
    """Give the probability that each fact in a file is true."""
    show.check_output(output, "facts")
    check_bound(min_probability, output)
    loaded = kenner.load(model)
    if as_json and output is None:
        for batch in loaded.score_batches(
            facts, missing=missing, why=why, time=time, options=options
        ):
            show.json_lines(batch.iter_rows(named=True))
        return
    scored = loaded.score(facts, missing=missing, why=why, time=time, options=options)
    hidden = ["score", "reasons", *show.FACT_COLUMNS] + ["error"] * (not scored["error"].count())
    columns = {name: name for name in scored.columns if name not in hidden}
    if output is None:  # a user's number may be an id or a year, so it is shown as written
        theirs = [name for name in columns if name not in ("probability", "known")]
        scored = scored.cast(dict.fromkeys(theirs, str))
    show.deliver(
        scored, columns, as_json, output, graph=loaded.graph, min_probability=min_probability
    )


def explain(
    model: ModelPath,
    head: Annotated[str, Argument(metavar="HEAD", help="The fact's head, by id or label.")],
    relation: Annotated[str, Argument(metavar="RELATION", help="Its relation.")],
    tail: Annotated[str, Argument(metavar="TAIL", help="Its tail.")],
    time: Time = None,
    missing: Missing = None,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Give one fact's probability, and the reasons for it."""
    show.check_output(plot, "plot")
    loaded = kenner.load(model)
    explanation = loaded.explain(head, relation, tail, missing=missing, time=time)
    if plot is not None:
        loaded.plot_explanation(explanation, plot)
    if as_json:
        show.json_lines([asdict(explanation)])
        return
    when = f" ({explanation.time})" if explanation.time else ""
    show.say(f"{head} {relation} {tail}{when}: probability {show.cell(explanation.probability)}")
    show.reasons([reason.text for reason in explanation.reasons])


def similar(
    model: ModelPath,
    entity: Annotated[str, Argument(metavar="ENTITY", help="An id or a label.")],
    top: Top = 10,
    type_: Type = None,
    as_json: Json = False,
) -> None:
    """List the entities most like a given one."""
    found = kenner.load(model).similar(entity, top=top, type=type_)
    show.deliver(found, _entity_columns(found) | {"similarity": "similarity"}, as_json, None)


def _show_prediction(prediction: "kenner.Prediction", known: bool) -> None:
    parts = prediction.head or "?", prediction.relation, prediction.tail or "?", prediction.time
    show.say("\n".join(["  ".join(filter(None, parts)), *prediction.summary, ""]))
    answers = prediction.answers
    if prediction.error:
        show.say(prediction.error)
    elif answers.height:
        # Without probabilities, the score is all that tells the answers apart.
        shown = ["probability" if answers["probability"].null_count() == 0 else "score"]
        shown += ["share"] * bool(answers["share"].count()) + ["known"] * known
        show.results(
            answers, _entity_columns(answers) | {name: _HEADINGS.get(name, name) for name in shown}
        )
    show.say()


def _entity_columns(frame: "pl.DataFrame") -> dict[str, str]:
    labelled = (frame["entity"] != frame["label"]).any()
    return {"label": "label", "entity": "id"} if labelled else {"entity": "entity"}
