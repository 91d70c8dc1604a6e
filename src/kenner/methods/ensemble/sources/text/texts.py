"""Each entity's text as a vector, and the head that has learned what the vectors say of facts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kenner.core.contract import State
from kenner.encoders.entities import PinnedEncoder, entity_texts, rewritten
from kenner.graph.graph import Graph
from kenner.graph.names import Names
from kenner.io.schema import As, Record, Via
from kenner.methods.ensemble.sources.quantised import QUANTISED, Quantised
from kenner.methods.ensemble.sources.text.head import HEAD, Head
from kenner.methods.ensemble.sources.text.lexicon import Lexicon
from kenner.support.caching import cached_property
from kenner.support.progress import Deadline

TEXTS: Record[dict[str, Any]] = Record(
    dict,
    {
        "encoder": As("pinned", Via((str, str), PinnedEncoder._make)),
        "text.head": As("head", HEAD),
        "text.vectors": As("vectors", QUANTISED),
        "text.answers": As("answers", QUANTISED),
    },
)


@dataclass(frozen=True, eq=False)
class Texts:
    pinned: PinnedEncoder
    entities: Names
    vectors: Quantised  # the encoder's
    head: Head
    answers: Quantised  # each entity through the head's answer tower

    @classmethod
    def read(cls, graph: Graph, encoder: str, seed: int) -> "Texts":
        """With an untrained head."""
        pinned = PinnedEncoder.named(encoder)
        vectors = pinned.encoder.vectors(entity_texts(graph.entities).to_list())
        head = Head.untrained(vectors.mean(axis=0), 2 * len(graph.relations), seed)
        answers = Quantised.of(head.answer(vectors))
        return cls(pinned, graph.entities, Quantised.of(vectors), head, answers)

    @classmethod
    def restore(cls, graph: Graph, state: State) -> "Texts":
        sizes = {"entities": len(graph.entities), "directed": 2 * len(graph.relations)}
        return cls(entities=graph.entities, **TEXTS.load(state.settings, state.arrays, **sizes))

    def untrained(self, seed: int) -> "Texts":
        return self._with(Head.untrained(self.head.centre, len(self.head.diagonal), seed))

    def trained(self, graph: Graph, seed: int, deadline: Deadline, share: float = 1) -> "Texts":
        """With the head trained further on the graph's facts."""
        from kenner.methods.ensemble.sources.text.training import train

        vectors = self.vectors.rows(slice(None))
        return self._with(train(self.head, vectors, self.lexicon, graph, share, seed, deadline))

    def updated(self, graph: Graph) -> "Texts":
        """Only text that is new or has changed needs the encoder."""
        head = self.head.grown(2 * len(graph.relations))
        vectors, answers = self.vectors, self.answers
        if len(fresh := rewritten(self.entities, graph.entities)):
            texts = entity_texts(graph.entities).gather(fresh).to_list()
            added = self.pinned.encoder.vectors(texts)
            vectors = vectors.with_rows(fresh, added)
            answers = answers.with_rows(fresh, head.answer(added))
        return Texts(self.pinned, graph.entities, vectors, head, answers)

    def logits(self, queries: np.ndarray) -> np.ndarray:
        """(q, entities), before the overlaps. In float64, so that the batch changes no rounding."""
        asked = self.vectors.rows(queries[:, 0]).astype(np.float64)
        wanted = self._precise.query(asked, queries[:, 1])
        return self.answers.products(wanted.astype(np.float32))

    def _with(self, head: Head) -> "Texts":
        answers = Quantised.of(head.answer(self.vectors.rows(slice(None))))
        other = replace(self, head=head, answers=answers)
        vars(other)["lexicon"] = self.lexicon  # the same words need no second count
        return other

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon.of(self.entities)

    @cached_property
    def _precise(self) -> Head:
        return Head(*(part.astype(np.float64) for part in self.head))
