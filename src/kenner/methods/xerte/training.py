"""Training xERTE on batches of queries that share a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch

from kenner.core.contract import FitRequest
from kenner.graph.index import Index
from kenner.graph.past import Past
from kenner.learn.checkpoint import Checkpoint, Tensors
from kenner.learn.neural import device_named, fast_products
from kenner.learn.training import Trainer, train_with_early_stopping
from kenner.methods.embedding.adagrad import descend_anywhere
from kenner.methods.xerte.network import Network
from kenner.support.parallel import slices

_STATIC_RATE = 30  # of the entities' Adagrad, over the rate of Adam


class Examples(NamedTuple):
    """Queries of one time."""

    past: Past
    truth: Index  # the facts of that time
    queries: np.ndarray


def train(
    network: Network,
    examples: list[Examples],
    request: FitRequest,
    checkpoint: Checkpoint,
    measure: Callable[[], float],
) -> None:
    """Leave the network with the weights that `measure` rated best."""
    settings, optimiser = network.settings, _Optimiser(network.to(device_named(request.device)))
    trainer = Trainer(optimiser, request.deadline.share(0.9), lambda done: max(1 - done, 0.01))

    def run_epoch(number: int) -> None:
        rng = np.random.default_rng([request.seed, number])
        batches = _batches(examples, settings.batch, rng)
        order = rng.permutation(len(batches))
        losses = (_loss(network, batches[place], int(rng.integers(2**62))) for place in order)
        with fast_products():
            trainer.run(losses, len(batches), f"Epoch {number + 1}", (number, settings.epochs))

    limits = {"epochs": settings.epochs, "patience": settings.patience}
    train_with_early_stopping(
        network, trainer, run_epoch, measure, checkpoint, "Training xERTE", **limits
    )
    network.cpu()


def _batches(examples: list[Examples], size: int, rng: np.random.Generator) -> list[Examples]:
    batches = []
    for past, truth, queries in examples:
        shuffled = rng.permutation(queries)
        batches += [Examples(past, truth, shuffled[part]) for part in slices(len(queries), size)]
    return batches


def _loss(network: Network, batch: Examples, seed: int) -> torch.Tensor:
    """Binary cross-entropy over the entities that each subgraph reached."""
    found = network(batch.past, batch.queries, seed)
    query, entity = found.reached.T
    true = batch.truth.holds(np.column_stack([batch.queries[query], entity]))
    chances = found.scores * 0.999 + 0.0009
    loss = -torch.where(torch.from_numpy(true).to(chances.device), chances, 1 - chances).log().sum()
    return loss / network.settings.batch


class _Optimiser:
    """Row-sparse Adagrad for the entities, and Adam for all else."""

    def __init__(self, network: Network) -> None:
        self.network, self.static = network, network.static.weight
        dense = [part for part in network.parameters() if part is not self.static]
        self.adam = torch.optim.Adam(dense, network.settings.rate, fused=True)
        self.squares = torch.zeros_like(self.static)

    @property
    def param_groups(self) -> list[dict[str, Any]]:
        return self.adam.param_groups

    @torch.no_grad()
    def step(self) -> None:
        self.adam.step()
        assert self.static.grad is not None
        rate = _STATIC_RATE * self.param_groups[0]["lr"]
        descend_anywhere(self.static, self.squares, self.static.grad, rate)

    def zero_grad(self) -> None:
        self.network.zero_grad()

    def state(self) -> Tensors:
        moments = {f"adam {n}": own for n, own in self.adam.state_dict()["state"].items()}
        return {"static": {"squares": self.squares}} | moments

    def restore(self, saved: Tensors) -> None:
        self.squares.copy_(saved["static"]["squares"])
        moments = {int(name[5:]): own for name, own in saved.items() if name.startswith("adam ")}
        self.adam.load_state_dict({**self.adam.state_dict(), "state": moments})
