"""From the chains that were found to an answer, its confidence and the evidence for it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from kenner.encoders.text import unaccented
from kenner.language.answering.keywords import tokenise
from kenner.language.answering.query import Chain, Query, chunks_in
from kenner.language.choice import scores

# Of the question's words, for a chunk that neither has the answer nor leads to it.
WORTH_SHOWING = 0.12


class HopAnswer(NamedTuple):
    """Of one hop, or of a whole question. With no `items` there is no answer."""

    items: Sequence[str] = ()
    confidence: float = 0.0
    evidence: Sequence[int] = ()  # chunks, in the order of the hops
    unused: Sequence[str] = ()  # words of the question that a table did not account for


class Prediction(NamedTuple):
    answer: str | None  # None if the reader wrote what the evidence does not say
    evidence: Chain
    features: dict[str, np.ndarray]  # of whether it is right


def read(query: Query, chains: list[Chain], *, is_part: bool = False) -> HopAnswer:
    """If the text is only one part of the evidence, it is not expected to cover the question."""
    if not chains or (prediction := predict(query, chains)).answer is None:
        return HopAnswer()
    features = prediction.features
    if is_part:
        confidence = np.exp(features["reader"]) * expit(2 - features["refusal"])
    else:
        confidence = expit(scores(features, query.models.weights["confidence"]))
    return HopAnswer([prediction.answer], float(confidence), prediction.evidence)


def prompt_for(query: Query, chains: list[Chain]) -> tuple[list[int], list[int]]:
    """The reader's input, which runs across the best chains, and the chunks that are in it."""
    chunks = chunks_in(chains)
    texts = query.index.full_texts(chunks[:40])
    tokens, count = query.models.reader.prompt(query.question, texts, query.settings.tokens)
    return tokens, chunks[:count]


def predict(query: Query, chains: list[Chain]) -> Prediction:
    prompt, chunks = prompt_for(query, chains)
    reading = query.models.reader.read(prompt)
    answer, holder = grounded(query, reading.answer, chunks)
    chain = next((chain for chain in chains if holder in chain), chains[0])
    refusal = logit(np.clip(reading.refusal, 1e-4, 1 - 1e-4))
    is_in_question = answer_span(answer or "", query.question) is not None
    features = {
        "reader": np.log(max(reading.probability, 1e-4)),
        "refusal": refusal,
        "firm_refusal": max(refusal, 0),
        "relevance": query.relevance([chain])[0],
        "coverage": query.coverage(chain),
        "yes_or_no": answer in ("yes", "no"),
        "repeats_question": is_in_question and " or " not in query.question,
    }
    evidence = _trimmed(query, chain, holder)
    return Prediction(answer, evidence, {name: np.array(own) for name, own in features.items()})


def answer_span(answer: str, text: str) -> str | None:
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
    return re.sub(r"[^a-z0-9]", "", unaccented(text).lower())


def grounded(query: Query, written: str, chunks: list[int]) -> tuple[str | None, int | None]:
    """The answer as the evidence spells it, and the chunk that has it."""
    if written.lower() in ("yes", "no"):
        return written.lower(), None
    texts = query.index.full_texts(chunks)
    for chunk, text in zip(chunks, texts, strict=True):
        if quoted := answer_span(written, text):
            return quoted, chunk
    for chunk, text in zip(chunks, texts, strict=True):  # a list or a date in another order
        if (parts := set(tokenise(written)) - {"and", "the"}) and parts <= set(tokenise(text)):
            return written, chunk
    return (answer_span(written, query.question) if " or " in query.question else None), None


def _trimmed(query: Query, chain: Chain, holder: int | None) -> Chain:
    """Without a second hop that the question did not need, and with the answer's chunk last."""
    holder = chain[0] if holder is None else holder
    others = [chunk for chunk in chain if chunk != holder]
    alone = query.coverage([holder])
    needed = [n for n in others if query.coverage([holder, n]) - alone >= WORTH_SHOWING]
    return (*needed, holder)
