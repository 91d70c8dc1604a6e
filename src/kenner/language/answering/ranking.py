"""Ranking chains: a linear model picks a few, and a second one orders those with the reranker.

Both are fitted to questions whose answers, and perhaps evidence, are known.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from kenner.evaluation.answers import contains_answer
from kenner.language.answering.fusion import block_candidates
from kenner.language.answering.passage_chains import passage_candidates
from kenner.language.answering.query import Candidates, Chain, Query
from kenner.language.asking.examples import Example
from kenner.language.choice import Weights, best_of_groups, fitted, scores
from kenner.language.indexing.chunks import tidy
from kenner.support.progress import track

CANDIDATES = {"passages": passage_candidates, "blocks": block_candidates}
_KEPT = 40  # chains
_L2 = 1.0  # the penalty on moving from the default weights
_ROUNDS = 3
_RERANKED = 150  # examples; they are dear, and the second ranker has only three weights

RankingExample = tuple[Candidates, np.ndarray]  # and which of them are right


def shortlist(query: Query, candidates: Candidates, weights: Weights) -> Candidates:
    """The best few, with the features of the second model."""
    few = candidates.best(weights, query.settings.chains)
    features = {
        "first_ranking": scores(few.features, weights),
        "reranker": query.relevance(few.chains),
    }
    return Candidates(few.chains, features)


def ranked(query: Query, kind: str) -> list[Chain]:
    """The chains of "passages" or of "blocks", the best first."""
    if not (candidates := CANDIDATES[kind](query)).chains:
        return []
    first, second = query.models.weights[kind], query.models.weights[f"{kind} reranked"]
    few = shortlist(query, candidates, first).best(second, len(candidates.chains))
    return list(dict.fromkeys([*few.chains, *candidates.best(first, _KEPT).chains]))


def labelled(query: Query, candidates: Candidates, example: Example) -> RankingExample:
    """A chain is right if it is two parts of the evidence, or all of it with the answer."""
    chunks = {n: query.index[n] for chain in candidates.chains for n in chain}
    evidence = set(map(tidy, example.evidence))
    named = {n: chunk.names & evidence for n, chunk in chunks.items()}
    answering = {n for n, own in chunks.items() if contains_answer(own.full_text, example.answers)}

    def is_right(chain: Chain) -> bool:
        found = set().union(*(named[n] for n in chain))
        if len(evidence) > 1:
            return len(found) > 1
        return found == evidence and not answering.isdisjoint(chain)

    return candidates, np.array(list(map(is_right, candidates.chains)), bool)


def fitted_ranker(examples: Sequence[RankingExample], prior: Weights, l2: float) -> Weights:
    """Of several right chains, the one that the weights favour counts, round after round."""
    if not any(right.any() for _, right in examples):
        return prior
    names, sizes = list(examples[0][0].features), [len(right) for _, right in examples]
    features = {n: np.concatenate([own.features[n] for own, _ in examples]) for n in names}
    right = np.concatenate([own for _, own in examples])
    group = np.repeat(np.arange(len(examples)), sizes)
    weights = prior
    for _ in range(_ROUNDS):
        best = best_of_groups(group, np.where(right, scores(features, weights), -np.inf))
        meant = np.isin(np.arange(len(right)), best)
        weights = fitted(features, group, meant & right, prior, l2)
    return weights


def fitted_rankers(
    kind: str,
    asked: Iterable[tuple[Query, Example]],
    prior: Mapping[str, Weights],
    l2: float = _L2,
) -> dict[str, Weights]:
    """Both rankers of "passages" or of "blocks"."""
    examples, queries = [], []
    for query, example in asked:
        if (candidates := CANDIDATES[kind](query)).chains:
            examples.append(labelled(query, candidates, example))
            queries.append((replace(query), example))  # without its matches, which are large
    first = fitted_ranker(examples, prior[kind], l2)
    some = list(zip(queries, examples, strict=True))[:_RERANKED]
    rows = track(some, "Reranking", len(some))
    few = [labelled(q, shortlist(q, candidates, first), e) for (q, e), (candidates, _) in rows]
    return {kind: first, f"{kind} reranked": fitted_ranker(few, prior[f"{kind} reranked"], l2)}
