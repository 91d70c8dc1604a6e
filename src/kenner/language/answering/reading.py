"""From the chains that were found to an answer, its confidence and the evidence for it."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from kenner.language.answering import cues
from kenner.language.answering.probe import Chain, Found, Probe
from kenner.language.linking.choice import scores

_WORTH_SHOWING = (
    0.12  # of the question's words, for a unit that neither has the answer nor leads to it
)


class Outcome(NamedTuple):
    """Of one hop, or of a whole question. With no `items` there is no answer."""

    items: Sequence[str] = ()
    confidence: float = 0.0
    evidence: Sequence[int] = ()  # units, in the order of the hops
    unused: Sequence[str] = ()  # words of the question that a table did not account for


class Guess(NamedTuple):
    answer: str | None  # None if the reader wrote what the evidence does not say
    evidence: Chain
    signs: dict[str, np.ndarray]  # of whether it is right


def read(probe: Probe, found: Found, *, is_part: bool = False) -> Outcome:
    """If the text is only one part of the evidence, it is not expected to cover the question."""
    if not found.chains or (guess := guessed(probe, found)).answer is None:
        return Outcome()
    weighed = expit(scores(guess.signs, probe.models.weights["confidence"]))
    confidence = (
        np.exp(guess.signs["reader"]) * expit(2 - guess.signs["refusal"]) if is_part else weighed
    )
    return Outcome([guess.answer], float(confidence), guess.evidence)


def prompt_for(probe: Probe, found: Found) -> tuple[list[int], list[int]]:
    """The reader's input, which runs across the best chains, and the units that are in it."""
    texts = probe.library.wordings(found.units[:40])
    tokens, count = probe.models.reader.prompt(probe.question, texts, probe.settings.tokens)
    return tokens, found.units[:count]


def guessed(probe: Probe, found: Found) -> Guess:
    prompt, units = prompt_for(probe, found)
    reading = probe.models.reader.read(prompt)
    answer, holder = _grounded(probe, reading.answer, units)
    chain = next((chain for chain in found.chains if holder in chain), found.chains[0])
    refusal = logit(np.clip(reading.refusal, 1e-4, 1 - 1e-4))
    signs = {
        "reader": np.log(max(reading.chance, 1e-4)),
        "refusal": refusal,
        "firm_refusal": max(refusal, 0),
        "relevance": probe.relevance([chain])[0],
        "coverage": probe.coverage(chain),
        "yes_or_no": answer in ("yes", "no"),
        "repeats_question": _repeats(probe.question, answer or ""),
    }
    return Guess(answer, _trimmed(probe, chain, holder), {k: np.array(v) for k, v in signs.items()})


def located(answer: str, text: str) -> str | None:
    """The whole words of `text` that spell `answer`, whatever their case, accents and marks."""
    if not (wanted := _letters(answer)):
        return None
    if verbatim := re.search(rf"(?<!\w){re.escape(answer)}(?!\w|[.,]\d)", text, re.I):
        return verbatim[0]
    spans = list(re.finditer(r"[^\W_][\w\u0300-\u036f]*", text))
    keys = [_letters(span[0]) for span in spans]
    for first in (n for n, key in enumerate(keys) if key and wanted.startswith(key)):
        spelt = ""
        for last in range(first, len(keys)):
            if (spelt := spelt + keys[last]) == wanted:
                quoted = text[spans[first].start() : spans[last].end()]
                # 1.5 is not 15.
                if re.findall(r"\d\.\d", quoted) == re.findall(r"\d\.\d", answer):
                    return quoted + ")" * (quoted.count("(") - quoted.count(")"))
            if not wanted.startswith(spelt):
                break
    return None


def _letters(text: str) -> str:
    """Those that the reader can write."""
    return re.sub(r"[^a-z0-9]", "", unicodedata.normalize("NFKD", text).lower())


def _grounded(probe: Probe, written: str, units: list[int]) -> tuple[str | None, int | None]:
    """The answer as the evidence spells it, and the unit that has it."""
    if written.lower() in ("yes", "no"):
        return written.lower(), None
    texts = probe.library.wordings(units)
    for unit, text in zip(units, texts, strict=True):
        if quoted := located(written, text):
            return quoted, unit
    for unit, text in zip(units, texts, strict=True):  # a list or a date in another order
        if (parts := set(cues.words(written)) - {"and", "the"}) and parts <= set(cues.words(text)):
            return written, unit
    return (located(written, probe.question) if " or " in probe.question else None), None


def _repeats(question: str, answer: str) -> bool:
    return " or " not in question and located(answer, question) is not None


def _trimmed(probe: Probe, chain: Chain, holder: int | None) -> Chain:
    """Without a second hop that the question did not need, and with the answer's unit last."""
    if holder is None:
        holder = chain[0]
        others = chain[1:]
    else:
        others = tuple(unit for unit in chain if unit != holder)
    alone = probe.coverage([holder])
    needed = [unit for unit in others if probe.coverage([holder, unit]) - alone >= _WORTH_SHOWING]
    return (*needed, holder)
