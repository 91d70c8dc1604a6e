"""What is known of a fact's end, and how far each such *atom* speaks for the fact or against it.

Of the other holders of an atom, so many have the fact's answer. Those counts are smoothed towards
the answer's overall share by a Dirichlet prior, whose concentration is fitted for each family of
atoms and each relation. So an atom that fixes the answer speaks loudly, and an idle one not at all.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from kenner.curation.matching import vectors
from kenner.graph.facts import pair_keys
from kenner.graph.index import Index, members
from kenner.support.caching import cached_property

FACTS, TRAITS, WORDS = SORTS = range(3)  # a trait is a type, an attribute, or having a relation
_MOST_FACTS, _MOST_ROLES = 40, 16  # atoms of one entity
_CONCENTRATIONS = 4.0 ** np.arange(-3, 8)
_IDLE = 0.35 * np.arange(len(_CONCENTRATIONS))  # the log prior of each: most atoms say little
_AT_ONCE = 8000  # edges
N_FEATURES = 8 * len(SORTS)


class Described(NamedTuple):
    """The atoms that do not depend on the facts."""

    held: sparse.csr_array  # (entities, atoms)
    family: np.ndarray  # (atoms,) numbered from 0
    sort: np.ndarray


class Counts(NamedTuple):
    """One entry for each edge and each atom of its source. The source itself is never counted."""

    row: np.ndarray
    atom: np.ndarray
    holders: np.ndarray
    asked: np.ndarray  # the holders that have the relation
    answers: np.ndarray  # their facts of it
    same: np.ndarray  # those that have the edge's target
    share: np.ndarray  # of the target, among all answers
    key: np.ndarray  # of the atom's family and the relation

    def lifts(self, concentration: np.ndarray | float) -> np.ndarray:
        """The log of how much likelier the atom makes the answer."""
        chance = (self.same / self.share + concentration) / (self.answers + concentration)
        return np.asarray(np.log(chance, dtype=np.float32))


class Atoms:
    """Numbered: facts by the group that lists their holders, then relations, then the rest."""

    def __init__(self, index: Index, described: Described) -> None:
        self.index, n_groups, n_directed = index, len(index.group_source), index.n_directed
        shape = index.n_entities, n_directed
        self._roles = sparse.csr_array(
            (index.group_sizes.astype(np.float32), index.group_relation, index.first_group), shape
        )
        having = vectors.with_entries(self._roles, np.ones(n_groups))
        commonest = index.n_entities - vectors.holders(having)[having.indices]
        parts = [_fact_atoms(index), vectors.cheapest(having, commonest, _MOST_ROLES)]
        self.held = sparse.hstack([*parts, described.held], format="csr", dtype=np.float32)
        self._holders = vectors.holders(self.held)
        self._asked, self._answers = (_sorted(own.T @ self.held) for own in (having, self._roles))
        rest = np.zeros(n_directed, int), described.family + 1
        self._family = np.concatenate([index.group_relation, *(n_directed + own for own in rest)])
        sorts = np.full(n_groups, FACTS), np.full(n_directed, TRAITS), described.sort
        self.sort = np.concatenate(sorts).astype(np.int8)
        self._through = self._sole_targets()

    def holders(self, atom: int) -> np.ndarray:
        by_atom = self._by_atom
        return np.asarray(by_atom.indices[by_atom.indptr[atom] : by_atom.indptr[atom + 1]])

    @cached_property
    def _by_atom(self) -> sparse.csc_array:
        return self.held.tocsc()

    def counts(self, places: np.ndarray) -> Iterator[Counts]:
        """For the index's edges in these places, in batches."""
        index = self.index
        order = np.argsort(index.mirror[places], kind="stable")
        for start in range(0, len(order), _AT_ONCE):
            rows = order[start : start + _AT_ONCE]
            own = self._counts(places[rows])
            yield own._replace(row=rows[own.row])

    def _counts(self, places: np.ndarray) -> Counts:
        index, held = self.index, self.held
        source, directed = index.sources(places), index.edge_relation[places]
        groups, group = np.unique(index.mirror[places], return_inverse=True)
        sizes = index.first_edge[groups + 1] - index.first_edge[groups]
        holding = sparse.csr_array(
            (
                np.ones(sizes.sum(), np.float32),
                index.target[members(index.first_edge, groups)],
                np.append(0, np.cumsum(sizes)),
            ),
            (len(groups), index.n_entities),
        )
        entries = members(held.indptr, source)
        row = np.repeat(np.arange(len(places)), held.indptr[source + 1] - held.indptr[source])
        # What the source has only through the target would give the fact away.
        kept = self._through[entries] != index.target[places][row]
        row, atom = row[kept], held.indices[entries[kept]]
        own = index.answer_counts(np.column_stack([source, directed])).astype(np.float32)
        n_groups, n_edges = index.relation_sizes
        share = (sizes[group] - 0.5) / (n_edges[directed] - own + 0.5 * n_groups[directed ^ 1])
        return Counts(
            row,
            atom,
            (self._holders[atom] - 1).astype(np.float32),
            _at(self._asked, directed[row], atom) - 1,
            _at(self._answers, directed[row], atom) - own[row],
            _at(_sorted(holding @ held), group[row], atom) - 1,
            share.astype(np.float32)[row],
            pair_keys(self._family[atom], directed[row]),
        )

    def _sole_targets(self) -> np.ndarray:
        """(entries of `held`,) the one entity through which the atom is held, or -1."""
        index, atom, n_groups = self.index, self.held.indices, len(self.index.group_source)
        through = np.full(len(atom), -1, np.int32)
        through[atom < n_groups] = index.group_source[atom[atom < n_groups]]
        is_role = (n_groups <= atom) & (atom < n_groups + index.n_directed)
        wanted = pair_keys(vectors.owners(self.held)[is_role], atom[is_role] - n_groups)
        group = np.searchsorted(pair_keys(*index.queries.T), wanted)
        alone = index.group_sizes[group] == 1
        through[is_role] = np.where(alone, index.target[index.first_edge[group]], -1)
        return through


