"""Loading a pretrained model safely: no remote code, no pickle, no random weights.

The libraries are only ever given a folder. Given a name, Transformers asks the hub to convert a
model that has no safetensors, and Sentence Transformers falls back on pickle.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kenner.encoders import REVISIONS
from kenner.support.errors import InputError
from kenner.support.extras import require

# Settings, vocabularies and safetensors. A star also matches the folders of a model's modules.
_FETCHED = [
    *("*.json", "*.txt", "*.model", "*.spm", "*.jinja"),
    *("model.safetensors", "model-*.safetensors", "[0-9]_*/model*.safetensors"),
]
_NOT_FETCHED = ["onnx/*", "openvino/*", "coreml/*"]


def pretrained(
    name: str, kind: str = "AutoModel", preparer: str = "AutoTokenizer", dtype: str = "float32"
) -> tuple[Any, Any]:
    """The tokenizer or processor, and the network, as those classes of Transformers load them."""
    with loading(name) as folder:
        import transformers

        network = whole_network(getattr(transformers, kind), folder, dtype=dtype)
        prepare = getattr(transformers, preparer).from_pretrained(folder, trust_remote_code=False)
    return prepare, network


@contextmanager
def loading(name: str) -> Iterator[Path]:
    """Gives the model's folder, fetched if need be. Whatever fails inside becomes one message."""
    require("text", "reading text")
    from kenner.learn.neural import settle_compiler_cache

    settle_compiler_cache()
    try:
        with _quiet():
            yield _folder_of(name)
    except Exception as error:  # the hub, HTTP and safetensors each raise kinds of their own
        reason = str(error).strip().partition("\n")[0][:200]
        raise InputError(
            f"cannot load the pretrained model {name!r} ({reason}). Check the name and the "
            "connection, or give a folder that holds the model with safetensors weights."
        ) from None


def whole_network(kind: Any, folder: Path, **options: Any) -> Any:
    """Transformers would draw the weights that a checkpoint lacks at random, and only warn."""
    refuse_pickle(folder)
    network, report = kind.from_pretrained(
        folder, trust_remote_code=False, use_safetensors=True, output_loading_info=True, **options
    )
    # A bare encoder's pooler is never used. A classifier's is, and is named as "bert.pooler".
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise ValueError(f"it lacks {len(missing)} of its weights, such as {missing[0]}")
    return network.eval()


def weights_digest(network: Any) -> str:
    """A name or a folder may come to hold another model."""
    digest = hashlib.sha256()
    for name, weight in sorted(network.named_parameters()):
        if "pooler" not in name:  # random where the checkpoint has none
            digest.update(weight.detach().cpu().float().contiguous().numpy().data)
    return digest.hexdigest()[:32]


def stored_digest(name: str) -> str:
    """Of the files of weights, for a network whose precision depends on the processor."""
    digest = hashlib.sha256()
    with loading(name) as folder:
        for path in sorted(folder.glob("model*.safetensors")):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:32]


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


def _folder_of(name: str) -> Path:
    if os.path.isdir(name):  # noqa: PTH112
        return Path(name)
    from huggingface_hub import snapshot_download

    wanted: dict[str, Any] = {"allow_patterns": _FETCHED, "ignore_patterns": _NOT_FETCHED}
    return Path(snapshot_download(name, revision=REVISIONS.get(name), **wanted))


def refuse_pickle(folder: Path) -> None:
    """Even with `use_safetensors`, Transformers unpickles a file that these settings name."""
    if (folder / "adapter_config.json").exists():
        raise ValueError("it is an adapter, to be merged into its base model first")
    named = json.loads((folder / "config.json").read_bytes()).get("transformers_weights")
    files = [named or "model.safetensors"]
    for index in {folder / "model.safetensors.index.json", folder / files[0]}:
        if index.suffix == ".json" and index.exists():
            files += json.loads(index.read_bytes())["weight_map"].values()
    if not all(file.endswith((".safetensors", ".safetensors.index.json")) for file in files):
        raise ValueError("it names weights that are not safetensors")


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
