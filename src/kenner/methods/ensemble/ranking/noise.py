"""Drawing answers at known rates, the plausible ones most often."""

import numpy as np

from kenner.methods.ensemble.feature_set import CandidateBatch
from kenner.support.parallel import kernel

# An answer comes from a source's ranked list, from the dense softmax, or from all entities alike.
_BY_RANK, _BY_SHARE, _UNIFORM = 0.7, 0.25, 0.05
_RANK_DECAY = 1.7
_ANYONE = -2


def draw_answers(
    found: CandidateBatch, given: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """(q, count) random answers, and the chance that one draw gives each.

    The first queries get the `given` answers in place of their first draw.
    """
    softmax, proposals = found.softmax, found.proposals
    n_queries, n_entities = found.batch.filtered.shape
    chances = [softmax.weights * (_BY_SHARE / softmax.total).astype(np.float32)[:, None]]
    for ranked in proposals:
        by_rank = np.arange(1, ranked.shape[1] + 1) ** -_RANK_DECAY
        chances.append((ranked >= 0) * by_rank * (_BY_RANK / len(proposals) / by_rank.sum()))
    column = np.ones((n_queries, 1), np.int32)
    entities = np.hstack([softmax.entities, *proposals, _ANYONE * column])  # (q, k), with repeats
    chance = np.hstack([*chances, _UNIFORM * column], dtype=np.float32)
    total = chance.sum(axis=1, keepdims=True)
    picks = _hit(chance, np.sort(rng.random((n_queries, count))) * total)
    answers = np.take_along_axis(entities, picks, axis=1)
    anyone = answers < 0
    answers[anyone] = rng.integers(n_entities, size=anyone.sum())
    answers[: len(given), 0] = given
    return answers, (_summed(entities, chance, answers) + _UNIFORM / n_entities) / total


@kernel
def _summed(entities: np.ndarray, chance: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Each answer's chance over all its places."""
    sums = np.empty(answers.shape, np.float32)
    for q in range(len(answers)):
        for a, answer in enumerate(answers[q]):
            total = np.float32(0)
            for k in range(entities.shape[1]):
                total += chance[q, k] * np.float32(entities[q, k] == answer)
            sums[q, a] = total
    return sums


@kernel
def _hit(chance: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Where each row's rising darts land in its running sum."""
    answers = np.empty(draws.shape, np.int32)
    for q in range(len(chance)):
        row, entity = chance[q], 0
        running = np.float64(row[0])
        for dart in range(draws.shape[1]):
            while running < draws[q, dart] and entity < len(row) - 1:
                entity += 1
                running += row[entity]
            answers[q, dart] = entity
    return answers
