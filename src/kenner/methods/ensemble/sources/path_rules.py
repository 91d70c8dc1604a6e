"""Evidence from path rules: which rules reach a candidate, and how trustworthy they are."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kenner.graph.graph import Graph
from kenner.graph.index import Index, answer_range
from kenner.graph.wording import Reason
from kenner.methods.ensemble.sources import sparse
from kenner.methods.ensemble.sources.base import FAINTEST_REASON, Batch, Source
from kenner.rules.book import RuleBook, Trie
from kenner.rules.reasons import rule_reason
from kenner.rules.walk import WIDEST, Paths, ground, new_paths, next_rule, start_at
from kenner.support.caching import cached_property
from kenner.support.parallel import in_place

_COLUMNS = (
    "best",  # confidence of the best rule
    "second",
    "third",
    "summed",
    "walked",  # confidence times the chance that a random walk along the rule ends here
    "rules",
    "paths",
    "best_direct",  # of one hop
    "best_short",  # of two hops
    "best_local",  # confidence adjusted by the rule's record on the asked entity
    "summed_local",
    "best_sharp",  # support among the rule's predictions for this query
    "summed_sharp",
)
_BEST, _SECOND, _THIRD, _SUMMED, _WALKED, _RULES, _PATHS, _DIRECT, _SHORT = range(9)
_LOCAL, _SUMMED_LOCAL, _SHARP, _SUMMED_SHARP = range(9, len(_COLUMNS))
_COMPARED = (_BEST, _SUMMED, _WALKED, _PATHS, _SUMMED_LOCAL, _SUMMED_SHARP)
_QUOTAS = (_BEST, 25), (_WALKED, 50), (_SUMMED_LOCAL, 30)
_REASONS = 3
_LOCAL_SMOOTHING = 8  # predictions' worth of trust in a rule's overall confidence


@dataclass(frozen=True, eq=False)
class PathRules(Source):
    book: RuleBook
    index: Index

    name = "rules"
    features = sparse.feature_names(_COLUMNS, _COMPARED)
    prior_weights: ClassVar = {
        "best": 3.0,
        "best_log": 0.3,
        "walked_over_best": 0.7,
        "summed_over_best": 0.7,
    }

    def score(self, batch: Batch) -> sparse.SparseScores:
        reached = sparse.Reached.room_for(batch, len(_COLUMNS))
        marks, rows = np.full((2, self.index.n_entities), -1, np.int32), np.empty(WIDEST, np.uint32)
        scratch = new_paths(), marks[0], marks[1], rows
        _apply(self.index, self._trie, self.book.confidence, batch.queries, scratch, reached)
        return sparse.SparseScores(batch, reached, _COMPARED, _QUOTAS)

    def reasons(self, graph: Graph, entity: int, directed: int, answer: int) -> list[Reason]:
        book = self.book
        found = ground(self.index, self._trie, entity, directed, answer)
        # Of two rules that are about as reliable, the shorter is easier to check.
        merit = book.confidence[found[:, 0]] * 0.9 ** book.length[found[:, 0]]
        found = found[np.argsort(-merit, kind="stable")]
        # A route through the same entities is told once, whichever relations it takes.
        routes = np.sort(np.unique(found[:, 1:], axis=0, return_index=True)[1])
        return [
            rule_reason(graph, book, rule, visited)
            for rule, *visited in found[routes[:_REASONS]].tolist()
            if book.confidence[rule] >= FAINTEST_REASON
        ]

    @cached_property
    def _trie(self) -> Trie:
        return self.book.trie(self.index.n_directed)


@in_place
def _apply(
    index: Index,
    trie: Trie,
    confidence: np.ndarray,
    queries: np.ndarray,
    scratch: tuple[Paths, np.ndarray, np.ndarray, np.ndarray],
    reached: sparse.Reached,
) -> None:
    first, listed, values, slot = reached
    paths, seen_in, answer_to, rows = scratch
    visit = 0
    for q in range(len(queries)):
        asked, directed = queries[q, 0], queries[q, 1]
        sparse.start_query(first, q)
        first_edge, last_edge = answer_range(index, asked, directed)
        for edge in range(first_edge, last_edge):
            answer_to[index.target[edge]] = q
        start_at(paths, asked)
        node, last_node = trie.first_node[directed], trie.first_node[directed + 1]
        while True:
            node = next_rule(index, trie, paths, node, last_node)
            if node >= last_node:
                break
            depth, trust = trie.depth[node], confidence[trie.rule[node]]
            visit += 1
            distinct, stored = 0, 0
            for path in range(paths.size[depth]):
                entity = paths.end[depth, path]
                row = sparse.row_of(first, listed, values, slot, q, entity)
                values[row, _WALKED] += trust * paths.chance[depth, path]
                values[row, _PATHS] += trust
                if seen_in[entity] != visit:
                    seen_in[entity], rows[distinct] = visit, row
                    distinct += 1
                    stored += answer_to[entity] == q

            local = np.float32((stored + _LOCAL_SMOOTHING * trust) / (distinct + _LOCAL_SMOOTHING))
            sharp = np.float32((stored + 1) * trust / max(distinct - stored, 1))
            direct, short = trust * np.float32(depth == 1), trust * np.float32(depth == 2)
            for row in rows[:distinct]:
                own = values[row]
                own[_THIRD] = max(own[_THIRD], min(own[_SECOND], trust))
                own[_SECOND] = max(own[_SECOND], min(own[_BEST], trust))
                own[_BEST] = max(own[_BEST], trust)
                own[_SUMMED] += trust
                own[_RULES] += np.float32(1)
                own[_DIRECT], own[_SHORT] = max(own[_DIRECT], direct), max(own[_SHORT], short)
                own[_LOCAL] = max(own[_LOCAL], local)
                own[_SUMMED_LOCAL] += local * local
                own[_SHARP] = max(own[_SHARP], sharp)
                own[_SUMMED_SHARP] += sharp
            node += 1
