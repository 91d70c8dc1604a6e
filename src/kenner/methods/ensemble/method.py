"""The default method behind the `Method` contract."""

from dataclasses import replace
from typing import Self

import numpy as np

from kenner.core.contract import FitRequest, State
from kenner.graph.graph import Graph
from kenner.methods.ensemble import fitting, suggesting
from kenner.methods.ensemble.ensemble import Ensemble
from kenner.methods.ensemble.evidence import Evidence
from kenner.methods.ensemble.learned import LEARNED
from kenner.methods.ensemble.sources.text.texts import TEXTS, Texts


class EnsembleMethod(Ensemble):
    suggest = suggesting.suggest

    @classmethod
    def fit(cls, graph: Graph, request: FitRequest) -> tuple[Self, np.ndarray]:
        fitted, ranks = fitting.fit(graph, request)
        return cls(fitted.evidence, fitted.learned), ranks

    @classmethod
    def restore(cls, graph: Graph, state: State) -> Self:
        evidence = Evidence.from_arrays(graph, state.arrays)
        if state.settings.get("encoder"):
            evidence = replace(evidence, texts=Texts.restore(graph, state))
        return cls(evidence, LEARNED.load(state.settings))

    def state(self) -> State:
        settings, arrays = LEARNED.dump(self.learned).contents, self.evidence.arrays()
        if texts := self.evidence.texts:
            own = TEXTS.dump(texts)
            settings, arrays = settings | own.contents, arrays | own.arrays
        return State(settings, arrays)
