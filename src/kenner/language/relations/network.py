"""Points on the unit sphere for a pair of mentions and for a relation's description.

A point has three parts: the head, the tail and the rest of the sentence. Both mentions get the same
marks, so one reading serves both directions: to turn a pair round is to swap the first two parts.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from kenner.encoders.text import Encoder, batches_by_length, unit_vectors
from kenner.language.documents import around
from kenner.language.relations.pairs import Pair
from kenner.learn.neural import half_precision
from kenner.support.parallel import slices
from kenner.support.progress import task

PARTS = 3
_REACH = 80  # characters read before the first mention and after the second
_MENTION, _BETWEEN, _SIDE, _DESCRIPTION = 24, 120, 32, 32  # the most tokens of each
_SHRINKAGE = 5.0  # chosen on held-out FewRel training relations
_BATCH_TOKENS = 700
_CHUNK = 2048  # pairs


class Marked(NamedTuple):
    tokens: list[int]
    spans: tuple[int, int, int, int]  # where the head and the tail start and end, marks included


class PairNetwork(nn.Module):
    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder, self.width = encoder, PARTS * encoder.state_width
        # From a description to each part. Untrained, every part is compared with the same vector.
        self.maps = nn.Parameter(torch.eye(encoder.state_width).repeat(PARTS, 1, 1))
        self.metric: np.ndarray | None = None  # (width, width), applied last: see `fit_metric`
        self._mark = self._tokens(["*"])[0][-1]
        special: list[int] = encoder.tokenizer("")["input_ids"] or [self._mark]
        self._opening, self._closing = special[:-1], special[-1]

    def marked(self, pairs: Sequence[Pair], blank: np.ndarray | None = None) -> list[Marked]:
        """`blank` (n, 2) says whose names to hide."""
        pieces = []
        for text, head, tail, _ in pairs:
            (a, b), (c, d) = sorted([head, tail])
            before, beyond = around(text, a, d, _REACH)
            pieces += [before, text[a:b], text[b:c], text[c:d], beyond]
        tokens, rows = self._tokens(pieces), []
        hidden = self.encoder.tokenizer.mask_token_id or self._mark
        for n, pair in enumerate(pairs):
            left, first, between, second, right = tokens[5 * n : 5 * n + 5]
            if len(between) > _BETWEEN:
                between = between[: _BETWEEN // 2] + between[-_BETWEEN // 2 :]
            row, spans = [*self._opening, *left[-_SIDE:]], []
            for end, (name, after) in enumerate([(first, between), (second, right[:_SIDE])]):
                shown = [hidden] if blank is not None and blank[n, end] else name[:_MENTION]
                spans.append((len(row), len(row) + len(shown) + 2))
                row += [self._mark, *shown, self._mark, *after]
            head, tail = spans if pair.head < pair.tail else spans[::-1]
            rows.append(Marked([*row, self._closing], (*head, *tail)))
        return rows

    def forward(self, rows: Sequence[Marked]) -> Tensor:
        """(n, width) unit vectors."""
        batches = list(batches_by_length([len(row.tokens) for row in rows], _BATCH_TOKENS))
        points = []
        with half_precision(self.maps.device):
            read = [self.encoder.states([rows[n].tokens for n in batch]) for batch in batches]
        for batch, (states, real) in zip(batches, read, strict=True):
            spans = real.new_tensor([rows[n].spans for n in batch], dtype=torch.long)[..., None]
            at = torch.arange(real.shape[1], device=real.device)
            ends = (at >= spans[:, 0::2]) & (at < spans[:, 1::2])  # (batch, 2, tokens)
            parts = torch.cat([ends, (real & ~ends.any(1))[:, None]], 1).float()
            points.append(_joined(parts @ states.float()))
        return torch.cat(points)[np.argsort(np.concatenate(batches))]

    def described(self, descriptions: Sequence[str]) -> Tensor:
        """(n, width) unit vectors."""
        rows = [
            [*self._opening, *row[:_DESCRIPTION], self._closing]
            for row in self._tokens(descriptions)
        ]
        with half_precision(self.maps.device):
            states, real = self.encoder.states(rows)
        meaning = (states.float() * real[..., None]).sum(1)
        return _joined(torch.einsum("nw,pwv->npv", meaning, self.maps))

    @torch.no_grad()
    def vectors(self, pairs: Sequence[Pair]) -> np.ndarray:
        found = np.empty((len(pairs), self.width), np.float32)
        with task("Reading pairs", len(pairs)) as advance:
            for part in slices(len(pairs), _CHUNK):
                found[part] = self._measured(self(self.marked(pairs[part])).cpu().numpy())
                advance(part.stop - part.start)
        return found

    @torch.no_grad()
    def description_vectors(self, descriptions: Sequence[str]) -> np.ndarray:
        parts = (self.described(descriptions[part]).cpu() for part in slices(len(descriptions), 64))
        return self._measured(np.concatenate([np.empty((0, self.width), np.float32), *parts]))

    def fit_metric(self, points: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """Shrink the directions in which one relation's sentences differ, as their topics do.

        `residuals` are points less their relation's mean. Returns `points` in the new metric.
        """
        turn = turned(self.width)
        spread = residuals.T @ residuals
        spread += spread[np.ix_(turn, turn)]  # so that turning a pair round still only swaps parts
        sizes, axes = np.linalg.eigh(spread)
        scales = np.sqrt(_SHRINKAGE + sizes.clip(0) / max(sizes.mean(), 1e-9))
        self.metric = axes / scales @ axes.T
        return self._measured(points)

    def _measured(self, points: np.ndarray) -> np.ndarray:
        return points if self.metric is None else unit_vectors(points @ self.metric)

    def _tokens(self, texts: Sequence[str]) -> list[list[int]]:
        # Some tokenizers join a word's leading space to it.
        spaced = ["".join(" " + word for word in text.split()) for text in texts]
        return self.encoder.tokenizer(spaced, add_special_tokens=False, verbose=False)["input_ids"]


def turned(width: int) -> np.ndarray:
    """The order of a point's columns with head and tail swapped."""
    return np.arange(width).reshape(PARTS, -1)[[1, 0, 2]].ravel()


def _joined(parts: Tensor) -> Tensor:
    return normalize(parts, dim=-1).flatten(1) / PARTS**0.5
