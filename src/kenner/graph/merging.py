"""A merged graph is a view: it is computed from the graph as written and the pairs to join.

Changes go to the graph as written, under the names that they came with. So a merge holds whatever
a later source says, and forgetting a pair gives back all that each of the two had.
"""

from dataclasses import replace
from typing import Self

import numpy as np
import polars as pl

from kenner.graph.editing import Editable
from kenner.graph.facts import as_frame, as_rows, distinct, places_in, without
from kenner.graph.merges import Merges, Pairs
from kenner.graph.names import Names
from kenner.graph.tables import ALIAS, PAIR_SCHEMA
from kenner.graph.times import distinct_events, events_without

FACT_SETS = ("facts", "valid", "false", "retracted", "weighted")
EVENT_SETS = ("events", "valid_events", "retracted_events")
_NAMES = ("entities", "relations")
_FOLDED = (*_NAMES, *FACT_SETS, *EVENT_SETS, "weights", "undirected", "typed", "attributes")


class Mergeable(Editable):
    def as_written(self) -> Self:
        """The graph to change. It knows its merges, but each name stands for itself."""
        if self.written is None:
            return self
        return replace(self, written=None, **{own: getattr(self.written, own) for own in _FOLDED})

    def with_merges(self, merges: Merges | None = None) -> Self:
        """The graph to ask: with these pairs joined, by default its own."""
        graph, merges = self.as_written(), self.merges if merges is None else merges
        if not merges and not self.merges:
            return graph
        graph = replace(
            graph,
            merges=merges,
            entities=_grouped(graph.entities, merges.entities),
            relations=_grouped(graph.relations, merges.relations),
        )
        return graph._joined() if merges.join_any else graph

    def undated(self) -> Self:
        if self.written is None or self.time_kind is None:
            return super().undated()
        return self.as_written().undated().with_merges()

    def folded(self, facts: np.ndarray) -> np.ndarray:
        """Facts or events with each name's survivor in its place, row for row."""
        if not self.merges.join_any:
            return facts
        facts = facts.copy()
        for column, names in enumerate(self.roles.values()):
            facts[:, column] = names.survivor(facts[:, column])
        return facts

    def are_inner_links(self, facts: np.ndarray) -> np.ndarray:
        """Which written facts link two names of one entity, by a relation that has no loops."""
        known, folded = (self.written or self).known, self.folded(facts)
        looping = self.relations.survivor(known[known[:, 0] == known[:, 2], 1])
        is_new_loop = (folded[:, 0] == folded[:, 2]) & (facts[:, 0] != facts[:, 2])
        return np.asarray(is_new_loop & ~np.isin(folded[:, 1], looping))

    def overruling(self, facts: np.ndarray) -> Self:
        """As written, without the decisions against these facts or events under any name."""
        if not self.merges.join_any or not len(facts):
            return self
        wanted = as_frame(self.with_mirrors(self.folded(facts)).astype(np.int64))

        def rest(rows: np.ndarray) -> np.ndarray:
            own = as_frame(self.folded(rows).astype(np.int64)).with_row_index()
            kept = own.join(wanted, wanted.columns, "anti", maintain_order="left")
            return np.asarray(rows[kept["index"].to_numpy()])

        if self.time_kind:
            return replace(self, retracted_events=rest(self.retracted_events))
        return replace(self, false=rest(self.false), retracted=rest(self.retracted))

    def pair_decisions(self) -> pl.DataFrame:
        """By id, the pairs that were called the same or different."""
        parts = [
            pl.DataFrame(
                {"entity": names.at(rows[:, 0]), "other": names.at(rows[:, 1])}
            ).with_columns(kind=pl.lit(names.kind), same=pl.lit(same))
            for names, pairs in self.decided_pairs
            for rows, same in ((pairs.same, True), (pairs.different, False))
        ]
        return pl.concat(parts).select(own for own in PAIR_SCHEMA if own != "probability")

    @property
    def decided_pairs(self) -> tuple[tuple[Names, Pairs], ...]:
        return (self.entities, self.merges.entities), (self.relations, self.merges.relations)

    def compacted(self) -> Self:
        """Numbered anew without what was merged away, whose labels become aliases."""
        if self.written is None:
            return self
        entities, relations = self.entities, self.relations
        entity, relation = (np.cumsum(names.is_kept) - 1 for names in (entities, relations))

        def renumbered(rows: np.ndarray) -> np.ndarray:
            named = [entity[rows[:, 0]], relation[rows[:, 1]], entity[rows[:, 2]], rows[:, 3:]]
            return np.column_stack(named).astype(rows.dtype)

        into = entities.survivor(entities.gone)
        aliases = pl.DataFrame({"entity": into, "value": entities.shown.gather(entities.gone)})
        aliases = aliases.filter(pl.col("value") != entities.shown.gather(into))
        aliases = aliases.with_columns(attribute=pl.lit(ALIAS), kind=pl.lit("text"))
        attributes = pl.concat([self.attributes, aliases], how="diagonal_relaxed")
        return replace(
            self,
            entities=Names(entities.kind, entities.table.filter(entities.is_kept)),
            relations=Names(relations.kind, relations.table.filter(relations.is_kept)),
            undirected=relation[self.undirected].astype(np.int32),
            typed=_owned(self.typed, entity),
            attributes=_attributes_of(attributes, entity),
            merges=Merges(),
            written=None,
            **{own: renumbered(getattr(self, own)) for own in (*FACT_SETS, *EVENT_SETS)},  # type: ignore[arg-type]
        )

    def _joined(self) -> Self:
        """Of the graph as written. A decision against a fact holds under all of its names."""
        into = self.entities.survivor(np.arange(len(self.entities)))
        graph = replace(
            self,
            written=self,
            entities=_following(self.entities),
            relations=_following(self.relations),
            undirected=self.undirected[self.relations.survivor(self.undirected) == self.undirected],
            typed=_owned(self.typed, into),
            attributes=_attributes_of(self.attributes, into),
        )

        def fold(rows: np.ndarray) -> np.ndarray:
            folded = graph.with_mirrors(self.folded(rows[~self.are_inner_links(rows)]))
            return distinct(folded) if rows.shape[1] == 3 else distinct_events(folded)

        if self.time_kind:
            retracted = fold(self.retracted_events)
            events = events_without(fold(self.events), retracted)
            valid = events_without(fold(self.valid_events), np.vstack([events, retracted]))
            graph = replace(graph, retracted_events=retracted).with_history(events, valid)
        else:
            false = fold(self.false)
            retracted = without(fold(self.retracted), false)
            out = np.vstack([false, retracted])
            facts = without(fold(self.facts), out)
            valid = without(without(fold(self.valid), out), facts)
            graph = replace(graph, facts=facts, valid=valid, false=false, retracted=retracted)
        return graph._with_largest_weights()

    def _with_largest_weights(self) -> Self:
        if not len(self.weighted):
            return self
        places = np.arange(len(self.weighted), dtype=np.int32)
        rows = self.with_mirrors(np.column_stack([self.folded(self.weighted), places]))  # (n, 4)
        rows = rows[places_in(self.known, rows[:, :3]) >= 0]
        facts = as_frame(rows[:, :3])
        largest = facts.with_columns(weight=self.weights[rows[:, 3]]).group_by(facts.columns).max()
        largest = largest.sort(facts.columns)
        weighted = as_rows(largest[facts.columns], np.int32)
        return replace(self, weighted=weighted, weights=largest["weight"].to_numpy())


