"""Looking things up in the stored graph: names by a part of their label, and an entity's facts."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from kenner.api import dated
from kenner.api.model import Model
from kenner.api.searching import NameSearch
from kenner.curation.entity_suggestions import likely_relations
from kenner.graph.facts import as_facts, distinct
from kenner.graph.names import Names
from kenner.graph.times import during, end_of, facts_of
from kenner.support.caching import cached_property

if TYPE_CHECKING:
    from kenner.language.describing import Description

Row = dict[str, Any]
_FIRST_OF_A_GROUP, _TYPES_SHOWN, _ATTRIBUTES_SHOWN = 12, 8, 50
_EXAMPLES_TRIED = 40
_RELATIONS_OFFERED = 500  # the largest, besides those that are usual for an entity
_USUAL_TYPE = 0.8  # of a relation's heads or tails
_FITS_IN_BRACKETS = re.compile(r"[^\s=?$<>][^<>\r\n]*")


class Browser:
    """Over a model's graph as it is now. If it is dated, facts are those from before `time`."""

    def __init__(self, model: Model) -> None:
        self._model, self._method = model, model.method
        self.graph = self._method.graph
        self._counts_before = lru_cache(maxsize=2)(self._counts)

    @cached_property
    def stored(self) -> np.ndarray:
        """Facts, or events if the graph is dated."""
        return self.graph.history if self.graph.time_kind else self.graph.known

    @cached_property
    def degrees(self) -> np.ndarray:
        return self._counts(None)["entity"]

    @cached_property
    def _searches(self) -> dict[str, NameSearch]:
        counts = self._counts_before(self._end(None))
        both = self.graph.entities, self.graph.relations
        return {names.kind: NameSearch(names, counts[names.kind]) for names in both}

    def prepared(self) -> "Browser":
        """With its index of names built, which the first search would otherwise wait for."""
        _ = self._searches
        return self

    def search(self, text: str, kind: str, top: int, time: dated.Time = None) -> list[Row]:
        """Each with the number of `facts` that `entity` gives."""
        names = self.graph.entities if kind == "entity" else self.graph.relations
        numbers, is_approximate = self._searches[kind].find(text, top)
        found = names.table[numbers].with_columns(
            label=names.shown.gather(numbers),
            facts=self._counts_before(self._end(time))[kind][numbers],
            approximate=is_approximate,
            term=pl.Series(self._query_terms(names, numbers), dtype=pl.String),
        )
        return [
            row | {"types": self._types(number) if kind == "entity" else []}
            for number, row in zip(numbers, found.to_dicts(), strict=True)
        ]

    def entity(self, name: str, time: dated.Time, decided: Sequence[Row] = ()) -> Row:
        """With the first facts of each relation, however many it has, and the relations it lacks.

        If the graph is dated, `happened` has its facts of that very time. A fact that is rejected
        among `decided`, which are a review's standing decisions, has that `decision`.
        """
        graph, number = self.graph, self.graph.entities.find(name)
        links = self._links(number, time)
        attributes = graph.attributes.filter(entity=number).head(_ATTRIBUTES_SHOWN)
        facts = pl.sum("times") if graph.time_kind else pl.len()
        sizes = links.group_by("directed").agg(pl.len(), facts=facts)
        sizes = sizes.sort("facts", "directed", descending=[True, False])
        first = links.group_by("directed", maintain_order=True).head(_FIRST_OF_A_GROUP)
        by_relation: dict[int, list[Row]] = {}
        for row in self._named(number, first, decided):
            by_relation.setdefault(row["directed"], []).append(row)
        return {
            **graph.entities.table.row(number, named=True),
            "label": graph.entities.shown[number],
            "types": self._types(number),
            "attributes": attributes.select("attribute", "value").to_dicts(),
            "facts": sizes["facts"].sum(),
            "groups": [
                {
                    **self._directed(directed),
                    "count": size,
                    "facts": n_facts,
                    "neighbours": by_relation[directed],
                }
                for directed, size, n_facts in sizes.rows()
            ],
            "lacks": self._lacks(number, set(by_relation)),
            "happened": self._happened(number, time),
        }

    def neighbours(
        self,
        name: str,
        relation: str,
        incoming: bool,
        time: dated.Time,
        offset: int,
        top: int,
        decided: Sequence[Row] = (),
    ) -> list[Row]:
        links = self._links(number := self.graph.entities.find(name), time)
        directed = 2 * self.graph.relations.find(relation) + incoming
        return self._named(number, links.filter(directed=directed).slice(offset, top), decided)

    def describe(self, name: str, decided: Sequence[Row] = ()) -> "Description":
        """As `Model.describe`, without the facts that are rejected among `decided`."""
        from kenner.language.describing import describe

        number, graph = self.graph.entities.find(name), self.graph
        if own := [edge for edge in self._rejected(decided) if edge[0] == number]:
            graph = graph.retracting(as_facts(np.array(own, np.int32)))
        return describe(graph, name)

    def gaps(self) -> list[Row]:
        """As `Model.gaps`, each with its relation's number of `facts`."""
        gaps, sizes = self._model.gaps(), np.bincount(self.stored[:, 1])
        return gaps.with_columns(
            facts=sizes[self.graph.relations.numbers(gaps["relation"])]
        ).to_dicts()

    def relation(self, name: str) -> Row:
        """An `example` of a relation, by label, and the types that its ends usually have."""
        graph, stored = self.graph, self.stored
        facts = stored[stored[:, 1] == graph.relations.find(name), :3]
        best_known = np.argsort(-self.degrees[facts[:, ::2]].min(axis=1), kind="stable")[:1]
        return {
            "example": next(iter(self._labelled(facts[best_known])), None),
            "head_type": self._usual_type(facts[:, 0]),
            "tail_type": self._usual_type(facts[:, 2]),
        }

    def example_query(self) -> str | None:
        """Two edges from a well-connected entity, of two relations if it can be, to start with."""
        stored, example = self.stored, None
        tried = stored[:: len(stored) // _EXAMPLES_TRIED + 1]
        for head, first, via in tried[np.argsort(-self.degrees[tried[:, 0]]), :3]:
            onward = stored[stored[:, 2] == via, 1]
            others = onward[onward != first]
            relations = np.array([first, np.bincount(others).argmax() if len(others) else first])
            (start,) = self._query_terms(self.graph.entities, np.array([head]))
            one, two = self._query_terms(self.graph.relations, relations)
            if start and one and two:
                example = f"SELECT ?answer {{\n  {start} {one} ?via .\n  ?answer {two} ?via .\n}}"
                if len(others):
                    break
        return example

    def _end(self, time: dated.Time) -> int | None:
        return dated.time_of(self._method, time, quietly=True)

    def _before(self, end: int | None) -> np.ndarray:
        return self.stored if end is None else during(self.stored, -np.inf, end)

    def _counts(self, end: int | None) -> dict[str, np.ndarray]:
        """How many facts name each entity and each relation."""
        heads, relations, tails = self._before(end)[:, :3].T
        ends = np.concatenate([heads, tails[tails != heads]])
        return {
            "entity": np.bincount(ends, minlength=len(self.graph.entities)),
            "relation": np.bincount(relations, minlength=len(self.graph.relations)),
        }

    def _links(self, number: int, time: dated.Time) -> pl.DataFrame:
        """An entity's edges, the best connected first; if dated, the latest first. O(facts)."""
        stored = self._before(self._end(time))
        out, back = stored[stored[:, 0] == number], stored[stored[:, 2] == number]
        back = back[back[:, 0] != number]  # a link to itself is one fact
        directed = np.concatenate([2 * out[:, 1], 2 * back[:, 1] + 1])
        others = np.concatenate([out[:, 2], back[:, 0]])
        links = pl.DataFrame({"directed": directed, "other": others})
        if not self.graph.time_kind:
            links = links.with_columns(degree=self.degrees[others])
            return links.sort("degree", "other", descending=[True, False])
        return (
            links.with_columns(time=np.concatenate([out[:, 3], back[:, 3]]))
            .group_by("directed", "other")
            .agg(pl.max("time"), times=pl.len())
            .sort("time", "times", "other", descending=True)
        )

    def _directed(self, directed: int) -> Row:
        names, (number, incoming) = self.graph.relations, divmod(directed, 2)
        return {
            "relation": names.ids[number],
            "label": names.shown[number],
            "incoming": bool(incoming),
        }

    def _lacks(self, number: int, own: set[int]) -> list[Row]:
        """First those that entities like it have."""
        usual = likely_relations(self.graph, number).tolist()
        sizes = np.bincount(self.stored[:, 1])
        largest = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)][:_RELATIONS_OFFERED]
        others = (2 * largest[:, None] + np.arange(2)).ravel().tolist()
        return [
            self._directed(directed) | {"usual": directed in usual}
            for directed in dict.fromkeys(usual + others)
            if directed not in own
        ]

    def _happened(self, number: int, time: dated.Time) -> list[Row]:
        if (start := dated.time_of(self._method, time)) is None:  # it says if this is no fair test
            return []
        facts = distinct(facts_of(during(self.stored, start, end_of(start))))
        return self._labelled(facts[(facts[:, ::2] == number).any(axis=1)])

    def _labelled(self, facts: np.ndarray) -> list[Row]:
        labels = self.graph.name(facts, labels=True).rename(lambda role: f"{role}_label")
        return self.graph.name(facts).hstack(labels).to_dicts()

    def _usual_type(self, entities: np.ndarray) -> str | None:
        """Of several that most of them have, the rarest, which says the most."""
        typed, entities = self.graph.typed, np.unique(entities)
        counts = np.bincount(typed[np.isin(typed[:, 0], entities), 1])
        if not len(usual := np.flatnonzero(counts >= _USUAL_TYPE * len(entities))):
            return None
        return str(self.graph.types.shown[int(usual[np.bincount(typed[:, 1])[usual].argmin()])])

    def _named(self, number: int, links: pl.DataFrame, decided: Sequence[Row]) -> list[Row]:
        names, others = self.graph.entities, links["other"]
        if "time" in links.columns:
            links = links.with_columns(self.graph.time_texts(links["time"].to_numpy()))
        links = links.with_columns(
            entity=names.ids.gather(others), label=names.shown.gather(others)
        )
        rejected = self._rejected(decided)
        return [
            row | {"decision": rejected.get((number, row["directed"], row["other"]))}
            for row in links.to_dicts()
        ]

    def _rejected(self, decided: Sequence[Row]) -> dict[tuple[int, int, int], Row]:
        """By edge, the rejections of facts that are still stored."""
        edges, undirected = {}, set(self.graph.undirected.tolist())
        for row in decided:
            if row["pending"] and (row["verdict"], row["status"]) == ("rejected", "stored"):
                head, relation, tail = row["numbers"]
                for a, b in [(head, tail), (tail, head)][: 1 + (relation in undirected)]:
                    edges[a, 2 * relation, b] = edges[b, 2 * relation + 1, a] = row
        return edges

    def _types(self, number: int) -> list[str]:
        typed = self.graph.typed
        own = typed[slice(*np.searchsorted(typed[:, 0], [number, number + 1])), 1]
        return self.graph.types.shown.gather(own[:_TYPES_SHOWN]).to_list()

    def _query_terms(self, names: Names, numbers: np.ndarray) -> list[str | None]:
        """How a query can name each: by its label if that is its alone, else by its id."""
        labels, ids = names.shown.gather(numbers), names.ids.gather(numbers)
        is_own = self._searches[names.kind].has_own_label[numbers]
        choices = (
            [label] * int(own) + [id_] for label, own, id_ in zip(labels, is_own, ids, strict=True)
        )
        return [
            next((f"<{name}>" for name in spellings if _FITS_IN_BRACKETS.fullmatch(name)), None)
            for spellings in choices
        ]
