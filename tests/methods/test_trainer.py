"""The one PyTorch loop."""

import pytest
import torch

import kenner
from kenner.learn.training import Trainer, linear_decay
from kenner.support.progress import Deadline


def descended(gradient, steps, **how):
    """How far a constant gradient moves a weight at the rate 1, and in how many steps."""
    weight = torch.zeros(1, requires_grad=True)
    trainer = Trainer(torch.optim.SGD([weight], 1.0), **how)
    made = trainer.run((gradient * weight.sum() for _ in range(steps)), steps, "Descending")
    assert weight.grad is None
    return -weight.item(), made


def test_the_rate_follows_the_schedule():
    assert descended(1, 4, schedule=linear_decay) == (1 + 0.75 + 0.5 + 0.25, 4)


def test_gradients_are_clipped():
    assert descended(100, 3, clip=2.0) == (pytest.approx(6), 3)


def test_one_step_is_made_even_when_time_is_up():
    assert descended(1, 4, deadline=Deadline.after(0)) == (1, 1)


def test_a_loss_that_is_not_finite_ends_the_training():
    with pytest.raises(kenner.KennerError, match="training diverged"):
        descended(float("nan"), 2)
