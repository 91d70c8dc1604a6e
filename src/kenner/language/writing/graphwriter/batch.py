"""Briefs as tensors, with the paper's graph: relations become vertices, and one is global."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from kenner.language.writing.graphwriter.vocabulary import PAD, Input


class Batch(NamedTuple):
    """A graph's vertices are the global one, its entities, and then two for each edge."""

    names: Tensor  # (all entities, words)
    has_entity: Tensor  # (batch, entities)
    labels: Tensor  # (batch, 2 * edges): 2l forwards, 2l + 1 backwards; PAD where there is none
    neighbours: Tensor  # (batch, vertices, vertices): whether the first attends to the second
    title: Tensor  # (batch, words)
    outputs: Tensor  # (batch, entities + words + edges): what copying each one writes, or PAD


def batch_of(inputs: Sequence[Input], device: torch.device | str = "cpu") -> Batch:
    entities = max(max(len(given.names) for given in inputs), 1)
    edges = max(len(given.edges) for given in inputs)
    title = padded([given.title for given in inputs])
    has_entity = np.arange(entities) < np.array([[len(given.names)] for given in inputs])
    labels = np.full((len(inputs), 2 * edges), PAD)
    named = entities + title.shape[1]
    outputs = np.full((len(inputs), named + max(len(given.labels) for given in inputs)), PAD)
    neighbours = np.tile(np.eye(1 + entities + 2 * edges, dtype=bool), (len(inputs), 1, 1))
    neighbours[:, 0, 1 : 1 + entities] = neighbours[:, 1 : 1 + entities, 0] = has_entity
    for row, given in enumerate(inputs):
        count = len(given.names)
        outputs[row, :count] = given.outputs[:count]
        outputs[row, entities : entities + len(given.outputs) - count] = given.outputs[count:]
        outputs[row, named : named + len(given.labels)] = given.label_outputs
        for edge, (head, label, tail) in enumerate(given.edges):
            for backwards, (start, end) in enumerate([(head, tail), (tail, head)]):
                vertex = 1 + entities + 2 * edge + backwards
                labels[row, 2 * edge + backwards] = 2 * label + backwards
                neighbours[row, 1 + start, vertex] = neighbours[row, vertex, 1 + end] = True
    names = padded([name for given in inputs for name in given.names])
    arrays = names, has_entity, labels, neighbours, title, outputs
    return Batch(*(torch.from_numpy(array).to(device) for array in arrays))


def padded(rows: Sequence[Sequence[int]]) -> np.ndarray:
    table = np.full((len(rows), max(map(len, rows), default=1)), PAD)
    for place, row in enumerate(rows):
        table[place, : len(row)] = row
    return table
