"""Apple's `mps` device has no float64. "cpu:0" stands in for it, under a watch that refuses it."""

import numpy as np
import pytest
import torch
from planted import careers, company
from torch.overrides import TorchFunctionMode

import kenner
from kenner.logic.transformer import data, training

DEVICE = "cpu:0"


class WithoutFloat64(TorchFunctionMode):
    """Fails when a tensor that is sent to a device, or made on one, is float64."""

    sent = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        named = [(kwargs or {}).get("device"), *(args[1:2] if function is torch.Tensor.to else ())]
        if torch.is_tensor(result) and any(isinstance(own, str | torch.device) for own in named):
            # Scoring in float64 happens on the processor, with no gradient.
            assert result.dtype != torch.float64 or (
                function is not torch.Tensor.to and not torch.is_grad_enabled()
            ), f"{function.__name__} puts float64 on the device"
            self.sent += function is torch.Tensor.to
        return result


def test_the_watch_sees_float64():
    with WithoutFloat64(), pytest.raises(AssertionError, match="puts float64"):
        torch.from_numpy(np.zeros(1)).to(DEVICE)


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("default", {}),
        ("complex", {"epochs": 1, "relation_prediction": 1}),
        ("tucker", {"epochs": 1, "loss": "one-to-all"}),
        ("itransf", {"epochs": 2}),
        ("rnnlogic", {"rounds": 1, "rules": 5, "width": 4, "embedding": True, "dimensions": 4}),
        ("deeppath", {"episodes": 25, "relations": "works_in", "dimensions": 8}),
        ("xerte", {"epochs": 1, "width": 16}),
    ],
)
def test_no_method_hands_its_device_float64(method, settings):
    facts = careers(people=15, years=range(2000, 2004)) if method == "xerte" else company()
    with WithoutFloat64() as watch:
        kenner.fit(facts, method=method, settings=settings, device=DEVICE)
    assert watch.sent > 1


def test_the_ltl_transformer_hands_its_device_no_float64(tmp_path):
    data.generate(path := tmp_path / "examples.jsonl", count=40, largest=6)
    with WithoutFloat64() as watch:
        training.train(path, settings={"epochs": 1, "width": 8, "layers": 1}, device=DEVICE)
    assert watch.sent > 1
