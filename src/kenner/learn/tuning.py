"""Fine-tuning a pretrained network, and keeping what it changed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from kenner.learn.neural import seeded
from kenner.learn.training import Schedule, Trainer
from kenner.support.progress import Deadline, notify

_WARM_UP = 0.1  # of the training


def rise_and_fall(done: float) -> float:
    return min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))


def tune(
    groups: list[dict[str, Any]],
    loss: Callable[[], Tensor],
    steps: int,
    deadline: Deadline,
    clip: float,
    kind: Callable[..., torch.optim.Optimizer] = torch.optim.AdamW,
    schedule: Schedule = rise_and_fall,
) -> int:
    """By default AdamW, at a rate that rises and then falls to 0 by the last step or the deadline.

    Returns the number of steps made.
    """

    def at_midpoint(done: float) -> float:  # so that neither the first nor the last rate is 0
        return schedule(min(done + 0.5 / steps, 1))

    trainer = Trainer(kind(groups, fused=True), deadline, at_midpoint, clip)
    made = trainer.run((loss() for _ in range(steps)), steps, "Training")
    if made < steps:
        notify(f"Time was up after {made:,} of {steps:,} training steps.")
    return made


def endless_batches(
    lengths: Sequence[int], size: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Rows of like length, from a few batches' worth of shuffled ones at a time."""
    rows = chain.from_iterable(iter(lambda: rng.permutation(len(lengths)).tolist(), None))
    size = min(size, len(lengths))
    while True:
        pool = sorted(islice(rows, 8 * size), key=lambda row: lengths[row])
        yield from rng.permutation(np.reshape(pool, (8, size)))


@contextmanager
def plain_attention(network: Any) -> Iterator[None]:
    """On a processor, training is a third slower with the fused kernel, whose gradient lags."""
    before = network.config._attn_implementation
    if network.device.type == "cpu":
        network.set_attn_implementation("eager")
    try:
        yield
    finally:
        network.set_attn_implementation(before)


class FineTuner(NamedTuple):
    """For so many passes over examples, as a retriever, a reader or a classifier is tuned."""

    passes: int
    deadline: Deadline
    seed: int

    def run(
        self,
        network: Any,
        groups: list[dict[str, Any]],
        loss: Callable[[np.ndarray, np.random.Generator], Tensor],
        lengths: Sequence[int],
        batch_size: int = 16,
    ) -> None:
        """`loss` gets the numbers of a batch of examples, which are of like `lengths`."""
        steps = self.passes * -(-len(lengths) // batch_size)
        with seeded(self.seed) as rng, plain_attention(network):
            batches = endless_batches(lengths, batch_size, rng)
            tune(groups, lambda: loss(next(batches), rng), steps, self.deadline, clip=1.0)


def tunable(network: Any) -> dict[str, nn.Parameter]:
    """All but the table of tokens: it is half of a small network, and few of its rows are met."""
    network.get_input_embeddings().requires_grad_(False)
    named = network.named_parameters()
    return {name: weight for name, weight in named if weight.requires_grad and "pooler" not in name}


def tuned_arrays(network: Any) -> dict[str, np.ndarray]:
    return {f"network.{name}": w.detach().cpu().numpy() for name, w in tunable(network).items()}


def restore_tuned(network: Any, arrays: Mapping[str, np.ndarray]) -> None:
    restore_weights(network, {name: arrays[f"network.{name}"] for name in tunable(network)})


def restore_weights(network: Any, arrays: Mapping[str, np.ndarray]) -> None:
    """Take tuned weights in place of some of the network's."""
    own = dict(network.named_parameters())
    for name, stored in arrays.items():
        if stored.shape != own[name].shape or not np.isfinite(stored).all():
            raise ValueError(f"{name} does not fit the pretrained model")
        own[name].data.copy_(torch.from_numpy(stored))
