"""Co-mentions: two entities that a sentence names, and the labels that a graph gives them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from kenner.graph.graph import Graph
from kenner.language.documents import Document, sentence_starts
from kenner.language.english import WORDS
from kenner.language.linking.catalogue import Catalogue, in_words
from kenner.language.linking.spans import NONE
from kenner.language.relations.pairs import Pair

MASK = "_"
FARTHEST = 400  # characters between two mentions
NEIGHBOURS = 8  # later mentions that each is paired with, so that a long list costs no square
_SHOWN = 300  # characters of a long sentence, on each side of a pair
_VERBALISED = 4  # facts of each relation
_REFERS_BACK = re.compile(r"\b([Ii]ts?|[Ss]?[Hh]e|[Hh]is|[Hh]er|[Tt]he(y|ir)|This)\b|^The [a-z]")
_PARAGRAPH = re.compile(r"\n\s*\n")


class CoMention(NamedTuple):
    pair: Pair  # its head is the mention that comes first
    first: int  # entities
    second: int
    linked: float  # the probability that both are linked rightly
    text: int  # the document's number
    start: int  # of the pair's text in the document
    masked: str  # the pair's text, with MASK for each character of a capitalised mention
    sentence: int  # where the second mention's sentence starts in it; 0 if the first is there too
    rivals: tuple[int, ...]  # if the first is only referred to, the others that may be meant


class _Mention(NamedTuple):
    start: int
    end: int
    entity: int
    probability: float


def find(documents: Sequence[Document], links: pl.DataFrame) -> Iterator[CoMention]:
    """The pairs in a sentence. One that opens with "it" or the like borrows the last subject."""
    named = links.filter(pl.col("entity") != NONE).sort("text", "start", "end")
    for (number,), rows in named.group_by("text", maintain_order=True):
        text = documents[number].text
        mentions = [_Mention(*row) for row in rows.select(_Mention._fields).iter_rows()]
        bounds, masked = _sentence_bounds(text, mentions).tolist(), _masked(text, mentions)
        sentence = (np.searchsorted(bounds, rows["start"].to_numpy(), "right") - 1).tolist()
        for i, j in _partners(text, mentions, bounds, sentence):
            first, second = mentions[i], mentions[j]
            if first.entity == second.entity or not 0 <= second.start - first.end <= FARTHEST:
                continue
            start = max(bounds[sentence[i]], first.start - _SHOWN)
            end = min(bounds[sentence[j] + 1], second.end + _SHOWN)
            start = first.start - len(text[start : first.start].lstrip())
            end = second.end + len(text[second.end : end].rstrip())
            head, tail = ((m.start - start, m.end - start) for m in (first, second))
            earlier = {mentions[n].entity for n in range(i, j) if sentence[n] < sentence[j]}
            yield CoMention(
                Pair(text[start:end], head, tail),
                first.entity,
                second.entity,
                first.probability * second.probability,
                number,
                start,
                masked[start:end],
                max(bounds[sentence[j]] - start, 0),
                tuple(earlier - {first.entity, second.entity}),
            )


def labelled(graph: Graph, found: Sequence[CoMention]) -> list[Pair]:
    """Distant supervision: a co-mention states the facts that join its entities, or else none.

    The graph's silence about an entity without facts means nothing, so its pairs are left out.
    """
    known = graph.known
    facts = pl.DataFrame(known, ["head", "relation", "tail"], orient="row")
    entities = pl.DataFrame(
        [m[1:3] for m in found], {"first": pl.Int32, "second": pl.Int32}, orient="row"
    )
    examples, stated, ids = [], set(), graph.relations.ids.to_list()
    for ends in (["head", "tail"], ["tail", "head"]):
        joined = entities.with_row_index().join(facts, left_on=["first", "second"], right_on=ends)
        for n, relation in joined.select("index", "relation").sort(pl.all()).iter_rows():
            text, first, second, _ = found[n].pair
            head, tail = (first, second) if ends[0] == "head" else (second, first)
            examples.append(Pair(text, head, tail, ids[relation]))
            stated.add(n)
    described = np.isin(entities.to_numpy(), known[:, [0, 2]]).all(axis=1)
    return examples + [found[n].pair for n in np.flatnonzero(described).tolist() if n not in stated]


def verbalised(catalogue: Catalogue) -> list[Pair]:
    """A few facts of each relation as bare sentences. They show what its ends are like."""
    graph, names = catalogue.graph, catalogue.names["name"].str.head(100)
    facts = pl.DataFrame(graph.facts, ["head", "relation", "tail"], orient="row")
    shuffled = facts[np.random.default_rng(0).permutation(facts.height)]
    chosen = shuffled.group_by("relation", maintain_order=True).head(_VERBALISED)
    words, pairs = in_words(graph.relations), []
    for relation, head, tail in chosen.iter_rows():
        text = f"{names[head]} {words[relation]} {names[tail]}"
        places = (0, len(names[head])), (len(text) - len(names[tail]), len(text))
        pairs.append(Pair(text, *places, graph.relations.ids[relation]))
    return pairs


def _sentence_bounds(text: str, mentions: Sequence[_Mention]) -> np.ndarray:
    """With the text's end, and without those inside a name, as in "1. FC Köln"."""
    inside = np.zeros(len(text) + 1, bool)
    for mention in mentions:
        inside[mention.start + 1 : mention.end] = True
    starts = sentence_starts(text)
    return np.append(starts[~inside[starts]], len(text))


def _masked(text: str, mentions: Sequence[_Mention]) -> str:
    """So that the words of Never Let Me Go or Will Smith say nothing."""
    letters = list(text)
    for start, end, *_ in mentions:
        if not text[start:end].islower():
            letters[start:end] = MASK * (end - start)
    return "".join(letters)


def _partners(
    text: str, mentions: Sequence[_Mention], bounds: list[int], sentence: list[int]
) -> Iterator[tuple[int, int]]:
    present = {(n, mention.entity) for n, mention in zip(sentence, mentions, strict=True)}
    subject = 0  # the first mention of the last sentence that does not refer back
    for j, mention in enumerate(mentions):
        if j and sentence[j] != sentence[j - 1]:
            opening = text[bounds[sentence[j]] : mention.start]
            fresh = _PARAGRAPH.search(text, mentions[j - 1].end, mention.start)
            subject = j if fresh or not _REFERS_BACK.search(opening) else subject
        elif subject == j - 1 and _is_in_opening(text, mentions[subject], mention):
            subject = j
        if (sentence[j], mentions[subject].entity) not in present:
            yield subject, j
        yield from ((i, j) for i in range(max(j - NEIGHBOURS, 0), j) if sentence[i] == sentence[j])


def _is_in_opening(text: str, mention: _Mention, following: _Mention) -> bool:
    """As Prague is in "Born in Prague, Kafka wrote", which is therefore not about Prague."""
    before = text[max(mention.start - 20, 0) : mention.start].lower().split()
    is_object = bool(before) and before[-1] in WORDS["prepositions"]
    return is_object and "," in text[mention.end : following.start]
