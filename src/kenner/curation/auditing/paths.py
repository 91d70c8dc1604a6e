"""The other ways, of one hop or two, from a fact's head to its tail."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy import sparse

from kenner.curation.matching import vectors
from kenner.graph.facts import pair_keys
from kenner.graph.index import Index

_MIDDLES, _ONWARD = 64, 3  # edges of the poorer end, and links from each to the other end
_AT_ONCE = 20_000  # facts
_TYPE = ["relation", "first", "second"]  # of a path; `second` is -1 for one of one hop
_USUAL = 4  # types of each length that a relation's facts are expected to have
N_PATH_FEATURES = 10


class Paths:
    def __init__(self, index: Index) -> None:
        self.index = index
        keys = pair_keys(np.repeat(index.group_source, index.group_sizes), index.target)
        order = np.argsort(keys, kind="stable")
        self._relation = index.edge_relation[order]
        self._pairs, first = np.unique(keys[order], return_index=True)
        self._first = np.append(first, len(keys))

    def beside(self, facts: np.ndarray) -> Iterator[tuple[slice, pl.DataFrame]]:
        """For each batch of facts: (row, relation, first, second, paths, nearness)."""
        for start in range(0, len(facts), _AT_ONCE):
            part = slice(start, start + _AT_ONCE)
            found = pl.concat([self._direct(facts[part]), self._two_hops(facts[part])])
            found = found.group_by("row", "first", "second", maintain_order=True).sum()
            yield part, found.with_columns(relation=facts[part][found["row"], 1])

    def _links(
        self, sources: np.ndarray, targets: np.ndarray, most: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The directed relations between these pairs, each after its pair's place."""
        keys = pair_keys(sources, targets)
        place = np.searchsorted(self._pairs, keys).clip(max=len(self._pairs) - 1)
        linked = np.flatnonzero(self._pairs[place] == keys)
        place = place[linked]
        own, links = _spread(self._first, place, most)[:2]
        return linked[own], self._relation[links]

    def _direct(self, facts: np.ndarray) -> pl.DataFrame:
        row, first = self._links(facts[:, 0], facts[:, 2], _MIDDLES)
        kept = (first != 2 * facts[row, 1]) & (facts[row, 0] != facts[row, 2])
        ones = np.ones(kept.sum(), np.int32)
        return _frame(row[kept], first[kept], -ones, ones, 0 * ones)

    def _two_hops(self, facts: np.ndarray) -> pl.DataFrame:
        index, degrees = self.index, self.index.degrees
        backward = degrees[facts[:, 2]] < degrees[facts[:, 0]]
        start, end = np.where(backward, facts[:, ::-2].T, facts[:, ::2].T)
        row, edges, stride = _spread(index.first_edge[index.first_group], start, _MIDDLES)
        middle = index.target[edges]
        place, onward = self._links(middle, end[row], _ONWARD)
        row, middle, out = row[place], middle[place], index.edge_relation[edges[place]]
        first, second = np.where(backward[row], [onward ^ 1, out ^ 1], [out, onward])
        kept = (middle != start[row]) & (middle != end[row])
        columns = row, first, second, stride[row], stride[row] / degrees[middle]
        return _frame(*(own[kept] for own in columns))


