"""Changed copies of a graph. The latest word on a fact counts, and numbers never change."""

from dataclasses import replace
from typing import Self

import numpy as np
import polars as pl

from kenner.graph.contents import Contents
from kenner.graph.facts import among, distinct, fully_named, places_in, without
from kenner.graph.tables import Tables
from kenner.graph.times import (
    distinct_events,
    events_among,
    events_without,
    facts_of,
    no_events,
)
from kenner.graph.zones import shared_zone
from kenner.support.errors import InputError


class Editable(Contents):
    @classmethod
    def from_tables(cls, tables: Tables) -> Self:
        return cls().extended(tables)

    def extended(self, tables: Tables) -> Self:
        """This graph with everything in `tables` added. What they both state and deny is false."""
        if (tables.facts.height or tables.valid.height) and len(self.facts):
            self.check_time_kind(tables.time_kind)
        named = self._with_names(tables)
        if tables.time_kind:
            named, tables = named._in_one_zone(tables)
        named = named._with_undirected(named.relations.numbers(_texts(tables.undirected)))
        add = named._with_events if tables.time_kind else named._with_facts
        grown, n_distinct, overlap = add(tables)
        grown, denials = grown._with_weights(tables.weights)._with_denials(tables.false)

        notices = [*tables.notices, *denials]
        if repeats := tables.facts.height - n_distinct:
            notices.append(f"Rows that repeat an earlier fact count once: {repeats:,}.")
        if overlap:
            notices.append(
                f"Validation facts that are also training facts are used for training: {overlap:,}."
            )
        origins = [*self.origins, *tables.origins]
        return replace(
            grown,
            typed=named._typed_with(tables.types),
            attributes=named._attributes_with(tables.attributes),
            mapping={**self.mapping, **tables.mapping},
            origins=tuple(own for i, own in enumerate(origins) if own not in origins[:i]),
            constraints=tuple(dict.fromkeys([*self.constraints, *tables.constraints])),
            rewritten=tuple(sorted({*self.rewritten, *tables.rewritten})),
            understood=tuple(tables.understood),
            notices=tuple(notices),
        )

    def merged(self, other: Self) -> Self:
        """This graph with everything in `other` added, matching them by id."""
        return self.extended(other.to_tables()) if len(self.entities) else other

    def retracting(self, facts: np.ndarray) -> Self:
        """This graph without `facts`, or events. Those that it did not hold are ignored."""
        facts = self.with_mirrors(facts)
        if self.time_kind:
            gone = events_among(self.history, facts)
            rest = self.with_history(
                events_without(self.events, gone), events_without(self.valid_events, gone)
            )
            rest = replace(rest, retracted_events=distinct_events(self.retracted_events, gone))
        else:
            held = among(facts, self.known)
            rest = replace(
                self,
                facts=without(self.facts, held),
                valid=without(self.valid, held),
                retracted=distinct(self.retracted, held),
            )
        if not len(self.weighted):
            return rest
        kept = places_in(rest.known, self.weighted) >= 0
        return replace(rest, weighted=self.weighted[kept], weights=self.weights[kept])

    def denying(self, facts: np.ndarray) -> Self:
        """This graph with `facts` known to be false."""
        if not len(facts):
            return self
        if self.time_kind:
            raise InputError(
                "a dated graph takes no false facts: whatever it does not list did not happen. "
                "Leave --false out, or ignore the times with --no-time."
            )
        rest, facts = self.retracting(facts), self.with_mirrors(facts)
        return replace(
            rest, false=distinct(self.false, facts), retracted=without(rest.retracted, facts)
        )

    def with_history(self, events: np.ndarray, valid_events: np.ndarray) -> Self:
        facts = distinct(facts_of(events), facts_of(valid_events))
        return replace(self, facts=facts, events=events, valid_events=valid_events)

    def undated(self) -> Self:
        """The same facts without their times."""
        if self.time_kind is None:
            return self
        facts = distinct(facts_of(self.events))
        return replace(
            self,
            facts=facts,
            valid=without(self.facts, facts),
            retracted=without(distinct(facts_of(self.retracted_events)), self.facts),
            time_kind=None,
            time_zone=None,
            events=no_events(),
            valid_events=no_events(),
            retracted_events=no_events(),
        )

    def with_mirrors(self, facts: np.ndarray) -> np.ndarray:
        """Facts or events, followed by the other direction of the undirected ones."""
        if not len(self.undirected):
            return facts
        mirrors = facts[np.isin(facts[:, 1], self.undirected)]
        mirrors[:, [0, 2]] = mirrors[:, [2, 0]]
        return np.concatenate([facts, mirrors])

    def to_tables(self) -> Tables:
        """What a source would have to say to give this graph, but for its retractions."""

        def rows(facts: np.ndarray) -> pl.DataFrame:
            if facts.shape[1] == 3:
                return self.name(facts)
            return self.name(facts).with_columns(
                time=facts[:, 3], zone=pl.lit(self.time_zone, pl.Int32)
            )

        entity, type_ = self.entities.at(self.typed[:, 0]), self.types.at(self.typed[:, 1])
        return Tables(
            facts=rows(self.events if self.time_kind else self.facts),
            valid=rows(self.valid_events if self.time_kind else self.valid),
            false=rows(self.false),
            weights=rows(self.weighted).with_columns(weight=self.weights.astype(np.float64)),
            undirected=self.relations.at(self.undirected).to_list(),
            time_kind=self.time_kind,
            mapping=dict(self.mapping),
            origins=list(self.origins),
            constraints=list(self.constraints),
            rewritten=list(self.rewritten),
            entities=self.entities.table,
            relations=self.relations.table,
            type_names=self.types.table,
            types=pl.DataFrame({"entity": entity, "type": type_}),
            attributes=self.attributes.with_columns(
                entity=self.entities.ids.gather(self.attributes["entity"])
            ),
        )

    def _with_names(self, tables: Tables) -> Self:
        rows = [tables.facts, tables.valid, tables.false]

        def names_in(*roles: str) -> list[pl.Series]:
            return [part[role].unique().cast(pl.String) for part in rows for role in roles]

        described = [tables.entities["id"], tables.types["entity"], tables.attributes["entity"]]
        entities = pl.concat([*names_in("head", "tail"), *described])
        return replace(
            self,
            entities=self.entities.extended(entities, tables.entities),
            relations=self.relations.extended(pl.concat(names_in("relation")), tables.relations),
            types=self.types.extended(tables.types["type"], tables.type_names),
        )

    def _in_one_zone(self, tables: Tables) -> tuple[Self, Tables]:
        """The first dates that a graph gets decide its zone."""
        parts = tables.facts, tables.valid, tables.false
        rows = pl.concat(parts, how="diagonal_relaxed")
        graph = self if len(self.facts) else replace(self, time_zone=shared_zone(rows))
        rows, ends = graph.in_own_zone(rows), np.cumsum([len(part) for part in parts]).tolist()
        facts, valid, false = rows[: ends[0]], rows[ends[0] : ends[1]], rows[ends[1] :]
        return graph, replace(tables, facts=facts, valid=valid, false=false)

    def _with_undirected(self, relations: np.ndarray) -> Self:
        """What is stored of a relation that was directed until now comes to hold both ways."""
        undirected = np.union1d(self.undirected, relations[relations >= 0]).astype(np.int32)
        if len(undirected) == len(self.undirected):
            return self
        graph = replace(self, undirected=undirected)
        both = graph.with_mirrors
        if self.time_kind:
            events = distinct_events(both(self.events))
            valid = events_without(distinct_events(both(self.valid_events)), events)
            return graph.with_history(events, valid).retracting(self.retracted_events)
        facts, retracted = distinct(both(self.facts)), distinct(both(self.retracted))
        valid = without(distinct(both(self.valid)), facts)
        graph = replace(graph, facts=facts, valid=valid, retracted=retracted)
        return (
            graph._weighing(self.weighted, self.weights).retracting(retracted).denying(self.false)
        )

    def _with_facts(self, tables: Tables) -> tuple[Self, int, int]:
        """Also how many distinct facts `tables` has, and how many of its `valid` ones are held."""
        stated, stated_valid = (
            distinct(self.number(part)) for part in (tables.facts, tables.valid)
        )
        added, added_valid = self.with_mirrors(stated), self.with_mirrors(stated_valid)
        is_all = added is stated and not len(self.facts)  # spares a first read a second sort
        facts = stated if is_all else distinct(self.facts, added)
        asserted = np.concatenate([added, added_valid])
        grown = replace(
            self,
            facts=facts,
            valid=distinct(without(self.valid, added), without(added_valid, facts)),
            false=without(self.false, asserted),
            retracted=without(self.retracted, asserted),
        )
        return grown, len(stated), len(among(stated_valid, facts))

    def _with_events(self, tables: Tables) -> tuple[Self, int, int]:
        stated, stated_valid = (
            distinct_events(self.number_events(part)) for part in (tables.facts, tables.valid)
        )
        added, added_valid = self.with_mirrors(stated), self.with_mirrors(stated_valid)
        events = distinct_events(self.events, added)
        valid = distinct_events(
            events_without(self.valid_events, added), events_without(added_valid, events)
        )
        retracted = events_without(self.retracted_events, np.concatenate([added, added_valid]))
        dated = replace(self, time_kind=tables.time_kind, retracted_events=retracted)
        overlap = len(events_among(stated_valid, events))
        return dated.with_history(events, valid), len(stated), overlap

    def _with_denials(self, rows: pl.DataFrame) -> tuple[Self, list[str]]:
        """Also the notices. Only a row with a time can deny an event."""
        if rows.is_empty():
            return self, []
        if self.time_kind:
            timed = rows.drop_nulls("time") if "time" in rows.columns else rows.clear()
            among_held = events_among(self.history, self.number_events(timed))
            graph = self.retracting(among_held)
        else:
            denied = distinct(self.number(rows))
            among_held, graph = among(denied, self.known), self.denying(denied)
        if not len(among_held):
            return graph, []
        example = ", ".join(self.name(among_held[:1]).row(0))
        return graph, [
            f"Facts that were stated, but are also denied, are not held: {len(among_held):,}, "
            f"such as ({example})."
        ]

    def _with_weights(self, rows: pl.DataFrame) -> Self:
        if rows.is_empty():
            return self
        facts = self.number(rows)
        named = fully_named(facts)
        return self._weighing(facts[named], rows["weight"].to_numpy()[named])

    def _weighing(self, facts: np.ndarray, weights: np.ndarray) -> Self:
        """The last weight of a fact counts, in whichever direction an undirected one is given."""
        rows = np.column_stack([facts, np.arange(len(facts), dtype=np.int32)])  # (n, 4)
        rows = self.with_mirrors(rows)
        rows = rows[np.argsort(rows[:, 3], kind="stable")]
        given = np.concatenate([self.weighted, rows[:, :3]])
        largest = np.finfo(np.float32).max
        values = np.concatenate([self.weights, weights[rows[:, 3]].clip(-largest, largest)])
        weighted = distinct(given)
        last = np.zeros(len(weighted), np.int64)
        np.maximum.at(last, places_in(weighted, given), np.arange(len(given)))
        return replace(self, weighted=weighted, weights=values[last].astype(np.float32))

    def _typed_with(self, rows: pl.DataFrame) -> np.ndarray:
        added = [self.entities.numbers(rows["entity"]), self.types.numbers(rows["type"])]
        return np.unique(np.concatenate([self.typed, np.column_stack(added)]), axis=0)

    def _attributes_with(self, rows: pl.DataFrame) -> pl.DataFrame:
        """New values replace an entity's old values of the same attribute."""
        if rows.is_empty():
            return self.attributes
        added = rows.with_columns(entity=pl.Series(self.entities.numbers(rows["entity"]))).unique()
        kept = self.attributes.join(added, on=["entity", "attribute"], how="anti")
        return pl.concat([kept, added]).sort("entity", "attribute", "value", "kind")


def _texts(names: list[str]) -> pl.Series:
    return pl.Series(names, dtype=pl.String)
