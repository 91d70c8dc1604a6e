"""Pretrained networks that only answer: in bfloat16 throughout, if the processor has it.

Autocast would convert the weights anew for each question, which takes a third of its time.
"""

from typing import Any

import torch

from kenner.encoders.hub import pretrained
from kenner.learn.neural import half_precision


def frozen(name: str, kind: str, preparer: str = "AutoTokenizer") -> tuple[Any, Any]:
    """As `pretrained`."""
    with half_precision():
        is_half = torch.is_autocast_enabled("cpu")
    prepare, network = pretrained(name, kind, preparer, "bfloat16" if is_half else "float32")
    if is_half and network.config._attn_implementation != "eager":
        network.set_attn_implementation("eager")  # the fused kernel is a sixth slower there
    return prepare, network.requires_grad_(False)
