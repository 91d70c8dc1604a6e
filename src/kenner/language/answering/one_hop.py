"""Questions that one passage or row answers, as most about ordinary documents are.

The reader gets only the sentences that matter. It is then quicker and less often misled, and its
own "unanswerable" can be believed, which it cannot for two hops.
"""

import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit, logit

from kenner.io.weights import read_weights
from kenner.language.answering.passage_chains import named_passages
from kenner.language.answering.query import Chain, Query
from kenner.language.answering.reading import WORTH_SHOWING, HopAnswer, Prediction, grounded
from kenner.language.choice import scores
from kenner.language.documents import sentence_starts
from kenner.language.indexing.bm25 import stems_of
from kenner.language.indexing.chunks import PASSAGE, ROW

WEIGHTS_FILE = Path(__file__).with_name("one_hop_weights.json")
_WEIGHTS = read_weights(WEIGHTS_FILE)["confidence"]
_SHORT = 6  # stems, in a question that is unlikely to hold two hops
_COVERED = 0.8  # of a longer one's words, by one chunk
_PROPOSED = 12  # by each search
_NEAR = 3.0  # logits of the reranker, within which a rival is read too
_MOST_CHUNKS, _MOST_SENTENCES = 2, 2
# The reader's chance of "unanswerable": past the first, it reads the whole passages too, and only
# a passage that the reranker favours is still believed.
_DOUBTING, _REFUSING = 0.2, 0.5
_FULL_NAME = re.compile(r"\b[A-Z]\w+ [A-Z]\w+")
_NAME = re.compile(r"(?<=\w )(?:[A-Z]\w*[a-z]\w*|\d{4})\b")
_LEANS_BACK = re.compile(r"(It|Its|He|His|She|Her|They|Their|This|These|That|We)\b|.*\bthis\b")


def proposed_chunks(query: Query) -> list[int]:
    """By words and by meaning together, the best first."""
    index, words = query.index, query.bm25_scores
    found = [
        own
        for kind in (PASSAGE, ROW)
        for own in (
            index.best(words, _PROPOSED, kind),
            index.nearest(query.vector, _PROPOSED, kind),
        )
    ]
    chunks = np.unique(np.concatenate(found))
    merit = words[chunks] + index.similarity(query.vector, chunks)
    return [int(chunk) for chunk in chunks[np.argsort(-merit, kind="stable")]]


def best_chunks(query: Query, count: int = 0) -> list[int]:
    """As the reranker orders them."""
    few = proposed_chunks(query)[: max(query.settings.chains, count)]
    return [chunk for (chunk,) in query.reranked([(chunk,) for chunk in few])] if few else []


def takes_one_hop(query: Query, chain: Chain) -> bool:
    """`chain` is the best that the search for two hops found."""
    if _is_linked(query, chain):
        return False
    if len(set(stems_of([query.question])[0])) <= _SHORT:
        return True
    return any(query.coverage([chunk]) >= _COVERED for chunk in chain)


def read_one_hop(query: Query, chunks: list[int]) -> HopAnswer:
    if not chunks or (found := predict_one_hop(query, chunks)).answer is None:
        return HopAnswer()
    return HopAnswer([found.answer], float(expit(scores(found.features, _WEIGHTS))), found.evidence)


def predict_one_hop(query: Query, chunks: list[int]) -> Prediction:
    relevance = query.relevance([(chunk,) for chunk in chunks[:_MOST_CHUNKS]])
    near = [n for n, own in zip(chunks, relevance, strict=False) if own >= relevance[0] - _NEAR]
    focused, best = _key_sentences(query, near)
    reader, tokens = query.models.reader, query.settings.tokens
    best, found = max(best, relevance[0]), []
    most_refusal = _REFUSING if best > 0 else _DOUBTING
    for texts in dict.fromkeys([tuple(focused), tuple(query.index.full_texts(near))]):
        reading = reader.read(reader.prompt(query.question, texts, tokens)[0])
        answer, holder = grounded(query, reading.answer, near)
        holder = near[0] if holder is None else holder
        if answer and reading.refusal <= most_refusal and not _is_about_another(query, holder):
            found.append((reading, answer, holder))
            if reading.refusal <= _DOUBTING:
                break
    if not found:
        return Prediction(None, (), {})
    reading, answer, holder = min(found, key=lambda own: own[0].refusal)
    features = {
        "reader": np.log(max(reading.probability, 1e-4)),
        "refusal": logit(max(reading.refusal, 1e-2)),
        "relevance": best / 5,
        "coverage": query.coverage([holder]),
    }
    return Prediction(answer, (holder,), {name: np.array(own) for name, own in features.items()})


def sentences_of(text: str) -> list[str]:
    return [text[a:b].strip() for a, b in pairwise([*sentence_starts(text).tolist(), len(text)])]


def _is_linked(query: Query, chain: Chain) -> bool:
    """Whether one chunk leads to the other, or the question compares the two."""
    if len(chain) < 2:
        return False
    one, two = (query.index[chunk] for chunk in chain[:2])
    if one.kind == ROW:
        return True
    asked, *cited = named_passages(query, [query.question, one.text, two.text], overlapping=True)
    if len({asked[chunk] for chunk in chain if chunk in asked}) > 1:
        return True
    for own, text, other in ((chain[0], cited[0], chain[1]), (chain[1], cited[1], chain[0])):
        if other in text and text[other] != text.get(own):  # and not by a title that they share
            return True
    shared = set(_FULL_NAME.findall(one.text)) & set(_FULL_NAME.findall(two.text))
    gain = query.coverage(chain) - max(query.coverage([chunk]) for chunk in chain)
    return gain >= WORTH_SHOWING and any(name not in query.question for name in shared)


def _key_sentences(query: Query, chunks: list[int]) -> tuple[list[str], float]:
    """The best of these chunks' sentences under their headings, and the score of the first."""
    headings = [query.index[chunk].heading for chunk in chunks]
    split = [sentences_of(query.index[chunk].text) for chunk in chunks]
    places = [(n, at) for n, own in enumerate(split) for at in range(len(own))]
    merit = query.text_relevance([f"{headings[n]}: {split[n][at]}" for n, at in places])
    order = np.argsort(-merit, kind="stable")[:_MOST_SENTENCES]
    kept = {places[place] for place in order if merit[place] >= merit.max() - _NEAR / 2}
    kept |= {(n, at - 1) for n, at in kept if at and _LEANS_BACK.match(split[n][at])}
    texts = [
        f"{heading}: {' '.join(split[n][at] for own, at in sorted(kept) if own == n)}"
        for n, heading in enumerate(headings)
        if any(own == n for own, _ in kept)
    ]
    return texts, float(merit.max())


def _is_about_another(query: Query, chunk: int) -> bool:
    """Whether the question has a name or a year that the chunk's whole file lacks."""
    names = _NAME.findall(query.question)
    if not names or query.question.istitle():
        return False
    index, file = query.index, query.index[chunk].file
    in_file = index.chunks.select(pl.col("file") == file).to_series().to_numpy()
    is_named = (name.lower() in file.lower() or not stems_of([name])[0] for name in names)
    return not all(
        known or index.bm25.scores(name)[in_file].any()
        for name, known in zip(names, is_named, strict=True)
    )
