"""The encoders, and the LSTM decoder that attends to them and copies from them."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from kenner.language.writing.graphwriter.batch import Batch
from kenner.language.writing.graphwriter.encoders import (
    Attention,
    GatLayer,
    PhraseEncoder,
    TransformerBlock,
)
from kenner.language.writing.graphwriter.settings import Settings
from kenner.language.writing.graphwriter.vocabulary import PAD, START, UNKNOWN

_LAYERS = {"graphwriter": TransformerBlock, "gat": GatLayer}
_TINY = 1e-12


class Memory(NamedTuple):
    """What the decoder reads. The content is a graph, a set of entities, or Rewriter's draft."""

    start: Tensor  # (batch, width)
    content: tuple[Tensor, Tensor, Tensor] | None  # keys, values, and which are real
    title: tuple[Tensor, Tensor, Tensor]
    slots: Tensor  # (batch, slots, width): what can be copied
    outputs: Tensor  # (batch, slots)


class State(NamedTuple):
    """Each is (batch, beams, its width)."""

    hidden: Tensor
    cell: Tensor
    context: Tensor


class Network(nn.Module):
    def __init__(self, method: str, sizes: tuple[int, ...], settings: Settings) -> None:
        super().__init__()
        words, labels, self.token_count = sizes
        width, self.method, self.hidden_names = settings.width, method, settings.hidden_names
        self.words, self.tokens = nn.Embedding(words, width), nn.Embedding(self.token_count, width)
        self.phrases, self.titles = PhraseEncoder(width), PhraseEncoder(width)
        self.reads_relations = method in _LAYERS
        if self.reads_relations:
            self.labels = nn.Embedding(2 * labels, width)
            self.root = nn.Parameter(torch.randn(width))
            self.layers = nn.ModuleList(_LAYERS[method](settings) for _ in range(settings.blocks))
        if method == "rewriter":
            self.revision_gate = nn.GRUCell(width, width)
        self.to_content, self.to_title = Attention(settings), Attention(settings)
        self.decoder = nn.LSTMCell(3 * width, width)
        self.generate = nn.Linear(3 * width, self.token_count)
        self.point = nn.Linear(3 * width, width)
        self.switch, self.dropout = nn.Linear(3 * width, 1), nn.Dropout(settings.dropout)

    def encode(self, batch: Batch) -> Memory:
        has_word = batch.title != PAD
        title, gist = self.titles(self.words(batch.title), has_word)
        heading = (*self.to_title.memory(title), has_word[:, None])
        if self.method == "rewriter":
            return Memory(gist, None, heading, title, batch.outputs[:, -title.shape[1] :])
        entities, real = self._entities(batch), batch.has_entity
        if self.method == "entitywriter":
            root = entities.sum(1) / real.sum(1, keepdim=True).clamp(min=1)
            vertices = torch.cat([root[:, None], entities], 1)
        else:
            root = self.root.expand(len(entities), 1, -1)
            vertices = torch.cat([root, entities, self.labels(batch.labels)], 1)
            for layer in self.layers:
                vertices = layer(vertices, batch.neighbours)
            real = torch.cat([real, batch.labels != PAD], 1)
        real = nn.functional.pad(real, (1, 0), value=True)
        content = (*self.to_content.memory(vertices), real[:, None])
        named, forwards = (
            vertices[:, 1 : 1 + entities.shape[1]],
            vertices[:, 1 + entities.shape[1] :: 2],
        )
        slots = torch.cat([named, title, forwards], 1)[:, : batch.outputs.shape[1]]
        return Memory(vertices[:, 0], content, heading, slots, batch.outputs)

    def revising(self, memory: Memory, draft: Tensor) -> Memory:
        """Rewriter's next pass reads the text (batch, length) of the last one."""
        real = draft != PAD
        states, _ = self.phrases(self._embedded(memory, draft), real)
        return memory._replace(content=(*self.to_content.memory(states), real[:, None]))

    def first_state(self, memory: Memory, beams: int = 1) -> State:
        start = memory.start[:, None].expand(-1, beams, -1)
        return State(start, start, self._context(memory, start))

    def advance(self, memory: Memory, state: State, last: Tensor) -> State:
        """`last` (batch, beams) is the output that each beam has just written."""
        return self._step(memory, state, self._embedded(memory, last))

    def log_chances(self, memory: Memory, state: State) -> Tensor:
        """(batch, beams, tokens + slots): p * copying + (1 - p) * generating."""
        generated, copied = self._chances(memory, torch.cat([state.hidden, state.context], -1))
        chances = nn.functional.pad(generated, (0, copied.shape[-1]))
        outputs = memory.outputs[:, None].expand_as(copied)
        return chances.scatter_add(-1, outputs, copied).log()

    def log_likelihood(self, memory: Memory, targets: Tensor) -> Tensor:
        """(batch, length), by teacher forcing; 0 at the padding."""
        written = nn.functional.pad(targets[:, :-1], (1, 0), value=START)
        state, seen = self.first_state(memory), []
        for last in self.dropout(self._embedded(memory, written)).split(1, 1):
            state = self._step(memory, state, last)
            seen.append(torch.cat([state.hidden, state.context], -1))
        generated, copied = self._chances(memory, self.dropout(torch.cat(seen, 1)))
        is_token = targets < self.token_count
        chance = generated.take_along_dim((targets * is_token)[..., None], -1)[..., 0] * is_token
        chance = chance + (copied * (memory.outputs[:, None] == targets[..., None])).sum(-1)
        return (chance + _TINY).log() * (targets != PAD)

    def _entities(self, batch: Batch) -> Tensor:
        """(batch, entities, width), with zeros where there is none."""
        names, real = batch.names, batch.names != PAD
        entities = self.words.weight.new_zeros(*batch.has_entity.shape, self.words.embedding_dim)
        if self.training:  # the examples' names recur, and those of a user's graph will be new
            hidden = torch.rand(len(names), 1, device=names.device) < self.hidden_names
            names = names.masked_fill(hidden, UNKNOWN)
        if len(names):
            entities[batch.has_entity] = self.phrases(self.words(names), real)[1].float()
        return entities

    def _embedded(self, memory: Memory, outputs: Tensor) -> Tensor:
        """A copy is fed back as its own encoding, which tells the decoder what has been said."""
        is_copy = outputs >= self.token_count
        slot = (outputs[..., None] == memory.outputs[:, None]).byte().argmax(-1)
        copies = memory.slots.take_along_dim(slot[..., None], 1)
        return torch.where(is_copy[..., None], copies, self.tokens(outputs * ~is_copy))

    def _step(self, memory: Memory, state: State, last: Tensor) -> State:
        fed = torch.cat([last, state.context], -1).flatten(0, 1)
        before = state.hidden.flatten(0, 1), state.cell.flatten(0, 1)
        hidden, cell = (part.view_as(last) for part in self.decoder(fed, before))
        return State(hidden, cell, self._context(memory, hidden))

    def _context(self, memory: Memory, hidden: Tensor) -> Tensor:
        title = hidden + self.to_title(hidden, *memory.title)
        if memory.content is None:
            return torch.cat([title, title], -1)
        content = hidden + self.to_content(hidden, *memory.content)
        if self.method == "rewriter":
            content = self.revision_gate(content.flatten(0, 1), title.flatten(0, 1)).view_as(title)
        return torch.cat([content, title], -1)

    def _chances(self, memory: Memory, seen: Tensor) -> tuple[Tensor, Tensor]:
        """Of generating each token and of copying each slot. Together they sum to 1."""
        can_copy = (memory.outputs != PAD)[:, None]
        copying = self.switch(seen).float().sigmoid() * can_copy.any(-1, keepdim=True)
        scores = (self.point(seen) @ memory.slots.mT).float() * memory.slots.shape[-1] ** -0.5
        copied = scores.masked_fill(~can_copy, -1e30).softmax(-1)
        return (1 - copying) * self.generate(seen).float().softmax(-1), copying * copied
