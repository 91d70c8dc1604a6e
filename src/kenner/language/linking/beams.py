"""Beam search that follows a trie. Only live beams are decoded, and most die within a few steps."""

from inspect import signature
from typing import Any, NamedTuple

import numpy as np
import torch
from transformers.modeling_outputs import BaseModelOutput

from kenner.language.linking.trie import ROOT, Trie

_HOPELESS = 12.0  # a beam this far below a finished name, in log-probability, is given up


class Names(NamedTuple):
    """Finished names, a row each."""

    source: np.ndarray  # the input's number
    leaf: np.ndarray
    log_probability: np.ndarray
    length: np.ndarray  # in tokens


@torch.no_grad()
def search(
    network: Any,
    ids: torch.Tensor,
    mask: torch.Tensor,
    trie: Trie,
    width: int,
    hopeless: float = _HOPELESS,
    roots: np.ndarray | int = ROOT,
) -> Names:
    """At least one name for each of the inputs `ids` (n, tokens), from below its own root."""
    states = network.get_encoder()(input_ids=ids, attention_mask=mask).last_hidden_state
    source = np.arange(len(ids))  # (beams,), as the next three
    node, score = np.full(len(ids), roots), np.zeros(len(ids))
    last = np.full(len(ids), network.config.decoder_start_token_id)
    best, cache = np.full(len(ids), -np.inf), None
    finished: list[Names] = []
    # Transformers renamed it during version 5.
    keyword = "cache" if "cache" in signature(network.forward).parameters else "past_key_values"
    while len(source):
        step = network(
            encoder_outputs=BaseModelOutput(states[source]),
            attention_mask=mask[source],
            decoder_input_ids=torch.as_tensor(last, device=ids.device).long()[:, None],
            **{keyword: cache},
            use_cache=True,
        )
        # The trie masks after the softmax: renormalising would make every forced token free.
        logs = step.logits[:, -1].float().log_softmax(-1).cpu().numpy()  # (beams, vocabulary)
        beam, node = trie.children(node)
        source, score = source[beam], score[beam] + logs[beam, trie.token[node]]

        ended = trie.is_leaf(node)
        length = np.full(ended.sum(), len(finished) + 1)
        finished.append(Names(source[ended], node[ended], score[ended], length))
        np.maximum.at(best, source[ended], score[ended])

        kept = np.flatnonzero(~ended & (score >= best[source] - hopeless))
        kept = kept[np.lexsort((-score[kept], source[kept]))]
        kept = kept[np.arange(len(kept)) - np.searchsorted(source[kept], source[kept]) < width]
        source, node, score = source[kept], node[kept], score[kept]
        last, cache = trie.token[node], step[keyword]
        cache.reorder_cache(torch.as_tensor(beam[kept], device=ids.device))
    return Names(*map(np.concatenate, zip(*finished, strict=True)))
