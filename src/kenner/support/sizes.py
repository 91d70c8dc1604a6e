"""The sizes at which the way of working changes."""

import numpy as np

_BATCH_CELLS = 2**23  # queries times entities: bounds the memory of one batch
_LARGE = 100_000


def is_large(n_entities: int) -> bool:
    """Whether scoring every entity for every query would cost too much."""
    return n_entities > _LARGE


def is_sparse(n_facts: int, n_entities: int) -> bool:
    return n_facts < 4 * n_entities


def batch_size(n_entities: int) -> int:
    return int(np.clip(_BATCH_CELLS // n_entities, 4, 96))
