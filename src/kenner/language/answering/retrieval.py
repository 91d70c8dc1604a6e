"""Each method's search for chains of evidence."""

from collections.abc import Callable

from kenner.language.answering.fusion import block_candidates
from kenner.language.answering.multi_hop import bm25, dense, iterative, mdr
from kenner.language.answering.passage_chains import passage_candidates
from kenner.language.answering.query import Chain, Query
from kenner.language.answering.ranking import ranked

CANDIDATES = {"passages": passage_candidates, "blocks": block_candidates}
_COVERAGE_WORTH = 10.0  # logits of the reranker, for the whole of the question's words


def passage_chains(query: Query) -> list[Chain]:
    return _ranked(query, "passages")


def fused_blocks(query: Query) -> list[Chain]:
    return _ranked(query, "blocks")


def default_retrieval(query: Query) -> list[Chain]:
    """Chains of passages or blocks of rows: those whose best one fits the question better."""

    def fit(chains: list[Chain]) -> float:
        return query.relevance(chains[:1])[0] + _COVERAGE_WORTH * query.coverage(chains[0])

    return max(filter(None, (fused_blocks(query), passage_chains(query))), key=fit, default=[])


def _ranked(query: Query, kind: str) -> list[Chain]:
    weights = query.models.weights
    return ranked(query, CANDIDATES[kind](query), weights[kind], weights[f"{kind} reranked"])


RETRIEVERS: dict[str, Callable[[Query], list[Chain]]] = {
    "default": default_retrieval,
    "mdr": mdr,
    "fusion": fused_blocks,
    "iterative": iterative,
    "bm25": bm25,
    "dense": dense,
}
