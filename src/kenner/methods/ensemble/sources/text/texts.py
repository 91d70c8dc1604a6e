"""Each entity's text as a vector, and the head that has learned what the vectors say of facts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kenner.encoders.entities import Reader, entity_texts, rewritten
from kenner.graph.graph import Graph
from kenner.graph.names import Names
from kenner.methods.ensemble.sources.embedding.vectors import Rounded
from kenner.methods.ensemble.sources.text.head import Head, shapes
from kenner.methods.ensemble.sources.text.lexicon import Lexicon
from kenner.support.caching import cached_property
from kenner.support.progress import Deadline


@dataclass(frozen=True, eq=False)
class Texts:
    reader: Reader
    entities: Names
    vectors: Rounded  # the encoder's
    head: Head
    answers: Rounded  # each entity through the head's answer tower

    @classmethod
    def read(cls, graph: Graph, encoder: str, seed: int) -> "Texts":
        """With an untrained head."""
        reader = Reader.named(encoder)
        vectors = reader.encoder.vectors(entity_texts(graph.entities).to_list())
        head = Head.untrained(vectors.mean(axis=0), 2 * len(graph.relations), seed)
        return cls(
            reader, graph.entities, Rounded.of(vectors), head, Rounded.of(head.answer(vectors))
        )

    @classmethod
    def restore(cls, graph: Graph, reader: Any, arrays: Mapping[str, np.ndarray]) -> "Texts":
        """Raise ValueError unless the parts fit the graph: the kernels do not check bounds."""
        head = Head(*(arrays[f"text.head.{name}"] for name in Head._fields))
        vectors, answers = (
            Rounded(arrays[f"text.{name}.codes"], arrays[f"text.{name}.scale"])
            for name in ("vectors", "answers")
        )
        n_entities, width = len(graph.entities), len(head.centre)
        found = [part.shape for part in (*head, vectors.codes, answers.codes)]
        wanted = [shapes(width, 2 * len(graph.relations))[name] for name in Head._fields]
        scales = {vectors.scale.shape, answers.scale.shape}
        if found != wanted + [(n_entities, width)] * 2 or scales != {(n_entities,)}:
            raise ValueError("the text vectors do not match the graph")
        return cls(Reader(*reader), graph.entities, vectors, head, answers)

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {f"text.head.{name}": part for name, part in self.head._asdict().items()}
        for name, table in (("vectors", self.vectors), ("answers", self.answers)):
            arrays |= {f"text.{name}.codes": table.codes, f"text.{name}.scale": table.scale}
        return arrays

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
            added = self.reader.encoder.vectors(texts)
            vectors = vectors.with_rows(fresh, added)
            answers = answers.with_rows(fresh, head.answer(added))
        return Texts(self.reader, graph.entities, vectors, head, answers)

    def logits(self, queries: np.ndarray) -> np.ndarray:
        """(q, entities), before the overlaps. In float64, so that the batch changes no rounding."""
        asked = self.vectors.rows(queries[:, 0]).astype(np.float64)
        wanted = self._precise.query(asked, queries[:, 1])
        return self.answers.products(wanted.astype(np.float32))

    def _with(self, head: Head) -> "Texts":
        answers = Rounded.of(head.answer(self.vectors.rows(slice(None))))
        other = replace(self, head=head, answers=answers)
        vars(other)["lexicon"] = self.lexicon  # the same words need no second count
        return other

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon.of(self.entities)

    @cached_property
    def _precise(self) -> Head:
        return Head(*(part.astype(np.float64) for part in self.head))
