"""A group of the processes that `torchrun` started, over `torch.distributed` and gloo."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import numpy as np
import safetensors.numpy
import torch
from torch import distributed

from kenner.learn.process_group import Arrays, ProcessGroup, joined
from kenner.support.errors import InputError

_TIMEOUT = timedelta(hours=12)  # the others wait while the leader fits the trees


@contextmanager
def launched() -> Iterator[None]:
    """Join the other processes, through the caller's process group if there is one."""
    if distributed.is_initialized():
        group = distributed.new_group(backend="gloo", timeout=_TIMEOUT)
    elif "RANK" in os.environ:
        store, rank, size = next(distributed.rendezvous("env://"))
        # `torchrun` keeps its store through a restart, with the dead workers' addresses in it.
        own = distributed.PrefixStore(f"kenner{os.getenv('TORCHELASTIC_RESTART_COUNT')}", store)
        distributed.init_process_group(
            "gloo", store=own, rank=rank, world_size=size, timeout=_TIMEOUT
        )
        group = distributed.group.WORLD
    else:
        raise InputError("a distributed fit must be started by torchrun.")
    with joined(TorchGroup(group)):
        yield
    distributed.barrier(group)
    distributed.destroy_process_group(group)


class TorchGroup(ProcessGroup):
    def __init__(self, group: "distributed.ProcessGroup | None") -> None:
        self._group = group
        self.rank, self.size = distributed.get_rank(group), distributed.get_world_size(group)

    def all_reduce_min(self, number: int) -> int:
        cell = torch.tensor([number])
        distributed.all_reduce(cell, distributed.ReduceOp.MIN, self._group)
        return int(cell)

    def broadcast(self, arrays: Arrays, by: int = 0) -> Arrays:
        data = _packed(arrays if self.rank == by else {})
        distributed.broadcast(size := torch.tensor([len(data)]), by, self._group)
        if self.rank != by:
            data = torch.empty(int(size), dtype=torch.uint8)
        distributed.broadcast(data, by, self._group)
        return arrays if self.rank == by else _unpacked(data)

    def gather(self, arrays: Arrays, by: int) -> Arrays:
        if self.leads and by == 0:
            return arrays
        if self.leads:
            distributed.recv(size := torch.tensor([0]), by, self._group)
            distributed.recv(data := torch.empty(int(size), dtype=torch.uint8), by, self._group)
            return _unpacked(data)
        if self.rank == by:
            data = _packed(arrays)
            distributed.send(torch.tensor([len(data)]), 0, self._group)
            distributed.send(data, 0, self._group)
        return {}

    def all_to_all(self, rows: np.ndarray, giving: list[int], getting: list[int]) -> np.ndarray:
        got = np.empty((sum(getting), *rows.shape[1:]), rows.dtype)
        distributed.all_to_all_single(
            torch.from_numpy(got), torch.from_numpy(rows), getting, giving, self._group
        )
        return got


def _packed(arrays: Arrays) -> torch.Tensor:
    """As safetensors, because PyTorch would send objects by pickle."""
    data = safetensors.numpy.save({name: np.asarray(a, order="C") for name, a in arrays.items()})
    return torch.frombuffer(bytearray(data), dtype=torch.uint8)


def _unpacked(data: torch.Tensor) -> Arrays:
    return safetensors.numpy.load(data.numpy().tobytes())
