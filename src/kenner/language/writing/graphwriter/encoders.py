"""Phrases by a BiLSTM, and graphs by attention to neighbours."""

import torch
from torch import Tensor, nn

from kenner.language.writing.graphwriter.settings import Settings


class PhraseEncoder(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.forwards = nn.LSTM(width, width // 2, batch_first=True)
        self.backwards = nn.LSTM(width, width // 2, batch_first=True)

    def forward(self, words: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        """Each word's state (phrases, words, width), and each phrase's last (phrases, width).

        Reversing each phrase in place gives what a packed BiLSTM does, in the faster dense kernel.
        """
        last = real.sum(1, keepdim=True) - 1
        mirror = (last - torch.arange(real.shape[1], device=real.device)).clamp(min=0)[..., None]
        ahead = self.forwards(words)[0]
        behind = self.backwards(words.take_along_dim(mirror, 1))[0].take_along_dim(mirror, 1)
        final = torch.cat([ahead.take_along_dim(last[..., None], 1)[:, 0], behind[:, 0]], -1)
        return torch.cat([ahead, behind], -1), final


class Attention(nn.Module):
    """The paper's equations 1 and 2: the heads' results are joined, with no further projection."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.heads, self.dropout = settings.heads, nn.Dropout(settings.dropout)
        self.query = nn.Linear(settings.width, settings.width, bias=False)
        self.key_value = nn.Linear(settings.width, 2 * settings.width, bias=False)

    def memory(self, items: Tensor) -> tuple[Tensor, Tensor]:
        """Keys and values, each (batch, heads, items, width / heads)."""
        both = self.key_value(items).unflatten(-1, (2, self.heads, -1))
        keys, values = both.permute(2, 0, 3, 1, 4).contiguous()
        return keys * keys.shape[-1] ** -0.5, values

    def forward(self, states: Tensor, keys: Tensor, values: Tensor, allowed: Tensor) -> Tensor:
        """`states` is (batch, queries, width), and `allowed` (batch, queries or 1, items)."""
        queries = self.query(states).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        scores = (queries @ keys.mT).masked_fill(~allowed[:, None], -torch.inf)
        return (self.dropout(scores.softmax(-1)) @ values).transpose(1, 2).flatten(2)


class TransformerBlock(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        width, inner = settings.width, settings.feed_forward
        self.attention = Attention(settings)
        self.feed = nn.Sequential(nn.Linear(width, inner), nn.PReLU(), nn.Linear(inner, width))
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, vertices: Tensor, neighbours: Tensor) -> Tensor:
        attended = self.attention(vertices, *self.attention.memory(vertices), neighbours)
        mixed = self.first_norm(vertices + attended)
        return self.second_norm(mixed + self.feed(mixed))


class GatLayer(nn.Module):
    """The ablation: attention and a PReLU, without the feed-forward block and the norms."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.attention, self.activation = Attention(settings), nn.PReLU()

    def forward(self, vertices: Tensor, neighbours: Tensor) -> Tensor:
        attended = self.attention(vertices, *self.attention.memory(vertices), neighbours)
        return self.activation(vertices + attended)
