"""Choosing what each question means: its entities, and a path from each to the answers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from kenner.language.asking.linking import Mention, masked, topics
from kenner.language.asking.parser import Parser, Scored
from kenner.language.asking.walks import unpadded
from kenner.language.asking.words import MASK, Words, beyond_paths, content, tokens

LONGEST, MOST_WORDS = 500, 60  # a word is a bit of an int64
_MOST_ENTITIES = 3
_SAME_KIND = 0.05  # the share of one path's ends that another must reach for the two to meet
_UNUSED = 0.7  # of the probability, for each word that may have changed the meaning
_HINTS = 6
_JOINER = re.compile(r"\b(and|or)\b", re.IGNORECASE)


class Branch(NamedTuple):
    entity: int
    path: tuple[int, ...]  # of directed relations
    meets: int = 0  # after how many steps of the first branch this one ends; 0 for the first


@dataclass(frozen=True)
class Meaning:
    branches: tuple[Branch, ...]
    probability: float
    unused: tuple[str, ...] = ()  # words that played no part


class _Part(NamedTuple):
    """The stretch of a question that goes with one of its entities."""

    mentions: list[Mention]  # rivals, the likeliest first
    wordings: list[Words]


def too_long(question: str) -> bool:
    return len(question) > LONGEST or len(tokens(question)) > MOST_WORDS


def understand(parser: Parser, questions: Sequence[str]) -> list[Meaning | str]:
    """For each question its meaning, or why it has none."""
    linked = parser.finder.link(questions)
    split = [_parts(parser, *pair) for pair in zip(questions, linked, strict=True)]
    scored = parser.read(
        words
        for parts in split
        if not isinstance(parts, str)
        for p in parts
        for words in p.wordings
    )
    return [parts if isinstance(parts, str) else _meaning(parser, parts, scored) for parts in split]


def _parts(parser: Parser, question: str, mentions: list[Mention]) -> list[_Part] | str:
    if not mentions:
        return "the question names no entity of the graph."
    named = _separate(parser, question, mentions)
    starts, ends = [m.start for m in named], [m.end for m in named]
    rest = f" {MASK} ".join(question[a:b] for a, b in zip([0, *ends], [*starts, None], strict=True))
    if need := beyond_paths(tokens(rest), parser.familiar):
        return f"the question needs {need}, and only entities along relations can be found."
    if len(named) == 1:
        rivals = topics(mentions)
        return [_Part(rivals, [masked(question, mention) for mention in rivals])]
    if len(named) > _MOST_ENTITIES:
        return f"the question names more than {_MOST_ENTITIES} entities, which is the limit."
    cuts = [0]
    for end, start in zip(ends, starts[1:], strict=False):
        joiner = _JOINER.search(question, end, start)
        if joiner and joiner[0].lower() == "or":
            return 'the question has an "or" between its entities. Ask about each in turn.'
        cuts.append(joiner.start() if joiner else end)
    parts: list[_Part] = []
    for mention, start, stop in zip(named, cuts, [*cuts[1:], None], strict=True):
        words = masked(question, mention, start, stop)
        rivals = [m for m in mentions if (m.start, m.end) == (mention.start, mention.end)]
        # "Spain" in "borders France and Spain" takes its words from the part before it.
        is_bare = parts and not content(words)
        parts.append(_Part(rivals, [parts[-1].wordings[0] if is_bare else words] * len(rivals)))
    return parts


def _separate(parser: Parser, question: str, mentions: list[Mention]) -> list[Mention]:
    """The best mention and any others that are plainly meant too, from left to right."""
    named = mentions[:1]
    for mention in mentions[1:]:
        first, second = sorted([mention, named[0]], key=lambda m: m.start)
        words = tokens(question[mention.start : mention.end])
        # A name in lower case is more often an ordinary word.
        is_joined = bool(
            _JOINER.search(question, first.end, second.start) and content(tuple(words))
        )
        ends_clause = tokens(question[mention.end :])[:1] in ([], ["and"])
        is_meant = mention.is_marked or (is_joined and ends_clause)
        if (
            is_meant
            and not parser.familiar.issuperset(words)
            and not any(map(mention.overlaps, named))
        ):
            named.append(mention)
    return sorted(named, key=lambda mention: mention.start)


def _meaning(parser: Parser, parts: list[_Part], scored: Mapping[Words, Scored]) -> Meaning | str:
    meaning = Meaning((), 1.0)
    for mentions, wordings in parts:
        options = [
            parser.from_entity(scored[words], mention, mentions[0])
            for mention, words in zip(mentions, wordings, strict=True)
        ]
        paths = np.concatenate([option.paths for option in options])
        scores = np.concatenate([option.scores for option in options])
        owners = np.repeat(np.arange(len(options)), [len(option.paths) for option in options])
        meets = np.zeros(len(paths), int)
        if meaning.branches:
            last = paths[np.arange(len(paths)), (paths >= 0).sum(axis=1) - 1]
            for hops, directed in enumerate(meaning.branches[0].path, 1):
                meets[parser.schema.follows(directed, last ^ 1) >= _SAME_KIND] = hops
            scores = np.where(meets > 0, scores, -np.inf)
        if scores.max(initial=0) <= 0:
            return _misfit(parser, mentions[0].entity)
        best = int(scores.argmax())
        branch = Branch(mentions[owners[best]].entity, unpadded(paths[best]), int(meets[best]))
        unused = [word for word in options[owners[best]].unused if word not in meaning.unused]
        share = float(np.exp(scores[best] - logsumexp(np.append(scores, 0))))
        share *= _UNUSED ** len(unused)
        meaning = Meaning(
            (*meaning.branches, branch), meaning.probability * share, (*meaning.unused, *unused)
        )
    return meaning


def _misfit(parser: Parser, entity: int) -> str:
    graph, own = parser.graph, np.flatnonzero(parser.schema.opening(entity) == 1) // 2
    names = graph.relations.shown.gather(np.unique(own)[:_HINTS])
    hint = f" Its relations include: {', '.join(names)}." if len(own) else ""
    return f"no relation fits what is asked about {graph.entities.shown[entity]}.{hint}"
