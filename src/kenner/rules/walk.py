"""Following rule bodies through the graph, along paths that visit no entity twice.

Each hop keeps a bounded sample of its paths, so a hub costs no more than any other entity.
"""

from typing import NamedTuple

import numpy as np

from kenner.graph.index import Index, answer_range, group_of, spread
from kenner.rules.book import LONGEST, Trie
from kenner.support.parallel import inner, kernel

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


@kernel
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


@kernel
def count_predictions(
    index: Index, trie: Trie, directed: int, entities: np.ndarray, n_rules: int
) -> np.ndarray:
    """(2, rules): how many distinct answers each rule predicts for `entities`: stored, and all."""
    counts = np.zeros((2, n_rules), np.int64)
    paths = new_paths()
    answer_of = np.full(len(index.relation_bits), -1, np.int32)
    seen_in = np.zeros(len(index.relation_bits), np.int32)
    visit = 0
    last_node = trie.first_node[directed + 1]
    for asked in entities:
        first, last = answer_range(index, asked, directed)
        for edge in range(first, last):
            answer_of[index.target[edge]] = asked
        start_at(paths, asked)
        node = next_rule(index, trie, paths, trie.first_node[directed], last_node)
        while node < last_node:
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
            node = next_rule(index, trie, paths, node + 1, last_node)
    return counts


@kernel
def ground(index: Index, trie: Trie, asked: int, directed: int, answer: int) -> np.ndarray:
    """(n, 2 + LONGEST): each rule that reaches `answer`, then the entities along one path."""
    paths = new_paths()
    start_at(paths, asked)
    first_node, last_node = trie.first_node[directed], trie.first_node[directed + 1]
    found = np.full((last_node - first_node, 2 + LONGEST), -1, np.int32)
    count = 0
    node = next_rule(index, trie, paths, first_node, last_node)
    while node < last_node:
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
        node = next_rule(index, trie, paths, node + 1, last_node)
    return found[:count]
