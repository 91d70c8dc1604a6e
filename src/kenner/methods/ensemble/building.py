"""Building the evidence about one graph."""

import math
from dataclasses import dataclass, replace

from kenner.graph.graph import Graph
from kenner.learn.stages import Stages
from kenner.methods.ensemble.evidence import Evidence
from kenner.methods.ensemble.sources.ease.weights import fit_ease
from kenner.methods.ensemble.sources.embedding.trainer import EmbeddingSettings, Trainer, moved_to
from kenner.methods.ensemble.sources.path_network.networks import Networks
from kenner.methods.ensemble.sources.path_network.training import train_networks
from kenner.methods.ensemble.sources.weights import fit_weighted_ease
from kenner.rules.mining import affordable_effort, mine_rules
from kenner.support.progress import Deadline

CONTINUATION = 0.25  # of the first training's epochs
EMBEDDING_SHARE = 0.4  # of the time for building


@dataclass(frozen=True)
class Builder:
    seed: int
    device: str = "cpu"
    stages: Stages = Stages()  # noqa: RUF009 - frozen
    sample_factor: int = 1
    with_ease: bool = True
    with_names: bool = False
    with_weights: bool = False
    with_communities: bool = True
    with_networks: bool = True

    def like(self, evidence: Evidence) -> "Builder":
        """For evidence with the features that were learned on this one."""
        return replace(
            self,
            sample_factor=evidence.sample_factor,
            with_ease=evidence.ease is not None,
            with_names=evidence.reads_names,
            with_communities=evidence.reads_communities,
            with_networks=evidence.networks is not None,
            with_weights=evidence.weighted_ease is not None,
        )

    def trainer(self, graph: Graph, settings: EmbeddingSettings, deadline: Deadline) -> Trainer:
        trainer = Trainer(graph.index, settings, self.seed, self.device)
        trainer.run(graph.index, settings.epochs, deadline.share(EMBEDDING_SHARE), self.stages)
        return trainer

    def evidence(
        self, graph: Graph, trainer: Trainer, deadline: Deadline, networks: Networks | None = None
    ) -> Evidence:
        def build() -> Evidence:
            if networks is not None or not self.with_networks:
                return replace(self._counted(graph, trainer, deadline), networks=networks)
            counted = self._counted(graph, trainer, deadline.share(0.5))
            trained = train_networks(
                graph.index, counted.vectors, self.sample_factor, self.seed, deadline
            )
            return replace(counted, networks=trained)

        arrays = self.stages.once("evidence", lambda: build().arrays())
        evidence = Evidence.from_arrays(graph, arrays)
        return replace(evidence, vectors=moved_to(evidence.vectors, self.device))

    def taking_in(
        self, graph: Graph, trainer: Trainer, networks: Networks | None, deadline: Deadline
    ) -> Evidence:
        """From all the facts, continuing an embedding that has seen only some of them.

        The networks know nothing of any one entity, and are kept.
        """
        epochs = math.ceil(CONTINUATION * trainer.settings.epochs)
        trainer.run(graph.index, epochs, deadline.share(0.45), self.stages)
        return replace(self._counted(graph, trainer, deadline.share(0.7)), networks=networks)

    def _counted(self, graph: Graph, trainer: Trainer, deadline: Deadline) -> Evidence:
        index, vectors = graph.index, trainer.vectors(graph.index)
        ease = fit_ease(index, self.seed, deadline.share(0.5)) if self.with_ease else None
        weighted = (
            fit_weighted_ease(graph, self.seed, deadline.share(0.5)) if self.with_weights else None
        )
        book = mine_rules(index, self.seed, deadline, effort=affordable_effort(index))
        return Evidence(
            graph,
            vectors,
            book,
            ease=ease,
            weighted_ease=weighted,
            sample_factor=self.sample_factor,
            reads_names=self.with_names,
            reads_communities=self.with_communities,
        )
