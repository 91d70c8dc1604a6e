"""Constraints that compare values: their order, and one that decides another."""

import numpy as np
import polars as pl

from kenner.graph.checking.check import Check, without_values
from kenner.graph.checking.statements import Pairs, has
from kenner.graph.constraint import Steps
from kenner.support.caching import cached_property


class DateOrder(Check):
    def compared(self, focus: np.ndarray, holder: np.ndarray) -> pl.DataFrame:
        """Each holder's values beside its focus' limits: if one `is_late`, and is so `as_text`."""
        own, statements = self.constraint, self.statements
        rows = pl.DataFrame({"focus": focus, "holder": holder}).with_row_index("place")
        rows = rows.join(self.pairs(own.path).frame("holder"), "holder")
        rows = rows.join(self.pairs(own.other).frame(value="limit"), "focus")
        literals = statements.literals.with_row_index("node", statements.first_literal)
        for end in ("value", "limit"):
            named = literals.cast({"node": pl.Int64}).rename(lambda name, end=end: f"{end}_{name}")  # type: ignore[misc]
            rows = rows.join(named, left_on=end, right_on=f"{end}_node")

        def is_after(part: str) -> pl.Expr:
            value, limit = pl.col(f"value_{part}"), pl.col(f"limit_{part}")
            return value >= limit if own.strict else value > limit

        is_unlike = pl.col("value_kind") != pl.col("limit_kind")
        is_late = is_unlike | pl.coalesce(is_after("number"), is_after("value"))
        return rows.select(
            "place", "focus", "value", "limit", is_late=is_late, as_text=is_after("value")
        )

    @cached_property
    def rows(self) -> pl.DataFrame:
        if self.constraint.via:
            links = self.pairs(self.constraint.via)
            return self.compared(links.focus, links.value)
        nodes = np.unique(self.pairs(self.constraint.path).focus)
        return self.compared(nodes, nodes)

    @cached_property
    def faults(self) -> np.ndarray:
        late = self.rows.filter("is_late")["focus", "value"].unique().sort("focus", "value")
        return late.to_numpy().reshape(-1, 2)

    @property
    def cases(self) -> int:
        return int(has(self.target, self.rows["focus", "value"].unique()["focus"].to_numpy()).sum())

    def broken_rows(self, facts: np.ndarray) -> np.ndarray:
        rows, focus, holder = self.targeted(facts, self.constraint.via)
        if not len(rows):
            return rows
        return np.asarray(rows[self.compared(focus, holder).filter("is_late")["place"]])


class EventOrder(Check):
    def times(self, steps: Steps) -> pl.DataFrame:
        """(focus, first, last) of the heads that have such events."""
        events = self.statements.graph.history
        own = events[events[:, 1] == self.statements.relation(steps[0].predicate)]
        rows = pl.DataFrame({"focus": own[:, 0], "time": own[:, 3]}).group_by("focus")
        return rows.agg(first=pl.min("time"), last=pl.max("time"))

    @cached_property
    def rows(self) -> pl.DataFrame:
        """(focus, last, first): the last of the earlier events, and the first of the later."""
        earlier, later = self.times(self.constraint.path), self.times(self.constraint.other)
        return earlier["focus", "last"].join(later["focus", "first"], "focus").sort("focus")

    @cached_property
    def faults(self) -> np.ndarray:
        return without_values(
            self.rows.filter(pl.col("last") > pl.col("first"))["focus"].to_numpy()
        )

    @property
    def cases(self) -> int:
        return int(has(self.target, self.rows["focus"].to_numpy()).sum())

    def broken_rows(self, facts: np.ndarray) -> np.ndarray:
        """An unknown fact is taken to come after all the stored ones."""
        own = self.constraint
        rows, focus, value = self.targeted(facts, own.path)
        is_new = ~self.pairs(own.path).holds(focus, value)
        is_late = is_new & (self.pairs(own.other).counts(focus) > 0)
        later = self.walk(facts, own.other)
        is_early = self.fails(later.focus) & self.pairs(own.other).holds(later.focus, later.value)
        return np.append(rows[is_late | self.fails(focus)], later.row[is_early])


class Determines(Check):
    """A value is an exception unless over half of the rows with the same key have it."""

    @cached_property
    def rows(self) -> pl.DataFrame:
        """(focus, key, value, same, total): how many with that key have that value, and any."""
        keys, values = self.pairs(self.constraint.path), self.pairs(self.constraint.other)
        rows = keys.frame(value="key").join(values.frame(), "focus", maintain_order="left_right")
        return rows.with_columns(same=pl.len().over("key", "value"), total=pl.len().over("key"))

    @cached_property
    def faults(self) -> np.ndarray:
        odd = self.rows.filter(2 * pl.col("same") <= pl.col("total"))
        pairs = Pairs(odd["focus"].to_numpy(), odd["value"].to_numpy())
        return np.column_stack([pairs.focus, pairs.value])

    @property
    def cases(self) -> int:
        """A row that shares its key with no other could not disagree."""
        return int(
            has(self.target, self.rows.filter(pl.col("total") > 1)["focus"].to_numpy()).sum()
        )

    @cached_property
    def usual_by_key(self) -> dict[int, list[int]]:
        """For each key that has a usual value: `same`, `total` and that value."""
        most = self.rows.filter(2 * pl.col("same") > pl.col("total")).unique("key")
        return {key: rest for key, *rest in most["key", "same", "total", "value"].iter_rows()}

    def _beside(self, facts: np.ndarray) -> pl.DataFrame:
        """(row, focus, key, value, is_new) for the facts that give a key or a value."""
        own, parts = self.constraint, []
        for steps, given, rest, known in (
            (own.path, "key", own.other, "value"),
            (own.other, "value", own.path, "key"),
        ):
            row, focus, node = self.targeted(facts, steps)
            is_new = ~self.pairs(steps).holds(focus, node)
            rows = pl.DataFrame({"row": row, "focus": focus, given: node, "is_new": is_new})
            parts.append(rows.join(self.pairs(rest).frame(value=known), "focus"))
        return pl.concat(parts, how="diagonal")

    def broken_rows(self, facts: np.ndarray) -> np.ndarray:
        rows = self._beside(facts).join(self.rows["key", "total"].unique(), "key")
        rows = rows.join(self.rows["key", "value", "same"].unique(), ["key", "value"], "left")
        same, total = (pl.col(name).fill_null(0) + pl.col("is_new") for name in ("same", "total"))
        return rows.filter(2 * same <= total)["row"].to_numpy()