class PathTypes:
    """How often each type of path runs beside a relation, counted on a sample of its facts."""

    def __init__(self, paths: Paths, sample: np.ndarray, n_facts: np.ndarray) -> None:
        sampled = np.bincount(sample[:, 1], minlength=len(n_facts))
        counted = pl.concat(own[*_TYPE, "paths"] for _, own in paths.beside(sample))
        types = counted.group_by(_TYPE).agg(pl.col("paths").sum(), facts=pl.len()).sort(_TYPE)
        relation = types["relation"].to_numpy()
        cases = _cases(paths.index, types["first"].to_numpy(), types["second"].to_numpy())
        self._types = types.with_columns(
            cases=cases * sampled[relation] / n_facts[relation],
            coverage=types["facts"].to_numpy() / (sampled[relation] + 2),
        ).rename({"paths": "support"})
        # How surprising it is that a fact lacks a usual type of path.
        place = pl.col("coverage").rank("ordinal", descending=True).over("relation", _IS_DIRECT)
        self._types = self._types.with_columns(
            expected=-(1 - pl.col("coverage")).log() * (place <= _USUAL) * (pl.col("facts") > 2)
        )
        self._expected = np.column_stack(
            [
                np.bincount(own["relation"], own["expected"], len(n_facts))
                for own in (self._types.filter(_IS_DIRECT), self._types.filter(~_IS_DIRECT))
            ]
        )

    def features(self, paths: Paths, facts: np.ndarray, is_counted: np.ndarray) -> np.ndarray:
        """(facts, N_PATH_FEATURES). A fact of the sample is taken out of the counts."""
        found = np.zeros((len(facts), N_PATH_FEATURES), np.float32)
        for part, beside in paths.beside(facts):
            own = beside.join(self._types, _TYPE, "left", maintain_order="left").fill_null(0)
            own = own.with_columns(counted=is_counted[part][own["row"]].astype(np.float32))
            support = (pl.col("support") - pl.col("counted") * pl.col("paths")).clip(0)
            confidence = (support / (pl.col("cases") + 3)).clip(0, 1)
            others = (pl.col("facts") - pl.col("counted")).clip(0)
            direct, far = _IS_DIRECT.cast(pl.Float32), (~_IS_DIRECT).cast(pl.Float32)
            rows = own.group_by("row").agg(
                a=(pl.col("expected") * direct).sum(),
                b=(pl.col("expected") * far).sum(),
                c=direct.max(),
                d=(300 * confidence * direct).max().log1p(),
                e=((others == 0) * direct * pl.col("cases").log1p()).max(),
                f=(300 * confidence * far).max().log1p(),
                g=(100 * confidence * pl.col("paths") * far).sum().log1p(),
                h=(pl.col("paths") * far).sum().log1p(),
                i=(30 * pl.col("nearness")).sum().log1p(),
                j=(3 * confidence).max(),
            )
            found[part][rows["row"].to_numpy()] = rows.drop("row").to_numpy()
        found[:, :2] = np.log1p((self._expected[facts[:, 1]] - found[:, :2]).clip(min=0))
        return found


_IS_DIRECT = pl.col("second") < 0


def _spread(first: np.ndarray, lists: np.ndarray, most: int) -> tuple[np.ndarray, ...]:
    """Evenly spaced positions in these CSR lists: whose each is, where, and each list's stride."""
    sizes = first[lists + 1] - first[lists]
    taken = np.minimum(sizes, most)
    own, stride = np.repeat(np.arange(len(lists)), taken), sizes / taken
    turn = np.arange(len(own)) - np.repeat(np.cumsum(taken) - taken, taken)
    return own, first[lists][own] + (turn * stride[own]).astype(int), stride


def _frame(*columns: np.ndarray) -> pl.DataFrame:
    types = pl.Int64, pl.Int32, pl.Int32, pl.Float64, pl.Float64
    names = "row", "first", "second", "paths", "nearness"
    return pl.DataFrame(
        [
            pl.Series(name, own).cast(kind)
            for name, own, kind in zip(names, columns, types, strict=True)
        ]
    )


def _cases(index: Index, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """How many paths of each type the whole graph has."""
    cases, far = index.relation_sizes[1, first].astype(float), second >= 0
    by_entity = index.group_sizes.astype(np.float32), index.group_relation, index.first_group
    roles = sparse.csr_array(by_entity, (index.n_entities, index.n_directed)).T.tocsr()
    pairs, which = np.unique(
        np.column_stack([first[far] ^ 1, second[far]]), axis=0, return_inverse=True
    )
    there_and_back = cases[far] * (first[far] ^ 1 == second[far])
    cases[far] = vectors.dots(roles, roles, pairs)[which.ravel()] - there_and_back
    return cases.clip(min=0)
