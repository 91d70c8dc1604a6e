"""How the retriever, the reader and the classifier of question types are all fine-tuned."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from kenner.learn.neural import seeded
from kenner.learn.tuning import endless_batches, plain_attention, tune
from kenner.support.progress import Deadline


class FineTuner(NamedTuple):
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
