"""Batches of edges in runs that share a directed relation, with their negatives."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kenner.graph.facts import both_ways
from kenner.graph.graph import Graph
from kenner.graph.index import group_by
from kenner.methods.embedding.settings import Training
from kenner.support.parallel import slices

_DOMAIN_RATE = 0.001  # λ of Xie et al.
_FEW_ANSWERS = 3  # a query with no more is never subsampled


class Runs(NamedTuple):
    directed: np.ndarray  # (g,)
    asked: np.ndarray  # (g, s)
    answer: np.ndarray  # (g, s)
    real: np.ndarray  # (g, s) bool: False where a relation's last run is filled up

    @property
    def queries(self) -> np.ndarray:
        """(g * s, 2)"""
        return np.column_stack([self.asked.ravel(), np.repeat(self.directed, self.asked.shape[1])])

    def select(self, runs: np.ndarray | slice) -> "Runs":
        return Runs(*(part[runs] for part in self))


class Batch(NamedTuple):
    runs: Runs
    negatives: np.ndarray  # (samples, k): each is shared by as many runs in a row
    log_count: np.ndarray  # in the same shape: how often each was expected to be drawn


class Sampler:
    def __init__(self, graph: Graph, settings: Training, run: int, own_negatives: bool) -> None:
        self.index, self.settings, self.run = graph.index, settings, min(run, settings.batch)
        self.own_negatives = own_negatives or settings.sampling == "domain"
        self.edges = both_ways(graph.facts)
        index = self.index
        self._frequency = index.degrees / len(self.edges)
        # A directed relation's domain is the entities that answer it: those that have its inverse.
        self._first, order = group_by(index.group_relation ^ 1, index.n_directed)
        self._domains, self._size = index.group_source[order], np.diff(self._first)
        pairs = self._size * self._size[np.arange(index.n_directed) ^ 1].astype(float)
        facts = np.maximum(np.bincount(index.edge_relation, minlength=index.n_directed), 1)
        self._from_domain = np.minimum(_DOMAIN_RATE * pairs / facts, 0.5)

    def epoch(self, rng: np.random.Generator) -> tuple[int, Iterator[Batch]]:
        """How many batches a pass over the facts has, and those batches."""
        edges = self._asked_once(rng) if self.settings.bernoulli else self.edges
        if self.settings.subsampling:
            answers = self.index.answer_counts(edges[:, :2])
            edges = edges[rng.random(len(edges)) < np.sqrt(_FEW_ANSWERS / answers)]
        runs = self.runs(edges, rng)
        order = rng.permutation(len(runs.directed))
        parts = slices(len(order), self.settings.batch // self.run)
        return len(parts), (self.batch(runs.select(order[part]), rng) for part in parts)

    def runs(self, edges: np.ndarray, rng: np.random.Generator) -> Runs:
        """All of `edges` in random order, sorted by directed relation."""
        edges = edges[rng.permutation(len(edges))]
        first, order = group_by(edges[:, 1], self.index.n_directed)
        sizes = np.diff(first)
        counts = -(-sizes // self.run)
        directed = np.repeat(np.arange(len(sizes)), counts)
        nth = np.arange(len(directed)) - np.repeat(np.cumsum(counts) - counts, counts)
        place = nth[:, None] * self.run + np.arange(self.run)  # (runs, s) among its edges
        chosen = edges[order[first[directed, None] + place % sizes[directed, None]]]
        return Runs(directed, chosen[..., 0], chosen[..., 2], place < sizes[directed, None])

    def batch(self, runs: Runs, rng: np.random.Generator) -> Batch:
        n_entities, k = self.index.n_entities, self.settings.negatives
        g = len(runs.directed)
        rows = g if self.own_negatives else math.gcd(g, self.settings.samples)
        if n_entities <= k or self.settings.loss == "one-to-all":
            everyone = np.tile(np.arange(n_entities), (rows, 1))
            return Batch(runs, everyone, np.zeros(everyone.shape))
        negatives = rng.integers(n_entities, size=(rows, k))
        chance = np.full(negatives.shape, 1 / n_entities)
        if self.settings.sampling == "mixed":
            negatives[:, : k // 2] = rng.choice(self.index.target, (rows, k // 2))
            chance += k // 2 / k * (self._frequency[negatives] - chance)
        elif self.settings.sampling == "domain":
            # Left uncorrected: the point is that plausible answers are pushed down harder.
            directed, shape = runs.directed[:, None], negatives.shape
            places = self._first[directed] + rng.integers(self._size[directed], size=shape)
            from_domain = rng.random(shape) < self._from_domain[directed]
            negatives = np.where(from_domain, self._domains[places], negatives)
        return Batch(runs, negatives, np.log(k * chance))

    def _asked_once(self, rng: np.random.Generator) -> np.ndarray:
        """Each fact asked for its head with the chance tph / (tph + hpt), else for its tail."""
        forward, backward = np.split(self.edges, 2)
        tails, heads = self._size[forward[:, 1]], self._size[backward[:, 1]]
        for_head = rng.random(len(forward)) < tails / (tails + heads)
        return np.where(for_head[:, None], backward, forward)
