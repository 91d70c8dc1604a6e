"""What a relation's network learns from: a few stored answers, hidden, against hard negatives."""

from typing import NamedTuple

import numpy as np

from kenner.graph.index import Index, answer_range, edge_range, members, search
from kenner.learn.algebra import dot, times
from kenner.methods.ensemble.sources.embedding.vectors import Embedded, Vectors
from kenner.methods.ensemble.sources.sparse import offer
from kenner.support.parallel import in_place, inner

_MOST_HIDDEN, _ANSWERS_A_HIDDEN = 6, 6
_NEGATIVES, _POOL = 24, 192
_TEMPERATURE = 0.85


class Examples(NamedTuple):
    asked: np.ndarray  # (n,)
    candidates: np.ndarray  # (n, k): the hidden answers, then the negatives, then -1
    hidden: np.ndarray  # (n,) how many answers


def draw_examples(
    index: Index,
    vectors: Vectors,
    groups: np.ndarray,
    count: int,
    depth: int,
    rng: np.random.Generator,
) -> Examples:
    """From all the `groups` of a directed relation. Each stored answer is hidden equally often."""
    sizes = index.first_edge[groups + 1] - index.first_edge[groups]
    hidden = np.minimum(_MOST_HIDDEN, -(-sizes // _ANSWERS_A_HIDDEN))
    turns = np.cumsum(sizes / hidden)
    chosen = rng.permutation(
        np.searchsorted(turns, (np.arange(count) + rng.random()) * turns[-1] / count)
    )
    answers = index.target[members(index.first_edge, groups)]
    embedding = vectors.codes, vectors.scale, vectors.relation[index.group_relation[groups[0]]]
    seed = int(rng.integers(2**31))
    candidates = np.full((count, _MOST_HIDDEN + _NEGATIVES), -1, np.int32)
    examples = Examples(index.group_source[groups[chosen]], candidates, np.zeros(count, np.int32))
    scratch = (
        np.empty(_POOL, np.int32),
        np.empty(_NEGATIVES, np.float32),
        np.empty(vectors.codes.shape[1], np.float32),
        np.full(len(vectors.scale), -1, np.int32),
    )
    _draw(index, embedding, groups[chosen], hidden[chosen], answers, depth, seed, scratch, examples)
    return examples


@in_place
def _draw(
    index: Index,
    embedding: Embedded,
    groups: np.ndarray,
    most_hidden: np.ndarray,
    answers: np.ndarray,
    depth: int,
    seed: int,
    scratch: tuple[np.ndarray, ...],
    examples: Examples,
) -> None:
    """Negatives are picked from a pool of nearby and usual entities, by the embedding's score."""
    codes, scale, relation = embedding
    np.random.seed(seed)  # noqa: NPY002 - Numba's own state, one a thread
    (_, candidates, hidden), (pool, best, wanted, seen) = examples, scratch
    for n, group in enumerate(groups):
        asked, directed = index.group_source[group], index.group_relation[group]
        first, last = index.first_edge[group], index.first_edge[group + 1]
        start, seen[asked], pooled = _below(last - first), n, 0
        for i in range(most_hidden[n]):
            place = (start + i * (last - first) // most_hidden[n]) % (last - first)
            answer = index.target[first + place]
            if answer != asked:
                candidates[n, hidden[n]] = answer
                hidden[n] += 1
        for i in range(_POOL):
            negative = _nearby(index, asked, directed, answers, depth, i % 8)
            if seen[negative] != n and search(index.target, first, last, negative) < 0:
                seen[negative], pool[pooled], pooled = n, negative, pooled + 1
        times(codes[asked], relation, wanted)
        for i in range(_NEGATIVES):
            best[i] = -np.inf
        for negative in pool[:pooled]:
            logit = dot(wanted, codes[negative]) * scale[asked] * scale[negative] * _TEMPERATURE
            # Gumbel noise makes the best a sample from the softmax.
            noisy = logit - np.log(-np.log(np.random.random() + 1e-12))  # noqa: NPY002
            if noisy > best[_NEGATIVES - 1]:
                offer(candidates[n][hidden[n] :], best, negative, noisy)


@inner
def _nearby(
    index: Index, asked: int, directed: int, answers: np.ndarray, depth: int, way: int
) -> int:
    if way == 0:
        return _below(len(index.relation_bits))
    if way <= 2:
        return answers[_below(len(answers))]
    if way <= 4:  # an answer of an entity that shares a fact with this one
        first, last = answer_range(index, _sibling(index, asked), directed)
        return index.target[first + _below(last - first)] if last > first else asked
    if way == 5:  # an entity that shares a fact with a known answer
        first, last = answer_range(index, asked, directed)
        return _sibling(index, index.target[first + _below(last - first)])
    for _ in range(2 if way == 6 else 2 + _below(depth - 1)):
        asked = index.target[_any_edge(index, asked)]
    return asked


@inner
def _sibling(index: Index, entity: int) -> int:
    group = index.mirror[_any_edge(index, entity)]
    first, last = index.first_edge[group], index.first_edge[group + 1]
    return index.target[first + _below(last - first)]


@inner
def _any_edge(index: Index, entity: int) -> int:
    first, last = edge_range(index, entity)
    return first + _below(last - first)


@inner
def _below(count: int) -> int:
    return int(np.random.random() * count)  # noqa: NPY002
