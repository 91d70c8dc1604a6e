"""Finding the best bindings of one branch, an edge at a time.

A table has a row for each partial solution: its variables, the truth of each edge that it has
used, and `truth`, their t-norm. Once no pattern needs a variable any more, only the best row for
each binding of the others is kept. On a tree that is max-product propagation, and is exact. With a
`width`, the weaker rows are dropped too, which makes it a beam search.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import reduce

import numpy as np
import polars as pl

from kenner.graph.index import search
from kenner.query.edges import Edges, Rows
from kenner.query.plan import Atom, Branch, Distinct, End, Negation
from kenner.support.errors import InputError
from kenner.support.parallel import kernel
from kenner.support.progress import Deadline

MOST_ROWS = 10_000_000
TRUTH, _WEIGHT = "truth", "weight"  # the weight is the truth of what surrounds a negation
_CERTAIN = pl.DataFrame({TRUTH: [1.0], _WEIGHT: [1.0]})


class TooSlowError(InputError):
    def __init__(self) -> None:
        super().__init__("the query ran past its time limit. Narrow it, or raise --seconds.")


def edge_column(number: int) -> str:
    return f"edge {number}"


@dataclass(frozen=True)
class Search:
    edges: Edges
    n_entities: int
    deadline: Deadline
    width: int | None = None
    minimum: bool = False  # the t-norm; otherwise the product

    def solve(
        self, branch: Branch, wanted: Collection[str], seed: pl.DataFrame = _CERTAIN
    ) -> pl.DataFrame:
        """The best solution for each binding of the `wanted` variables that extends `seed`."""
        return _Run(self, branch, set(wanted), seed).finish()

    def both(self, left: pl.Expr, right: pl.Expr) -> pl.Expr:
        return pl.min_horizontal(left, right) if self.minimum else left * right


class _Run:
    def __init__(
        self, search: Search, branch: Branch, wanted: set[str], seed: pl.DataFrame
    ) -> None:
        self.search, self.wanted = search, wanted
        self.atoms, self.conditions = dict(enumerate(branch.atoms)), list(branch.conditions)
        self.tables = [seed]  # no two share a variable
        for table in branch.tables:
            self._add(table.unique(maintain_order=True).join(_CERTAIN, how="cross"))

    def finish(self) -> pl.DataFrame:
        while self.atoms or self.conditions:
            if self.search.deadline.passed:
                raise TooSlowError
            ready = [c for c in self.conditions if all(map(self._is_bound, c.variables))]
            # A negation is dear, and waits for the anchors to narrow its variables.
            if ready and not any(len(atom.variables) < 2 for atom in self.atoms.values()):
                self.conditions.remove(ready[0])
                table = self._require(self._take(ready[0].variables), ready[0])
            else:
                number, start = min(self._moves())[1:]
                table = self._walk(number, self.atoms.pop(number), start)
            self._add(table)
        return self._narrowed(reduce(self._joined, map(self._narrowed, self.tables)))

    def _moves(self) -> list[tuple[int, int, int]]:
        """(cost, atom, the end to start from): leaves first, so that tables stay narrow."""
        moves = []
        for number, atom in self.atoms.items():
            for start, (near, far) in enumerate([(atom.head, atom.tail), (atom.tail, atom.head)]):
                if isinstance(near, int):
                    cost = 0
                elif self._is_bound(near):
                    closes = far in self._table_of(near).columns
                    dangles = not self._is_bound(far) and self._is_leaf(far)
                    cost = 1 if closes else 2 if self._is_leaf(near) else 3 if dangles else 5
                else:
                    cost = 4 if self._is_leaf(near) else 6
                moves.append((cost, number, start))
        return moves

    def _walk(self, number: int, atom: Atom, start: int) -> pl.DataFrame:
        near, far = (atom.tail, atom.head) if start else (atom.head, atom.tail)
        if isinstance(near, int):
            table, sources = _CERTAIN, np.array([near], np.int32)
        else:
            table = self._take({near}, keeping=atom.variables)
            sources = table[near].to_numpy()
        entities, which = np.unique(sources, return_inverse=True)
        truths, strength = table[TRUTH].to_numpy(), np.zeros(len(entities))
        np.maximum.at(strength, which, truths * table[_WEIGHT].to_numpy())
        rows = self.search.edges.rows(entities, 2 * atom.relation + start, strength)

        if isinstance(far, int) or far in table.columns:
            ends = np.full(len(which), far) if isinstance(far, int) else table[far].to_numpy()
            chances = _look_up(rows, which, ends.astype(np.int32))
        else:
            needed = self._needed().union(*(other.columns for other in self.tables))
            group = np.zeros(table.height, np.uint32)
            if live := [name for name in _variables(table) if name in needed]:
                group[:] = table.select(pl.struct(live).rank("dense")).to_series()
            order = np.argsort(group, kind="stable")
            shape = self.search.n_entities, far in needed, self.search.minimum
            kept, ends, chances = _extend(rows, which, truths, group, order, *shape)
            if len(kept) > MOST_ROWS:
                raise _too_many()
            table = table[kept].with_columns(pl.Series(far, ends))
        column = pl.Series(edge_column(number), chances, pl.Float64)
        joint = self.search.both(pl.col(TRUTH), pl.col(column.name)).alias(TRUTH)
        return table.with_columns(column).filter(column > 0).with_columns(joint)

    def _require(self, table: pl.DataFrame, condition: Distinct | Negation) -> pl.DataFrame:
        if isinstance(condition, Distinct):
            left, right = (pl.col(e) if isinstance(e, str) else pl.lit(e) for e in condition)
            return table.filter(left != right)
        shared = sorted(condition.variables)
        seed = _CERTAIN
        if shared:
            weight = (pl.col(TRUTH) * pl.col(_WEIGHT)).max().alias(_WEIGHT)
            seed = table.group_by(shared, maintain_order=True).agg(weight).with_columns(truth=1.0)
        found = self.search.solve(condition.branch, shared, seed)
        if shared:
            against = table.select(shared).join(found, shared, "left", maintain_order="left")[TRUTH]
        else:
            against = pl.Series([found[TRUTH].max()] * table.height, dtype=pl.Float64)
        joint = self.search.both(pl.col(TRUTH), pl.lit(1 - against.fill_null(0)))
        return table.with_columns(joint.alias(TRUTH)).filter(pl.col(TRUTH) > 0)

    def _add(self, table: pl.DataFrame) -> None:
        """Join it with the tables that share a variable with it."""
        for other in [t for t in self.tables if set(_variables(t)) & set(table.columns)]:
            self.tables = [t for t in self.tables if t is not other]
            table = self._joined(other, table)
        self.tables.append(table)

    def _take(self, names: Collection[str], keeping: Collection[str] = ()) -> pl.DataFrame:
        """Remove and return one table that binds `names`. A new variable may be any entity."""
        for name in names:
            if not self._is_bound(name):
                everyone = pl.int_range(self.search.n_entities, dtype=pl.Int32, eager=True)
                self.tables.append(everyone.to_frame(name).join(_CERTAIN, how="cross"))
        taken = [table for table in self.tables if set(names) & set(table.columns)]
        self.tables = [table for table in self.tables if not set(names) & set(table.columns)]
        narrowed = (self._beam(self._narrowed(table, {*names, *keeping})) for table in taken)
        return reduce(self._joined, narrowed, _CERTAIN)

    def _narrowed(self, table: pl.DataFrame, also: Collection[str] = ()) -> pl.DataFrame:
        """The best row for each binding of the variables that are still needed."""
        live = [name for name in _variables(table) if name in self._needed() or name in also]
        if len(live) == len(_variables(table)):
            return table
        ordered = table.sort(TRUTH, descending=True, maintain_order=True)
        return ordered.unique(live, keep="first", maintain_order=True) if live else ordered.head(1)

    def _beam(self, table: pl.DataFrame) -> pl.DataFrame:
        width, names = self.search.width, _variables(table)
        is_answers = len(names) == 1 and names[0] in self.wanted  # those are never cut short
        if width is None or table.height <= width or is_answers:
            return table
        strength = pl.col(TRUTH) * pl.col(_WEIGHT)
        return table.filter((strength.rank("ordinal", descending=True) <= width) | (strength == 1))

    def _joined(self, left: pl.DataFrame, right: pl.DataFrame) -> pl.DataFrame:
        if shared := [name for name in _variables(left) if name in right.columns]:
            sizes = left.group_by(shared).len().join(right.group_by(shared).len(), shared)
            size = (sizes["len"].cast(pl.Int64) * sizes["len_right"]).sum()
        else:
            if min(left.height, right.height) > 1:
                left, right = self._beam(left), self._beam(right)
            size = left.height * right.height
        if size > MOST_ROWS:
            raise _too_many()
        how = {"on": shared} if shared else {"how": "cross"}
        joined = left.join(right, **how, maintain_order="left_right")
        return joined.with_columns(
            self.search.both(pl.col(TRUTH), pl.col(f"{TRUTH}_right")).alias(TRUTH),
            pl.col(_WEIGHT) * pl.col(f"{_WEIGHT}_right"),
        ).drop(f"{TRUTH}_right", f"{_WEIGHT}_right")

    def _needed(self) -> set[str]:
        return self.wanted.union(
            *(part.variables for part in [*self.atoms.values(), *self.conditions])
        )

    def _is_leaf(self, end: End) -> bool:
        """Whether just one pattern still needs this variable."""
        uses = sum(end in part.variables for part in [*self.atoms.values(), *self.conditions])
        return end not in self.wanted and uses == 1

    def _is_bound(self, end: End) -> bool:
        return any(end in table.columns for table in self.tables)

    def _table_of(self, name: str) -> pl.DataFrame:
        return next(table for table in self.tables if name in table.columns)


def _variables(table: pl.DataFrame) -> list[str]:
    return [name for name in table.columns if name[0] in "?_"]


def _too_many() -> InputError:
    return InputError(
        f"the query has over {MOST_ROWS:,} partial solutions, which is the limit. Name an entity "
        "in it, or select fewer variables."
    )


@kernel
def _look_up(rows: Rows, which: np.ndarray, ends: np.ndarray) -> np.ndarray:
    chances = np.zeros(len(which), np.float32)
    for i, row in enumerate(which):
        place = search(rows.target, rows.first[row], rows.first[row + 1], ends[i])
        if place >= 0:
            chances[i] = rows.truth[place]
    return chances


@kernel
def _extend(
    rows: Rows,
    which: np.ndarray,
    truths: np.ndarray,
    group: np.ndarray,
    order: np.ndarray,
    n_entities: int,
    each_end: bool,
    minimum: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In each group of solutions, the best way on to each end, or to any: solution, end, truth.

    It gives up just past `MOST_ROWS`.
    """
    room = min((rows.first[which + 1] - rows.first[which]).sum(), MOST_ROWS + 1)
    kept, ends = np.empty(room, np.int64), np.empty(room, np.int32)
    chances, best = np.empty(room, np.float32), np.empty(room)
    slot_of = np.full(n_entities, -1, np.int64)
    count = group_start = 0
    for place, i in enumerate(order):
        if place and group[i] != group[order[place - 1]]:
            group_start = count
        for edge in range(rows.first[which[i]], rows.first[which[i] + 1]):
            end, chance = rows.target[edge], rows.truth[edge]
            truth = min(truths[i], chance) if minimum else truths[i] * chance
            key = end if each_end else 0
            if slot_of[key] < group_start:
                if count == room:
                    return kept, ends, chances
                slot_of[key], best[count], count = count, -1, count + 1
            slot = slot_of[key]
            if truth > best[slot]:
                kept[slot], ends[slot], chances[slot], best[slot] = i, end, chance, truth
    return kept[:count], ends[:count], chances[:count]
