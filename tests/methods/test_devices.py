"""Apple's `mps` device has no float64. "cpu:0" stands in for it, and is watched."""

import subprocess
import sys

import pytest
import torch
from planted import careers, company

import kenner
from kenner.evaluation import splits
from kenner.logic.transformer import data, training

DEVICE = "cpu:0"


@pytest.fixture
def met(monkeypatch):
    """The types of all that any thread copies to the stand-in device, or from it."""
    types, there = set(), {}  # by address; holding the tensors keeps their addresses apart
    to, cpu, copy = torch.Tensor.to, torch.Tensor.cpu, torch.Tensor.copy_

    def is_there(tensor):
        return torch.is_tensor(tensor) and not tensor.is_sparse and tensor.data_ptr() in there

    def watched_to(tensor, *args, **kwargs):
        result = to(tensor, *args, **kwargs)
        target = args[0] if args else kwargs.get("device")
        if result.dtype != tensor.dtype if torch.is_tensor(target) else str(target) == DEVICE:
            types.add(tensor.dtype)
            there[result.data_ptr()] = result.detach()
        return result

    def watched_copy(tensor, source, *args):
        if is_there(source):
            types.add(tensor.dtype)
        return copy(tensor, source, *args)

    monkeypatch.setattr(torch.Tensor, "to", watched_to)
    monkeypatch.setattr(torch.Tensor, "copy_", watched_copy)
    monkeypatch.setattr(torch.Tensor, "cpu", lambda own: own.clone() if is_there(own) else cpu(own))
    return types


@pytest.mark.parametrize(
    "mistake",
    [
        lambda wide, there: wide.to(DEVICE),
        lambda wide, there: wide.to(there),
        lambda wide, there: wide.copy_(there),
    ],
)
def test_the_watch_sees_float64(mistake, met):
    mistake(torch.zeros(1, dtype=torch.float64), torch.zeros(1).to(DEVICE))
    assert torch.float64 in met


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("default", {}),
        ("complex", {"epochs": 1, "relation_prediction": 1}),
        ("tucker", {"epochs": 1, "loss": "one-to-all"}),
        ("itransf", {"epochs": 2}),
        ("rnnlogic", {"rounds": 1, "rules": 5, "width": 4, "embedding": True, "dimensions": 4}),
        ("rnnlogic-plus", {"rounds": 1, "rules": 5, "width": 4, "steps": 3}),
        ("deeppath", {"episodes": 25, "relations": "works_in", "dimensions": 8}),
        ("xerte", {"epochs": 1, "width": 16}),
    ],
)
@pytest.mark.slow
def test_no_method_hands_its_device_float64(method, settings, met, monkeypatch):
    monkeypatch.setattr(splits, "_MOST_FOLDS", 1)
    facts = careers(people=15, years=range(2000, 2004)) if method == "xerte" else company()
    kenner.fit(facts, method=method, settings=settings, device=DEVICE)
    assert met & {torch.float32, torch.float64} == {torch.float32}


def test_the_ltl_transformer_hands_its_device_no_float64(tmp_path, met):
    data.generate(path := tmp_path / "examples.jsonl", count=40, largest=6)
    training.train(path, settings={"epochs": 1, "width": 8, "layers": 1}, device=DEVICE)
    assert met & {torch.float32, torch.float64} == {torch.float32}


WITHOUT_A_TEMPORARY_FOLDER = """
import os, tempfile, torch
from kenner.learn.neural import device_named

def refuse():
    raise FileNotFoundError("No usable temporary directory found")

os.environ.pop("TORCHINDUCTOR_CACHE_DIR", None)
tempfile.gettempdir = refuse
torch.optim.Adam([torch.zeros(1, device=device_named("cpu"), requires_grad=True)]).step()
"""


def test_an_optimiser_needs_no_temporary_folder():
    run = subprocess.run([sys.executable, "-c", WITHOUT_A_TEMPORARY_FOLDER], capture_output=True)
    assert run.returncode == 0, run.stderr
