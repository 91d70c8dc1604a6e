"""Untrained scores for paths: how well their steps account for a question's words.

Each step pays a price and may claim one phrase that is like its relation's name. A word that is
left over may still name the kind of entity that a step leads to, and otherwise counts against the
path. Scores are log odds against "no path fits".
"""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kenner.io.weights import read_weights
from kenner.language.asking.schema import Schema
from kenner.language.asking.words import MASK, RETURNING, STAND_INS, Words, content
from kenner.language.verbalising.phrases import PREPOSITIONS, Phrase
from kenner.support.parallel import inner, kernel


class Weights(NamedTuple):
    """Chosen on questions about four graphs; docs/questions.md has the method."""

    unlike: float  # a cosine below this means nothing
    general: float  # nor does one below this share of the mean over the other relations
    margin: float  # plus this
    power: float  # of what is left of a cosine
    name: float  # for a phrase like a relation's name
    longer: float  # share more, for each further word of the phrase
    echo: float  # share, for a second word about the same step
    type: float  # for a word like the type of a step's ends
    examples: float  # or like their names
    asked: float  # share more, if the first word is about the last step
    start: float  # share, if a word is about the question's own entity
    direction: float  # for agreeing with the word order
    returning: float  # for a step back that a word like "same" asks for
    step: float  # the price of each
    unnamed: float  # and more, if it claims no phrase
    disorder: float  # for a phrase nearer to the entity than that of an earlier step
    left_over: float  # for each word that no step claims
    flow: float  # of the log share of walks that can go on
    opening: float  # of the log of how well the first step suits the entity
    base: float


WEIGHTS_FILE = Path(__file__).with_name("weights.json")
WEIGHTS = Weights(**read_weights(WEIGHTS_FILE))
_LONGEST, _CLAIMS, _RELATIONS = 3, 3, 7  # words in a phrase; phrases a step, and relations, tried


class Claims(NamedTuple):
    """What each directed relation may claim. The last two are a word like "same", and nothing."""

    words: np.ndarray  # (directed, claims) int64: a bit for each word
    gain: np.ndarray  # (directed, claims)
    distance: np.ndarray  # (directed, claims) from the entity; 0 if it does not matter
    kind: np.ndarray  # (directed, words) the gain if the word is left over
    is_content: np.ndarray  # (words,)


def phrases(words: Words) -> dict[tuple[int, int], str]:
    """The text of each span that may name a relation."""
    places = content(words)
    found = {(place, place + 1): STAND_INS.get(words[place], words[place]) for place in places}
    for start in places:
        for end in range(start + 2, min(start + _LONGEST, len(words)) + 1):
            is_closed = end - 1 in places or (end == start + 2 and words[end - 1] in PREPOSITIONS)
            if is_closed and MASK not in words[start:end]:
                found[start, end] = " ".join(words[start:end])
    return found


def claims_of(
    words: Words, vectors: Mapping[str, np.ndarray], schema: Schema, w: Weights
) -> Claims:
    spans, places = phrases(words), content(words)
    n_directed, topic = schema.index.n_directed, words.index(MASK)
    shape = n_directed, _CLAIMS + 2
    claims = Claims(
        np.zeros(shape, np.int64),
        np.zeros(shape),
        np.zeros(shape),
        np.zeros((n_directed, len(words))),
        np.isin(np.arange(len(words)), places),
    )
    claims.gain[:, :-1], claims.gain[:, -1] = -np.inf, -w.unnamed
    if not RETURNING.isdisjoint(words):
        claims.gain[:, -2] = w.returning
    if not spans:
        return claims

    table = np.stack([vectors[text] for text in spans.values()])  # single words come first
    cosines = (schema.names @ table.T).max(axis=1)  # (relations, spans)
    # In a graph of films, "film" is somewhat like every relation, and names none.
    others = (cosines.sum(axis=0) - cosines) / max(len(cosines) - 1, 1)
    likeness = (cosines - np.maximum(w.unlike, w.general * others + w.margin)).clip(0) ** w.power
    gain = w.name * likeness
    inside = np.array([[start <= place < end for place in places] for start, end in spans])
    for span in range(len(places), len(spans)):
        # A phrase counts only if it says more than each of its words.
        says_more = likeness[:, span] > likeness[:, np.flatnonzero(inside[span])].max(axis=1)
        gain[:, span] *= says_more * (1 + w.longer * (inside[span].sum() - 1))
    sign = next((place for place, word in enumerate(words) if word in RETURNING), len(words))
    shared = gain[:, np.flatnonzero(np.array(places) > sign)[:1]]
    if shared.any() and schema.is_symmetric[shared.argmax()]:
        claims.gain[:, -2] = -np.inf  # to "share a border" is one step
    echo = w.echo * gain[:, : len(places)].repeat(2, axis=0)
    gain[:, [words[start] in STAND_INS for start, _ in spans]] = 0
    forwards = _forwards(words, list(spans), schema.phrases)
    both = np.stack([gain + w.direction * forwards, gain - w.direction * forwards], axis=1)
    both = np.where(gain[:, None] > 0, both, -np.inf).reshape(n_directed, -1)
    best = np.argsort(-both, axis=1, kind="stable")[:, :_CLAIMS]
    own = slice(best.shape[1])
    claims.gain[:, own] = np.take_along_axis(both, best, axis=1)
    claims.words[:, own] = np.array([(1 << end) - (1 << start) for start, end in spans])[best]
    distances = [topic - end + 1 if end <= topic else 2 * (start - topic) for start, end in spans]
    claims.distance[:, own] = np.array(distances)[best]
    kinds = (schema.kinds @ table[: len(places)].T - w.unlike).clip(0) ** w.power
    claims.kind[:, places] = np.maximum(w.type * kinds[:, 0], w.examples * kinds[:, 1]).clip(echo)
    return claims