class Concentrations:
    """The likeliest for each family of atoms and each relation, on a sample of edges."""

    def __init__(self, atoms: Atoms, places: np.ndarray) -> None:
        sums = [_likelihoods(own) for own in atoms.counts(places)]
        table = pl.concat(sums).group_by("key").sum().sort("key")
        self._keys = np.append(table["key"], np.iinfo(np.int64).max)
        best = (table.drop("key").to_numpy() + _IDLE).argmax(axis=1)
        self._values = _CONCENTRATIONS[np.append(best, -1)].astype(np.float32)

    def of(self, counts: Counts) -> np.ndarray:
        place = np.searchsorted(self._keys, counts.key)
        return np.asarray(self._values[np.where(self._keys[place] == counts.key, place, -1)])


def features(atoms: Atoms, concentrations: Concentrations, places: np.ndarray) -> np.ndarray:
    """(edges, sorts * 8): what each sort of atom says of the answer, and of having the relation."""
    found = np.zeros((len(places), len(SORTS), N_FEATURES // len(SORTS)), np.float32)
    for own in atoms.counts(places):
        key = own.row * len(SORTS) + atoms.sort[own.atom]
        starts = np.flatnonzero(np.diff(key, prepend=-1))  # an entity's atoms rise by sort
        if not len(starts):
            continue
        lifts, weight = own.lifts(concentrations.of(own)), own.asked / (own.asked + 2)
        fit = np.log((own.asked + 0.5) / (own.holders + 1))

        def total(values: np.ndarray, starts: np.ndarray = starts) -> np.ndarray:
            return np.add.reduceat(values, starts)

        votes = total(own.same / own.share / (own.answers + 2))
        columns = [
            np.minimum.reduceat(lifts, starts),
            np.maximum.reduceat(lifts, starts),
            np.arcsinh(total(lifts)),
            np.log((votes + 0.1) / (total(own.answers / (own.answers + 2)) + 0.1)),
            3 * np.maximum.reduceat(own.same / (own.asked + 2), starts),
            np.log1p(total(weight)),
            np.minimum.reduceat(fit, starts),
            total(fit) / np.diff(starts, append=len(key)),
        ]
        found[key[starts] // len(SORTS), key[starts] % len(SORTS)] = np.column_stack(columns)
    return found.reshape(len(places), N_FEATURES)


def _likelihoods(counts: Counts) -> pl.DataFrame:
    lifts = {str(own): counts.lifts(float(own)) for own in _CONCENTRATIONS}
    return pl.DataFrame({"key": counts.key, **lifts}).group_by("key").sum()


def _fact_atoms(index: Index) -> sparse.csr_array:
    """Of each entity's shared facts, some of every relation: the same ones in any copy."""
    first = index.first_edge[index.first_group]
    source = np.repeat(index.group_source, index.group_sizes).astype(np.uint32)
    noise = (source * np.uint32(0x9E3779B1) ^ index.target.astype(np.uint32)) * np.uint32(
        0x85EBCA6B
    )
    turn = noise / 2**32 * np.repeat(index.group_sizes, index.group_sizes)
    is_shared = index.group_sizes[index.mirror] > 1
    cost = np.where(is_shared, np.minimum(64 * turn, 2**31), 2**32 - 1).astype(np.int64)
    shape = index.n_entities, len(index.group_source)
    every = sparse.csr_array((is_shared.astype(np.float32), index.mirror, first), shape)
    return vectors.cheapest(every, cost, _MOST_FACTS)


def _sorted(table: sparse.sparray) -> sparse.csr_array:
    """With rising columns in each row. Transposing twice does that in linear time."""
    return table.tocsc().tocsr()


def _at(table: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Of cells that are stored."""
    keys = pair_keys(vectors.owners(table), table.indices)
    return np.asarray(table.data[np.searchsorted(keys, pair_keys(rows, columns))])
