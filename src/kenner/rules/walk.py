"""Following rule bodies through the graph, along paths that visit no entity twice.

Each hop keeps a bounded sample of its paths, so a hub costs no more than any other entity.
"""

from typing import NamedTuple

import numpy as np

from kenner.graph.index import Index, answer_range, group_of, spread
from kenner.rules.book import LONGEST, Trie
from kenner.support.parallel import in_place, inner

# By depth: how many paths a hop may make, and how many of them are walked further.
_MADE = np.array([1, 2048, 1024, 256, 192, 128, 128])
_CONTINUED = np.array([1, 192, 64, 48, 32, 32, 0])
WIDEST = int(_MADE.max())


class Paths(NamedTuple):
    """Level d holds paths of d hops, each as its end and the path one hop shorter."""

    size: np.ndarray  # (levels,)
    end: np.ndarray  # (levels, WIDEST)
    parent: np.ndarray  # (levels, WIDEST)
    chance: np.ndarray  # (levels, WIDEST) that a random walk along the body takes this path
    groups: np.ndarray  # (2, WIDEST) scratch


def new_paths() -> Paths:
    shape = (LONGEST + 1, WIDEST)
    return Paths(
        np.zeros(LONGEST + 1, np.int32),
        np.empty(shape, np.int32),
        np.empty(shape, np.int32),
        np.empty(shape, np.float32),
        np.empty((2, WIDEST), np.int32),
    )


@inner
def start_at(paths: Paths, entity: int) -> None:
    paths.size[0], paths.end[0, 0], paths.chance[0, 0] = 1, entity, 1.0


@inner
def next_rule(index: Index, trie: Trie, paths: Paths, node: int, last_node: int) -> int:
    """Walk on from `node` to the next node whose rule has paths; `last_node` if there is none."""
    size, end, parent, chance, groups = paths
    first_edge, target, relation_bits = index.first_edge, index.target, index.relation_bits
    while node < last_node:
        depth, directed = trie.depth[node], trie.directed[node]
        below = depth - 1
        continued = min(size[below], _CONTINUED[below])
        forks, edges = 0, 0
        for i in range(continued):
            path = spread(i, continued, size[below], 0)
            entity = end[below, path]
            if (relation_bits[entity] >> (directed & 63)) & 1:
                group = group_of(index, entity, directed)
                if group >= 0:
                    groups[0, forks], groups[1, forks] = path, group
                    edges += first_edge[group + 1] - first_edge[group]
                    forks += 1

        made = 0
        for fork in range(forks):
            path, group = groups[0, fork], groups[1, fork]
            first = first_edge[group]
            taken = fan_out = first_edge[group + 1] - first
            if edges > _MADE[depth] - made:
                taken = min(fan_out, (_MADE[depth] - made) // (forks - fork))
            edges -= fan_out
            share = chance[below, path] / fan_out
            for i in range(taken):
                entity = target[first + spread(i, taken, fan_out, end[0, 0])]
                level, earlier = below, path
                while level > 0 and end[level, earlier] != entity:
                    level, earlier = level - 1, parent[level, earlier]
                if end[level, earlier] != entity:
                    end[depth, made], parent[depth, made], chance[depth, made] = entity, path, share
                    made += 1
        size[depth] = made

        if made == 0:
            node = trie.after[node]
        elif trie.rule[node] >= 0:
            break
        else:
            node += 1
    return node


def count_predictions(
    index: Index, trie: Trie, directed: int, entities: np.ndarray, n_rules: int
) -> np.ndarray:
    """(2, rules): how many distinct answers each rule predicts for `entities`: stored, and all."""
    counts, marks = np.zeros((2, n_rules), np.int64), np.full((2, index.n_entities), -1, np.int32)
    _count(index, trie, new_paths(), directed, entities, marks, counts)
    return counts


@in_place
def _count(
    index: Index,
    trie: Trie,
    paths: Paths,
    directed: int,
    entities: np.ndarray,
    marks: np.ndarray,
    counts: np.ndarray,
) -> None:
    answer_of, seen_in = marks[0], marks[1]
    visit = 0
    last_node = trie.first_node[directed + 1]
    for asked in entities:
        first, last = answer_range(index, asked, directed)
        for edge in range(first, last):
            answer_of[index.target[edge]] = asked
        start_at(paths, asked)
        node = trie.first_node[directed]
        while True:
            node = next_rule(index, trie, paths, node, last_node)
            if node >= last_node:
                break
            rule, depth = trie.rule[node], trie.depth[node]
            visit += 1
            stored, predicted = 0, 0
            for entity in paths.end[depth, : paths.size[depth]]:
                new = seen_in[entity] != visit
                seen_in[entity] = visit
                stored += new & (answer_of[entity] == asked)
                predicted += new
            counts[0, rule] += stored
            counts[1, rule] += predicted
            node += 1


def ground(index: Index, trie: Trie, asked: int, directed: int, answer: int) -> np.ndarray:
    """(n, 2 + LONGEST): each rule that reaches `answer`, then the entities along one path."""
    first_node, last_node = trie.first_node[directed : directed + 2].tolist()
    found = np.full((last_node - first_node, 2 + LONGEST), -1, np.int32)
    return found[: _ground(index, trie, new_paths(), int(asked), first_node, int(answer), found)]


@in_place
def _ground(
    index: Index, trie: Trie, paths: Paths, asked: int, node: int, answer: int, found: np.ndarray
) -> int:
    """`found` has a row for each of the head's nodes. Returns how many were filled."""
    start_at(paths, asked)
    count, last_node = 0, node + len(found)
    while True:
        node = next_rule(index, trie, paths, node, last_node)
        if node >= last_node:
            break
        depth, best = trie.depth[node], -1
        for path in range(paths.size[depth]):
            likelier = best < 0 or paths.chance[depth, path] > paths.chance[depth, best]
            if paths.end[depth, path] == answer and likelier:
                best = path
        if best >= 0:
            found[count, 0] = trie.rule[node]
            for level in range(depth, -1, -1):
                found[count, 1 + level] = paths.end[level, best]
                best = paths.parent[level, best]
            count += 1
        node += 1
    return count
