"""All the evidence about one graph, and the two panels of sources that read it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from kenner.evidence.attributes import Attributes
from kenner.evidence.embedding.source import Embedding
from kenner.evidence.embedding.vectors import Vectors
from kenner.evidence.flows.networks import Networks
from kenner.evidence.flows.source import Flows
from kenner.evidence.habits import Habits
from kenner.evidence.kin.source import Kin
from kenner.evidence.kin.weights import Kinship
from kenner.evidence.panel import Panel
from kenner.evidence.peers import Peers
from kenner.evidence.popularity import Popularity
from kenner.evidence.profiles import Profiles
from kenner.evidence.rules.book import RuleBook
from kenner.evidence.rules.mining import mine_rules
from kenner.evidence.rules.source import PathRules
from kenner.evidence.source import MOST_DETAIL, Source, is_large
from kenner.evidence.structure import Structure
from kenner.evidence.text.source import Text
from kenner.evidence.text.texts import Texts
from kenner.evidence.traits import Traits
from kenner.graph.facts import without
from kenner.graph.graph import Graph
from kenner.support.caching import cached_property
from kenner.support.progress import Deadline

_STALE_SHARE = 0.05  # of a relation, or of the graph, that may change before rules are recounted


@dataclass(frozen=True, eq=False)
class Evidence:
    graph: Graph
    vectors: Vectors
    book: RuleBook
    # (relations,) facts added or removed since each one's rules were counted; 0 past its end.
    edits: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    texts: Texts | None = None
    networks: Networks | None = None
    kinship: Kinship | None = None
    detail: int = 1  # of the samples at hubs. It stays as the ranker learned it.

    @classmethod
    def from_arrays(cls, graph: Graph, arrays: Mapping[str, np.ndarray]) -> "Evidence":
        """Without texts. Raise ValueError unless the parts fit: the kernels do not check bounds."""
        n_entities, n_steps = len(graph.entities), 2 * len(graph.relations)

        def optional(prefix: str, kind: Any, size: int) -> Any:
            names = [f"{prefix}.{part.name}" for part in fields(kind)]
            if names[0] not in arrays:
                return None
            (part := kind(*(arrays[name] for name in names))).check(size)
            return part

        detail = int(arrays.get("detail", np.ones(1)).item())
        if not 1 <= detail <= MOST_DETAIL:
            raise ValueError("its sample sizes are out of range")
        evidence = cls(
            graph,
            Vectors.from_arrays(arrays, n_entities, n_steps),
            RuleBook.from_arrays(arrays, n_steps),
            arrays["rules.edits"],
            networks=optional("flows", Networks, n_steps),
            kinship=optional("kin", Kinship, n_entities),
            detail=detail,
        )
        if "habits.data" in arrays:
            vars(evidence)["habits"] = Habits.from_arrays(graph.index, arrays)
        return evidence

    def arrays(self) -> dict[str, np.ndarray]:
        """Without texts. A large graph's habits take too long to count at every start."""
        arrays = {**self.vectors.arrays(), **self.book.arrays(), "rules.edits": self.edits}
        arrays["detail"] = np.array([self.detail], np.int32)
        for prefix, part in (("flows", self.networks), ("kin", self.kinship)):
            if part is not None:
                arrays |= {f"{prefix}.{own.name}": getattr(part, own.name) for own in fields(part)}
        return arrays | (self.habits.arrays() if is_large(len(self.graph.entities)) else {})

    def updated(self, graph: Graph) -> "Evidence":
        """For a changed graph in which all old numbers still hold. Stale rules are mined again."""
        old, n_relations = self.graph.facts, len(graph.relations)
        edited = np.concatenate([without(graph.facts, old), without(old, graph.facts)])
        edits = np.bincount(edited[:, 1], minlength=n_relations)
        edits[: len(self.edits)] += self.edits
        stale = edits > _STALE_SHARE * np.bincount(graph.facts[:, 1], minlength=n_relations)
        stale |= edits.sum() > _STALE_SHARE * len(graph.facts)
        book, steps = self.book, np.flatnonzero(np.repeat(stale, 2))
        if len(steps):
            kept = book.select(np.flatnonzero(~stale[book.head // 2]))
            book = RuleBook.joined([kept, mine_rules(graph.index, 0, Deadline(), steps)])
        return replace(
            self,
            graph=graph,
            vectors=self.vectors.grown(len(graph.entities), 2 * n_relations),
            book=book,
            edits=np.where(stale, 0, edits),
            texts=self.texts and self.texts.updated(graph),
        )

    def shared_traits(self, entity: int) -> np.ndarray:
        """(entities,) cosine to `entity` over its traits; NaN where none is shared."""
        n_entities = len(self.graph.entities)
        shared, sizes = np.zeros(n_entities), np.zeros(n_entities)
        for source in self._others:
            if isinstance(source, Peers | Attributes):
                traits = source.traits
                sizes += np.diff(traits.first_trait)
                for trait in traits.of(entity):
                    shared[traits.holders(trait)] += 1
        return np.where(shared > 0, shared / np.sqrt(np.maximum(sizes * sizes[entity], 1)), np.nan)

    @cached_property
    def habits(self) -> Habits:
        return Habits.of(self.graph.index)

    @cached_property
    def warm(self) -> Panel:
        """For questions whose entity and relation both have a vector."""
        retracted = self.graph.index_of(self.graph.retracted) if len(self.graph.retracted) else None
        text = () if self.texts is None else (Text(self.texts, self.graph),)
        dense = Embedding(self.vectors, self.graph.index, retracted)
        strange = self.vectors.scale == 0
        kin = (
            ()
            if self.kinship is None
            else (Kin(self.kinship, self.graph.index, strange, self.detail),)
        )
        listed = self.vectors.cells is not None and not text
        return Panel(self.graph, dense, (*self._others, *kin, *text), listed)

    @cached_property
    def cold(self) -> Panel:
        """For all other questions."""
        popularity = Popularity(self.graph.index)
        if self.texts is None:
            return Panel(self.graph, popularity, self._others, is_large(len(self.graph.entities)))
        return Panel(self.graph, Text(self.texts, self.graph), (*self._others, popularity))

    def panel(self, warm: bool) -> Panel:
        return self.warm if warm else self.cold

    def covers(self, questions: np.ndarray) -> np.ndarray:
        """Which questions the warm panel can hear."""
        return self.vectors.covers(questions)

    def route(self, questions: np.ndarray) -> Iterator[tuple[bool, np.ndarray]]:
        """For each panel that is needed: whether it is the warm one, and its questions' places."""
        covered = self.vectors.covers(questions)
        for warm in np.unique(covered).tolist():
            yield warm, np.flatnonzero(covered == warm)

    @cached_property
    def _others(self) -> tuple[Source, ...]:
        graph, index = self.graph, self.graph.index
        sources: list[Source] = [
            PathRules(self.book, index),
            Peers(index, Traits.of_facts(index), self.detail),
            Structure(index, self.habits),
        ]
        if self.networks is not None:
            sources.append(Flows(self.networks, index, self.detail))
        if graph.is_described:
            sources.append(Attributes(index, self.habits, Profiles.of(graph), self.detail))
        return tuple(sources)
