"""How true each edge is, as sparse rows that are computed only when a search needs them."""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import expit

from kenner.core.beliefs import Beliefs
from kenner.core.contract import HasLogits, capable
from kenner.core.rows import best_first, best_open_answers, edges_of
from kenner.graph.cooccurrence import Cooccurrence
from kenner.graph.facts import as_facts, pair_keys
from kenner.graph.index import Index, answer_range, edge_range
from kenner.learn.linear import fit_weights
from kenner.learn.losses import MOST_LIKELY, logistic_loss
from kenner.support.caching import cached_property
from kenner.support.parallel import kernel, slices
from kenner.support.sizes import batch_size

_FULL, _CHEAP = 4, 100  # of an edge's bindings, how many get the whole model, and the embedding
_KEPT_FULL, _FAINTEST_CHEAP = 4000, 2e-5  # answers in a full row; probability in a cheap one
_ASSESSED = 4  # first answers by which a full row is scaled to the probabilities of `score`
_CALIBRATION_QUERIES, _CALIBRATION_ANSWERS = 160, 100
_CACHED_ENTRIES = 30_000_000

Row = tuple[np.ndarray, np.ndarray]  # entities in rising order, and their float32 truths


class Rows(NamedTuple):
    """Row i is target[first[i] : first[i + 1]], in rising order."""

    first: np.ndarray  # (rows + 1,) int64
    target: np.ndarray  # int32
    truth: np.ndarray  # float32, above 0; 1 only for a stored edge


class Edges(Protocol):
    def rows(self, entities: np.ndarray, directed: int, strength: np.ndarray) -> Rows:
        """For distinct entities. `strength` says how much each one's row matters."""


@dataclass(frozen=True)
class Stored:
    index: Index

    def rows(self, entities: np.ndarray, directed: int, strength: np.ndarray) -> Rows:
        first, target = _stored_rows(self.index, entities, directed)
        return Rows(first, target, np.ones(len(target), np.float32))


@dataclass(frozen=True)
class Without:
    """Edges less some facts, so that a search finds its way round those."""

    edges: Edges
    excluded: np.ndarray  # (n, 3) edges, in both directions

    def rows(self, entities: np.ndarray, directed: int, strength: np.ndarray) -> Rows:
        rows = self.edges.rows(entities, directed, strength)
        own = self.excluded[
            (self.excluded[:, 1] == directed) & np.isin(self.excluded[:, 0], entities)
        ]
        if not len(own):
            return rows
        sources = np.repeat(entities, np.diff(rows.first))
        kept = ~np.isin(pair_keys(sources, rows.target), pair_keys(own[:, 0], own[:, 2]))
        first = np.append(0, kept.cumsum())[rows.first]
        return Rows(first, rows.target[kept], rows.truth[kept])


