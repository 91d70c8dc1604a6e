"""The graph as the agent meets it: without the relation that it is learning."""

from dataclasses import dataclass

import numpy as np

from kenner.graph.index import Index, answer_range
from kenner.methods.deeppath.search import shortest_path
from kenner.support.parallel import kernel

Path = list[tuple[int, int]]  # each directed relation, and the entity that it reaches


@dataclass(frozen=True)
class Environment:
    index: Index
    vectors: np.ndarray  # (entities, d) TransE's
    relation_vectors: np.ndarray  # (directed relations, d)
    relation: int
    rng: np.random.Generator

    def states(self, at: np.ndarray, goals: np.ndarray) -> np.ndarray:
        """(n, 2d): where each agent is, and the way to its goal."""
        return np.hstack([self.vectors[at], self.vectors[goals] - self.vectors[at]])

    def move(self, at: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """A random neighbour along each directed relation, or -1 if there is none."""
        return _move(self.index, at, actions, self.relation, self.rng.random(len(at)))

    def teacher_path(self, start: int, goal: int) -> Path:
        """Breadth-first, but through a random entity, so that not only the shortest is taught."""
        via = int(self.rng.choice(self.index.group_source))
        legs = [shortest_path(self.index, *e, self.relation) for e in ((start, via), (via, goal))]
        if not all(map(len, legs)):
            legs = [shortest_path(self.index, start, goal, self.relation)]
        return without_loops(start, list(map(tuple, np.vstack(legs).tolist())))

    def direction(self, body: tuple[int, ...]) -> np.ndarray:
        """The sum of a path's relation vectors, at unit length."""
        total = self.relation_vectors[list(body)].sum(axis=0)
        return np.asarray(total / (np.linalg.norm(total) + 1e-9))


def without_loops(start: int, path: Path) -> Path:
    kept: Path = []
    for directed, entity in path:
        visited = [start, *(earlier for _, earlier in kept)]
        kept = kept[: visited.index(entity)] if entity in visited else [*kept, (directed, entity)]
    return kept


@kernel
def _move(
    index: Index, at: np.ndarray, actions: np.ndarray, hidden: int, darts: np.ndarray
) -> np.ndarray:
    reached = np.full(len(at), -1, np.int64)
    for agent in range(len(at)):
        first, last = answer_range(index, at[agent], actions[agent])
        if last > first and actions[agent] // 2 != hidden:
            reached[agent] = index.target[first + int(darts[agent] * (last - first))]
    return reached