def _grouped(names: Names, pairs: Pairs) -> Names:
    return Names(names.kind, names.table, pairs.survivors(len(names)) if len(pairs.same) else None)


def _following(names: Names) -> Names:
    """A survivor has the first label and all the descriptions of its group, its own first."""
    if names.survivors is None:
        return names
    rows = names.table.with_row_index().with_columns(into=names.survivors)
    is_other = pl.col("index") != pl.col("into")
    members = rows.filter(is_other.any().over("into")).sort(is_other, "index")
    descriptions = pl.col("description").drop_nulls().unique(maintain_order=True)
    texts = members.group_by("into").agg(
        pl.first("id"),
        pl.col("label").drop_nulls().first(),
        descriptions.str.join(" ").replace("", None),
    )
    table = names.table.update(texts.drop("into"), on="id")
    return Names(names.kind, table, names.survivors, follows_merges=True)


def _owned(typed: np.ndarray, owners: np.ndarray) -> np.ndarray:
    return np.unique(np.column_stack([owners[typed[:, 0]], typed[:, 1]]).astype(np.int32), axis=0)


def _attributes_of(attributes: pl.DataFrame, owners: np.ndarray) -> pl.DataFrame:
    entities = pl.Series(owners[attributes["entity"].to_numpy()], dtype=pl.Int32)
    rows = attributes.with_columns(entity=entities).unique()
    return rows.sort("entity", "attribute", "value", "kind")
