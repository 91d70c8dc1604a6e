"""Printing an index's answer, its evidence, and the best passages."""

import re
from pathlib import Path
from typing import Any

from kenner.cli import show

_SHOWN, _EXCERPT = 8, 320  # pieces of evidence, and characters of each; --json has them whole
_STEM = 5  # letters


def show_answer(found: Any) -> None:
    if found.answer is not None:
        how = "quoted" if found.quote else f"confidence {show.cell(found.confidence)}"
        show.say(f"{found.answer} ({how})")
        texts = [{**one, "text": found.quote or one["text"]} for one in found.evidence[:_SHOWN]]
        show.reasons([_cited(one, found) for one in texts])
        if (more := len(found.evidence) - _SHOWN) > 0:
            show.say(f"Further evidence, which --json lists: {more:,}.")
        if found.unused:
            show.say(f"Words that matched nothing in the table: {', '.join(found.unused)}")
    elif found.reason:
        show.say(f"No answer: {found.reason}")
    others = [one for one in found.passages if one not in found.evidence]
    if others and (found.answer is not None or found.reason):
        show.say("\nThe best passages:" if found.reason else "\nThe next best passages:")
    for number, one in enumerate(others, 1):
        show.reasons([_cited(one, found)], f"{number}.")
    if not (found.passages or found.reason or found.answer):
        show.say("Nothing found.")


def _cited(chunk: dict[str, Any], found: Any) -> str:
    text, source = chunk["text"], chunk["source"].removeprefix(f"{Path.cwd()}/")
    return f"{chunk['title']}{': ' * bool(text)}{_excerpt(text, found)} [{source}]"


def _excerpt(text: str, found: Any) -> str:
    """Around the answer if the text has it, and else where it has most of the question's words."""
    middle = text.find(found.answer) if found.answer else -1
    if middle < 0:
        asked = {word[:_STEM] for word in re.findall(r"\w{4,}", found.question.lower())}
        words = ((own.start(), own[0][:_STEM].lower()) for own in re.finditer(r"\w+", text))
        hits = [(at, stem) for at, stem in words if stem in asked]
        nearby = {
            at: {stem for own, stem in hits if abs(own - at) < _EXCERPT // 3} for at, _ in hits
        }
        middle = max(nearby, key=lambda at: len(nearby[at]), default=0)
    at = max(min(middle - _EXCERPT // 2, len(text) - _EXCERPT), 0)
    start, end = text.rfind(" ", 0, at) + 1, (text + " ").find(" ", min(at + _EXCERPT, len(text)))
    return "... " * (start > 0) + text[start:end] + " ..." * (end < len(text))
