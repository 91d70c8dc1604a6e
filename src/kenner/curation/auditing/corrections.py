"""The fact that was probably meant: each slip is undone, and the model judges the outcome."""

from functools import partial
from typing import NamedTuple

import numpy as np

from kenner.core.contract import Answerer, Assessment
from kenner.core.rows import assess_edges, best_open_edges
from kenner.curation.auditing.slips import SWAPPED, WRONG_RELATION, Slip
from kenner.curation.auditing.texts import Texts
from kenner.graph.facts import as_facts, both_ways, no_facts, places_in
from kenner.graph.graph import Graph

_REPLACING = np.array([Slip.OTHER, Slip.RARE, Slip.WRONG_TYPE])
_ANSWERS, _RELATIONS = 2, 8  # tried for one fact
_UNLISTED = 0.02  # the share of a namesake or the like at which it is as likely meant as not
_LIKELY = 0.35


class Corrections(NamedTuple):
    facts: np.ndarray  # (n, 3); -1 where none is likely
    share: np.ndarray  # the chance that it was meant, if the stored fact is wrong


class _Tried(NamedTuple):
    row: np.ndarray
    facts: np.ndarray
    chance: np.ndarray  # of the slip that this undoes
    rivals: np.ndarray  # the same for those that undo one slip by a short list; else -1


def corrections(
    method: Answerer, texts: Texts, facts: np.ndarray, kinds: np.ndarray, doubted: np.ndarray
) -> Corrections:
    """`kinds` has each slip's chance if the fact is wrong. `method` lacks the `doubted`."""
    graph, n = method.graph, len(facts)
    best = Corrections(np.full((n, 3), -1, np.int32), np.full(n, np.nan))
    parts = (
        _other_answers(method, facts, kinds),
        _namesakes(texts, facts, kinds),
        _garbled(graph, facts, kinds),
    )
    tried = _Tried(*map(np.concatenate, zip(*parts, strict=True)))
    is_open = ~np.logical_or(*graph.status(tried.facts)) & ~graph.checker.forbids(tried.facts)
    is_open &= (places_in(doubted, tried.facts) < 0) & ~graph.patterns.closes_cycle(tried.facts)
    row, meant, chance, rivals = (column[is_open] for column in tried)
    if not len(row):
        return best
    share = _shares(method, meant, facts[row])
    listed = np.bincount(rivals + 1, share)[rivals + 1] + _UNLISTED
    options, which = np.unique(np.column_stack([row, meant]), axis=0, return_inverse=True)
    total = np.bincount(which.ravel(), chance * share / np.where(rivals < 0, 1, listed))
    likely = np.flatnonzero(total >= _LIKELY)
    for place in likely[np.argsort(total[likely], kind="stable")]:
        own = options[place, 0]
        best.facts[own], best.share[own] = options[place, 1:], total[place]
    return best


def _other_answers(method: Answerer, facts: np.ndarray, kinds: np.ndarray) -> _Tried:
    found = best_open_edges(method, both_ways(facts)[:, :2], _ANSWERS)
    end, row = np.divmod(np.repeat(np.arange(len(found)), [*map(len, found)]), len(facts))
    chance = kinds[row[:, None], 2 * _REPLACING + end[:, None]].sum(axis=1)
    return _Tried(row, as_facts(np.vstack([no_facts(), *found])), chance, np.full(len(row), -1))


def _namesakes(texts: Texts, facts: np.ndarray, kinds: np.ndarray) -> _Tried:
    edges = both_ways(facts)
    pairs = texts.namesakes(edges[:, 2])
    edge, pair = np.nonzero(edges[:, 2, None] == pairs[:, 0])
    end, row = np.divmod(edge, len(facts))
    meant = as_facts(np.column_stack([edges[edge, :2], pairs[pair, 1]]))
    return _Tried(row, meant, kinds[row, 2 * Slip.NAMESAKE + end], 4 * row + end)


def _garbled(graph: Graph, facts: np.ndarray, kinds: np.ndarray) -> _Tried:
    """Each fact turned round, and with the other relations that its ends have."""
    index, rows, meant = graph.index, [*range(len(facts))], facts[:, ::-1].tolist()
    for row, (head, _, tail) in enumerate(facts.tolist()):
        outward, inward = (
            index.group_relation[index.first_group[end] : index.first_group[end + 1]]
            for end in (head, tail)
        )
        held = np.append(inward[inward % 2 == 1], outward[outward % 2 == 0]) // 2
        relations, ends = np.unique(held, return_counts=True)
        for relation in relations[np.argsort(-ends, kind="stable")[:_RELATIONS]].tolist():
            rows.append(row)
            meant.append([head, relation, tail])
    own = np.array(rows)
    kind = np.where(np.arange(len(own)) < len(facts), SWAPPED, WRONG_RELATION)
    return _Tried(own, np.array(meant, np.int32), kinds[own, kind], 4 * own + 2 + kind % 2)


def _shares(method: Answerer, meant: np.ndarray, stored: np.ndarray) -> np.ndarray:
    """Of each as the missing answer, asked from the end that it shares with the stored one."""
    forward, backward = np.split(both_ways(meant), 2)
    edges = np.where(meant[:, :1] == stored[:, :1], forward, backward)
    in_both = (meant[:, 0] == stored[:, 0]) == (meant[:, 2] == stored[:, 2])
    edges[in_both] = method.edges(meant[in_both])

    def shares(query: np.ndarray, row: np.ndarray, answers: np.ndarray) -> Assessment:
        return Assessment(method.answer_shares(query, row, answers), row[answers])

    rows = partial(method.rank, allowed=None)
    return np.nan_to_num(assess_edges(rows, edges, len(method.graph.entities), shares).score)
