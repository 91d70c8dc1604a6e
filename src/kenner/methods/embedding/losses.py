"""The loss of a batch under each of the `loss` settings."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, logsigmoid, pad

from kenner.learn.neural import tensor_like
from kenner.methods.embedding.network import EmbeddingNetwork
from kenner.methods.embedding.sampling import Batch
from kenner.methods.embedding.settings import Training

_NEVER = -1e9  # the score of a negative that is the true answer


def batch_loss(model: EmbeddingNetwork, batch: Batch) -> Tensor:
    """Summed over the batch's edges."""
    runs, device = batch.runs, model.entity.weight.device
    g, s = runs.asked.shape
    ids = [torch.from_numpy(part).to(device) for part in (runs.asked, runs.answer, batch.negatives)]
    # One look-up, so that the table gets one sparse gradient.
    vectors = model.entity(torch.cat([part.long().ravel() for part in ids]))
    asked, answer, negatives = (
        part.view(*own.shape, -1)
        for part, own in zip(vectors.split([own.numel() for own in ids]), ids, strict=True)
    )
    directed = torch.from_numpy(runs.directed).to(device)
    queries = model.query(asked, directed)
    if model.projects:  # one product for both
        both = model.answer(torch.cat([answer, negatives], 1), directed)
        answers, rivals = both.tensor_split([s], 1)
    else:
        answers, rivals = model.answer(answer, directed), model.answer(negatives, directed)

    groups = len(rivals)
    wrong = model.compare(queries.reshape(groups, -1, queries.shape[-1]), rivals)
    if model.settings.loss == "one-to-all":
        losses = _one_to_all(model, batch, wrong.view(g * s, -1))
    else:
        true = _paired(model, queries, answers).view(groups, -1)
        is_answer = ids[1].reshape(groups, -1, 1) == ids[2][:, None]
        if model.settings.filtered:
            own = runs.queries.reshape(groups, -1, 2)
            stored = model.graph.index.holds_among(own, batch.negatives)
            is_answer |= torch.from_numpy(stored).to(device)
        log_count = tensor_like(batch.log_count, wrong)[:, None]
        if model.settings.self_answers and model.settings.self_negative:
            # The asked entity is a strong rival, and would hardly ever be drawn. It counts once.
            itself = _paired(model, queries, model.answer(asked, directed)).view(groups, -1, 1)
            wrong, log_count = torch.cat([wrong, itself], -1), pad(log_count, (0, 1))
            is_answer |= ids[0].reshape(groups, -1, 1) == ids[2][:, None]
            is_answer = torch.cat([is_answer, (ids[0] == ids[1]).view(groups, -1, 1)], -1)
        losses = edge_losses(model.settings, true, wrong, is_answer, log_count)
    losses = losses.view(g, s) + model.extra_loss(asked, directed, answer)
    return (losses * torch.from_numpy(runs.real).to(device)).sum()


def _paired(model: EmbeddingNetwork, queries: Tensor, answers: Tensor) -> Tensor:
    """(g, s): each query against the answer in its own place."""
    flat = (part.reshape(-1, 1, part.shape[-1]) for part in (queries, answers))
    return model.compare(*flat).view(queries.shape[:2])


def edge_losses(
    settings: Training, true: Tensor, wrong: Tensor, is_answer: Tensor, log_count: Tensor
) -> Tensor:
    """(g, s) from the scores of the answers (g, s) and of the negatives (g, s, k)."""
    margin, sharpness = settings.margin, settings.sharpness
    if settings.loss == "softmax":
        return _Softmax.apply(true, wrong, is_answer, log_count, sharpness)
    wrong = wrong.masked_fill(is_answer, _NEVER)
    if settings.loss == "margin":
        return (margin - true[..., None] + wrong).relu().mean(-1)
    if settings.loss == "adversarial":
        weights = (sharpness * wrong.detach()).softmax(-1)
        return -logsigmoid(margin + true) - (weights * logsigmoid(-margin - wrong)).sum(-1)
    return -logsigmoid(margin + true) - logsigmoid(-margin - wrong).sum(-1)


class _Softmax(torch.autograd.Function):
    """-log softmax of the true score among the negatives, each less the log of its count.

    Written out to work in place: autograd's passes over (g, s, k) cost as much as the products.
    """

    @staticmethod
    def forward(
        context: Any,
        true: Tensor,
        wrong: Tensor,
        is_answer: Tensor,
        log_count: Tensor,
        scale: float,
    ) -> Tensor:
        own, logits = scale * true, torch.add(-log_count, wrong, alpha=scale)
        top = torch.maximum(logits.masked_fill_(is_answer, _NEVER).amax(-1), own)
        weights = logits.sub_(top[..., None]).clamp_(min=-40).exp_()  # lower would be subnormal
        rivals = weights.sum(-1)
        total = rivals + (own - top).exp()
        context.parts = weights, rivals, scale / total
        return total.log() + top - own

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        weights, rivals, scale = context.parts
        by_wrong = weights.mul_((gradient * scale)[..., None])
        return -rivals * gradient * scale, by_wrong, None, None, None


def _one_to_all(model: EmbeddingNetwork, batch: Batch, scores: Tensor) -> Tensor:
    """Binary cross-entropy against all of a query's stored answers, once a query."""
    marks = np.zeros(scores.shape, bool)
    model.graph.index.mark_answers(batch.runs.queries, marks)
    labels, smoothing = tensor_like(marks, scores), model.settings.smoothing
    smoothed = (1 - smoothing) * labels + smoothing / scores.shape[1]
    # Without the offset, a short training is spent on learning that most entities are no answer.
    offset = model.settings.margin - np.log(scores.shape[1])
    losses = binary_cross_entropy_with_logits(scores + offset, smoothed, reduction="none")
    return losses.sum(-1) / labels.sum(-1)
