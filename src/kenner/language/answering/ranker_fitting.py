"""Fitting the rankers of chains to questions whose answers, and perhaps evidence, are known."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from kenner.language.answering.probe import Chain, Probe
from kenner.language.answering.ranking import Options, shortlist
from kenner.language.answering.scoring import holds, names_of
from kenner.language.answering.searching import OPTIONS
from kenner.language.asking.examples import Example
from kenner.language.library.units import tidy
from kenner.language.linking.choice import Weights, fitted, scores
from kenner.support.progress import track

_PULL = 1.0  # of the rankers' weights, towards those that they start from
_ROUNDS = 3
_RERANKED = 150  # examples; they are dear, and the second ranker has only three weights

Case = tuple[Options, np.ndarray]  # and which of them are right


def case_of(probe: Probe, options: Options, example: Example) -> Case:
    """A chain is right if it is two parts of the evidence, or all of it with the answer."""
    units = {n: probe.library[n] for chain in options.chains for n in chain}
    evidence = set(map(tidy, example.evidence))
    named = {n: names_of(unit) & evidence for n, unit in units.items()}
    has_answer = {n: holds(unit.wording, example.answers) for n, unit in units.items()}

    def is_right(chain: Chain) -> bool:
        found = set().union(*(named[n] for n in chain))
        if len(evidence) > 1:
            return len(found) > 1
        return found == evidence and any(has_answer[n] for n in chain)

    return options, np.array(list(map(is_right, options.chains)), bool)


def fitted_ranker(cases: Sequence[Case], prior: Weights, pull: float) -> Weights:
    """Of several right chains, the one that the weights favour counts, round after round."""
    if not any(right.any() for _, right in cases):
        return prior
    names, sizes = list(cases[0][0].features), [len(right) for _, right in cases]
    features = {n: np.concatenate([options.features[n] for options, _ in cases]) for n in names}
    right, group = (
        np.concatenate([own for _, own in cases]),
        np.repeat(np.arange(len(cases)), sizes),
    )
    weights = prior
    for _ in range(_ROUNDS):
        order = np.lexsort((-scores(features, weights), ~right, group))
        meant = np.zeros(len(right), bool)
        meant[order[np.cumsum([0, *sizes[:-1]])]] = True
        weights = fitted(features, group, meant & right, prior, pull)
    return weights


def fitted_rankers(
    kind: str,
    asked: Iterable[tuple[Probe, Example]],
    prior: Mapping[str, Weights],
    pull: float = _PULL,
) -> dict[str, Weights]:
    """Both rankers of "passages" or of "blocks"."""
    cases, probes = [], []
    for probe, example in asked:
        if (options := OPTIONS[kind](probe)).chains:
            cases.append(case_of(probe, options, example))
            probes.append((replace(probe), example))  # without its matches, which are large
    first = fitted_ranker(cases, prior[kind], pull)
    some = list(zip(probes, cases, strict=True))[:_RERANKED]
    rows = track(some, "Reranking", len(some))
    few = [case_of(p, shortlist(p, options, first), e) for (p, e), (options, _) in rows]
    return {kind: first, f"{kind} reranked": fitted_ranker(few, prior[f"{kind} reranked"], pull)}
