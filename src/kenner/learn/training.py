"""The one PyTorch training loop: by steps, or by epochs with early stopping and checkpoints."""

import time
from collections.abc import Callable, Iterable
from typing import Any, Protocol, cast

import torch
from torch import Tensor, nn

from kenner.learn.checkpoint import Checkpoint, Tensors
from kenner.support.errors import KennerError
from kenner.support.progress import Deadline, log, notify, task

Schedule = Callable[[float], float]  # the share of the full rate, from that of the training done

_NO_DEADLINE = Deadline()


class Optimiser(Protocol):
    """What is needed of `torch.optim.Optimizer`. Each group has "params" and its full "lr"."""

    @property
    def param_groups(self) -> list[dict[str, Any]]: ...
    def step(self) -> Any: ...
    def zero_grad(self) -> None: ...


class ResumableOptimiser(Optimiser, Protocol):
    def state(self) -> Tensors: ...
    def restore(self, saved: Tensors) -> None: ...


def constant(done: float) -> float:
    return 1.0


def linear_decay(done: float) -> float:
    return 1 - done


class Trainer:
    """Gradient descent, on a schedule that ends with the work or at the deadline."""

    def __init__(
        self,
        optimiser: Optimiser,
        deadline: Deadline = _NO_DEADLINE,
        schedule: Schedule = constant,
        clip: float | None = None,  # the largest norm of a whole gradient
    ) -> None:
        self.optimiser, self.deadline = optimiser, deadline
        self.schedule, self.clip = schedule, clip
        self._rates = [group["lr"] for group in optimiser.param_groups]
        self._began, self._seconds = time.monotonic(), max(deadline.left, 1e-9)

    def done(self, share: float) -> float:
        """The greater of this share of the work and the share of the time that is spent."""
        return min(max(share, (time.monotonic() - self._began) / self._seconds), 1)

    def step(self, loss: Tensor, share: float = 0.0) -> None:
        """One update, after this share of the work."""
        check_finite(loss)
        loss.backward()
        groups, pace = self.optimiser.param_groups, self.schedule(self.done(share))
        for group, rate in zip(groups, self._rates, strict=True):
            group["lr"] = rate * pace
        if self.clip is not None:
            nn.utils.clip_grad_norm_([w for group in groups for w in group["params"]], self.clip)
        self.optimiser.step()
        self.optimiser.zero_grad()

    def run(
        self,
        losses: Iterable[Tensor],
        steps: int,
        description: str,
        epoch: tuple[int, int] = (0, 1),
    ) -> int:
        """A step for each of `losses`, which must be lazy. Returns how many there was time for.

        `epoch` is the number of this pass, from 0, and how many the schedule spans.
        """
        made, (number, epochs) = 0, epoch
        with task(description, steps) as advance:
            for _, loss in self.deadline.limit(zip(range(steps), losses, strict=False)):
                self.step(loss, (number + made / steps) / epochs)
                made += 1
                advance(1)
        return made


def train_with_early_stopping(
    network: nn.Module,
    trainer: Trainer,
    run_epoch: Callable[[int], object],
    measure: Callable[[], float],
    checkpoint: Checkpoint,
    description: str,
    *,
    epochs: int,
    patience: int,
    checks: int | None = None,
) -> None:
    """Leave `network` with the weights that `measure` rated best. NaN prefers the latest.

    It measures so many `checks` in all, or else after each epoch, and stops after `patience` of
    them bring no gain. The trainer's optimiser must be a `ResumableOptimiser`.
    """
    optimiser = cast(ResumableOptimiser, trainer.optimiser)
    epoch, checked, best_check, best_mrr, best = 0, 0, 0, -1.0, {}
    if saved := checkpoint.read():
        progress, tensors = saved
        epoch, checked, best_check = progress["epoch"], progress["checks"], progress["best_check"]
        best_mrr, best = progress["best_mrr"], tensors.get("best", {})
        network.load_state_dict(tensors["weights"])
        optimiser.restore(tensors)
        notify(f"Resuming after epoch {epoch} from {checkpoint.path}.")

    with task(description, epochs) as advance:
        advance(epoch)
        while checked - best_check < patience and (trainer.done(epoch / epochs) < 1 or not epoch):
            run_epoch(epoch)
            epoch += 1
            if checks is None or trainer.done(epoch / epochs) * checks >= checked + 1:
                checked, mrr = checked + 1, measure()
                log.debug("Epoch %d: validation MRR %.4f", epoch, mrr)
                if not mrr < best_mrr:
                    best_mrr, best_check = mrr, checked
                    best = {name: part.clone() for name, part in network.state_dict().items()}
            counts = {"epoch": epoch, "checks": checked, "best_check": best_check}
            tensors = {"weights": network.state_dict(), "best": best, **optimiser.state()}
            checkpoint.write({**counts, "best_mrr": best_mrr}, tensors)
            advance(1)
    if best:
        network.load_state_dict(best)


def check_finite(loss: Tensor) -> None:
    if not torch.isfinite(loss):
        raise KennerError(
            "training diverged: the loss is no longer a finite number. Lower the learning rate, "
            "as in --set rate=0.001."
        )
