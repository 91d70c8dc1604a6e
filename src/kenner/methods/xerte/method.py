"""xERTE behind the `Method` contract: its training, its scores, and its subgraph as the reason."""

import copy
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass

import numpy as np
import torch

from kenner.evidence.history.past import Past, cite_events, event_text
from kenner.evidence.source import Reason
from kenner.evidence.wording import listing
from kenner.graph.graph import Graph
from kenner.methods.checkpoint import Checkpoint
from kenner.methods.dated import PublishedForecaster, PublishedMoment
from kenner.methods.embedding.adagrad import descend_anywhere
from kenner.methods.xerte.network import Network, Subgraph, XERTESettings
from kenner.methods.xerte.sampling import LOOP
from kenner.model.contract import FitRequest
from kenner.model.forecast import holding_out
from kenner.model.forecast.holding_out import Step
from kenner.model.ranks import step_ranks
from kenner.support.caching import cached_property
from kenner.support.neural import (
    arrays_of,
    check_finite,
    device_named,
    fast_products,
    load_into,
    seeded,
)
from kenner.support.parallel import slices
from kenner.support.progress import log, notify, task

_UNREACHED = 1e-30
_CHECKED_QUESTIONS = 2000
_STATIC_RATE = 30  # of the entities' Adagrad, over the rate of Adam
_REASONS = 3


@dataclass
class _Progress:
    epoch: int = 0
    best_epoch: int = 0
    best_mrr: float = -1.0


