"""Printing a model's reply to a question in words."""

from typing import Any

from kenner.cli import show


def show_reply(reply: Any) -> None:
    if reply.answer is None:
        show.say(f"No answer: {reply.reason}")
    else:
        remarks = ["predicted"] * reply.predicted
        remarks += [f"confidence {show.cell(reply.confidence)}"] * (reply.confidence is not None)
        show.say(reply.answer + f" ({', '.join(remarks)})" * bool(remarks))
    show.reasons(
        [
            one["text"]
            + f" (not stored; probability {show.cell(one['probability'])})" * (not one["stored"])
            for one in reply.evidence
        ]
    )
    if reply.note:
        show.say(reply.note)
    if reply.answers:
        show.say()
        keys = ["label", "probability", "known"] + ["detail"] * any(
            one["detail"] for one in reply.answers
        )
        show.table(["answer", *keys[1:]], [[one[key] for key in keys] for one in reply.answers])
    if reply.listed:
        show.say(f"{reply.listed}." + " For more, raise --top." * (" of " in reply.listed))
    if reply.reading or reply.query:
        show.say()
    for one in reply.corrections:
        show.say(f'Took "{one["typed"]}" for "{one["read"]}".')
    if reply.reading:
        show.say(f"Read as: {reply.reading}")
    if reply.query:
        show.say(f"Query: {reply.query}")
