"""All the evidence about one graph, and the two panels of sources that read it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from kenner.graph.cooccurrence import Cooccurrence
from kenner.graph.facts import without
from kenner.graph.graph import Graph
from kenner.methods.ensemble.feature_set import FeatureSet
from kenner.methods.ensemble.sources.attributes import Attributes
from kenner.methods.ensemble.sources.base import MOST_DETAIL, Source
from kenner.methods.ensemble.sources.constant_rules import Peers
from kenner.methods.ensemble.sources.ease.source import Kin
from kenner.methods.ensemble.sources.ease.weights import Kinship
from kenner.methods.ensemble.sources.embedding.source import Embedding
from kenner.methods.ensemble.sources.embedding.vectors import Vectors
from kenner.methods.ensemble.sources.path_network.networks import Networks
from kenner.methods.ensemble.sources.path_network.source import Flows
from kenner.methods.ensemble.sources.path_rules import PathRules
from kenner.methods.ensemble.sources.popularity import Popularity
from kenner.methods.ensemble.sources.profiles import Profiles
from kenner.methods.ensemble.sources.structure import Structure
from kenner.methods.ensemble.sources.text.source import Text
from kenner.methods.ensemble.sources.text.texts import Texts
from kenner.methods.ensemble.sources.traits import Traits
from kenner.rules.book import RuleBook
from kenner.rules.mining import mine_rules
from kenner.support.caching import cached_property
from kenner.support.progress import Deadline
from kenner.support.sizes import is_large

_KEYS = {
    "flows": ("step", "size", "key", "codes", "readout"),
    "kin": ("entity", "kin", "codes", "scale"),
}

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
        n_entities, n_directed = len(graph.entities), 2 * len(graph.relations)

        def optional(prefix: str, kind: Any, size: int) -> Any:
            names = [f"{prefix}.{key}" for key in _KEYS[prefix]]
            if names[0] not in arrays:
                return None
            (part := kind(*(arrays[name] for name in names))).check(size)
            return part

        detail = int(arrays.get("detail", np.ones(1)).item())
        if not 1 <= detail <= MOST_DETAIL:
            raise ValueError("its sample sizes are out of range")
        evidence = cls(
            graph,
            Vectors.from_arrays(arrays, n_entities, n_directed),
            RuleBook.from_arrays(arrays, n_directed),
            arrays["rules.edits"],
            networks=optional("flows", Networks, n_directed),
            kinship=optional("kin", Kinship, n_entities),
            detail=detail,
        )
        if "habits.data" in arrays:
            vars(evidence)["cooccurrence"] = Cooccurrence.from_arrays(graph.index, arrays)
        return evidence

    def arrays(self) -> dict[str, np.ndarray]:
        """Without texts. A large graph's habits take too long to count at every start."""
        arrays = {**self.vectors.arrays(), **self.book.arrays(), "rules.edits": self.edits}
        arrays["detail"] = np.array([self.detail], np.int32)
        for prefix, part in (("flows", self.networks), ("kin", self.kinship)):
            if part is not None:
                arrays |= {
                    f"{prefix}.{key}": getattr(part, own.name)
                    for key, own in zip(_KEYS[prefix], fields(part), strict=True)
                }
        return arrays | (self.cooccurrence.arrays() if is_large(len(self.graph.entities)) else {})

    def updated(self, graph: Graph) -> "Evidence":
        """For a changed graph in which all old numbers still hold. Stale rules are mined again."""
        old, n_relations = self.graph.facts, len(graph.relations)
        edited = np.concatenate([without(graph.facts, old), without(old, graph.facts)])
        edits = np.bincount(edited[:, 1], minlength=n_relations)
        edits[: len(self.edits)] += self.edits
        stale = edits > _STALE_SHARE * np.bincount(graph.facts[:, 1], minlength=n_relations)
        stale |= edits.sum() > _STALE_SHARE * len(graph.facts)
        book, directed_relations = self.book, np.flatnonzero(np.repeat(stale, 2))
        if len(directed_relations):
            kept = book.select(np.flatnonzero(~stale[book.head // 2]))
            book = RuleBook.joined(
                [kept, mine_rules(graph.index, 0, Deadline(), directed_relations)]
            )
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
    def cooccurrence(self) -> Cooccurrence:
        return Cooccurrence.of(self.graph.index)

    @cached_property
    def warm(self) -> FeatureSet:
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
        return FeatureSet(self.graph, dense, (*self._others, *kin, *text), listed)

    @cached_property
    def cold(self) -> FeatureSet:
        """For all other questions."""
        popularity = Popularity(self.graph.index)
        if self.texts is None:
            return FeatureSet(
                self.graph, popularity, self._others, is_large(len(self.graph.entities))
            )
        return FeatureSet(self.graph, Text(self.texts, self.graph), (*self._others, popularity))

    def feature_set(self, warm: bool) -> FeatureSet:
        return self.warm if warm else self.cold

    def covers(self, queries: np.ndarray) -> np.ndarray:
        """Which questions the warm panel can hear."""
        return self.vectors.covers(queries)

    def route(self, queries: np.ndarray) -> Iterator[tuple[bool, np.ndarray]]:
        """For each panel that is needed: whether it is the warm one, and its questions' places."""
        covered = self.vectors.covers(queries)
        for warm in np.unique(covered).tolist():
            yield warm, np.flatnonzero(covered == warm)

    @cached_property
    def _others(self) -> tuple[Source, ...]:
        graph, index = self.graph, self.graph.index
        sources: list[Source] = [
            PathRules(self.book, index),
            Peers(index, Traits.of_facts(index), self.detail),
            Structure(index, self.cooccurrence),
        ]
        if self.networks is not None:
            sources.append(Flows(self.networks, index, self.detail))
        if graph.is_described:
            sources.append(Attributes(index, self.cooccurrence, Profiles.of(graph), self.detail))
        return tuple(sources)
