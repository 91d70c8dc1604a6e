"""Expansion, attention and pruning for a batch of queries about one time.

A node is a query, an entity and a time. Arrays over nodes or edges run through the whole batch.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from kenner.graph.past import Past
from kenner.learn.neural import tensor_like
from kenner.methods.xerte.sampling import LOOP, sample_edges
from kenner.support.settings import Between, Count, Rate, Share, Width


@dataclass(frozen=True)
class XERTESettings:
    width: Annotated[int, Between(16, 4096)] = 128  # halved by each hop
    hops: Annotated[int, Between(1, 4)] = 3
    sampled: Width = 15  # edges for each node
    kept: Width = 40  # edges for each query and hop
    memory: Rate = 2.0  # in time units: how soon an edge's chance of being sampled fades
    own_share: Share = 0.5  # γ
    epochs: Count = 10
    batch: Count = 128
    rate: Rate = 1e-3
    patience: Count = 3  # epochs without a better validation MRR


class Hop(NamedTuple):
    """The edges that survived one pruning."""

    source: np.ndarray  # nodes
    target: np.ndarray
    edge: np.ndarray  # in the timeline, or LOOP
    share: Tensor  # α
    flow: Tensor  # α times the source's attention


class Subgraph(NamedTuple):
    nodes: np.ndarray  # (n, 3) query, entity, time
    hops: list[Hop]
    reached: np.ndarray  # (m, 2) query, entity
    scores: Tensor  # (m,) the attention on that entity, as a share of its query's


class Network(nn.Module):
    def __init__(self, n_entities: int, n_directed: int, settings: XERTESettings) -> None:
        super().__init__()
        self.settings, width = settings, settings.width
        widths = [width >> hop for hop in range(settings.hops)]
        # The last rows are for entities that no training has met, and for the loop.
        self.static = nn.Embedding(n_entities + 1, width - width // 3, sparse=True)
        self.relation = nn.Embedding(n_directed + 1, width)
        nn.init.normal_(self.static.weight, std=0.02)
        nn.init.normal_(self.relation.weight, std=0.3)
        self.frequency = nn.Parameter(10 ** -torch.linspace(0, 4, width // 3))
        self.phase = nn.Parameter(torch.zeros(width // 3))
        self.join = nn.Linear(width, width)
        # Each is [W1; W2] for one of h, p and q, so that no edge needs a product of its own.
        self.of_node = nn.ModuleList(nn.Linear(w, 2 * w, bias=False) for w in widths)
        self.of_relation = nn.ModuleList(nn.Linear(w, 2 * w, bias=False) for w in widths)
        self.of_question = nn.ModuleList(nn.Linear(2 * w, 2 * w) for w in widths)
        self.onward = nn.ModuleList(nn.Linear(a, b) for a, b in pairwise(widths))

    def forward(self, past: Past, queries: np.ndarray, seed: int = 0) -> Subgraph:
        settings, line, n = self.settings, past.timeline, len(queries)
        nodes = np.column_stack([np.arange(n), queries[:, 0], np.full(n, past.now)])
        states, relations = self._embedded(past, nodes[:, 1:], 0), self.relation.weight
        asked = self._index(np.minimum(queries[:, 1], len(relations) - 1))
        frontier, attention, hops = np.arange(n), states.new_ones(n), []
        for hop in range(settings.hops):
            # Sample earlier edges, and number their far ends after the nodes that there are.
            entities, times = nodes[frontier, 1:].T.copy()
            fork, edge = sample_edges(
                past, entities, times, settings.sampled, settings.memory, seed
            )
            source, is_loop = frontier[fork], edge == LOOP
            ends = np.column_stack([nodes[source, 0], line.target[edge], line.time[edge]])
            ends[is_loop] = nodes[source[is_loop]]
            target = _places(nodes, ends)
            pairs, which = _distinct(ends[target < 0, 1:])
            seen_as = target.copy()  # a row of `table`: new nodes of different queries share one
            seen_as[target < 0] = len(nodes) + which
            table = torch.cat([states, self._embedded(past, pairs, hop)])

            # e = W1 [h_v; p; q] · W2 [h_u; p; q], and α is its softmax over v's edges.
            loop = len(relations) - 1
            directed = np.where(is_loop, loop, np.minimum(line.directed[edge], loop))
            query = self.of_question[hop](torch.cat([states[:n], relations[asked]], 1))
            w1, w2 = self.of_node[hop].weight.chunk(2)  # type: ignore[operator]
            by_relation = self._rows(self.of_relation[hop](relations), directed)
            left, right = (by_relation + self._rows(query, ends[:, 0])).chunk(2, 1)
            left = left + self._rows(self._rows(states, frontier) @ w1.T, fork)
            logits = (left * (right + self._rows(table @ w2.T, seen_as))).sum(1)
            share = self._softmax(logits, fork, len(frontier))
            flow = share * self._rows(attention, fork)

            # Prune, and take in the new nodes that the kept edges reach.
            kept = _strongest(ends[:, 0], flow.detach().float().cpu().numpy(), settings.kept)
            is_new = kept[target[kept] < 0]
            added, which = _distinct(ends[is_new])
            target[is_new], rows = len(nodes) + which, np.empty(len(added), int)
            rows[which] = seen_as[is_new]
            nodes, states = np.vstack([nodes, added]), torch.cat([states, self._rows(table, rows)])
            share, flow = self._rows(share, kept), self._rows(flow, kept)
            hops.append(Hop(source[kept], target[kept], edge[kept], share, flow))
            frontier, which = np.unique(target[kept], return_inverse=True)
            attention = self._sums(flow, which, len(frontier))
            if hop + 1 < settings.hops:
                states = leaky_relu(self.onward[hop](self._gathered(states, hops)))
                relations = self.onward[hop](relations)

        reached, which = _distinct(nodes[frontier, :2])
        scores = self._sums(attention, which, len(reached))
        totals = self._sums(scores, reached[:, 0], n)
        return Subgraph(nodes, hops, reached, scores / self._rows(totals, reached[:, 0]))

    def _embedded(self, past: Past, pairs: np.ndarray, hop: int) -> Tensor:
        """(entity, time) pairs as a static vector and cos(ωt + φ), carried through `hop` layers."""
        rows = np.minimum(pairs[:, 0], len(self.static.weight) - 1)
        entities, entity = np.unique(rows, return_inverse=True)
        times, time = np.unique(pairs[:, 1], return_inverse=True)
        ages = tensor_like((times - past.now) / past.unit, self.phase)
        of_static, of_time = self.join.weight.split([self.static.embedding_dim, len(self.phase)], 1)
        static = self.static(self._index(entities)) @ of_static.T
        timely = torch.cos(ages[:, None] * self.frequency + self.phase) @ of_time.T + self.join.bias
        states = self._rows(static, entity) + self._rows(timely, time)
        for layer in list(self.onward)[:hop]:
            states = leaky_relu(layer(states))
        return states

    def _gathered(self, states: Tensor, hops: list[Hop]) -> Tensor:
        """h_v <- γ h_v + (1 - γ) Σ α h_u, from the frontier back towards the query."""
        for hop in reversed(hops):
            sources, which = np.unique(hop.source, return_inverse=True)
            totals = self._sums(hop.share, which, len(sources)) + 1e-20
            share = hop.share / self._rows(totals, which)
            messages = share[:, None] * self._rows(states, hop.target)
            mean = self._sums(messages, which, len(sources))
            change = (1 - self.settings.own_share) * (mean - self._rows(states, sources))
            states = states.index_add(0, self._index(sources), change)
        return states

    def _softmax(self, logits: Tensor, group: np.ndarray, count: int) -> Tensor:
        top = logits.new_zeros(count).scatter_reduce(
            0, self._index(group), logits.detach(), "amax", include_self=False
        )
        weights = (logits - self._rows(top, group)).clamp_min(-25).exp()
        return weights / self._rows(self._sums(weights, group, count), group)

    def _sums(self, values: Tensor, group: np.ndarray, count: int) -> Tensor:
        return values.new_zeros(count, *values.shape[1:]).index_add(0, self._index(group), values)

    def _rows(self, values: Tensor, rows: np.ndarray) -> Tensor:
        return values.index_select(0, self._index(rows))

    def _index(self, numbers: np.ndarray) -> Tensor:
        return torch.from_numpy(numbers.astype(np.int64)).to(self.phase.device)


def _keys(rows: np.ndarray) -> np.ndarray:
    """One number for each row, in the rows' order. Columns are ranked first, so that it fits."""
    keys = np.zeros(len(rows), np.int64)
    for column in rows.T:
        if len(column) and np.ptp(column) > 2**20:
            column = np.unique(column, return_inverse=True)[1]
        keys = keys * (np.ptp(column) + 1) + (column - column.min()) if len(column) else keys
    return keys


def _distinct(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, and which of them each row is."""
    _, first, which = np.unique(_keys(rows), return_index=True, return_inverse=True)
    return rows[first], which


def _places(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Where each of `rows` stands in `table`, or -1."""
    own, wanted = np.split(_keys(np.vstack([table, rows])), [len(table)])
    order = np.argsort(own)
    found = order[np.minimum(np.searchsorted(own[order], wanted), len(own) - 1)]
    return np.where(own[found] == wanted, found, -1)


def _strongest(query: np.ndarray, flow: np.ndarray, count: int) -> np.ndarray:
    """The places of each query's `count` largest flows. Of equal ones, the first."""
    # Positive floats sort as their bits do.
    order = np.argsort(query << 32 | (2**31 - 1 - flow.view(np.int32)), kind="stable")
    ranks = np.arange(len(order)) - np.searchsorted(query[order], query[order])
    return np.sort(order[ranks < count])
