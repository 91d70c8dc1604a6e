"""What everything that trains in PyTorch shares: devices, seeds, precision and arrays."""

import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn

from kenner.support.errors import InputError
from kenner.support.parallel import allowed_cores


def settle_compiler_cache() -> None:
    """An optimiser or a pretrained model makes a folder for PyTorch's compiler, or fails.

    Nothing is compiled, so any folder that exists will do.
    """
    try:
        tempfile.gettempdir()
    except FileNotFoundError:
        os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", sys.prefix)


def device_named(name: str) -> torch.device:
    """Ready to train on."""
    settle_compiler_cache()
    if torch.get_num_threads() > allowed_cores():
        torch.set_num_threads(allowed_cores())
    try:
        device = torch.device(name)
        torch.ones(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).partition("\n")[0][:200]
        raise InputError(f"--device {name} cannot be used ({reason}). Try --device cpu.") from None
    return device


@contextmanager
def seeded(*seeds: int) -> Iterator[np.random.Generator]:
    """Seed PyTorch inside the block, and leave the caller's random state on the CPU as it was."""
    rng = np.random.default_rng(seeds)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(rng.integers(2**62)))
        yield rng


@contextmanager
def fast_products() -> Iterator[None]:
    """Let oneDNN multiply float32 matrices, in bfloat16 only where the processor gains by it.

    On AMD processors its float32 product is three times as fast as that of PyTorch's default, MKL.
    """
    matmul = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before, matmul.fp32_precision = matmul.fp32_precision, "bf16"
    try:
        yield
    finally:
        matmul.fp32_precision = before


def keep_few_kernels() -> None:
    """PyTorch keeps a kernel for each shape of batch. These pin the heap, at a cost of over 1 GB.

    It reads these limits at its first product.
    """
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "32")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "1")


def half_precision(device: torch.device | str = "cpu", *, on_gpu: bool = False) -> torch.autocast:
    """For a forward pass: bfloat16, if there are instructions for it. Else it is far slower."""
    kind, has = torch.device(device).type, torch.cpu.get_capabilities()
    native = kind == "cpu" and (has.get("avx512_bf16") or has.get("amx_bf16"))
    if on_gpu and kind == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(kind, torch.bfloat16, enabled=bool(native))


def tensor_like(array: np.ndarray, other: torch.Tensor) -> torch.Tensor:
    """In its type before it goes to its device, for Apple's `mps` has no float64."""
    return torch.from_numpy(array).to(other.dtype).to(other.device)


def dropout(values: torch.Tensor, share: float) -> torch.Tensor:
    """On a CPU, `rand` is several times as fast as PyTorch's own Bernoulli draws."""
    return values * torch.rand_like(values).ge_(share).div_(1 - share) if share else values


def arrays_of(module: nn.Module) -> dict[str, np.ndarray]:
    return {name: part.cpu().numpy() for name, part in module.state_dict().items()}


def load_into(module: nn.Module, arrays: Mapping[str, np.ndarray]) -> None:
    """Raise ValueError unless `arrays` has each of the module's parts in its shape."""
    own = module.state_dict()
    for name, part in own.items():
        if arrays[name].size != part.numel() or arrays[name].shape[: part.ndim] != part.shape:
            raise ValueError(f"{name} does not have the shape that its settings give")
    module.load_state_dict(
        {name: torch.from_numpy(arrays[name]).reshape(part.shape) for name, part in own.items()}
    )
