"""The encoder-decoder, its beam search and its file."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Annotated, Literal, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from kenner.io.schema import Record, Settings
from kenner.io.store import LTL
from kenner.learn.neural import arrays_of, load_into, tensor_like
from kenner.logic.formula import Formula
from kenner.logic.trace import Trace
from kenner.logic.transformer import language
from kenner.support.errors import InputError
from kenner.support.files import PathLike
from kenner.support.settings import Between, Count, Rate, Share

_FORMULA_TOKENS = "".join(language.ARITY)
_START = len(language.TRACE_TOKENS)  # also fills up the shorter traces of a batch
_END = language.TRACE_TOKENS.index("}")
_ATTENTION = SDPBackend.MATH  # on such short sequences the fused kernels are slower
Small = Annotated[int, Between(1, 32)]


@dataclass(frozen=True)
class TransformerSettings:
    width: Annotated[int, Between(2, 2048)] = 128
    layers: Small = 4  # of the encoder
    decoder_layers: Small = 2
    heads: Small = 4
    feed_forward: Annotated[int, Between(1, 8192)] = 256
    dropout: Share = 0.0
    positions: Literal["tree", "sequential"] = "tree"  # of the formula's tokens
    epochs: Count = 6
    batch: Count = 128
    optimiser: Literal["adam", "muon"] = "adam"
    rate: Rate = 2e-3
    beam: Small = 3

    def __post_init__(self) -> None:
        if self.width % (2 * self.heads):
            raise InputError("the setting width must be a multiple of twice the setting heads.")


_SETTINGS = Record(lambda settings: settings, {"settings": Settings(TransformerSettings)})


class TraceTransformer(nn.Module):
    sinusoids: Tensor

    def __init__(self, settings: TransformerSettings) -> None:
        super().__init__()
        self.settings, width = settings, settings.width
        self.read = nn.Embedding(len(_FORMULA_TOKENS), width)
        self.written = nn.Embedding(_START + 1, width)
        for embedding in (self.read, self.written):
            nn.init.normal_(embedding.weight, std=0.3)  # so that positions are not drowned out
        shape = width, settings.heads, settings.feed_forward, settings.dropout
        self.encoder = nn.ModuleList(
            nn.TransformerEncoderLayer(*shape, batch_first=True, norm_first=True)
            for _ in range(settings.layers)
        )
        self.decoder = nn.ModuleList(
            nn.TransformerDecoderLayer(*shape, batch_first=True, norm_first=True)
            for _ in range(settings.decoder_layers)
        )
        self.encoded = nn.LayerNorm(width)
        self.out = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, _START))
        periods = 1e4 ** (torch.arange(0, width, 2) / width)
        angles = torch.arange(language.LONGEST_FORMULA)[:, None] / periods
        sinusoids = torch.stack([angles.sin(), angles.cos()], -1).flatten(1)
        self.register_buffer("sinusoids", sinusoids, persistent=False)

    def encode(self, formulas: Sequence[str]) -> Tensor:
        """(n, size, width) for formulas of one size."""
        tokens = torch.from_numpy(_numbers(formulas, _FORMULA_TOKENS)).to(self.sinusoids.device)
        positions = self.sinusoids[: tokens.shape[1]]
        if self.settings.positions == "tree":
            positions = tensor_like(tree_positions(formulas, self.settings.width), positions)
        states = self.read(tokens) + positions
        with sdpa_kernel(_ATTENTION):
            for layer in self.encoder:
                states = layer(states)
        return self.encoded(states)

    def decode(self, memory: Tensor, written: Tensor) -> Tensor:
        """(n, length, tokens): the logits of what follows each of `written`."""
        length = written.shape[1]
        states = self.written(written) + self.sinusoids[:length]
        mask = nn.Transformer.generate_square_subsequent_mask(length, written.device)
        with sdpa_kernel(_ATTENTION):
            for layer in self.decoder:
                states = layer(states, memory, tgt_mask=mask, tgt_is_causal=True)
        return self.out(states)

    def loss(self, formulas: Sequence[str], traces: Sequence[str]) -> Tensor:
        """The cross-entropy of a trace's tokens, summed, and averaged over the examples."""
        wanted = torch.from_numpy(_numbers(traces, language.TRACE_TOKENS)).to(self.sinusoids.device)
        shifted = nn.functional.pad(wanted, (1, -1), value=_START)
        logits = self.decode(self.encode(formulas), shifted)
        total = nn.functional.cross_entropy(
            logits.float().flatten(0, 1), wanted.flatten(), ignore_index=_START, reduction="sum"
        )
        return total / len(formulas)

    @torch.no_grad()
    def search(self, formulas: Sequence[str]) -> list[list[str]]:
        """By beam search, the likeliest traces for each formula of one size, the best first."""
        n, beam, device = len(formulas), self.settings.beam, self.sinusoids.device
        memory = self.encode(formulas).repeat_interleave(beam, 0)
        written = torch.full((n * beam, 1), _START, device=device)
        scores = torch.full((n, beam), -1e9, device=device).index_fill(1, written[:1, 0] * 0, 0)
        for _ in range(language.LONGEST_TRACE):
            going = written[:, -1] != _END
            if not going.any():
                break
            # A finished trace can only repeat its last token, at no cost.
            chances = torch.full((n * beam, _START), -1e9, device=device)
            chances[:, _END] = 0
            chances[going] = self.decode(memory[going], written[going])[:, -1].log_softmax(-1)
            scores, best = (scores.view(-1, 1) + chances).view(n, -1).topk(beam)
            parents = best // _START + beam * torch.arange(n, device=device)[:, None]
            written = torch.cat([written[parents.flatten()], (best % _START).view(-1, 1)], 1)
        texts = ("".join(language.TRACE_TOKENS[t] for t in row[1:]) for row in written.tolist())
        ended = ["".join(text.partition("}")[:2]) for text in texts]
        return [ended[start : start + beam] for start in range(0, len(ended), beam)]

    def propose(self, formula: Formula) -> Iterator[Trace]:
        """Unchecked traces; none for a formula with too many atoms or tokens."""
        if (translated := language.to_polish(formula)) is not None:
            (texts,) = self.search([translated[0]])
            yield from filter(None, (language.read_trace(text, translated[1]) for text in texts))

    def save(self, path: PathLike) -> None:
        LTL.write(path, asdict(self.settings), arrays_of(self))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        with LTL.opened(path) as (contents, arrays):
            settings = _SETTINGS.load({"settings": contents})
            with torch.device("meta"):  # settings that the file does not bear out cost no memory
                shapes = cls(settings)
            if sum(map(np.size, arrays.values())) != sum(p.numel() for p in shapes.parameters()):
                raise ValueError("its weights do not match its settings")
            load_into(model := cls(settings), arrays)
        return model.eval()