class Likely:
    """Stored edges for every binding, and predicted ones for those that promise the most."""

    def __init__(self, beliefs: Beliefs, stored: Stored) -> None:
        self.beliefs, self.method, self.stored = beliefs, beliefs.method, stored
        self._logits = capable(self.method, HasLogits).logits
        self._cooccurrence = Cooccurrence.of(stored.index)
        self._cache: OrderedDict[tuple[bool, int, int], Row] = OrderedDict()
        self._entries, self._turn = 0, Lock()

    def rows(self, entities: np.ndarray, directed: int, strength: np.ndarray) -> Rows:
        promise = strength * np.minimum(self.expected(entities, directed), 1)
        chosen = best_first(promise, _FULL + _CHEAP)
        queries = np.column_stack([entities[chosen], np.full(len(chosen), directed)]).astype(
            np.int32
        )
        predicted = self.full_rows(queries[:_FULL]) + self._cached(False, queries[_FULL:])
        return _with_rows(self.stored.rows(entities, directed, strength), chosen, predicted)

    def full_rows(self, queries: np.ndarray) -> list[Row]:
        return self._cached(True, queries)

    def expected(self, entities: np.ndarray, directed: int) -> np.ndarray:
        """About how many answers each query lacks, judging only by the entity's other edges."""
        (missing,) = self.beliefs.missing_shares(np.array([directed // 2]))
        cooccurrence, share = self._cooccurrence, missing / (1 + missing)
        known = self.stored.index.answer_counts(
            np.column_stack([entities, np.full(len(entities), directed)])
        )
        given = cooccurrence.given[[directed]].toarray()[0]
        # An entity whose other relations nearly always come with this one has most likely lost it.
        usual = (cooccurrence.having[entities] * given).max(axis=1).toarray().clip(1e-3, 0.999)
        lost = usual * share / (usual * share + 1 - usual)
        return np.asarray(np.where(known > 0, missing * known * max(given[directed], 0.01), lost))

    def _cached(self, full: bool, queries: np.ndarray) -> list[Row]:
        keys = [(full, entity, directed) for entity, directed in queries.tolist()]
        with self._turn:
            found = {key: self._cache[key] for key in keys if key in self._cache}
        new = [key for key in dict.fromkeys(keys) if key not in found]
        compute: Callable[[np.ndarray], list[Row]] = self._full if full else self._cheap
        for part in slices(len(new), batch_size(self.stored.index.n_entities)):
            rows = compute(np.array(new[part], np.int32)[:, 1:].copy())
            found.update(zip(new[part], rows, strict=True))
        with self._turn:
            for key, row in found.items():
                self._entries += len(row[0]) * (key not in self._cache)
                self._cache[key] = row
                self._cache.move_to_end(key)
            while self._entries > _CACHED_ENTRIES:
                self._entries -= len(self._cache.popitem(last=False)[1][0])
        return [found[key] for key in keys]

    def _full(self, queries: np.ndarray) -> list[Row]:
        """Shares assume that a query lacks an answer. Its best few say how likely that is."""
        method = self.method
        table = method.rank(queries, None)
        answers = [
            best_open_answers(method.graph, *own, _KEPT_FULL)
            for own in zip(queries, table, strict=True)
        ]
        firsts = [
            [*q, answer]
            for q, own in zip(queries, answers, strict=True)
            for answer in own[:_ASSESSED]
        ]
        facts = as_facts(np.array(firsts, np.int32).reshape(-1, 3))
        assessed = iter(self.beliefs.alone(facts, method.assess(facts).log_odds))
        rows = []
        for query, scores, own in zip(queries, table, answers, strict=True):
            chances = method.answer_shares(query, scores, own)
            exact = np.array([next(assessed) for _ in own[:_ASSESSED]])
            chances = chances * exact.sum() / (chances[:_ASSESSED].sum() + 1e-30)
            chances[:_ASSESSED] = exact
            if np.isnan(chances).any():  # an uncalibrated model still gives an order
                shares = np.exp(scores[own] - scores[own[0]])
                chances = shares / shares.sum() * self.expected(query[:1], query[1])[0]
            order = np.argsort(own)
            rows.append(self._row(query, own[order], chances[order]))
        return rows

    def _cheap(self, queries: np.ndarray) -> list[Row]:
        slope, *weights = self._cheap_weights
        rows = []
        for query, log_shares, columns in zip(queries, *self._embedded(queries), strict=True):
            shift = columns @ weights
            kept = np.flatnonzero(log_shares > (np.log(_FAINTEST_CHEAP) - shift) / slope)
            rows.append(self._row(query, kept, expit(slope * log_shares[kept] + shift)))
        return rows

    def _embedded(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(q, entities) log shares among the open entities, and (q, 5) hints that a query lacks
        an answer."""
        table, settled = self._logits(queries), self.method.graph.settled(queries)
        stored = [
            np.logaddexp.reduce(row[own], initial=-1e30)
            for row, own in zip(table, settled, strict=True)
        ]
        self.method.graph.demote_self(queries, table)
        np.putmask(table, settled, -1e30)
        top = table.max(axis=1, keepdims=True)
        table -= top
        total = np.log(np.exp(np.maximum(table, -60)).sum(axis=1, keepdims=True))
        table -= total
        left = -np.logaddexp(0, stored - (top + total)[:, 0])  # what the stored answers leave
        expected = np.empty(len(queries))
        for directed in np.unique(queries[:, 1]).tolist():
            own = queries[:, 1] == directed
            expected[own] = self.expected(queries[own, 0], directed)
        hints = [
            np.log(expected),
            left.clip(min=-15),
            -total[:, 0],
            settled.any(axis=1),
            np.ones(len(left)),
        ]
        return table, np.column_stack(hints)

    @cached_property
    def _cheap_weights(self) -> np.ndarray:
        """A logistic regression of the whole model's probabilities on the embedding's shares."""
        index, rng = self.stored.index, np.random.default_rng(0)
        queries = rng.choice(index.queries, _CALIBRATION_QUERIES)
        # Half of them move to an entity that stands in the same place elsewhere, and may lack it.
        for query in queries[::2]:
            edge = rng.integers(*edge_range(index, query[0]))
            query[0] = rng.choice(index.answers(index.target[edge], index.edge_relation[edge] ^ 1))
        columns, chances = [], []
        for part in slices(len(queries), batch_size(index.n_entities)):
            cheap = zip(*self._embedded(queries[part]), strict=True)
            for (answers, truths), (log_shares, hints) in zip(
                self._full(queries[part]), cheap, strict=True
            ):
                best = best_first(
                    np.where(log_shares > -60, log_shares, -np.inf), _CALIBRATION_ANSWERS
                )
                columns.append(np.column_stack([log_shares[best], np.tile(hints, (len(best), 1))]))
                whole = np.zeros(len(log_shares))
                whole[answers] = truths
                chances.append(whole[best])
        wanted, prior = np.concatenate(chances), np.array([1.0, 1, 0, 0, 0, 0])
        lowest = [0.3, 0.0, 0.0, None, None, None]
        return fit_weights(
            np.vstack(columns), lambda z: logistic_loss(z, wanted), prior, 0.1, lowest
        )

    def _row(self, query: np.ndarray, answers: np.ndarray, chances: np.ndarray) -> Row:
        """Predicted answers in rising order, joined by the stored ones."""
        allowed = ~self.method.graph.checker.forbids(as_facts(edges_of(query, answers)))
        known, answers, chances = (
            self.stored.index.answers(*query),
            answers[allowed],
            chances[allowed],
        )
        places = np.searchsorted(answers, known)
        truths = np.insert(np.clip(chances, 1e-12, MOST_LIKELY), places, 1).astype(np.float32)
        return np.insert(answers, places, known).astype(np.int32), truths


def _with_rows(rows: Rows, places: np.ndarray, replacements: list[Row]) -> Rows:
    sizes, targets, truths, start = np.diff(rows.first), [], [], 0
    for number in np.argsort(places).tolist():
        place, (target, truth) = places[number], replacements[number]
        targets += [rows.target[start : rows.first[place]], target]
        truths += [rows.truth[start : rows.first[place]], truth]
        sizes[place], start = len(target), rows.first[place + 1]
    return Rows(
        np.concatenate([[0], np.cumsum(sizes)]),
        np.concatenate([*targets, rows.target[start:]]),
        np.concatenate([*truths, rows.truth[start:]]),
    )


@kernel
def _stored_rows(
    index: Index, entities: np.ndarray, directed: int
) -> tuple[np.ndarray, np.ndarray]:
    first, starts = np.zeros(len(entities) + 1, np.int64), np.empty(len(entities), np.int64)
    for i, entity in enumerate(entities):
        starts[i], last = answer_range(index, entity, directed)
        first[i + 1] = first[i] + last - starts[i]
    target = np.empty(first[-1], np.int32)
    for i in range(len(entities)):
        for k in range(first[i + 1] - first[i]):
            target[first[i] + k] = index.target[starts[i] + k]
    return first, target
