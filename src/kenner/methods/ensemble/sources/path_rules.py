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
from kenner.rules.walk import WIDEST, ground, new_paths, next_rule, start_at
from kenner.support.caching import cached_property
from kenner.support.parallel import kernel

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
        _apply(self.index, self._trie, self.book.confidence, batch.queries, reached)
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


@kernel
def _apply(
    index: Index, trie: Trie, confidence: np.ndarray, queries: np.ndarray, reached: sparse.Reached
) -> None:
    first, listed, values, slot = reached
    paths = new_paths()
    seen_in = np.zeros(len(slot), np.int32)
    answer_to = np.full(len(slot), -1, np.int32)
    rows = np.empty(WIDEST, np.int64)
    visit = 0
    for q in range(len(queries)):
        asked, directed = queries[q, 0], queries[q, 1]
        sparse.start_query(first, q)
        first_edge, last_edge = answer_range(index, asked, directed)
        for edge in range(first_edge, last_edge):
            answer_to[index.target[edge]] = q
        start_at(paths, asked)
        last_node = trie.first_node[directed + 1]
        node = next_rule(index, trie, paths, trie.first_node[directed], last_node)
        while node < last_node:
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

            local = (stored + _LOCAL_SMOOTHING * trust) / (distinct + _LOCAL_SMOOTHING)
            sharp = (stored + 1) * trust / max(distinct - stored, 1)
            for row in rows[:distinct]:
                values[row, _THIRD] = max(values[row, _THIRD], min(values[row, _SECOND], trust))
                values[row, _SECOND] = max(values[row, _SECOND], min(values[row, _BEST], trust))
                values[row, _BEST] = max(values[row, _BEST], trust)
                values[row, _SUMMED] += trust
                values[row, _RULES] += 1
                if depth <= 2:
                    column = _DIRECT if depth == 1 else _SHORT
                    values[row, column] = max(values[row, column], trust)
                values[row, _LOCAL] = max(values[row, _LOCAL], local)
                values[row, _SUMMED_LOCAL] += local * local
                values[row, _SHARP] = max(values[row, _SHARP], sharp)
                values[row, _SUMMED_SHARP] += sharp
            node = next_rule(index, trie, paths, node + 1, last_node)