def tree_positions(formulas: Sequence[str], width: int) -> np.ndarray:
    """(n, size, width): [1, 0] for a left or only child and [0, 1] for a right one, for each turn
    on the way from the root, the latest first."""
    table = np.zeros((len(formulas), len(formulas[0]), width), np.float32)
    waiting = np.zeros((len(formulas), len(formulas[0]) + 2, width), np.float32)  # a stack each
    arity = np.array(list(language.ARITY.values()))[_numbers(formulas, _FORMULA_TOKENS)]
    each, top = np.arange(len(formulas)), np.zeros(len(formulas), int)
    for place in range(table.shape[1]):
        table[:, place] = own = waiting[each, top]
        # The right child waits below the left one. What no child needs is overwritten later.
        for turn, level in (([0, 1], top), ([1, 0], top + (arity[:, place] == 2))):
            waiting[each, level, :2], waiting[each, level, 2:] = turn, own[:, :-2]
        top += arity[:, place] - 1
    return table


def _numbers(texts: Sequence[str], tokens: str) -> np.ndarray:
    """(n, longest), with the shorter ones filled up by one past the last token."""
    longest = max(map(len, texts))
    numbers = np.full(128, len(tokens))
    numbers[list(tokens.encode())] = range(len(tokens))
    joined = "".join(text.ljust(longest) for text in texts).encode()
    return numbers[np.frombuffer(joined, np.uint8)].reshape(len(texts), longest)
