"""Holding texts out of training, and scoring written texts against references."""

from collections.abc import Hashable, Sequence
from itertools import zip_longest
from statistics import fmean
from types import SimpleNamespace
from typing import Any
from zlib import crc32

_HELD_SHARE, _MOST_HELD, _FEWEST_HELD = 10, 1000, 20  # one text in so many; examples; examples


def held_out_by_text(texts: Sequence[str], labels: Sequence[Hashable]) -> list[bool]:
    """Which examples to hold out. No text is on both sides, and a label's first text stays."""
    is_held: dict[str, bool] = {}
    learned, n_held = set(), 0
    for text, label in zip(texts, labels, strict=True):
        due = crc32(text.encode()) % _HELD_SHARE == 0 and n_held < _MOST_HELD
        if is_held.setdefault(text, due and label in learned):
            n_held += 1
        else:
            learned.add(label)
    return [is_held[text] and n_held >= _FEWEST_HELD for text in texts]


def text_metrics(
    texts: Sequence[str], references: Sequence[Sequence[str]]
) -> tuple[float, float, float]:
    """BLEU, chrF and METEOR, from 0 to 100. Each text has references of its own."""
    from nltk.translate.meteor_score import meteor_score
    from sacrebleu import corpus_bleu, corpus_chrf
    from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

    # By exact words and stems. Synonyms would need WordNet, which no install brings.
    spaced, no_synonyms = Tokenizer13a(), SimpleNamespace(synsets=lambda word: ())
    meteor = fmean(
        meteor_score([spaced(r).split() for r in own], spaced(text).split(), wordnet=no_synonyms)
        for text, own in zip(texts, references, strict=True)
    )
    streams: Any = list(zip_longest(*references))
    bleu = corpus_bleu(texts, streams, force=True)  # `force`: no warning about tokenised text
    return bleu.score, corpus_chrf(texts, streams).score, 100 * meteor
