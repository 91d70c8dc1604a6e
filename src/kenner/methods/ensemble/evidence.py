"""All the evidence about one graph, and the two feature sets that read it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kenner.graph.cooccurrence import Cooccurrence
from kenner.graph.facts import without
from kenner.graph.graph import Graph
from kenner.graph.profiles import Profiles
from kenner.io.schema import Array, As, Maybe, Record, Via
from kenner.methods.ensemble.feature_set import FeatureSet
from kenner.methods.ensemble.sources.additions import Additions
from kenner.methods.ensemble.sources.atoms import UnaryAtoms
from kenner.methods.ensemble.sources.attributes import Attributes
from kenner.methods.ensemble.sources.base import MOST_SAMPLE_FACTOR, Source
from kenner.methods.ensemble.sources.constant_rules import ConstantRules
from kenner.methods.ensemble.sources.ease.source import Ease
from kenner.methods.ensemble.sources.ease.weights import EASE_WEIGHTS, EaseWeights
from kenner.methods.ensemble.sources.embedding.communities import Communities
from kenner.methods.ensemble.sources.embedding.source import Embedding
from kenner.methods.ensemble.sources.embedding.vectors import VECTORS, Vectors
from kenner.methods.ensemble.sources.names import NameLikeness
from kenner.methods.ensemble.sources.path_network.networks import NETWORKS, Networks
from kenner.methods.ensemble.sources.path_network.source import PathNetwork
from kenner.methods.ensemble.sources.path_network.trace import DEEPEST
from kenner.methods.ensemble.sources.path_rules import PathRules
from kenner.methods.ensemble.sources.popularity import Popularity
from kenner.methods.ensemble.sources.structure import Structure
from kenner.methods.ensemble.sources.text.source import Text
from kenner.methods.ensemble.sources.text.texts import Texts
from kenner.methods.ensemble.sources.weights import Weights
from kenner.rules.book import RULES, RuleBook
from kenner.rules.mining import affordable_effort, mine_rules
from kenner.support.caching import cached_property
from kenner.support.progress import Deadline
from kenner.support.sizes import is_large

_SAMPLE_FACTOR = Via(
    Array(np.integer, (1,), below=MOST_SAMPLE_FACTOR + 1, least=1),
    np.ndarray.item,
    lambda factor: np.array([factor], np.int32),
)
_FLAG = Via(Array(np.bool_, (1,)), np.ndarray.item, np.atleast_1d)
_EVIDENCE: Record[dict[str, Any]] = Record(
    dict,
    {
        "vectors": VECTORS,
        "": As("book", RULES),
        "rules.edits": As("edits", Array(np.integer, (None,))),
        "flows": As("networks", Maybe(NETWORKS)),
        "kin": As("ease", Maybe(EASE_WEIGHTS)),
        "weighted": As("weighted_ease", Maybe(EASE_WEIGHTS)),
        "detail": As("sample_factor", Maybe(_SAMPLE_FACTOR, 1)),
        "names": As("reads_names", Maybe(_FLAG, False, omitted=True)),
        "communities": As("reads_communities", Maybe(_FLAG, False, omitted=True)),
        "added": Maybe(Array(np.int32, (None, 3))),
    },
)
_COOCCURRENCE: Record[dict[str, Any]] = Record(
    dict,
    {
        "habits.data": As("data", Array(np.float32, ("pairs",))),
        "habits.indices": As("indices", Array(np.integer, ("pairs",))),
        "habits.indptr": As("indptr", Array(np.integer, (None,))),
    },
)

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
    ease: EaseWeights | None = None
    weighted_ease: EaseWeights | None = None
    sample_factor: int = 1  # of the samples at hubs. It stays as the ranker learned it.
    reads_names: bool = False
    reads_communities: bool = False
    added: np.ndarray | None = None  # (n, 3) the facts that an earlier export lacked

    @classmethod
    def from_arrays(cls, graph: Graph, arrays: Mapping[str, np.ndarray]) -> "Evidence":
        """Without texts. Raise ValueError unless the parts fit: the kernels do not check bounds."""
        n_directed = 2 * len(graph.relations)
        sizes = {"directed": n_directed, "keys": n_directed * DEEPEST}
        evidence = cls(graph, **_EVIDENCE.load({}, arrays, entities=len(graph.entities), **sizes))
        if "habits.data" in arrays:
            table = _COOCCURRENCE.load({}, arrays)
            vars(evidence)["cooccurrence"] = Cooccurrence.restored(graph.index, **table)
        return evidence

    def arrays(self) -> dict[str, np.ndarray]:
        """Without texts. A large graph's co-occurrence takes too long to count at every start."""
        arrays = _EVIDENCE.dump(self).arrays
        if is_large(len(self.graph.entities)):
            arrays |= _COOCCURRENCE.dump(self.cooccurrence.given).arrays
        return arrays

    def updated(self, graph: Graph) -> "Evidence":
        """For a changed graph in which all old numbers still hold. Stale rules are mined again."""
        old, n_relations = self.graph.facts, len(graph.relations)
        edited = np.concatenate([without(graph.facts, old), without(old, graph.facts)])
        edits = np.bincount(edited[:, 1], minlength=n_relations)
        edits[: len(self.edits)] += self.edits
        stale = edits > _STALE_SHARE * np.bincount(graph.facts[:, 1], minlength=n_relations)
        stale |= edits.sum() > _STALE_SHARE * len(graph.facts)
        book, heads = self.book, np.flatnonzero(np.repeat(stale, 2))
        if len(heads):
            kept = book.select(np.flatnonzero(~stale[book.head // 2]))
            book = RuleBook.joined(
                [
                    kept,
                    mine_rules(graph.index, 0, Deadline(), heads, affordable_effort(graph.index)),
                ]
            )
        return replace(
            self,
            graph=graph,
            vectors=self.vectors.grown(len(graph.entities), 2 * n_relations),
            book=book,
            edits=np.where(stale, 0, edits),
            texts=self.texts and self.texts.updated(graph),
        )

    def shared_atoms(self, entity: int) -> np.ndarray:
        """(entities,) cosine to `entity` over its unary atoms; NaN where none is shared."""
        n_entities = len(self.graph.entities)
        shared, sizes = np.zeros(n_entities), np.zeros(n_entities)
        for source in self._others:
            if isinstance(source, ConstantRules | Attributes):
                atoms = source.atoms
                sizes += np.diff(atoms.first_atom)
                for atom in atoms.of(entity):
                    shared[atoms.holders(atom)] += 1
        return np.where(shared > 0, shared / np.sqrt(np.maximum(sizes * sizes[entity], 1)), np.nan)

    @cached_property
    def cooccurrence(self) -> Cooccurrence:
        return Cooccurrence.of(self.graph.index)

    @cached_property
    def warm(self) -> FeatureSet:
        """For queries whose entity and relation both have a vector."""
        retracted = self.graph.index_of(self.graph.retracted) if len(self.graph.retracted) else None
        text = () if self.texts is None else (Text(self.texts, self.graph),)
        dense = Embedding(self.vectors, self.graph.index, retracted)
        sparse = (*self._others, Communities(dense)) if self.reads_communities else self._others
        unseen = self.vectors.scale == 0
        if self.weighted_ease is not None:
            sparse += (Weights(self.graph, self.weighted_ease, unseen, self.sample_factor),)
        if self.ease is not None:
            sparse += (Ease(self.ease, self.graph.index, unseen, self.sample_factor),)
        if self.added is not None:
            sparse += (Additions(self.graph, self.added, self.reads_names),)
        listed = self.vectors.cells is not None and not text
        return FeatureSet(self.graph, dense, (*sparse, *text), listed)

    @cached_property
    def cold(self) -> FeatureSet:
        """For all other queries."""
        popularity = Popularity(self.graph.index)
        if self.texts is None:
            return FeatureSet(
                self.graph, popularity, self._others, is_large(len(self.graph.entities))
            )
        return FeatureSet(self.graph, Text(self.texts, self.graph), (*self._others, popularity))

    def feature_set(self, warm: bool) -> FeatureSet:
        return self.warm if warm else self.cold

    def covers(self, queries: np.ndarray) -> np.ndarray:
        """Which queries the warm feature set can take."""
        return self.vectors.covers(queries)

    def route(self, queries: np.ndarray) -> Iterator[tuple[bool, np.ndarray]]:
        """For each feature set that is needed: whether it is warm, and its queries' places."""
        covered = self.vectors.covers(queries)
        for warm in np.unique(covered).tolist():
            yield warm, np.flatnonzero(covered == warm)

    @cached_property
    def _others(self) -> tuple[Source, ...]:
        graph, index = self.graph, self.graph.index
        sources: list[Source] = [
            PathRules(self.book, index),
            ConstantRules(index, UnaryAtoms.of_facts(index), self.sample_factor),
            Structure(index, self.cooccurrence),
        ]
        if self.networks is not None:
            sources.append(PathNetwork(self.networks, index, self.sample_factor))
        if graph.is_described:
            sources.append(
                Attributes(index, self.cooccurrence, Profiles.of(graph), self.sample_factor)
            )
        if self.reads_names:
            sources.append(NameLikeness(graph))
        return tuple(sources)
