"""The one training loop of the embeddings: row-sparse Adagrad, early stopping and checkpoints."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING

import torch

from kenner.core.contract import FitRequest
from kenner.learn.checkpoint import Checkpoint
from kenner.learn.neural import check_finite, fast_products, seeded
from kenner.methods.embedding.adagrad import Adagrad
from kenner.methods.embedding.losses import batch_loss
from kenner.methods.embedding.sampling import Sampler
from kenner.support.progress import log, notify, task

if TYPE_CHECKING:
    from kenner.methods.embedding.base import Embedding

_CHECKS = 6  # of the validation MRR in a whole training
_FULL_RATE = 0.4  # of the training; the rate then falls to zero
_TYPICAL_SQUARE = 0.005  # of the slope from one mention in one epoch


@dataclass
class _Progress:
    epoch: int = 0
    checks: int = 0
    best_check: int = 0
    best_mrr: float = -1.0


def train(model: "Embedding", request: FitRequest, measure: Callable[[], float]) -> None:
    """Leave the model with the weights that `measure` rated best."""
    checkpoint = Checkpoint.of(request.checkpoint, model, model.graph.facts, request.seed)
    if (saved := checkpoint.read()) is None:
        model.prepare(replace(request, checkpoint=None))
    loop = _Loop(model, request, model.settings.epochs)
    progress, best = _Progress(), {}
    if saved is not None:
        progress, best = _Progress(**saved[0]), saved[1].get("best", {})
        model.load_state_dict(saved[1]["weights"])
        for name, squares in saved[1]["squares"].items():
            loop.optimiser.squares[name].copy_(squares)
        notify(f"Resuming after epoch {progress.epoch} from {request.checkpoint}.")

    with task("Training the embedding", 1) as advance:
        while loop.done(progress.epoch) < 1 or progress.epoch == 0:
            if progress.checks - progress.best_check >= model.settings.patience:
                break
            loop.epoch(progress.epoch, advance)
            progress.epoch += 1
            if loop.done(progress.epoch) * _CHECKS >= progress.checks + 1:
                progress.checks += 1
                mrr = measure()
                log.debug("Epoch %d: validation MRR %.4f", progress.epoch, mrr)
                if not mrr < progress.best_mrr:  # with nothing to measure on, the latest is best
                    progress.best_mrr, progress.best_check = mrr, progress.checks
                    best = {name: part.clone() for name, part in model.state_dict().items()}
            state = {"weights": model.state_dict(), "squares": loop.optimiser.squares, "best": best}
            checkpoint.write(asdict(progress), state)
    if best:
        model.load_state_dict(best)
    model.cpu().eval()


def continue_training(model: "Embedding", request: FitRequest, epochs: int) -> None:
    """A short, gentle training of a model whose graph has gained facts."""
    loop = _Loop(model, request, epochs, continuing=True)
    # From zero, Adagrad's first steps would wreck what was learned.
    mentions = model.settings.epochs * len(loop.sampler.edges) * _TYPICAL_SQUARE
    for squares in loop.optimiser.squares.values():
        squares.fill_(mentions / len(squares))
    with task("Taking in the held-out facts", 1) as advance:
        for number in request.deadline.limit(range(epochs)):
            loop.epoch(number, advance)
    model.cpu().eval()


class _Loop:
    def __init__(
        self, model: "Embedding", request: FitRequest, epochs: int, continuing: bool = False
    ) -> None:
        self.model, self.request = model.to(request.device), request
        self.epochs, self.continuing = epochs, continuing
        self.sampler = Sampler(model.graph, model.settings, model.run, model.projects)
        self.optimiser = Adagrad(model)
        self._began, self._seconds = time.monotonic(), max(request.deadline.left, 1e-9)

    def done(self, epochs: float) -> float:
        """The share of the training that is over, by epochs or by time."""
        return max(epochs / self.epochs, (time.monotonic() - self._began) / self._seconds)

    def epoch(self, number: int, advance: Callable[[float], None]) -> None:
        model, settings = self.model.train(), self.model.settings
        began, before = time.monotonic(), self.done(number)
        # Seeded by the epoch, so that a resumed training goes on exactly as it would have.
        with seeded(self.request.seed, number, self.continuing) as rng, fast_products():
            count, batches = self.sampler.epoch(rng)
            for place, batch in enumerate(self.request.deadline.limit(batches)):
                loss = batch_loss(model, batch)
                check_finite(loss)
                loss.backward()
                left = max(1 - self.done(number + place / count), 0)
                pace = min(left / (1 - _FULL_RATE), 1)
                self.optimiser.step(pace * settings.rate, pace * settings.matrix_rate)
                advance(1 / (count * self.epochs))
            log.debug("Epoch %d: %.2f s", number + 1, time.monotonic() - began)
            check_finite(sum((part.sum() for part in model.parameters()), torch.tensor(0.0)))
            if not self.continuing:
                with torch.no_grad():
                    model.after_epoch(before, self.done(number + 1), self.sampler, rng)
        model.eval()
