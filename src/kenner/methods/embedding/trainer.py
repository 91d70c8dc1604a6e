"""Training an embedding: its epochs, its schedule, and taking in the held-out facts."""

from collections.abc import Callable
from dataclasses import replace

import torch

from kenner.core.contract import FitRequest
from kenner.learn.checkpoint import Checkpoint
from kenner.learn.neural import fast_products, seeded
from kenner.learn.training import Trainer, check_finite, train_with_early_stopping
from kenner.methods.embedding.adagrad import Adagrad
from kenner.methods.embedding.losses import batch_loss
from kenner.methods.embedding.network import EmbeddingNetwork
from kenner.methods.embedding.sampling import Sampler
from kenner.support.progress import track

_CHECKS = 6  # of the validation MRR in a whole training
_FULL_RATE = 0.4  # of the training; the rate then falls to zero
_TYPICAL_SQUARE = 0.005  # of the gradient from one mention in one epoch


def train(model: EmbeddingNetwork, request: FitRequest, measure: Callable[[], float]) -> None:
    """Leave the model with the weights that `measure` rated best."""
    checkpoint = Checkpoint.of(request.checkpoint, model, model.graph.facts, request.seed)
    if request.checkpoint is None or not request.checkpoint.exists():
        model.prepare(replace(request, checkpoint=None))
    own = _Epochs(model, request, model.settings.epochs)
    limits = {"epochs": own.count, "patience": model.settings.patience, "checks": _CHECKS}
    train_with_early_stopping(
        model, own.trainer, own.run, measure, checkpoint, "Training the embedding", **limits
    )
    model.cpu().eval()


def continue_training(model: EmbeddingNetwork, request: FitRequest, epochs: int) -> None:
    """A short, gentle training of a model whose graph has gained facts."""
    own = _Epochs(model, request, epochs, continuing=True)
    # From zero, Adagrad's first steps would wreck what was learned.
    mentions = model.settings.epochs * len(own.sampler.edges) * _TYPICAL_SQUARE
    for squares in own.optimiser.squares.values():
        squares.fill_(mentions / len(squares))
    for number in track(
        request.deadline.limit(range(epochs)), "Taking in the held-out facts", epochs
    ):
        own.run(number)
    model.cpu().eval()


class _Epochs:
    def __init__(
        self, model: EmbeddingNetwork, request: FitRequest, count: int, continuing: bool = False
    ) -> None:
        self.model, self.seed = model.to(request.device), request.seed
        self.count, self.continuing = count, continuing
        self.sampler = Sampler(model.graph, model.settings, model.run, model.projects)
        self.optimiser = Adagrad(model, model.settings.rate, model.settings.matrix_rate)
        self.trainer = Trainer(self.optimiser, request.deadline, _level_then_falling)

    def run(self, number: int) -> None:
        model, before = self.model.train(), self.trainer.done(number / self.count)
        # Seeded by the epoch, so that a resumed training goes on exactly as it would have.
        with seeded(self.seed, number, self.continuing) as rng, fast_products():
            steps, batches = self.sampler.epoch(rng)
            losses = (batch_loss(model, batch) for batch in batches)
            self.trainer.run(losses, steps, f"Epoch {number + 1}", (number, self.count))
            check_finite(sum((part.sum() for part in model.parameters()), torch.tensor(0.0)))
            if not self.continuing:
                after = self.trainer.done((number + 1) / self.count)
                with torch.no_grad():
                    model.after_epoch(before, after, self.sampler, rng)
        model.eval()


def _level_then_falling(done: float) -> float:
    return min((1 - done) / (1 - _FULL_RATE), 1)
