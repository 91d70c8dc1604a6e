"""An index in memory, its searches, and its file."""

import io
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csc_array
from usearch.index import MetricKind, search

from kenner.language import saving
from kenner.language.library import links as cell_links
from kenner.language.library.lexicon import Lexicon
from kenner.language.library.units import KINDS, PASSAGE, ROW, SCHEMA, Unit
from kenner.language.mentions import NameFinder, unqualified
from kenner.support.caching import cached_property
from kenner.support.files import PathLike
from kenner.support.parallel import thread_count

KIND = "index"


@dataclass(frozen=True, eq=False, repr=False)
class Library:
    """Passages come first, then rows, then images. A unit's number is its place among all."""

    units: pl.DataFrame
    vectors: np.ndarray  # (units, width) float16, of their wording
    looks: np.ndarray  # (images, width) float16, of their pixels
    lexicon: Lexicon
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
        """The units of each kind."""
        ends = np.cumsum([(self.units["kind"] == kind).sum() for kind in KINDS]).tolist()
        return dict(zip(KINDS, map(range, [0, *ends], ends), strict=False))

    @cached_property
    def tables(self) -> np.ndarray:
        """(units,) ascending numbers, the same for the rows of one table."""
        own = pl.when(pl.col("kind") == ROW).then("table").otherwise(-1 - pl.int_range(pl.len()))
        return self.units.select(pl.struct("file", own).rle_id()).to_series().to_numpy()

    @cached_property
    def titles(self) -> NameFinder:
        """Finds passages and images by their titles. Its `entity` is a unit's number."""
        named = (
            self.units.select("kind", name=pl.concat_list("title", "within"))
            .with_row_index("entity")
            .filter(pl.col("kind") != ROW)
            .explode("name")
        )
        short = named.with_columns(unqualified(pl.col("name")))
        return NameFinder(pl.concat([named, short]))

    def __getitem__(self, number: int) -> Unit:
        return Unit(*self.units.row(int(number)))

    def wordings(self, numbers: Iterable[int]) -> list[str]:
        return [self[number].wording for number in numbers]

    def rows_beside(self, row: int) -> range:
        """All the rows of that row's table."""
        return range(*np.searchsorted(self.tables, self.tables[row] + np.arange(2)).tolist())

    def likeness(self, vector: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        return self.vectors[numbers].astype(np.float32) @ vector

    def nearest(self, vector: np.ndarray, count: int, kind: str = PASSAGE) -> np.ndarray:
        """The units of a kind with the greatest inner product, by exact search."""
        if not (among := self.numbers[kind]):
            return np.zeros(0, np.int64)
        found = search(
            self.vectors[among.start : among.stop],
            vector.astype(np.float16),
            min(count, len(among)),
            MetricKind.IP,
            exact=True,
            threads=thread_count(),
        )
        return found.keys.astype(np.int64) + among.start

    def best(self, scores: np.ndarray, count: int, kind: str = PASSAGE) -> np.ndarray:
        """The units of a kind with the highest of these (units,) scores, if above 0."""
        among = self.numbers[kind]
        scored = np.flatnonzero(scores[among.start : among.stop] > 0) + among.start
        return scored[np.argsort(-scores[scored], kind="stable")[:count]]

    def save(self, path: PathLike) -> None:
        weights = self.lexicon.weights
        named = ("digests", "encoder", "fingerprint", "image_model")
        terms = sorted(self.lexicon.numbers, key=self.lexicon.numbers.__getitem__)
        arrays = {
            "units": _packed(self.units),
            "links": _packed(self.links),
            "terms": _packed(pl.DataFrame({"term": terms}, {"term": pl.String})),
            # Arrays of bytes lie in the order of their names. These come first, and so are aligned.
            "dense.texts": self.vectors.view(np.uint8),
            "dense.images": self.looks.view(np.uint8),
            "bm25.weights": weights.data,
            "bm25.units": weights.indices,
            "bm25.starts": weights.indptr,
        }
        saving.save(path, KIND, {name: getattr(self, name) for name in named}, arrays)

    @classmethod
    def load(cls, path: PathLike) -> "Library":
        with saving.opened(path, KIND) as (contents, arrays):
            units = _unpacked(arrays["units"], SCHEMA)
            links = _unpacked(arrays["links"], cell_links.SCHEMA)
            terms = _unpacked(arrays["terms"], pl.Schema({"term": pl.String}))["term"]
            parts = (np.asarray(arrays[f"bm25.{part}"]) for part in ("weights", "units", "starts"))
            weights = csc_array(tuple(parts), shape=(units.height, len(terms)))
            weights.check_format()
            lexicon = Lexicon({term: number for number, term in enumerate(terms)}, weights)
            vectors, looks = (
                np.require(arrays[f"dense.{part}"].view(np.float16), requirements=["A", "E"])
                for part in ("texts", "images")
            )
            library = cls(units, vectors, looks, lexicon, links, **contents)
            ends = links.select("row", "target").to_numpy()
            if (len(vectors), len(looks)) != (units.height, library.sizes["images"]) or not (
                (ends >= 0) & (ends < units.height)
            ).all():
                raise ValueError("its parts do not fit one another")
            return library


def _packed(frame: pl.DataFrame) -> np.ndarray:
    frame.write_parquet(data := io.BytesIO())
    return np.frombuffer(data.getbuffer(), np.uint8)


def _unpacked(data: np.ndarray, schema: pl.Schema) -> pl.DataFrame:
    try:
        frame = pl.read_parquet(data.tobytes())
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise ValueError(str(error).partition("\n")[0]) from None
    if frame.schema != schema:
        raise ValueError("a table has other columns than it should")
    return frame.rechunk()
