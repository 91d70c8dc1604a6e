"""An index in memory, its searches, and its file."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csc_array

from kenner.io import store
from kenner.io.schema import Array, As, Record, Table, Via
from kenner.language.indexing.bm25 import BM25Index
from kenner.language.indexing.chunks import KINDS, PASSAGE, ROW, SCHEMA, Chunk
from kenner.language.indexing.links import LINK_SCHEMA
from kenner.language.mentions import NameFinder, unqualified
from kenner.support import openmp
from kenner.support.caching import cached_property
from kenner.support.files import PathLike


@dataclass(frozen=True, eq=False, repr=False)
class Index:
    """Passages come first, then rows, then images. A chunk's number is its place among all."""

    chunks: pl.DataFrame
    vectors: np.ndarray  # (chunks, width) float16, of their full text
    image_vectors: np.ndarray  # (images, width) float16, of their pixels
    bm25: BM25Index
    links: pl.DataFrame  # from cells to what they name
    digests: dict[str, str]  # of the files, by path
    encoder: str
    fingerprint: str  # of the encoder's weights
    image_model: str

    def __repr__(self) -> str:
        return f"<kenner index: {', '.join(f'{n:,} {kind}' for kind, n in self.sizes.items())}>"

    @property
    def sizes(self) -> dict[str, int]:
        counts = {f"{kind}s": len(self.numbers[kind]) for kind in KINDS}
        return {"files": len(self.digests), **counts}

    @cached_property
    def numbers(self) -> dict[str, range]:
        """The chunks of each kind."""
        ends = np.cumsum([(self.chunks["kind"] == kind).sum() for kind in KINDS]).tolist()
        return dict(zip(KINDS, map(range, [0, *ends], ends), strict=False))

    @cached_property
    def tables(self) -> np.ndarray:
        """(chunks,) ascending numbers, the same for the rows of one table."""
        own = pl.when(pl.col("kind") == ROW).then("table").otherwise(-1 - pl.int_range(pl.len()))
        return self.chunks.select(pl.struct("file", own).rle_id()).to_series().to_numpy()

    @cached_property
    def titles(self) -> NameFinder:
        """Finds passages and images by their titles. Its `entity` is a chunk's number."""
        named = (
            self.chunks.select("kind", name=pl.concat_list("title", "within"))
            .with_row_index("entity")
            .filter(pl.col("kind") != ROW)
            .explode("name")
        )
        short = named.with_columns(unqualified(pl.col("name")))
        return NameFinder(pl.concat([named, short]))

    def __getitem__(self, number: int) -> Chunk:
        return Chunk(*self.chunks.row(int(number)))

    def full_texts(self, numbers: Iterable[int]) -> list[str]:
        return [self[number].full_text for number in numbers]

    def rows_beside(self, row: int) -> range:
        """All the rows of that row's table."""
        return range(*np.searchsorted(self.tables, self.tables[row] + np.arange(2)).tolist())

    def similarity(self, vector: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        return self.vectors[numbers].astype(np.float32) @ vector

    def nearest(self, vector: np.ndarray, count: int, kind: str = PASSAGE) -> np.ndarray:
        """The chunks of a kind with the greatest inner product, by exact search."""
        if not (among := self.numbers[kind]):
            return np.zeros(0, np.int64)
        rounded = vector[None].astype(np.float16).astype(np.float32)  # as the stored ones are
        openmp.prepare("faiss")
        (products,), (found,) = self._searchers[kind].search(rounded, min(count, len(among)))
        return found[np.lexsort((found, -products))] + among.start  # ties by number

    def best(self, scores: np.ndarray, count: int, kind: str = PASSAGE) -> np.ndarray:
        """The chunks of a kind with the highest of these (chunks,) scores, if above 0."""
        among = self.numbers[kind]
        scored = np.flatnonzero(scores[among.start : among.stop] > 0) + among.start
        return scored[np.argsort(-scores[scored], kind="stable")[:count]]

    def save(self, path: PathLike) -> None:
        store.INDEX.save(path, _FILE, self)

    @classmethod
    def load(cls, path: PathLike) -> "Index":
        return store.INDEX.load(path, _FILE)

    @cached_property
    def _searchers(self) -> dict[str, Any]:
        import faiss

        searchers = {}
        for kind, among in self.numbers.items():
            searchers[kind] = faiss.IndexScalarQuantizer(
                self.vectors.shape[1], faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT
            )
            searchers[kind].add_sa_codes(self.vectors[among.start : among.stop].view(np.uint8))
        return searchers

    @property
    def terms(self) -> pl.DataFrame:
        """BM25's vocabulary, in the order of its numbers."""
        numbers = self.bm25.numbers
        return pl.DataFrame({"term": sorted(numbers, key=numbers.__getitem__)}, _TERMS)


def _restored(bm25: dict[str, np.ndarray], terms: pl.DataFrame, **parts: Any) -> Index:
    shape = parts["chunks"].height, terms.height
    weights = csc_array((bm25["data"], bm25["indices"], bm25["indptr"]), shape=shape)
    weights.check_format()
    numbers = {term: number for number, term in enumerate(terms["term"])}
    index = Index(bm25=BM25Index(numbers, weights), **parts)
    ends = index.links.select("row", "target").to_numpy()
    sizes = len(index.vectors), len(index.image_vectors)
    if sizes != (shape[0], index.sizes["images"]) or not ((ends >= 0) & (ends < shape[0])).all():
        raise ValueError("its parts do not fit one another")
    return index


_TERMS = pl.Schema({"term": pl.String})
_HALVES = Via(
    Array(np.uint8, (None, None)), lambda own: own.view(np.float16), lambda own: own.view(np.uint8)
)
_SPARSE = {
    "weights": As("data", Array(np.floating, ("entries",))),
    "units": As("indices", Array(np.integer, ("entries",))),
    "starts": As("indptr", Array(np.integer, (None,))),
}
_FILE = Record(
    _restored,
    {
        "digests": {str: str},
        "encoder": str,
        "fingerprint": str,
        "image_model": str,
        "units": As("chunks", Table(SCHEMA)),
        "links": Table(LINK_SCHEMA),
        "terms": Table(_TERMS),
        "dense.texts": As("vectors", _HALVES),
        "dense.images": As("image_vectors", _HALVES),
        "bm25": Via(Record(dict, _SPARSE), dict, lambda bm25: bm25.weights),
    },
)
