"""xERTE behind the `Method` contract: its scores, and its subgraph as the reason."""

import copy
from collections.abc import Mapping

import numpy as np
import torch

from kenner.core.contract import FitRequest
from kenner.evaluation.temporal_splits import Snapshot
from kenner.evaluation.validation import forecast_mrr, training_queries
from kenner.graph.graph import Graph
from kenner.graph.past import Past, cite_events, event_text
from kenner.graph.wording import Reason, listing
from kenner.io.schema import Arrays, As
from kenner.learn.checkpoint import Checkpoint
from kenner.learn.neural import arrays_of, load_into, seeded
from kenner.methods.forecasting.published import PublishedForecaster, PublishedMoment
from kenner.methods.xerte.network import Network, Subgraph, XERTESettings
from kenner.methods.xerte.sampling import LOOP
from kenner.methods.xerte.training import Examples, train
from kenner.support.caching import cached_property, fresh_copy

_UNREACHED = 1e-30
_REASONS = 3


class XERTE(PublishedForecaster):
    Settings = XERTESettings
    stored = PublishedForecaster.stored | {"": As("weights", Arrays())}
    network: Network

    def learn(self, start: int, latest: list[Snapshot], request: FitRequest) -> None:
        graph = self.graph
        with seeded(request.seed):
            self.network = Network(len(graph.entities), 2 * len(graph.relations), self.settings)
        examples = [
            Examples(self.past(snapshot.time), snapshot.truth, queries)
            for snapshot, queries in training_queries(graph, start, latest)
        ]
        checkpoint = Checkpoint.of(request.checkpoint, self, graph.history, request.seed)

        def measure() -> float:  # a fresh copy makes its float64 network from the latest weights
            return forecast_mrr(fresh_copy(self), latest)

        train(self.network, examples, request, checkpoint, measure)

    def scores(self, past: Past, queries: np.ndarray) -> np.ndarray:
        found = self.subgraph(past, queries)
        table = np.full((len(queries), len(self.graph.entities)), _UNREACHED, np.float32)
        table[tuple(found.reached.T)] = found.scores.clamp_min(2 * _UNREACHED).numpy()
        return np.log(table)

    @torch.no_grad()
    def subgraph(self, past: Past, queries: np.ndarray) -> Subgraph:
        return self._precise(past, queries)

    def reasons(self, graph: Graph, past: Past, edge: np.ndarray) -> list[Reason]:
        """The routes along which the most attention reached the answer."""
        found = self.subgraph(past, edge[None, :2])
        routes: dict[int, dict[tuple[int, ...], float]] = {0: {(): 1.0}}  # by the node they end at
        for hop in found.hops:
            longer: dict[int, dict[tuple[int, ...], float]] = {}
            columns = (part.tolist() for part in hop[:4])
            for source, target, taken, share in zip(*columns, strict=True):
                own = longer.setdefault(target, {})
                for route, flow in routes[source].items():
                    key = route if taken == LOOP else (*route, taken)
                    own[key] = own.get(key, 0) + flow * share
            routes = longer
        total = float(found.hops[-1].flow.sum())
        arriving = [
            (flow, route)
            for node, own in routes.items()
            if found.nodes[node, 1] == edge[2]
            for route, flow in own.items()
            if route
        ]
        reasons = []
        for flow, route in sorted(arriving, reverse=True)[:_REASONS]:
            events = past.timeline.events(np.array(route))
            text = listing([event_text(graph, event) for event in events])
            text += f". This route carried {flow / total:.1%} of the attention."
            reasons.append(Reason("attention", text, cite_events(graph, events)))
        return reasons or [Reason("unsupported", "The subgraph did not reach this answer.")]

    def moment(self, time: int, end: int | None) -> "_Moment":
        return _Moment(self, time, end)

    @property
    def weights(self) -> Mapping[str, np.ndarray]:
        return arrays_of(self.network)

    @weights.setter
    def weights(self, arrays: Mapping[str, np.ndarray]) -> None:
        with seeded(0):
            sizes = (len(arrays[f"{name}.weight"]) - 1 for name in ("static", "relation"))
            self.network = Network(*sizes, self.settings)  # type: ignore[call-arg, arg-type]
        load_into(self.network, arrays)

    @cached_property
    def _precise(self) -> Network:
        """Rounded to float32, a float64 score does not depend on the rest of its batch."""
        return copy.deepcopy(self.network).cpu().double()


class _Moment(PublishedMoment):
    method: XERTE

    def subgraph(self, edge: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hops = self.method.subgraph(self.past, edge[None, :2]).hops
        edges = np.concatenate([hop.edge for hop in hops])
        flows = np.concatenate([hop.flow.numpy() for hop in hops])
        distinct, which = np.unique(edges[edges != LOOP], return_inverse=True)
        return self.past.timeline.events(distinct), np.bincount(which, flows[edges != LOOP])
