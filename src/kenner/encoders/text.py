"""The text encoder that everything shares: texts in, unit vectors out."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np

from kenner.encoders import DEFAULT_ENCODER
from kenner.encoders.cache import read_vectors, write_vectors
from kenner.encoders.hub import pretrained
from kenner.support.caching import cached_property
from kenner.support.parallel import slices
from kenner.support.progress import task

if TYPE_CHECKING:
    from torch import Tensor

_OWNER = "overflow_to_sample_mapping"
_WINDOW = 256  # tokens; sentence encoders are seldom trained on more
_QUERY_TOKENS = 160  # a question, and the opening of what was found for it
_BATCH_TOKENS = 2048  # so that a batch's states stay in the processor's cache
_CHUNK = 4096  # texts that are tokenised, and then cached, together
_WORTH_CACHING = 32  # texts; single questions are not written to disk


class Encoder:
    """A text's vector is the mean of its tokens' last states. A long text is read in windows."""

    def __init__(self, name: str = DEFAULT_ENCODER) -> None:
        self.name = name
        self.tokenizer, self.network = pretrained(name)
        self.width: int = self.network.config.hidden_size
        self.window = min(_WINDOW, self.tokenizer.model_max_length)
        self._turn = Lock()  # a fast tokenizer cannot change its truncation from two threads

    @cached_property
    def fingerprint(self) -> str:
        """Of the weights: a name or a folder may come to hold another model."""
        digest = hashlib.sha256()
        for name, weight in sorted(self.network.named_parameters()):
            if "pooler" not in name:  # unused, and random where the checkpoint has none
                digest.update(weight.detach().cpu().contiguous().numpy().data)
        return digest.hexdigest()[:32]

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        """(n, width) float32, rounded as float16 so that the cache changes nothing."""
        places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
        distinct, found = list(places), np.empty((len(places), self.width), np.float16)
        read = self._cached if len(distinct) >= _WORTH_CACHING else self._encode
        with task("Reading text", len(distinct)) as advance:
            for part in slices(len(distinct), _CHUNK):
                found[part] = read(distinct[part])
                advance(part.stop - part.start)
        return found[[places[text] for text in texts]].astype(np.float32)

    def word_means(self, texts: Sequence[str]) -> np.ndarray:
        """(n, width): the mean of the input vectors of each text's tokens, blind to their order."""
        table = self.network.get_input_embeddings().weight.detach().numpy()
        windows = self.windows(texts, add_special_tokens=False)
        sums, counts = np.zeros((len(texts), table.shape[1]), np.float32), np.zeros(len(texts))
        for tokens, owner in zip(windows["input_ids"], windows[_OWNER], strict=True):
            sums[owner] += table[tokens].sum(axis=0)
            counts[owner] += len(tokens)
        return sums / counts.clip(1)[:, None].astype(np.float32)

    def token_states(self, texts: Sequence[str], most: int) -> tuple[list["Tensor"], int]:
        """Each text's (tokens, width) states in float16, and how many had over `most` tokens."""
        import torch

        from kenner.learn.neural import half_precision

        tokens, n_cut = self._truncated(texts, most + 2)
        found: dict[int, Tensor] = {}
        with torch.no_grad(), half_precision(), task("Reading text", len(texts)) as advance:
            for batch in batches_by_length([len(row) for row in tokens]):
                states = self.states([tokens[row] for row in batch])[0].half()
                found |= {row: states[n, : len(tokens[row])] for n, row in enumerate(batch)}
                advance(len(batch))
        return [found[row] for row in range(len(texts))], n_cut

    def pooled(self, texts: Sequence[str], most: int = _QUERY_TOKENS) -> "Tensor":
        """(n, width) unit vectors of the texts' openings, with gradients if those are on."""
        from torch.nn.functional import normalize

        from kenner.learn.neural import half_precision

        with half_precision():
            states, real = self.states(self._truncated(texts, most)[0])
        return normalize((states.float() * real[..., None]).sum(1), dim=1)

    def states(self, tokens: Sequence[Sequence[int]]) -> tuple["Tensor", "Tensor"]:
        """(n, longest, width) last states, and (n, longest) which of them are not padding."""
        import torch

        lengths = torch.tensor([len(row) for row in tokens])
        real = torch.arange(int(lengths.max())) < lengths[:, None]
        ids = torch.full(real.shape, self.tokenizer.pad_token_id or 0)
        ids[real] = torch.from_numpy(np.concatenate(tokens).astype(np.int64))
        ids, real = ids.to(self.network.device), real.to(self.network.device)
        return self.network(input_ids=ids, attention_mask=real.long()).last_hidden_state, real

    def windows(self, texts: Sequence[str], **options: Any) -> Any:
        """The tokenizer's output, a row a window; `overflow_to_sample_mapping` gives its text."""
        with self._turn:
            options = {"max_length": self.window} | options
            return self.tokenizer(
                list(texts), truncation=True, return_overflowing_tokens=True, **options
            )

    def _truncated(self, texts: Sequence[str], most: int) -> tuple[list[list[int]], int]:
        """The tokens of each text's first window, and how many texts had more."""
        windows = self.windows(texts, max_length=min(most, self.window))
        _, firsts, counts = np.unique(windows[_OWNER], return_index=True, return_counts=True)
        return [windows["input_ids"][row] for row in firsts], int((counts > 1).sum())

    def _cached(self, texts: list[str]) -> np.ndarray:
        keys = [hashlib.sha256(f"{self.fingerprint}{text}".encode()).digest() for text in texts]
        held = read_vectors(keys)
        if lacking := [place for place, key in enumerate(keys) if key not in held]:
            fresh = self._encode([texts[place] for place in lacking])
            added = {keys[place]: row.tobytes() for place, row in zip(lacking, fresh, strict=True)}
            write_vectors(added)
            held |= added
        return np.stack([np.frombuffer(held[key], np.float16) for key in keys])

    def _encode(self, texts: list[str]) -> np.ndarray:
        import torch

        from kenner.learn.neural import half_precision

        windows = self.windows(texts)
        tokens, owner = windows["input_ids"], np.array(windows[_OWNER])
        sums = np.zeros((len(texts), self.width), np.float32)
        with torch.no_grad(), half_precision():
            for batch in batches_by_length([len(row) for row in tokens]):
                states, real = self.states([tokens[row] for row in batch])
                np.add.at(sums, owner[batch], (states * real[..., None]).sum(1).cpu().numpy())
        return unit_vectors(sums).astype(np.float16)


@lru_cache(maxsize=2)
def shared_encoder(name: str = DEFAULT_ENCODER) -> Encoder:
    """One for the whole process. Whatever changes the weights must make an `Encoder` of its own."""
    return Encoder(name)


def batches_by_length(lengths: Sequence[int], tokens: int = _BATCH_TOKENS) -> Iterator[np.ndarray]:
    """Rows of like length together, so that little is padding."""
    order, start = np.argsort(lengths, kind="stable")[::-1], 0
    while start < len(order):
        size = max(tokens // max(lengths[order[start]], 1), 1)
        yield order[start : start + size].copy()
        start += size


def unit_vectors(rows: np.ndarray) -> np.ndarray:
    """Zeros stay as they are."""
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True).clip(1e-9)


def unaccented(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