def likely_relations(claims: Claims) -> np.ndarray:
    """Both directions of the relations that the words speak for most."""
    support = np.maximum(claims.gain[:, 0], claims.kind.max(axis=1)).reshape(-1, 2).max(axis=1)
    relations = np.argsort(-support, kind="stable")[:_RELATIONS]
    return np.concatenate([2 * relations, 2 * relations + 1])


def scores(claims: Claims, paths: np.ndarray, schema: Schema, w: Weights) -> np.ndarray:
    return w.base + _aligned(claims, paths, w) + w.flow * schema.flow(paths)


def _forwards(words: Words, spans: list[tuple[int, int]], relations: list[Phrase]) -> np.ndarray:
    """(relations, spans): 1 if the word order makes the nearer entity the head, else -1."""
    is_subject = np.array([words.index(MASK) < start for start, _ in spans])
    is_passive = np.array(["by" in words[start : end + 1] for start, end in spans])
    is_verb = np.array([phrase.is_verb for phrase in relations])[:, None]
    takes_by = np.array([phrase.words.endswith(" by") for phrase in relations])[:, None]
    return np.where(is_verb, np.where(is_subject ^ is_passive ^ takes_by, 1, -1), 1)


@kernel
def _aligned(claims: Claims, paths: np.ndarray, w: Weights) -> np.ndarray:
    """Each path's best score over all the ways to share the words out among its steps."""
    n_claims, places = claims.gain.shape[1], np.flatnonzero(claims.is_content)
    best, spare = np.full(len(paths), -np.inf), np.empty(len(places))
    for row, padded in enumerate(paths):
        path = padded[: (padded >= 0).sum()]
        for i, place in enumerate(places):
            kind = claims.kind[path[-1], place] * (1 + w.asked * (i == 0))
            kind = max(kind, w.start * claims.kind[path[0] ^ 1, place])
            for directed in path:
                kind = max(kind, claims.kind[directed, place])
            spare[i] = kind - w.left_over
        for choice in range(n_claims ** len(path)):
            total, taken = _claimed(claims, path, choice, w)
            if total > -np.inf:
                for i in range(len(places)):
                    total += spare[i] * (1 - (taken >> places[i] & 1))
                best[row] = max(best[row], total)
    return best


@inner
def _claimed(claims: Claims, path: np.ndarray, choice: int, w: Weights) -> tuple[float, int]:
    """The score and the words taken, if each step makes the claim that a digit of `choice` says."""
    n_claims = claims.gain.shape[1]
    total, taken, reached, has_returned = -w.step * len(path), 0, 0.0, False
    for hop in range(len(path)):
        directed, claim = path[hop], choice % n_claims
        choice //= n_claims
        if claim == n_claims - 2:
            if has_returned or hop == 0 or directed != path[hop - 1] ^ 1:
                return -np.inf, 0
            has_returned = True
        if taken & claims.words[directed, claim]:
            return -np.inf, 0
        taken |= claims.words[directed, claim]
        total += claims.gain[directed, claim]
        distance = claims.distance[directed, claim]
        if distance > 0:
            total -= w.disorder * (distance < reached)
            reached = distance
    return total, taken
