"""The predictor: score(e) = Σ over rules of weight × Σ over the rule's paths to e of φ(path)."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from kenner.graph.index import Index
from kenner.learn.linear import minimise
from kenner.learn.losses import RankingExamples
from kenner.rules.book import Trie
from kenner.rules.walk import WIDEST, Paths, new_paths, next_rule, start_at
from kenner.support.parallel import kernel

_ITERATIONS = 30


class Rotations(NamedTuple):
    """RotatE's part in φ = σ(δ - distance). With no dimensions, φ = 1."""

    entity: np.ndarray  # (entities, 2d) real parts, then imaginary parts
    rule: np.ndarray  # (rules, 2d) the rotation along each body
    delta: float


def groundings(
    index: Index, trie: Trie, entities: np.ndarray, directed: int, rotations: Rotations
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The sums of φ, a row for each query and each entity that it reaches.

    Returns (rows, 2) query and entity, then each entry's row, rule and value. A query's
    first row is empty and has entity -1: it stands for all the entities that are not reached.
    """
    return _groundings(index, trie, new_paths(), entities, directed, rotations)


@kernel
def _groundings(
    index: Index,
    trie: Trie,
    paths: Paths,
    entities: np.ndarray,
    directed: int,
    rotations: Rotations,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    half = rotations.entity.shape[1] // 2
    row_of = np.full(len(index.relation_bits), -1, np.int64)
    entry_of = np.full(len(index.relation_bits), -1, np.int64)
    pairs, entries = np.empty((4 * WIDEST, 2), np.int32), np.empty((4 * WIDEST, 2), np.int32)
    values, turned = np.empty(4 * WIDEST, np.float32), np.empty((2, half), np.float32)
    n_rows = n_entries = 0
    last_node = trie.first_node[directed + 1]
    for q, asked in enumerate(entities):
        first_row = n_rows
        pairs[n_rows, 0], pairs[n_rows, 1] = q, -1
        n_rows += 1
        start_at(paths, asked)
        node = next_rule(index, trie, paths, trie.first_node[directed], last_node)
        while True:
            if n_rows + WIDEST + 1 >= len(pairs):
                pairs = np.concatenate((pairs, pairs))
            if n_entries + WIDEST >= len(values):
                entries = np.concatenate((entries, entries))
                values = np.concatenate((values, values))
            if node >= last_node:
                break
            rule, depth, first_entry = trie.rule[node], trie.depth[node], n_entries
            for path in range(paths.size[depth]):
                entity = paths.end[depth, path]
                if row_of[entity] < first_row:
                    row_of[entity], pairs[n_rows, 0], pairs[n_rows, 1] = n_rows, q, entity
                    n_rows += 1
                if entry_of[entity] < first_entry:
                    entry_of[entity], values[n_entries] = n_entries, 0
                    entries[n_entries, 0], entries[n_entries, 1] = row_of[entity], rule
                    n_entries += 1
                values[entry_of[entity]] += 1
            if half:
                start, turn = rotations.entity[asked], rotations.rule[rule]
                for i in range(half):
                    j = np.uint32(half + i)
                    turned[0, i] = start[i] * turn[i] - start[j] * turn[j]
                    turned[1, i] = start[i] * turn[j] + start[j] * turn[i]
                for entry in range(first_entry, n_entries):
                    end, distance = pairs[entries[entry, 0], 1], np.float32(0)
                    for i in range(half):
                        x = turned[0, i] - rotations.entity[end, i]
                        y = turned[1, i] - rotations.entity[end, np.uint32(half + i)]
                        distance += np.sqrt(x * x + y * y)
                    values[entry] /= 1 + np.exp(distance - rotations.delta)
            node = next_rule(index, trie, paths, node + 1, last_node)
    return pairs[:n_rows], entries[:n_entries, 0], entries[:n_entries, 1], values[:n_entries]


class Examples:
    """Stored queries of one directed relation, with what some rules say of their candidates.

    A path visits no entity twice, so none reaches an answer through the fact that it predicts.
    """

    def __init__(
        self, index: Index, trie: Trie, n_rules: int, queries: np.ndarray, rotations: Rotations
    ) -> None:
        asked, directed = queries[:, 0].copy(), int(queries[0, 1])
        pairs, rows, rules, values = groundings(index, trie, asked, directed, rotations)
        self.paths = sparse.csr_array((values, (rows, rules)), (len(pairs), n_rules))
        self.query, rest = pairs[:, 0], pairs[:, 1] < 0
        self.hit = index.holds(np.column_stack([queries[self.query], pairs[:, 1]]))
        self.reached = ~rest
        unreached = np.maximum(index.n_entities - np.bincount(self.query, self.reached), 1)
        missed = index.answer_counts(queries) - np.bincount(self.query, self.hit)
        wanted = np.where(rest, missed[self.query], self.hit).astype(np.float32)
        offset = np.where(rest, np.log(unreached)[self.query], 0)
        self.ranking = RankingExamples(
            np.empty((len(pairs), 0)), offset, rest, wanted, rest, 0 * offset
        )

    def fit_weights(self, decay: float) -> np.ndarray:
        """(rules,) that make each answer likely in a softmax against its query's rivals."""
        paths, first = self.paths, self.ranking.first
        # The optimiser converges sooner if a unit of each weight moves the scores about as much.
        scale = (paths.power(2).sum(axis=0) + decay) ** -0.5

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            weights = point * scale
            scores = (paths @ weights.astype(np.float32)).astype(float)
            scores -= np.repeat(np.maximum.reduceat(scores, first[:-1]), np.diff(first))
            total, gradient, _ = self.ranking.loss(scores)
            penalty = decay * weights @ weights / 2
            return total + penalty, (gradient @ paths + decay * weights) * scale

        return np.asarray(scale * minimise(objective, 0 * scale, _ITERATIONS))

    def merits(self, weights: np.ndarray, log_prior: np.ndarray, kept: int) -> np.ndarray:
        """(rules,) the E-step: for how many queries a rule has one of the `kept` highest H.

        H is its contribution to the true answers, less its mean contribution, plus the prior.
        """
        query, n = self.query, len(self.query)
        hits, reached = (np.bincount(query, part)[query] for part in (self.hit, self.reached))
        lead = self.hit / np.maximum(hits, 1) - self.reached / np.maximum(reached, 1)
        by_query = sparse.csr_array((lead * (hits > 0), (query, np.arange(n))))
        gain = (by_query @ self.paths).toarray() * weights  # (queries, rules)
        best = np.argsort(-(gain + log_prior), axis=1, kind="stable")[:, :kept]
        return np.bincount(best[np.take_along_axis(gain, best, 1) > 0], minlength=len(weights))
