"""Evidence from the asked entity's own history: repeats, other dealings, and temporal rules."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kenner.graph.graph import Graph
from kenner.graph.index import search
from kenner.graph.past import HALF_LIVES, Past, age_of, decayed_names, fade, latest, repeat_reasons
from kenner.graph.wording import Reason
from kenner.methods.ensemble.sources import sparse
from kenner.methods.ensemble.sources.base import FAINTEST_REASON, Batch, Source
from kenner.methods.ensemble.sources.history import paths
from kenner.rules.book import RuleBook
from kenner.rules.reasons import temporal_rule_reason
from kenner.support.parallel import kernel

_SCANNED = 3000  # of the asked entity's latest edges
_N = len(HALF_LIVES)
_COLUMNS = (
    *decayed_names("same"),  # the fact itself
    *decayed_names("any"),  # any fact between its ends
    *decayed_names("foretelling"),  # each of those weighed by its one-hop rule
    "freshness_same",  # 1 / (1 + the time since)
    "freshness_any",
    "tenure",  # the time since the fact first happened
    "best_rule",
    "best_path",  # of two hops, and so below
    "paths",
    "best_fresh_path",
    "fresh_paths",
    "shared_partners",
    "partners_answers",  # paths whose second hop is the asked relation
)
_SAME, _ANY, _FORETELLING = 0, _N, 2 * _N
_FRESH_SAME, _FRESH_ANY, _TENURE, _BEST_RULE = range(3 * _N, 3 * _N + 4)
_BEST_PATH, _PATHS, _BEST_FRESH, _FRESH_PATHS, _SHARED, _THEIRS = range(3 * _N + 4, len(_COLUMNS))
_COMPARED = (
    *(_FORETELLING + i for i in (2, 0, 1, 3)),
    *(first + i for first in (_SAME, _ANY) for i in range(_N)),
    *(_FRESH_SAME, _FRESH_ANY, _PATHS, _BEST_FRESH, _FRESH_PATHS, _SHARED),
)
_QUOTAS = (
    (_FORETELLING + 2, 30),
    (_SAME + 3, 25),
    (_ANY + 1, 15),
    (_FRESH_PATHS, 20),
    (_SHARED, 10),
)
_RULE_REASONS = 2


@dataclass(frozen=True, eq=False)
class History(Source):
    past: Past
    book: RuleBook
    rules: paths.Rules

    name = "history"
    features = sparse.feature_names(_COLUMNS, _COMPARED)
    prior_weights: ClassVar = {"foretelling_25_log": 0.7, "best_path": 1.0} | {
        f"{name}_over_best": 0.5
        for name in ("foretelling_25", "same_1", "same_25", "any_5", "any_250", "best_fresh_path")
    }

    def score(self, batch: Batch) -> sparse.SparseScores:
        reached = sparse.Reached.room_for(batch, len(_COLUMNS))
        _recall(self.past, self.rules, batch.queries, reached)
        return sparse.SparseScores(batch, reached, _COMPARED, _QUOTAS)

    def reasons(self, graph: Graph, entity: int, directed: int, answer: int) -> list[Reason]:
        book, line = self.book, self.past.timeline
        found = paths.recent_paths(self.past, entity)
        found = found[(found[:, paths.END] == answer) & (found[:, paths.BODY] != directed << 32)]
        rules = paths.rules_of(self.rules, directed, found)
        confidence = np.append(book.confidence, 0)[rules]
        reasons = repeat_reasons(graph, self.past, entity, directed, answer)
        for best in np.argsort(-confidence, kind="stable")[:_RULE_REASONS]:
            if confidence[best] >= FAINTEST_REASON:
                edges = np.array([*dict.fromkeys(found[best, paths.FIRST_EDGE :].tolist())])
                reasons.append(temporal_rule_reason(graph, book, rules[best], line.events(edges)))
        return reasons


@kernel
def _recall(past: Past, rules: paths.Rules, queries: np.ndarray, reached: sparse.Reached) -> None:
    first, listed, values, slot = reached
    line, left, one = past.timeline, np.empty(_N, np.float32), np.float32(1)
    for q in range(len(queries)):
        asked, directed = queries[q, 0], queries[q, 1]
        sparse.start_query(first, q)
        before = np.float32(-1)
        for edge in latest(past, asked, _SCANNED):
            age = age_of(past, edge)
            if age != before:
                before = age
                fade(age, left)
            along = line.directed[edge]
            body: int = along * 2**32
            is_same = along == directed
            rule = search(rules.body, rules.first[directed], rules.first[directed + 1], body)
            # Without a rule to go by, a repeat is trusted a little and anything else hardly.
            trust = rules.confidence[rule] if rule >= 0 else np.float32(0.01 + 0.1 * is_same)
            row = sparse.row_of(first, listed, values, slot, q, line.target[edge])
            own = values[row]
            for i in range(_N):
                own[_SAME + i] += left[i] * is_same
                own[_ANY + i] += left[i]
                own[_FORETELLING + i] += left[i] * trust
            own[_FRESH_ANY], own[_BEST_RULE] = one / (one + age), max(own[_BEST_RULE], trust)
            if is_same:
                own[_FRESH_SAME], own[_TENURE] = one / (one + age), max(own[_TENURE], age)

        found = paths.recent_paths(past, asked)
        for number, rule in enumerate(paths.rules_of(rules, directed, found)):
            path = found[number]
            if path[paths.FIRST_EDGE] != path[paths.LAST_EDGE]:
                trust = rules.confidence[rule] if rule >= 0 else np.float32(0)
                ages = age_of(past, path[paths.FIRST_EDGE]), age_of(past, path[paths.LAST_EDGE])
                fresh = one / np.sqrt((one + ages[0]) * (one + ages[1]))
                row = sparse.row_of(first, listed, values, slot, q, path[paths.END])
                own = values[row]
                own[_BEST_PATH] = max(own[_BEST_PATH], trust)
                own[_PATHS] += trust
                own[_BEST_FRESH] = max(own[_BEST_FRESH], trust * fresh)
                own[_FRESH_PATHS] += trust * fresh
                own[_SHARED] += fresh
                own[_THEIRS] += fresh * (line.directed[path[paths.LAST_EDGE]] == directed)
