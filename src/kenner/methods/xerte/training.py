"""Training xERTE on batches of questions that share a time."""

import copy
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass

import numpy as np
import torch

from kenner.core.contract import FitRequest
from kenner.graph.index import Index
from kenner.graph.past import Past
from kenner.learn.checkpoint import Checkpoint, Tensors
from kenner.learn.neural import check_finite, device_named, fast_products
from kenner.methods.embedding.adagrad import descend_anywhere
from kenner.methods.xerte.network import Network
from kenner.support.parallel import slices
from kenner.support.progress import log, notify, task

Lesson = tuple[Past, Index]  # what was known before a time, and the facts of that time

_STATIC_RATE = 30  # of the entities' Adagrad, over the rate of Adam


@dataclass
class _Progress:
    epoch: int = 0
    best_epoch: int = 0
    best_mrr: float = -1.0


def train(
    network: Network,
    lessons: list[Lesson],
    request: FitRequest,
    checkpoint: Checkpoint,
    measure: Callable[[], float],
) -> None:
    """Leave the network with the weights that `measure` rated best."""
    settings, deadline = network.settings, request.deadline.share(0.9)
    optimiser = _Optimiser(network.to(device_named(request.device)))
    progress, best = _Progress(), {}
    if saved := checkpoint.read():
        progress, best = _Progress(**saved[0]), saved[1]["best"]
        optimiser.restore(saved[1])
        notify(f"Resuming after epoch {progress.epoch} from {request.checkpoint}.")

    began, seconds = time.monotonic(), deadline.left + 1e-9
    with task("Training xERTE", settings.epochs) as advance:
        for epoch in deadline.limit(range(progress.epoch, settings.epochs)):
            if epoch >= progress.best_epoch + settings.patience:
                break
            rng = np.random.default_rng([request.seed, epoch])
            batches = _batches(lessons, settings.batch, rng)
            for place, number in enumerate(deadline.limit(rng.permutation(len(batches)))):
                lesson, queries = batches[number]
                with fast_products():
                    _loss(network, lesson, queries, int(rng.integers(2**62))).backward()
                by_epochs = (epoch + place / len(batches)) / settings.epochs
                done = max(by_epochs, (time.monotonic() - began) / seconds)
                optimiser.step(settings.rate * max(1 - done, 0.01))
                advance(1 / len(batches))
            progress.epoch = epoch + 1
            if not (mrr := measure()) < progress.best_mrr:  # NaN if there is nothing to measure on
                progress.best_mrr, progress.best_epoch = mrr, progress.epoch
                best = copy.deepcopy(network.state_dict())
            log.debug("Epoch %d: validation MRR %.4f", progress.epoch, mrr)
            checkpoint.write(asdict(progress), optimiser.state() | {"best": best})
    network.cpu().load_state_dict(best)


def _batches(
    lessons: list[Lesson], size: int, rng: np.random.Generator
) -> list[tuple[Lesson, np.ndarray]]:
    shuffled = ((lesson, rng.permutation(lesson[1].queries)) for lesson in lessons)
    return [(lesson, own[part]) for lesson, own in shuffled for part in slices(len(own), size)]


def _loss(network: Network, lesson: Lesson, queries: np.ndarray, seed: int) -> torch.Tensor:
    """Binary cross-entropy over the entities that each subgraph reached."""
    found = network(lesson[0], queries, seed)
    true = lesson[1].holds(np.column_stack([queries[found.reached[:, 0]], found.reached[:, 1]]))
    chances = found.scores * 0.999 + 0.0009
    loss = -torch.where(torch.from_numpy(true).to(chances.device), chances, 1 - chances).log().sum()
    check_finite(loss)
    return loss / network.settings.batch


class _Optimiser:
    """Row-sparse Adagrad for the entities, and Adam for all else."""

    def __init__(self, network: Network) -> None:
        self.network, self.static = network, network.static.weight
        dense = [part for part in network.parameters() if part is not self.static]
        self.adam, self.squares = torch.optim.Adam(dense, fused=True), torch.zeros_like(self.static)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        self.adam.param_groups[0]["lr"] = rate
        self.adam.step()
        assert self.static.grad is not None
        descend_anywhere(self.static, self.squares, self.static.grad, _STATIC_RATE * rate)
        self.network.zero_grad()

    def state(self) -> Tensors:
        moments = {f"adam {n}": own for n, own in self.adam.state_dict()["state"].items()}
        return {"weights": self.network.state_dict(), "static": {"squares": self.squares}} | moments

    def restore(self, saved: Tensors) -> None:
        self.network.load_state_dict(saved["weights"])
        self.squares.copy_(saved["static"]["squares"])
        moments = {int(name[5:]): own for name, own in saved.items() if name.startswith("adam ")}
        self.adam.load_state_dict({**self.adam.state_dict(), "state": moments})
