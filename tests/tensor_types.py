"""Which types of tensor a block of code makes."""

import torch
from torch.overrides import TorchFunctionMode


class TensorTypes(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.types = set()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        self.types |= {one.dtype for one in (*args, result) if isinstance(one, torch.Tensor)}
        return result
