"""The text encoder that everything shares: texts in, unit vectors out."""

import copy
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
from kenner.encoders.cards import Card, Role, carded
from kenner.encoders.hub import weights_digest
from kenner.support.caching import cached_property, fresh_copy
from kenner.support.errors import InputError
from kenner.support.parallel import slices
from kenner.support.progress import task

if TYPE_CHECKING:
    from torch import Tensor

_OWNER = "overflow_to_sample_mapping"
_QUERY_TOKENS = 160  # a question, and the opening of what was found for it
_BATCH_TOKENS = 2048  # so that a batch's states stay in the processor's cache
_CHUNK = 4096  # texts that are tokenised, and then cached, together
_WORTH_CACHING = 32  # texts; single questions are not written to disk


class Encoder:
    """Reads a text as the model's card says. A long text is read in windows, which are averaged."""

    def __init__(self, name: str = DEFAULT_ENCODER) -> None:
        self.name = name
        self.tokenizer, self.network, self.card = carded(name)
        self.state_width: int = self.network.config.hidden_size  # of a token's state
        self._turn = Lock()  # a fast tokenizer cannot change its truncation from two threads

    @property
    def width(self) -> int:
        """Of a text's vector."""
        return self.card.width

    @property
    def window(self) -> int:
        return self.card.window

    @property
    def fingerprint(self) -> str:
        """Of the weights, and of the way of reading unless that is the plain one."""
        if self.card == self._plain:
            return self._weights
        return f"{self._weights}-{self.card.digest}"

    @cached_property
    def _weights(self) -> str:
        return weights_digest(self.network)

    @property
    def _plain(self) -> Card:
        return Card.plain(self.tokenizer, self.network)

    def as_saved(self, fingerprint: str | None, what: str, remedy: str) -> "Encoder":
        """Reading as it did when `what`, such as "this index", was made. None stands for a file
        that kept no fingerprint. Such files, and all of release 0.4.0, were read the plain way.
        """
        if fingerprint == self.fingerprint:
            return self
        if fingerprint not in (None, self._weights):
            raise InputError(
                f"the encoder {self.name!r} has changed since {what} was made, so new text would "
                f"not match the old. Restore that encoder, or {remedy}."
            )
        plain = copy.copy(self)
        plain.card = self._plain
        return plain

    def copied(self) -> "Encoder":
        """With weights of its own, to be tuned."""
        own = fresh_copy(self)
        own.network = copy.deepcopy(self.network)
        return own

    def vectors(self, texts: Sequence[str], role: Role = None) -> np.ndarray:
        """(n, width) float32, rounded as float16 so that the cache changes nothing."""
        places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
        distinct, found = list(places), np.empty((len(places), self.width), np.float16)
        read = self._cached if len(distinct) >= _WORTH_CACHING else self._encode
        with task("Reading text", len(distinct)) as advance:
            for part in slices(len(distinct), _CHUNK):
                found[part] = read(distinct[part], self.card.prompt(role))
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

    def pooled(
        self, texts: Sequence[str], most: int = _QUERY_TOKENS, role: Role = None
    ) -> "Tensor":
        """(n, width) unit vectors of the texts' openings, with gradients if those are on."""
        from torch.nn.functional import normalize

        prompt = self.card.prompt(role)
        tokens, _ = self._truncated([prompt + text for text in texts], most)
        return normalize(self._pooled(tokens, prompt), dim=1)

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

    def _cached(self, texts: list[str], prompt: str) -> np.ndarray:
        way = f"{self.fingerprint}{prompt}\0" if prompt else self.fingerprint
        keys = [hashlib.sha256(f"{way}{text}".encode()).digest() for text in texts]
        held = read_vectors(keys)
        if lacking := [place for place, key in enumerate(keys) if key not in held]:
            fresh = self._encode([texts[place] for place in lacking], prompt)
            added = {keys[place]: row.tobytes() for place, row in zip(lacking, fresh, strict=True)}
            write_vectors(added)
            held |= added
        return np.stack([np.frombuffer(held[key], np.float16) for key in keys])

    def _encode(self, texts: list[str], prompt: str) -> np.ndarray:
        import torch

        tokens, owner = self._prompted_windows(texts, prompt)
        lengths = np.array([len(row) for row in tokens], np.float32)
        sums = np.zeros((len(texts), self.width), np.float32)
        with torch.no_grad():
            for batch in batches_by_length([len(row) for row in tokens]):
                pooled = self._pooled([tokens[row] for row in batch], prompt).cpu().numpy()
                np.add.at(sums, owner[batch], pooled * lengths[batch, None])
        return unit_vectors(sums).astype(np.float16)

    def _prompted_windows(
        self, texts: list[str], prompt: str
    ) -> tuple[list[list[int]], np.ndarray]:
        """The tokens of each window, which starts with the prompt, and the number of its text."""
        if not prompt:
            windows = self.windows(texts)
            return windows["input_ids"], np.array(windows[_OWNER])
        room = self.window - len(self._truncated([prompt], self.window)[0][0])
        cut = self.windows(
            texts, max_length=max(room, 1), add_special_tokens=False, return_offsets_mapping=True
        )
        pieces = [
            prompt + (texts[owner][places[0][0] : places[-1][1]] if places else "")
            for owner, places in zip(cut[_OWNER], cut["offset_mapping"], strict=True)
        ]
        return self._truncated(pieces, self.window)[0], np.array(cut[_OWNER])

    def _pooled(self, tokens: Sequence[Sequence[int]], prompt: str) -> "Tensor":
        from kenner.learn.neural import half_precision

        with half_precision():
            states, real = self.states(tokens)
        opening = self._truncated([prompt], self.window)[0][0] if prompt else []
        closes = bool(opening) and opening[-1] in self.tokenizer.all_special_ids
        return self.card.pooled(states.float(), real, len(opening) - closes)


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
