"""Each method's search for chains of evidence."""

from collections.abc import Callable

from kenner.language.answering import hops
from kenner.language.answering.chains import passage_options
from kenner.language.answering.fusion import block_options
from kenner.language.answering.probe import Found, Probe
from kenner.language.answering.ranking import ranked

OPTIONS = {"passages": passage_options, "blocks": block_options}
_COVERAGE_WORTH = 10.0  # logits of the reranker, for the whole of the question's words


def passage_chains(probe: Probe) -> Found:
    return _ranked(probe, "passages")


def fused_blocks(probe: Probe) -> Found:
    return _ranked(probe, "blocks")


def either(probe: Probe) -> Found:
    """Chains of passages or blocks of rows: those whose best one fits the question better."""

    def fit(found: Found) -> float:
        return probe.relevance(found.chains[:1])[0] + _COVERAGE_WORTH * probe.coverage(
            found.chains[0]
        )

    both = [found for found in (fused_blocks(probe), passage_chains(probe)) if found.chains]
    return max(both, key=fit, default=Found([]))


def _ranked(probe: Probe, kind: str) -> Found:
    weights = probe.models.weights
    return ranked(probe, OPTIONS[kind](probe), weights[kind], weights[f"{kind} reranked"])


SEARCHES: dict[str, Callable[[Probe], Found]] = {
    "default": either,
    "mdr": hops.mdr,
    "fusion": fused_blocks,
    "iterative": hops.iterative,
    "bm25": hops.bm25,
    "dense": hops.dense,
}
