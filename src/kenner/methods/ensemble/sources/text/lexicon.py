"""Words and spellings that two entities share. An encoder's one vector blurs these."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from kenner.encoders.entities import spoken
from kenner.graph.names import Names
from kenner.support.caching import cached_property

# Each is from 0 to 1. "Named" is the share of a name's words that a description uses, early on.
OVERLAPS = (
    "spelling",
    "candidate_named",
    "asked_named",
    "name_within",
    "name_around",
    "shared_words",
)
_WORD = r"[\p{Han}\p{Hiragana}]|[\w--[\p{Han}\p{Hiragana}]]+"
_STEM, _GRAM, _LONGEST_NAME = 6, 4, 60  # letters
_COMMONEST = 1000  # entities; a term that more have says little, and would cost the most
_HALF_WAY = 12  # words into a description at which a word counts half


@dataclass(frozen=True, eq=False)
class Lexicon:
    # For each overlap, two (entities, terms) tables: the asked entity's, and the candidate's.
    sides: tuple[tuple[sparse.csr_array, sparse.csr_array], ...]

    @classmethod
    def of(cls, entities: Names) -> "Lexicon":
        names = spoken(entities).str.to_lowercase()
        descriptions = entities.table["description"].fill_null("").str.to_lowercase()
        named, described = _tables(len(entities), _words(names), _words(descriptions))
        (spelt,) = _tables(len(entities), _grams(names))
        in_name, in_either = named.sign(), (named + described).sign()
        name_shares = _normalised(_by_rarity(in_name, in_either), 1)
        spelling = _normalised(_by_rarity(spelt.sign(), spelt.sign()), 2)
        words = _normalised(_by_rarity(in_either, in_either), 2)
        sides = [
            (spelling, spelling),
            (described, name_shares),
            (name_shares, described),
            (in_name, name_shares),
            (name_shares, in_name),
            (words, words),
        ]
        return cls(tuple((asked, _uncommon(candidate)) for asked, candidate in sides))

    def overlaps(
        self, asked: np.ndarray, candidates: np.ndarray | None = None
    ) -> list[sparse.csr_array]:
        """One (asked, candidates) table an overlap. By default every entity is a candidate."""
        if candidates is None:
            pairs = zip(self.sides, self._by_term, strict=True)
            return [own[asked] @ holders for (own, _), holders in pairs]
        return [own[asked] @ other[candidates].T for own, other in self.sides]

    @cached_property
    def _by_term(self) -> list[sparse.csr_array]:
        return [candidate.T.tocsr() for _, candidate in self.sides]


def tf_idf(having: sparse.csr_array) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Unit rows of rare terms from (entities, terms) marks; and those without the commonest."""
    vectors = _normalised(_by_rarity(having, having), 2)
    return vectors, _uncommon(vectors)


def _words(texts: pl.Series) -> pl.DataFrame:
    """Rows of entity, term and weight. A stem is a word's start, less a plural s."""
    rows = texts.str.extract_all(_WORD).to_frame("term").with_row_index("entity")
    rows = rows.explode("term").drop_nulls()
    place = pl.int_range(pl.len()).over("entity")
    return rows.with_columns(
        pl.col("term").str.replace(r"(...)s$", "${1}").str.slice(0, _STEM),
        weight=1 / (1 + place / _HALF_WAY),
    )


def _grams(names: pl.Series) -> pl.DataFrame:
    padded = ("  " + names.str.slice(0, _LONGEST_NAME) + " ").to_frame("name")
    starts = pl.int_ranges(pl.col("name").str.len_chars().cast(pl.Int64) - _GRAM + 1)
    rows = padded.with_row_index("entity").with_columns(start=starts).explode("start").drop_nulls()
    return rows.select("entity", term=pl.col("name").str.slice("start", _GRAM), weight=1.0)


def _tables(n_entities: int, *parts: pl.DataFrame) -> list[sparse.csr_array]:
    """(entities, terms) for each part, with one numbering of the terms."""
    terms = pl.concat(part["term"] for part in parts).unique().sort().to_frame().with_row_index()
    tables = []
    for part in parts:
        cells = part.join(terms, on="term").group_by("entity", "index").agg(pl.max("weight"))
        where = cells["entity"].to_numpy(), cells["index"].to_numpy()
        table = (cells["weight"].to_numpy(), where), (n_entities, terms.height)
        tables.append(sparse.csr_array(*table, dtype=np.float32).sorted_indices())
    return tables


def _by_rarity(table: sparse.csr_array, having: sparse.csr_array) -> sparse.csr_array:
    rarity = np.log1p(having.shape[0] / np.maximum(having.sum(axis=0), 1))
    return table.multiply(rarity.astype(np.float32)).tocsr()


def _normalised(table: sparse.csr_array, power: int) -> sparse.csr_array:
    lengths = table.power(power).sum(axis=1) ** (1 / power)
    return table.multiply(1 / np.maximum(lengths, 1e-9)[:, None]).tocsr()


def _uncommon(table: sparse.csr_array) -> sparse.csr_array:
    kept = table.multiply(table.sign().sum(axis=0) <= _COMMONEST).tocsr()
    kept.eliminate_zeros()
    return kept
