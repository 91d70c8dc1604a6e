"""Natural language inference: whether a text entails a statement, or contradicts it."""

from collections.abc import Sequence
from functools import lru_cache
from threading import Lock
from typing import Any

import numpy as np
from scipy.special import logsumexp

from kenner.encoders import DEFAULT_ENTAILMENT
from kenner.encoders.classifier import PairClassifier
from kenner.support.errors import InputError
from kenner.support.parallel import slices
from kenner.support.progress import task

_LABELS = ("entailment", "contradiction")
_CHUNK = 128  # pairs between two steps of the progress bar


class Entailment:
    def __init__(self, name: str = DEFAULT_ENTAILMENT) -> None:
        self._classifier = PairClassifier(name)
        if not set(_LABELS) <= set(self._classifier.labels):
            raise InputError(
                f"{name!r} is not an entailment model: it lacks the labels {' and '.join(_LABELS)}."
            )
        for part in self._classifier.network.modules():
            if hasattr(part, "pos_ebd_size"):
                part.register_forward_pre_hook(_only_near_positions, with_kwargs=True)
        self._turn = Lock()  # that hook changes the network for each batch

    def log_odds(self, premises: Sequence[str], hypotheses: Sequence[str]) -> np.ndarray:
        """(pairs, 2): of entailment, and of contradiction."""
        labels = self._classifier.labels
        logits = np.zeros((len(premises), len(labels)), np.float32)
        sizes = [len(a) + len(b) for a, b in zip(premises, hypotheses, strict=True)]
        order = np.argsort(sizes, kind="stable")
        with self._turn, task("Checking facts", len(order)) as advance:
            for rows in (order[part] for part in slices(len(order), _CHUNK)):
                said, claimed = ([side[row] for row in rows] for side in (premises, hypotheses))
                logits[rows] = self._classifier.logits(said, claimed)
                advance(len(rows))
        places = map(labels.index, _LABELS)
        return np.column_stack(
            [logits[:, n] - logsumexp(np.delete(logits, n, axis=1), axis=1) for n in places]
        )


def _only_near_positions(attention: Any, given: tuple, named: dict) -> tuple[tuple, dict]:
    """DeBERTa scores each token against all 512 relative positions, of which a sentence has few.

    Leaving out the others changes no result, and saves over a third of the time.
    """
    table = named["rel_embeddings"]  # (positions, width), with 0 in the middle
    middle = len(table) // 2
    attention.pos_ebd_size = reach = min(given[0].shape[1], middle)
    return given, named | {"rel_embeddings": table[middle - reach : middle + reach]}


shared_entailment = lru_cache(maxsize=1)(Entailment)
