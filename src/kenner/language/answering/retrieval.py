"""Each method's search for chains of evidence.

`mdr` is the retrieval of Xiong et al. (2021), and `iterative` the baseline of Chen et al. (2021).
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from kenner.language.answering.query import Chain, Query
from kenner.language.answering.ranking import ranked
from kenner.language.indexing.chunks import PASSAGE, ROW

_COVERAGE_WORTH = 10.0  # logits of the reranker, for the whole of the question's words
_LISTED = 20  # chunks, by a search of one hop
# For each chain, the chunks that may come next and their scores.
Expansion = Callable[[Sequence[Chain]], Sequence[tuple[np.ndarray, np.ndarray]]]


def default_retrieval(query: Query) -> list[Chain]:
    """Chains of passages or blocks of rows: those whose best one fits the question better."""

    def fit(chains: list[Chain]) -> float:
        return query.relevance(chains[:1])[0] + _COVERAGE_WORTH * query.coverage(chains[0])

    found = ranked(query, "blocks"), ranked(query, "passages")
    return max(filter(None, found), key=fit, default=[])


def beam_search(step: Expansion, hops: int, beam: int) -> dict[Chain, float]:
    """Chains with their summed scores, the best first. No chunk or set of chunks repeats."""
    totals: dict[Chain, float] = {(): 0.0}
    for _ in range(hops):
        kept = sorted(totals, key=lambda chain: -totals[chain])[:beam]
        longer = [
            (totals[chain] + score, (*chain, chunk))
            for chain, (chunks, scores) in zip(kept, step(kept), strict=True)
            for chunk, score in zip(chunks.tolist(), scores.tolist(), strict=True)
            if chunk not in chain
        ]
        if not longer:
            break
        best = {frozenset(chain): (chain, total) for total, chain in sorted(longer)}
        totals = dict(best.values())
    return {own: totals[own] for own in sorted(totals, key=lambda chain: -totals[chain]) if own}


def mdr(query: Query) -> list[Chain]:
    """Hop by hop, with a query that is rebuilt from what was found."""
    index, settings = query.index, query.settings

    def step(chains: Sequence[Chain]) -> list[tuple[np.ndarray, np.ndarray]]:
        queries = query.query_vectors(chains)
        nearest = [index.nearest(vector, settings.beam + settings.hops) for vector in queries]
        return [(n, index.similarity(q, n)) for q, n in zip(queries, nearest, strict=True)]

    totals = beam_search(step, settings.hops, settings.beam)
    # The reranker judges a chain's relevance, and hardly whether one passage leads to the next.
    bonus = settings.cosine * np.array(list(totals.values()))
    return _reranked(query, list(totals), bonus[: settings.chains])


def iterative(query: Query) -> list[Chain]:
    """From rows to passages and from passages to rows, by BM25. No cell is linked beforehand."""
    index, beam = query.index, query.settings.beam

    def following(chain: Chain) -> tuple[np.ndarray, np.ndarray]:
        if not chain:
            firsts = [index.best(query.bm25_scores, beam, kind) for kind in (ROW, PASSAGE)]
            chunks = np.concatenate(firsts)
            return chunks, query.bm25_scores[chunks]
        found = index[chain[0]]
        scores = np.zeros_like(query.bm25_scores)
        # A row gives a query for each of its cells, and a passage one for its title.
        for words in found.cells or [found.title]:
            scores = np.maximum(scores, index.bm25.scores(words, without=query.terms))
        scores = query.bm25_scores + scores / query.idf
        chunks = index.best(scores, beam, PASSAGE if found.kind == ROW else ROW)
        return chunks, scores[chunks]

    chains = beam_search(lambda kept: list(map(following, kept)), 2, 2 * beam)
    return _reranked(query, [tuple(sorted(chain, reverse=True)) for chain in chains])  # row first


def bm25(query: Query) -> list[Chain]:
    best = np.argsort(-query.bm25_scores, kind="stable")[:_LISTED]
    return [(chunk,) for chunk in best.tolist() if query.bm25_scores[chunk] > 0]


def dense(query: Query) -> list[Chain]:
    index = query.index
    chunks = np.concatenate([index.nearest(query.vector, _LISTED, k) for k in (PASSAGE, ROW)])
    order = np.argsort(-index.similarity(query.vector, chunks), kind="stable")[:_LISTED]
    return [(chunk,) for chunk in chunks[order].tolist()]


def _reranked(query: Query, chains: list[Chain], bonus: np.ndarray | float = 0) -> list[Chain]:
    few = query.settings.chains
    return [*query.reranked(chains[:few], bonus), *chains[few:]]


RETRIEVERS: dict[str, Callable[[Query], list[Chain]]] = {
    "default": default_retrieval,
    "mdr": mdr,
    "fusion": partial(ranked, kind="blocks"),
    "iterative": iterative,
    "bm25": bm25,
    "dense": dense,
}
