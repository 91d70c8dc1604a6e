"""Which queries are worth asking of a graph, when nobody says that they lack an answer."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kenner.core.contract import Scope
from kenner.graph.cooccurrence import Cooccurrence
from kenner.graph.facts import forward_edges, reverse
from kenner.graph.index import Index, group_by
from kenner.support.caching import cached_property
from kenner.support.parallel import slices

# A random query is: that of a stored fact; one that the entity's relations suggest; any at all.
_MIX = np.array([0.38, 0.54, 0.08])
_CELLS = 2**22  # entities times relations weighed at once


def choose_directions(index: Index) -> np.ndarray:
    """(relations,) bool: ask backwards where that clearly gives fewer answers to a query.

    "What is her nationality?" is a better query than "Who is French?".
    """
    forward, backward = index.relation_sizes[0].reshape(-1, 2).T
    return np.asarray(backward > 1.2 * forward)


@dataclass(frozen=True, eq=False)
class QueryPrior:
    """Every fact belongs to one query: its relation, asked in a fixed direction."""

    index: Index
    cooccurrence: Cooccurrence
    backwards: np.ndarray  # relations past its end are asked forwards

    @cached_property
    def directed_relations(self) -> np.ndarray:
        """(relations,) the direction in which each relation is asked."""
        directed_relations = np.arange(0, self.index.n_directed, 2, dtype=np.int32)
        directed_relations[: len(self.backwards)] += self.backwards
        return directed_relations

    def edges(self, facts: np.ndarray) -> np.ndarray:
        """Each fact as (asked entity, directed relation, answer)."""
        forward = forward_edges(facts)
        return np.where(self.directed_relations[facts[:, 1:2]] & 1, reverse(forward), forward)

    def chance(self, queries: np.ndarray) -> np.ndarray:
        """The probability that one `draw` gives each query."""
        parts = (
            self.index.answer_counts(queries) / max(len(self.index.target) // 2, 1),
            self._summed(self._given, queries) / self._related_total,
            1 / (self.index.n_entities * len(self.directed_relations)),
        )
        return np.asarray(sum(weight * part for weight, part in zip(_MIX, parts, strict=True)))

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, 2) independent queries."""
        index = self.index
        n_stored, n_related, n_any = rng.multinomial(count, _MIX)
        asked = np.flatnonzero(
            self.directed_relations[index.edge_relation // 2] == index.edge_relation
        )
        edges = rng.choice(asked, n_stored)
        drawn = [
            (index.sources(edges), index.edge_relation[edges]),
            (
                rng.integers(index.n_entities, size=n_any),
                rng.choice(self.directed_relations, n_any),
            ),
        ]
        joint = self._joint.tocoo()
        if joint.data.any():
            picks = rng.choice(joint.nnz, n_related, p=joint.data / joint.data.sum())
            first, order = group_by(index.group_relation, index.n_directed)
            groups = order[rng.integers(first[joint.col[picks]], first[joint.col[picks] + 1])]
            drawn.append((index.group_source[groups], self.directed_relations[joint.row[picks]]))
        return rng.permutation(np.hstack(drawn).T.astype(np.int32, order="C"))

    def promise(self, queries: np.ndarray) -> np.ndarray:
        """How strongly co-occurrence suggests each query."""
        return self._summed(self._strength, queries)

    def promising(self, count: int, scope: Scope) -> tuple[np.ndarray, int]:
        """The `count` queries that co-occurrence suggests most strongly, and how many it suggests.

        A backward query names the tail, which must then be in the scope.
        """
        relations, tails = scope
        strength = self._strength[relations].T.tocsr()
        queries, merits, total = np.empty((0, 2), np.int32), np.empty(0, np.float32), 0
        for part in slices(self.index.n_entities, max(1, _CELLS // len(relations))):
            merit = self.cooccurrence.having[part] @ strength
            # Where there is room for every query, those that nothing suggests are asked too.
            roomy = self.index.n_entities * len(relations) <= count
            merit = sparse.coo_array(merit.toarray() + 1e-9 if roomy else merit)
            more = np.column_stack(
                [merit.row + part.start, self.directed_relations[relations[merit.col]]]
            )
            kept = slice(None) if tails is None else tails[more[:, 0]] | (more[:, 1] % 2 == 0)
            queries = np.concatenate([queries, more[kept]])
            merits = np.append(merits, merit.data[kept])
            total += len(more[kept])
            if len(merits) > count:
                best = np.sort(np.argpartition(-merits, count)[:count])
                queries, merits = queries[best], merits[best]
        return queries.astype(np.int32), total

    def _summed(self, table: sparse.csr_array, queries: np.ndarray) -> np.ndarray:
        """Each query's row of a (relations, directed) table, over what its entity has."""
        having = self.cooccurrence.having
        parts = (queries[part] for part in slices(len(queries), 4096))
        sums = (having[own[:, 0]].multiply(table[own[:, 1] // 2]).sum(axis=1) for own in parts)
        return np.concatenate([np.empty(0, np.float32), *sums])

    @cached_property
    def _strength(self) -> sparse.csr_array:
        """A sum of fourth powers is nearly the greatest strength, and still one sparse product."""
        return self._given.power(4)

    @cached_property
    def _given(self) -> sparse.csr_array:
        return self.cooccurrence.given[self.directed_relations]

    @cached_property
    def _joint(self) -> sparse.csr_array:
        """(relations, directed): each strength times how many entities it applies to."""
        return self._given.astype(np.float64).multiply(self.cooccurrence.having.sum(axis=0)).tocsr()

    @cached_property
    def _related_total(self) -> float:
        return max(float(self._joint.sum()), 1e-9)
