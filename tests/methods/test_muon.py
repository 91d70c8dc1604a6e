import pytest
import torch

from kenner.learn.muon import Muon


@pytest.mark.parametrize("shape", [(6, 10), (10, 6)])
def test_muon_steps_as_pytorchs_does(shape):
    torch.manual_seed(0)
    ours = [torch.nn.Parameter(torch.randn(shape)) for _ in range(2)]
    theirs = [torch.nn.Parameter(weights.detach().clone()) for weights in ours]
    bias, start = torch.nn.Parameter(torch.zeros(3)), ours[0].detach().clone()
    reference = torch.optim.Muon(theirs, 0.1, weight_decay=0.01, adjust_lr_fn="match_rms_adamw")
    optimiser = Muon(ours, [bias], 0.1)
    for _ in range(3):
        for own, other in zip(ours, theirs, strict=True):
            own.grad = other.grad = torch.randn(shape)
        bias.grad = torch.ones(3)
        optimiser.step()
        reference.step()
    assert (ours[0] - start).abs().max() > 0.05 and (bias < 0).all()
    torch.testing.assert_close(ours, theirs, atol=0.01, rtol=0)  # theirs is in bfloat16
