"""Making an index from files, and taking over from an earlier one whatever has not changed."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kenner.encoders.images import shared_image_encoder
from kenner.encoders.text import shared_encoder
from kenner.language.indexing.bm25 import BM25Index
from kenner.language.indexing.chunks import IMAGE, KINDS, Chunk
from kenner.language.indexing.contents import Index
from kenner.language.indexing.files import OTHER_KIND, digest_of, read_file
from kenner.language.indexing.images import decode_image
from kenner.language.indexing.links import link_cells
from kenner.language.mentions import valid_text
from kenner.support.errors import InputError
from kenner.support.progress import notify, track

MOST_CHUNKS = 1_000_000
_NAMED_SKIPS = 20


@dataclass
class Changes:
    """What one indexing did, in files."""

    read: int = 0
    unchanged: int = 0
    removed: int = 0
    skipped: dict[str, str] = field(default_factory=dict)  # the reasons, by path


def build(
    paths: Sequence[Path], earlier: Index | None, encoder: str, image_model: str, changes: Changes
) -> Index:
    chunks, digests = _gather(paths, earlier, changes)
    text_encoder = shared_encoder(encoder)
    full_texts, pixels = _full_texts(chunks), _pixels(chunks)
    known_vectors, known_images = {}, {}
    if earlier and earlier.fingerprint == text_encoder.fingerprint:
        known_vectors = dict(zip(_full_texts(earlier.chunks), earlier.vectors, strict=True))
    if earlier and earlier.image_model == image_model:
        known_images = dict(zip(_pixels(earlier.chunks), earlier.image_vectors, strict=True))

    def encode_images(images: list[bytes]) -> np.ndarray:
        return shared_image_encoder(image_model).image_vectors(
            [decode_image(one) for one in images]
        )

    vectors = _encoded(full_texts, known_vectors, text_encoder.vectors)
    image_vectors = _encoded(pixels, known_images, encode_images)
    bm25 = BM25Index.of(full_texts)
    links = link_cells(chunks, vectors, bm25)
    fingerprint = text_encoder.fingerprint
    return Index(
        chunks, vectors, image_vectors, bm25, links, digests, encoder, fingerprint, image_model
    )


def _gather(
    paths: Sequence[Path], earlier: Index | None, changes: Changes
) -> tuple[pl.DataFrame, dict[str, str]]:
    before = earlier.digests if earlier else {}
    digests, unchanged, frames, count = {}, [], [], 0
    for path in track(paths, "Reading files", len(paths)):
        name = valid_text(str(path))
        try:
            if (digest := digest_of(path)) == before.get(name):
                unchanged.append(name)
            else:
                frames.append(read_file(path).with_columns(file=pl.lit(name)))
                count += frames[-1].height
            digests[name] = digest
        except InputError as error:
            changes.skipped[name] = str(error).removeprefix(str(path)).lstrip(",: ")
        _check_size(count)
    _name_skipped(changes.skipped)
    if not digests:
        raise InputError("no file could be read, so nothing was indexed or changed.")
    changes.read, changes.unchanged = len(frames), len(unchanged)
    changes.removed = len(before.keys() - digests.keys())
    if earlier:
        frames.append(earlier.chunks.filter(pl.col("file").is_in(unchanged)))
    chunks = pl.concat(frames).sort(
        pl.col("kind").cast(pl.Enum(KINDS)), "file", maintain_order=True
    )
    _check_size(chunks.height)
    return chunks.rechunk(), digests


def _check_size(count: int) -> None:
    if count > MOST_CHUNKS:
        raise InputError(
            f"the files hold over {MOST_CHUNKS:,} passages, rows and images, which is the limit "
            "of one index. Index fewer at a time."
        )


def _name_skipped(skipped: dict[str, str]) -> None:
    # Damaged files matter more than those of other kinds.
    ordered = sorted(skipped.items(), key=lambda item: item[1] == OTHER_KIND)
    for name, reason in ordered[:_NAMED_SKIPS]:
        notify(f"Skipped {name}: {reason}")
    if len(skipped) > _NAMED_SKIPS:
        notify(f"Further files skipped: {len(skipped) - _NAMED_SKIPS:,}. --json names them all.")


def _full_texts(chunks: pl.DataFrame) -> list[str]:
    return [Chunk(*row).full_text for row in chunks.select(Chunk._fields[:4]).iter_rows()]


def _pixels(chunks: pl.DataFrame) -> list[bytes]:
    return chunks.filter(pl.col("kind") == IMAGE)["pixels"].to_list()


def _encoded(
    items: Sequence[Hashable], known: dict[Any, np.ndarray], encode: Callable[[Any], np.ndarray]
) -> np.ndarray:
    """(items, width) float16. Only those that are not `known` go to `encode`."""
    if lacking := [item for item in dict.fromkeys(items) if item not in known]:
        known = known | dict(zip(lacking, encode(lacking).astype(np.float16), strict=True))
    return np.stack([known[item] for item in items]) if items else np.zeros((0, 1), np.float16)
