"""Loading a pretrained model safely: no remote code, no pickle, and one message if it fails."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kenner.support.errors import InputError
from kenner.support.extras import require


def pretrained(
    name: str, kind: str = "AutoModel", preparer: str = "AutoTokenizer", dtype: str = "float32"
) -> tuple[Any, Any]:
    """The tokenizer or processor, and the network, as those classes of Transformers load them."""
    require("text", "reading text")
    from kenner.learn.neural import settle_compiler_cache

    settle_compiler_cache()
    import transformers

    try:
        with _quiet():
            network = getattr(transformers, kind).from_pretrained(
                name, trust_remote_code=False, use_safetensors=True, dtype=dtype
            )
            tokenizer = getattr(transformers, preparer).from_pretrained(
                name, trust_remote_code=False
            )
    except Exception as error:  # the hub, HTTP and safetensors each raise kinds of their own
        reason = str(error).strip().partition("\n")[0][:200]
        raise InputError(
            f"cannot load the pretrained model {name!r} ({reason}). Check the name and the "
            "connection, or give a folder that holds the model with safetensors weights."
        ) from None
    return tokenizer, network.eval()


def frozen(name: str, kind: str, preparer: str = "AutoTokenizer") -> tuple[Any, Any]:
    """As `pretrained`, for a network that only answers: in bfloat16, if the processor has it.

    Autocast would convert the weights anew for each question, which takes a third of its time.
    """
    import torch

    from kenner.learn.neural import half_precision

    with half_precision():
        is_half = torch.is_autocast_enabled("cpu")
    prepare, network = pretrained(name, kind, preparer, "bfloat16" if is_half else "float32")
    if is_half and network.config._attn_implementation != "eager":
        network.set_attn_implementation("eager")  # the fused kernel is a sixth slower there
    return prepare, network.requires_grad_(False)


def lasting(name: str) -> str:
    """A folder must still be found from another working directory."""
    # Unlike Path.is_dir, this does not raise on a name that is too long for a path.
    return str(Path(name).resolve()) if os.path.isdir(name) else name  # noqa: PTH112


@contextmanager
def _quiet() -> Iterator[None]:
    """Without the library's report on the heads of a checkpoint that are left unused."""
    from transformers.utils import logging

    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
