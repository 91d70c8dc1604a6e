"""What DeepPath and RNNLogic share: rules with learned weights, which are also their reasons."""

from dataclasses import replace

import numpy as np

from kenner.graph.index import Index
from kenner.graph.wording import Reason
from kenner.io.schema import Array, As
from kenner.methods.published import Published
from kenner.rules.book import RULES, RuleBook, Trie
from kenner.rules.mining import count_rules
from kenner.rules.reasons import rule_reason
from kenner.rules.walk import ground
from kenner.support.caching import cached_property

_REASONS = 3
_ENTITIES_COUNTED = 300  # for a rule's confidence, which is shown but plays no part in a score


class WeightedRules(Published):
    stored = Published.stored | {
        "": As("rules", RULES),
        "rules.weight": As("weights", Array(np.float32, ("rules",))),
    }
    rules: RuleBook
    weights: np.ndarray

    def adopt(self, books: list[RuleBook], weights: list[np.ndarray]) -> None:
        """A book and its weights for each directed relation, in their order."""
        none = RuleBook.uncounted(0, np.empty(0, np.int32))
        self.rules = RuleBook.joined([none, *(_counted(self.graph.index, b) for b in books)])
        self.weights = np.concatenate([np.empty(0), *weights]).astype(np.float32)

    @cached_property
    def trie(self) -> Trie:
        return self.rules.trie(2 * len(self.graph.relations))

    def reasons(self, edge: np.ndarray) -> list[Reason]:
        found = ground(self.graph.index, self.trie, *edge.tolist())
        found = found[np.argsort(-self.weights[found[:, 0]], kind="stable")]
        reasons = []
        for rule, *visited in found[self.weights[found[:, 0]] > 0][:_REASONS].tolist():
            reason = rule_reason(self.graph, self.rules, rule, visited)
            text = f"{reason.text} Its weight is {self.weights[rule]:.2f}."
            reasons.append(replace(reason, text=text))
        return reasons or [Reason("unsupported", "No path that speaks for this was found.")]

    def source_shares(self, edges: np.ndarray) -> list[dict[str, float]]:
        return [{} for _ in edges]


def _counted(index: Index, book: RuleBook) -> RuleBook:
    entities = index.group_source[np.isin(index.group_relation, book.head[:1])]
    return count_rules(index, book, entities[:: len(entities) // _ENTITIES_COUNTED + 1].copy())
