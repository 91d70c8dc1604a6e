"""Loading a pretrained model safely: no remote code, no pickle, and one message if it fails."""

import os
import sys
import tempfile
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
    _settle_compiler_cache()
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


def lasting(name: str) -> str:
    """A folder must still be found from another working directory."""
    # Unlike Path.is_dir, this does not raise on a name that is too long for a path.
    return str(Path(name).resolve()) if os.path.isdir(name) else name  # noqa: PTH112


def _settle_compiler_cache() -> None:
    """Importing a model makes a folder for PyTorch's compiler, and fails if none can be made.

    Nothing is compiled, so any folder that exists will do.
    """
    try:
        tempfile.gettempdir()
    except FileNotFoundError:
        os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", sys.prefix)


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
