"""Searching hop by hop with a query rebuilt from what was found, and the searches of one hop.

`mdr` is the retrieval of Xiong et al. (2021), and `iterative` the baseline of Chen et al. (2021).
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import softmax

from kenner.language.answering.probe import Chain, Found, Probe
from kenner.language.library.units import PASSAGE, ROW

_LISTED = 20  # units, by a search of one hop
# For each chain, the units that may come next and their scores.
Snapshot = Callable[[Sequence[Chain]], Sequence[tuple[np.ndarray, np.ndarray]]]


def beam_search(step: Snapshot, hops: int, beam: int) -> list[Chain]:
    """Chains by the sum of their hops' scores. No unit repeats, nor any set of units."""
    totals: dict[Chain, float] = {(): 0.0}
    for _ in range(hops):
        kept = sorted(totals, key=lambda chain: -totals[chain])[:beam]
        longer = [
            (totals[chain] + score, (*chain, unit))
            for chain, (units, scores) in zip(kept, step(kept), strict=True)
            for unit, score in zip(units.tolist(), scores.tolist(), strict=True)
            if unit not in chain
        ]
        if not longer:
            break
        best = {frozenset(chain): (chain, total) for total, chain in sorted(longer)}
        totals = dict(best.values())
    return sorted(filter(None, totals), key=lambda chain: -totals[chain])


def mdr(probe: Probe) -> Found:
    library, settings = probe.library, probe.settings

    def step(chains: Sequence[Chain]) -> list[tuple[np.ndarray, np.ndarray]]:
        queries = probe.query_vectors(chains)
        nearest = [library.nearest(query, settings.beam + settings.hops) for query in queries]
        return [(n, library.likeness(q, n)) for q, n in zip(queries, nearest, strict=True)]

    return _reranked(probe, beam_search(step, settings.hops, settings.beam))


def iterative(probe: Probe) -> Found:
    """From rows to passages and from passages to rows, by BM25. No cell is linked beforehand."""
    library, beam = probe.library, probe.settings.beam

    def following(chain: Chain) -> tuple[np.ndarray, np.ndarray]:
        if not chain:
            firsts = [library.best(probe.lexical, beam, kind) for kind in (ROW, PASSAGE)]
            units = np.concatenate(firsts)
            return units, probe.lexical[units]
        found = library[chain[0]]
        scores = np.zeros_like(probe.lexical)
        # A row gives a query for each of its cells, and a passage one for its title.
        for words in found.cells or [found.title]:
            terms = np.setdiff1d(library.lexicon.terms(words), probe.terms)
            scores = np.maximum(scores, library.lexicon.scores(terms))
        scores = probe.lexical + scores / probe.rarity
        units = library.best(scores, beam, PASSAGE if found.kind == ROW else ROW)
        return units, scores[units]

    chains = beam_search(lambda kept: list(map(following, kept)), 2, 2 * beam)
    return _reranked(probe, [tuple(sorted(chain, reverse=True)) for chain in chains])  # row first


def bm25(probe: Probe) -> Found:
    best = np.argsort(-probe.lexical, kind="stable")[:_LISTED]
    return Found([(unit,) for unit in best.tolist() if probe.lexical[unit] > 0])


def dense(probe: Probe) -> Found:
    library = probe.library
    units = np.concatenate([library.nearest(probe.vector, _LISTED, k) for k in (PASSAGE, ROW)])
    order = np.argsort(-library.likeness(probe.vector, units), kind="stable")[:_LISTED]
    return Found([(unit,) for unit in units[order].tolist()])


def _reranked(probe: Probe, chains: list[Chain]) -> Found:
    if not chains:
        return Found([])
    few, rest = chains[: probe.settings.chains], chains[probe.settings.chains :]
    relevance = probe.relevance(few)
    order = np.argsort(-relevance, kind="stable")
    return Found([*(few[place] for place in order), *rest], float(softmax(relevance).max()))