class XERTE(PublishedForecaster):
    Settings = XERTESettings
    network: Network

    def learn(self, start: int, latest: list[Step], request: FitRequest) -> None:
        settings, graph, deadline = self.settings, self.graph, request.deadline.share(0.9)
        with seeded(request.seed):
            network = Network(len(graph.entities), 2 * len(graph.relations), settings)
        self.network = network.to(device_named(request.device))
        dense = [part for part in network.parameters() if part is not network.static.weight]
        adam, squares = torch.optim.Adam(dense, fused=True), torch.zeros_like(network.static.weight)
        checkpoint = Checkpoint.of(request.checkpoint, self, graph.history, request.seed)
        progress, best = _Progress(), {}
        if saved := checkpoint.read():
            progress, best = _Progress(**saved[0]), saved[1]["best"]
            network.load_state_dict(saved[1]["weights"])
            squares.copy_(saved[1]["static"]["squares"])
            moments = {int(n[5:]): own for n, own in saved[1].items() if n.startswith("adam ")}
            adam.load_state_dict({**adam.state_dict(), "state": moments})
            notify(f"Resuming after epoch {progress.epoch} from {request.checkpoint}.")

        earlier = holding_out.steps(graph, -np.inf, start) or latest
        began, seconds = time.monotonic(), deadline.left + 1e-9
        with task("Training xERTE", settings.epochs) as advance:
            while progress.epoch < min(settings.epochs, progress.best_epoch + settings.patience):
                rng = np.random.default_rng([request.seed, progress.epoch])
                shuffled = ((step, rng.permutation(step.truth.questions)) for step in earlier)
                batches = [
                    (s, own[part])
                    for s, own in shuffled
                    for part in slices(len(own), settings.batch)
                ]
                for place, number in enumerate(deadline.limit(rng.permutation(len(batches)))):
                    done = max(
                        (progress.epoch + place / len(batches)) / settings.epochs,
                        (time.monotonic() - began) / seconds,
                    )
                    adam.param_groups[0]["lr"] = rate = settings.rate * max(1 - done, 0.01)
                    network.zero_grad()
                    with fast_products():
                        self._loss(*batches[number], int(rng.integers(2**62))).backward()
                    adam.step()
                    with torch.no_grad():
                        static = network.static.weight
                        descend_anywhere(static, squares, static.grad, _STATIC_RATE * rate)  # type: ignore[arg-type]
                    advance(1 / len(batches))
                progress.epoch += 1
                if not (mrr := self._measure(latest)) < progress.best_mrr:
                    progress.best_mrr, progress.best_epoch = mrr, progress.epoch
                    best = copy.deepcopy(network.state_dict())
                log.debug("Epoch %d: validation MRR %.4f", progress.epoch, mrr)
                moments = {f"adam {n}": own for n, own in adam.state_dict()["state"].items()}
                own = {
                    "weights": network.state_dict(),
                    "best": best,
                    "static": {"squares": squares},
                }
                checkpoint.write(asdict(progress), own | moments)
                if deadline.passed:
                    break
        network.cpu().load_state_dict(best)
        vars(self).pop("_precise", None)

    def scores(self, past: Past, questions: np.ndarray) -> np.ndarray:
        found = self.subgraph(past, questions)
        table = np.full((len(questions), len(self.graph.entities)), _UNREACHED, np.float32)
        table[tuple(found.reached.T)] = found.scores.clamp_min(2 * _UNREACHED).numpy()
        return np.log(table)

    @torch.no_grad()
    def subgraph(self, past: Past, questions: np.ndarray) -> Subgraph:
        return self._precise(past, questions)

    def reasons(self, graph: Graph, past: Past, edge: np.ndarray) -> list[Reason]:
        """The routes along which the most attention reached the answer."""
        found = self.subgraph(past, edge[None, :2])
        routes: dict[int, dict[tuple[int, ...], float]] = {0: {(): 1.0}}  # by the node they end at
        for hop in found.hops:
            longer: dict[int, dict[tuple[int, ...], float]] = {}
            for source, target, taken, share in zip(
                *(part.tolist() for part in hop[:4]), strict=True
            ):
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
            text = f"{listing([event_text(graph, event) for event in events])}. This route carried {flow / total:.1%} of the attention."
            reasons.append(Reason("attention", text, cite_events(graph, events)))
        return reasons or [Reason("unsupported", "The subgraph did not reach this answer.")]

    def at(self, time: int, end: int | None = None) -> "_Moment":
        return _Moment(self, time, end)

    def arrays(self) -> dict[str, np.ndarray]:
        return arrays_of(self.network)

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        with seeded(0):
            sizes = (len(arrays[f"{name}.weight"]) - 1 for name in ("static", "relation"))
            self.network = Network(*sizes, self.settings)  # type: ignore[call-arg, arg-type]
        load_into(self.network, arrays)

    @cached_property
    def _precise(self) -> Network:
        """Rounded to float32, a float64 score does not depend on the rest of its batch."""
        return copy.deepcopy(self.network).cpu().double()

    def _loss(self, step: Step, questions: np.ndarray, seed: int) -> torch.Tensor:
        """Binary cross-entropy over the entities that each subgraph reached."""
        found = self.network(self.past(step.time), questions, seed)
        true = step.truth.holds(
            np.column_stack([questions[found.reached[:, 0]], found.reached[:, 1]])
        )
        chances = found.scores * 0.999 + 0.0009
        loss = (
            -torch.where(torch.from_numpy(true).to(chances.device), chances, 1 - chances)
            .log()
            .sum()
        )
        check_finite(loss)
        return loss / self.settings.batch

    def _measure(self, latest: list[Step]) -> float:
        vars(self).pop("_precise", None)
        ranks = step_ranks(holding_out.rankings(self, latest, _CHECKED_QUESTIONS, reserved=False))
        return float(np.mean(1 / ranks[:, 1])) if len(ranks) else np.nan


class _Moment(PublishedMoment):
    method: XERTE

    def subgraph(self, edge: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hops = self.method.subgraph(self.past, edge[None, :2]).hops
        edges = np.concatenate([hop.edge for hop in hops])
        flows = np.concatenate([hop.flow.numpy() for hop in hops])
        distinct, which = np.unique(edges[edges != LOOP], return_inverse=True)
        return self.past.timeline.events(distinct), np.bincount(which, flows[edges != LOOP])
