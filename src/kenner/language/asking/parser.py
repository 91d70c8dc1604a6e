"""The semantic parser: from the words around an entity to scored paths that start at it."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from kenner.encoders import DEFAULT_ENCODER
from kenner.encoders.text import shared_encoder
from kenner.graph.graph import Graph
from kenner.language.asking import matching
from kenner.language.asking.linking import Mention, TopicFinder
from kenner.language.asking.phrasebook import Phrasebook
from kenner.language.asking.schema import FAINTEST, Schema
from kenner.language.asking.walks import among, as_paths
from kenner.language.asking.words import STAND_INS, Words, content
from kenner.support.errors import InputError, ModelFileError, UnsupportedError

_KEPT = 400  # paths for a wording, before its entity is known
_FAME = 0.3  # of entities with one name, that with more facts is likelier to be meant


class Scored(NamedTuple):
    paths: np.ndarray
    scores: np.ndarray
    unused: list[str]  # words that are like nothing in the graph or the phrasebook


class Parser:
    """All that is worked out once for a graph, an encoder and a phrasebook."""

    def __init__(self, graph: Graph, encoder: str, book: Phrasebook | None) -> None:
        if graph.time_kind:
            raise UnsupportedError(
                "questions in words need an undated model. Fit one with --no-time."
            )
        self.graph, self.book = graph, book and book.suited_to(graph)
        self.index = graph.index_of(graph.known) if len(graph.valid) else graph.index
        self.encoder, self.weights = shared_encoder(encoder), matching.WEIGHTS
        if book and not book.fits(self.encoder):
            raise ModelFileError(
                f"the encoder {encoder!r} is not the one that the phrasebook was learned with. "
                "Make the phrasebook again with `kenner ask --learn`."
            )
        self.schema = Schema(graph, self.index, self.encoder)
        self.finder = TopicFinder(graph.entities, self.schema.degrees)
        self.familiar = self.schema.words | (book.familiar if book else set())

    def read(
        self, wordings: Iterable[Words], also: np.ndarray | None = None
    ) -> dict[Words, Scored]:
        """The paths that each wording suggests, with those of the phrasebook, or else of `also`."""
        book, spans = self.book, {words: matching.phrases(words) for words in wordings}
        texts = [text for own in spans.values() for text in own.values()]
        texts = list(dict.fromkeys([*texts, *(map(" ".join, spans) if book else ())]))
        vectors = dict(zip(texts, self.encoder.vectors(texts), strict=True))
        given = book.paths if book else as_paths([]) if also is None else also
        found = {}
        for words, own in spans.items():
            claims = matching.claims_of(words, vectors, self.schema, self.weights)
            suggested = self.schema.paths_over(matching.likely_relations(claims))
            paths = np.unique(np.concatenate([suggested, given]), axis=0).astype(np.int32)
            scores = matching.scores(claims, paths, self.schema, self.weights)
            if book:
                trust = book.trust([vectors[own[place, place + 1]] for place in content(words)])
                scores += trust * book.corrections(words, vectors[" ".join(words)], paths)
            kept = among(paths, given)
            kept[np.argsort(-scores, kind="stable")[:_KEPT]] = True
            silent = np.flatnonzero(claims.is_content & ~claims.kind.any(axis=0)).tolist()
            unused = [
                words[p]
                for p in silent
                if own[p, p + 1] not in self.familiar and words[p] not in STAND_INS
            ]
            found[words] = Scored(paths[kept], scores[kept], unused)
        return found

    def from_entity(self, scored: Scored, mention: Mention, best: Mention) -> Scored:
        """Those that suit the entity, with its odds against the question's `best` mention."""
        suited = self.schema.opening(mention.entity)[scored.paths[:, 0]]
        kept = suited >= FAINTEST
        degrees = self.schema.degrees[[mention.entity, best.entity]] + 1
        fame = _FAME * np.log(degrees[0] / degrees[1]) if mention.start == best.start else 0
        shift = self.weights.opening * np.log(suited[kept]) + mention.odds - best.odds + fame
        return Scored(scored.paths[kept], scored.scores[kept] + shift, scored.unused)


def parser_for(graph: Graph, encoder: str | None, book: Phrasebook | None) -> Parser:
    """The last two are kept, so that only a first question waits."""
    if book and encoder not in (None, book.encoder):
        raise InputError(
            f"the phrasebook goes with the encoder {book.encoder!r}. Leave --encoder out."
        )
    return _kept_parser(graph, book.encoder if book else encoder or DEFAULT_ENCODER, book)


_kept_parser = lru_cache(maxsize=2)(Parser)
