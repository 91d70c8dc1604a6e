"""Facts that the user's language model proposes. Each must quote its text, and is then checked."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from kenner.graph.names import Names
from kenner.language.documents import Document, sentence_starts
from kenner.language.llm import LanguageModel, quoted
from kenner.language.relations.comentions import CoMention
from kenner.support.progress import notify, task

_INSTRUCTION = (
    "List the facts that `text` speaks of, also those that it denies. A fact has a head, a "
    "relation and a tail. Spell the head and the tail as the text does, give each a type in one "
    "word, and quote the sentence that joins them. Choose the relation from `relations`"
)
_FREELY = ", or else name it in a few words."
_PASSAGE = 1200  # characters that are sent at a time
_TOKENS = 1500
_LONGEST_NAME, _LONGEST_RELATION = 10, 5  # words
_NAMES = {"text": pl.Int32, "start": pl.Int64, "end": pl.Int64, "type": pl.String}
_SCORE = 0.9  # that what a language model names in a text is a name


@dataclass
class Fact:
    head: str
    head_type: str
    relation: str
    tail: str
    tail_type: str
    quote: str


@dataclass
class Facts:
    facts: list[Fact]


class Proposal(NamedTuple):
    fact: Fact
    text: int  # the document's number
    start: int  # of the quotation
    end: int


_EXAMPLE = (
    {"text": "Oslo is old. Siemens is based in Munich.", "relations": ["born in", "based in"]},
    Facts(
        [Fact("Siemens", "company", "based in", "Munich", "place", "Siemens is based in Munich.")]
    ),
)


def proposals(
    llm: LanguageModel, documents: Sequence[Document], relations: dict[str, str], *, free: bool
) -> list[Proposal]:
    """`relations` gives the id for each name that is offered. If `free`, others are taken too."""
    instruction = _INSTRUCTION + (_FREELY if free else ".")
    ids = {name.casefold(): id for offered, id in relations.items() for name in (offered, id)}
    passages = [(n, *span) for n, one in enumerate(documents) for span in _passages(one.text)]
    kept, n_unread, n_dropped = [], 0, 0
    with task("Asking the language model", len(passages)) as advance:
        for number, start, end in passages:
            text = documents[number].text[start:end]
            material = {"text": text, "relations": list(relations)}
            reply = llm.reply(instruction, material, Facts, examples=[_EXAMPLE], max_tokens=_TOKENS)
            n_unread += reply is None
            for fact in reply.facts if reply else ():
                words = fact.relation.casefold().split()
                is_own = free and 0 < len(words) <= _LONGEST_RELATION
                fact.relation = ids.get(" ".join(words), " ".join(words) if is_own else "")
                if fact.relation and (place := quoted(fact.quote, text)):
                    kept.append(Proposal(fact, number, start + place[0], start + place[1]))
                else:
                    n_dropped += 1
            advance(1)
    if n_unread:
        notify(f"Passages read without the language model, as its reply was bad: {n_unread:,}.")
    if n_dropped:
        notify(f"Proposed facts that lack a true quotation or a known relation: {n_dropped:,}.")
    return kept


def names_in(proposed: Sequence[Proposal], documents: Sequence[Document]) -> pl.DataFrame:
    """As a tagger gives them: the ends of the facts, where their quotations have them."""
    rows = []
    for fact, number, start, end in proposed:
        for name, kind in ((fact.head, fact.head_type), (fact.tail, fact.tail_type)):
            place = quoted(name, documents[number].text[start:end])
            if place and len(name.split()) <= _LONGEST_NAME:
                kind = kind.lower() if kind.isalpha() else "other"
                rows.append((number, start + place[0], start + place[1], kind))
    return pl.DataFrame(rows, _NAMES, orient="row").with_columns(score=_SCORE)


def placed(
    proposed: Sequence[Proposal], found: Sequence[CoMention], entities: Names
) -> Iterator[tuple[int, str, bool]]:
    """(pair, relation, turned) for each pair of mentions that a proposal names and quotes."""
    pairs = defaultdict(list)
    for number, one in enumerate(found if proposed else ()):
        ends = ((one.first, "head"), (one.second, "tail"))
        firsts, seconds = (
            {_key(entities.shown[n]), _key(one.pair.mention(end))} for n, end in ends
        )
        for first in firsts:
            for second in seconds:
                pairs[one.text, first, second].append((number, False))
                pairs[one.text, second, first].append((number, True))
    for fact, text, start, end in proposed:
        for number, turned in pairs[text, _key(fact.head), _key(fact.tail)]:
            if start <= found[number].start + found[number].pair.tail[0] < end:
                yield number, fact.relation, turned


def _key(name: str) -> str:
    return " ".join(name.casefold().split()).removeprefix("the ")


def _passages(text: str) -> Iterator[tuple[int, int]]:
    """Runs of whole sentences, unless one alone is too long."""
    start, bounds = 0, [*sentence_starts(text).tolist()[1:], len(text)]
    for end, following in zip(bounds, [*bounds[1:], None], strict=True):
        if following is None or following - start > _PASSAGE:
            for at in range(start, end, 2 * _PASSAGE):
                if text[at : (stop := min(at + 2 * _PASSAGE, end))].strip():
                    yield at, stop
            start = end
