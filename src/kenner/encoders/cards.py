"""How an encoder is meant to be read: its pooling, its prompts and its greatest length."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from kenner.encoders import DEFAULT_ENCODER
from kenner.encoders.hub import loading, pretrained, refuse_pickle, weights_digest, whole_network

if TYPE_CHECKING:
    from torch import Tensor

Role = Literal["query", "document"] | None  # None where texts of one kind are compared

_PLAIN_WINDOW = 256  # tokens
_LONGEST_WINDOW = 2048  # some allow 32,000, whose attention would not fit a laptop's memory
_AFTER_THE_NETWORK = {"Pooling", "Dense", "LayerNorm", "Normalize"}
# These ask for their prompts only in the prose of their cards.
_E5 = re.compile(r"(?i)(^|[-_])e5[-_](small|base|large)(?!.*instruct)")
_E5_PROMPTS = ("query: ", "query: ", "passage: ")


@dataclass(frozen=True)
class Card:
    window: int
    width: int
    prompts: tuple[str, str, str] = ("", "", "")  # for any text, a query and a document
    pooling: str = ""  # tells one `head` from another
    head: Any = field(default=None, compare=False)  # the modules that pool; None for the mean

    @classmethod
    def plain(cls, tokenizer: Any, network: Any) -> "Card":
        """The mean of the tokens' last states, with no prompt."""
        return cls(min(_PLAIN_WINDOW, tokenizer.model_max_length), network.config.hidden_size)

    @property
    def digest(self) -> str:
        told = json.dumps([self.window, self.prompts, self.pooling])
        return hashlib.sha256(told.encode()).hexdigest()[:16]

    def prompt(self, role: Role) -> str:
        return self.prompts[(None, "query", "document").index(role)]

    def pooled(self, states: "Tensor", real: "Tensor", prompt_tokens: int) -> "Tensor":
        """(n, width), from (n, tokens, state width) states, of which `real` are not padding."""
        if self.head is None:
            return (states * real[..., None]).sum(1) / real.sum(1, keepdim=True)
        given = {"token_embeddings": states, "attention_mask": real.long()}
        head = self.head.to(states.device)
        return head(given | {"prompt_length": prompt_tokens})["sentence_embedding"]


def carded(name: str) -> tuple[Any, Any, Card]:
    """The tokenizer, the network and the card. A model without a card is read the plain way."""
    # The default's pinned card is the plain one, so it is spared two seconds of imports.
    if name != DEFAULT_ENCODER:
        with loading(name) as folder:
            if (folder / "modules.json").exists():
                return _by_sentence_transformers(name, folder)
    tokenizer, network = pretrained(name)
    return tokenizer, network, Card.plain(tokenizer, network)


def _by_sentence_transformers(name: str, folder: Path) -> tuple[Any, Any, Card]:
    from sentence_transformers import SentenceTransformer

    own = _checked_modules(folder)
    model = SentenceTransformer(
        str(folder),
        device="cpu",
        trust_remote_code=False,
        local_files_only=True,
        model_kwargs={"use_safetensors": True, "dtype": "float32"},
    )
    first, *others = model
    # That library does not say which weights were missing, so the network is read once more.
    network = whole_network(type(first.auto_model), own, dtype="float32")
    window = min(model.max_seq_length or _LONGEST_WINDOW, _LONGEST_WINDOW)
    width = model.get_embedding_dimension() or network.config.hidden_size
    card = Card(window, width, _prompts(name, model), *_head(others))
    return model.tokenizer, network, card


def _checked_modules(folder: Path) -> Path:
    """The network's folder. Raises for a module that would run the model's code, or unpickle."""
    first, *others = modules = json.loads((folder / "modules.json").read_bytes())
    for module in modules:
        package, *_, kind = module["type"].split(".")
        known = {"Transformer"} if module is first else _AFTER_THE_NETWORK
        if package != "sentence_transformers" or kind not in known:
            raise ValueError(f"it needs the module {module['type']}, which kenner does not run")
    for own in (folder / module["path"] for module in others):
        if (own / "pytorch_model.bin").exists() and not (own / "model.safetensors").exists():
            raise ValueError(f"the weights in {own.name} are not safetensors")
    refuse_pickle(folder / first["path"])
    return folder / first["path"]


def _prompts(name: str, model: Any) -> tuple[str, str, str]:
    given = {role: prompt for role, prompt in model.prompts.items() if prompt}
    if not given and _E5.search(Path(name).name):
        return _E5_PROMPTS
    usual = given.get(model.default_prompt_name, "")
    documents = (given[role] for role in ("document", "passage", "corpus") if role in given)
    return usual, given.get("query", usual), next(documents, usual)


def _head(modules: list[Any]) -> tuple[str, Any]:
    """What tells these modules from others, and the modules; or neither, if they take the mean."""
    from torch.nn import Sequential

    while type(modules[-1]).__name__ == "Normalize":  # every vector is given length 1 in the end
        modules = modules[:-1]
    head = Sequential(*modules).eval().requires_grad_(False)
    way = [modules[0].pooling_mode, modules[0].include_prompt]
    if len(modules) == 1 and way == ["mean", True]:
        return "", None
    kinds = [type(module).__name__ for module in head.modules()]
    return json.dumps([way, kinds, weights_digest(head)]), head
