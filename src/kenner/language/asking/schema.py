"""What a graph's relations mean to an encoder, and which of them can follow one another."""

import numpy as np
from scipy import sparse

from kenner.encoders.text import Encoder, unit_vectors
from kenner.graph.cooccurrence import Cooccurrence
from kenner.graph.facts import forward_edges
from kenner.graph.graph import Graph
from kenner.graph.index import Index, group_by
from kenner.language.asking.walks import HOPS, as_paths
from kenner.language.verbalising.phrases import phrase_of, plain_name, relation_name
from kenner.language.verbalising.selection import written
from kenner.support.errors import UnsupportedError

MOST_RELATIONS = 2000
FAINTEST = 0.003  # a directed relation that so few entities of a kind have is not theirs
_SYMMETRIC = 0.95  # the share of a relation's facts that must hold both ways
_EXAMPLES = 8  # entities by whose names a directed relation's ends are known
_LOST, _UNSEEN = 0.5, 0.05  # for a usual relation that an entity lacks; for an entity with none


class Schema:
    def __init__(self, graph: Graph, index: Index, encoder: Encoder) -> None:
        if len(graph.relations) > MOST_RELATIONS:
            raise UnsupportedError(
                f"questions in words work with up to {MOST_RELATIONS:,} relations, and the graph "
                f"has {len(graph.relations):,}. Use `kenner query`."
            )
        self.index, self.degrees = index, index.degrees
        names = [relation_name(graph.relations, r) for r in range(len(graph.relations))]
        self.phrases = [phrase_of(name) for name in names]
        wordings = [(plain_name(n), p.words) for n, p in zip(names, self.phrases, strict=True)]
        self.words = {word for pair in wordings for word in " ".join(pair).lower().split()}
        # (relations, 2, width): as the graph spells it, and as a sentence would.
        self.names = encoder.vectors([w for pair in wordings for w in pair]).reshape(
            len(names), 2, -1
        )
        cooccurrence = Cooccurrence.of(index)
        self._given = cooccurrence.given.toarray()
        np.fill_diagonal(self._given, 1)
        self.is_symmetric = _symmetric_relations(graph, index)
        # (directed, 2, width): the type of the entities that each leads to, and their mean name.
        arriving = cooccurrence.having.T.tocsr()[np.arange(index.n_directed) ^ 1]
        self.kinds = np.stack(
            [_type_vectors(graph, arriving, encoder), self._example_vectors(graph, encoder)], axis=1
        )

    def opening(self, entity: int) -> np.ndarray:
        """(directed,): how well each suits the entity; 1 if the entity has it."""
        index = self.index
        own = index.group_relation[index.first_group[entity] : index.first_group[entity + 1]]
        if not len(own):
            return np.full(index.n_directed, _UNSEEN)
        suited = _LOST * self._given[:, own].max(axis=1)
        suited[own] = 1
        return suited

    def follows(self, earlier: np.ndarray | int, later: np.ndarray | int) -> np.ndarray:
        """The share of the entities that one directed relation leads to which have another."""
        return self._given[later, earlier ^ 1]

    def flow(self, paths: np.ndarray) -> np.ndarray:
        """The log share of walks that can go on at each joint of each path."""
        shares = np.where(paths[:, 1:] < 0, 1, self.follows(paths[:, :-1], paths[:, 1:]))
        return np.log(shares.clip(FAINTEST)).sum(axis=1)

    def paths_over(self, relations: np.ndarray) -> np.ndarray:
        """Every path of these directed relations that some entity could walk."""
        # A symmetric relation's inverse would only split a path's probability.
        relations = relations[(relations % 2 == 0) | ~self.is_symmetric[relations // 2]]
        level = relations[:, None]
        found = [*level]
        for _ in range(HOPS - 1):
            rows, columns = np.nonzero(self.follows(level[:, -1:], relations[None]) >= FAINTEST)
            level = np.column_stack([level[rows], relations[columns]])
            found += level.tolist()
        return as_paths(found)

    def _example_vectors(self, graph: Graph, encoder: Encoder) -> np.ndarray:
        index = self.index
        first, order = group_by(index.group_relation, index.n_directed)
        rows, entities = [], []
        for directed in range(index.n_directed):
            groups = order[first[directed ^ 1] : first[(directed ^ 1) + 1]]
            sizes = index.first_edge[groups + 1] - index.first_edge[groups]
            best = index.group_source[groups[np.argsort(-sizes, kind="stable")[:_EXAMPLES]]]
            rows += [directed] * len(best)
            entities += best.tolist()
        sums = np.zeros((index.n_directed, encoder.width), np.float32)
        names = graph.entities.shown.gather(entities)
        np.add.at(sums, rows, encoder.vectors([written(name)[:100] for name in names]))
        return unit_vectors(sums)


def _symmetric_relations(graph: Graph, index: Index) -> np.ndarray:
    facts, size = graph.known, len(graph.relations)
    mirrored = np.bincount(facts[:, 1], index.holds(forward_edges(facts[:, ::-1])), size)
    return mirrored > _SYMMETRIC * np.bincount(facts[:, 1], minlength=size)


def _type_vectors(graph: Graph, arriving: sparse.csr_array, encoder: Encoder) -> np.ndarray:
    """Of each directed relation's commonest type; zero unless most of its ends have it."""
    known = graph.known
    stated = known[known[:, 1] == graph.type_relation][:, ::2]
    labels = graph.types.shown.clone().append(graph.entities.shown)
    entity, kind = np.concatenate([graph.typed, stated + np.array([0, len(graph.types)])]).T
    typed = sparse.csr_array(
        (np.ones(len(entity)), (entity, kind)), (len(graph.entities), len(labels))
    )
    counts = arriving @ typed
    clear = np.flatnonzero(counts.max(axis=1).toarray() > arriving.sum(axis=1) / 2)
    vectors = np.zeros((arriving.shape[0], encoder.width), np.float32)
    vectors[clear] = encoder.vectors(
        [plain_name(labels[int(k)]) for k in counts.argmax(axis=1)[clear]]
    )
    return vectors
