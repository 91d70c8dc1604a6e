"""Which entities a mention may name, and how its spelling compares with their names.

A mention is more often a part of a name than a misspelling of it, so likeness is by rare letter
triples, and not by the edit distance that `Names` corrects slips with.
"""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl
from scipy import sparse

from kenner.language.linking.catalogue import Catalogue
from kenner.language.linking.short_forms import full_forms
from kenner.language.mentions import NameFinder, keys_of, unqualified
from kenner.support.caching import cached_property
from kenner.support.parallel import slices

Read = Callable[[Sequence[str]], np.ndarray]  # from texts to their unit vectors

_COLUMNS = 1 << 22  # words and letter triples are hashed into these
_SAMPLE = 100_000  # names or entities, from which frequencies are taken
_BY_NAME = 50  # candidates a mention
_BY_FORM = {"key": _BY_NAME, "base": _BY_NAME, "initials": _BY_NAME, "last": 10}
# The most candidates, and the least cosine: in a small catalogue the nearest names may be far.
_BY_SPELLING, _BY_MEANING = (20, 0.1), (16, 0.4)
_IF_FOUND = (5, 0.5)  # by spelling, for a name that nobody said was in the catalogue
MOST_READ_NAMES = 50_000  # the encoder reads all names only up to this many
_ORDINALS = {1: "st", 21: "st", 31: "st", 2: "nd", 22: "nd", 3: "rd", 23: "rd"}
_CELLS = 1 << 23  # of (mentions, names) at a time


class Lexicon:
    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue

    @cached_property
    def names(self) -> pl.DataFrame:
        """The catalogue's, each with its forms: short, and folded as key, base and initials."""
        name = pl.col("name")
        base = unqualified(name).str.replace(r"(.), .*", "$1")
        initials = base.str.extract_all(r"\b\p{Lu}").list.join("").str.to_lowercase()
        return (
            _with_variants(self.catalogue.current_names)
            .select(
                "entity",
                "name",
                short=base,
                key=keys_of(name),
                base=bare(keys_of(base)),
                initials=initials,
            )
            .with_row_index("row")
        )

    @cached_property
    def _rarities(self) -> list[np.ndarray]:
        """Of words, and of letter triples."""
        sample = self.names["key"].gather_every(1 + self.names.height // _SAMPLE)
        marks = word_marks(sample), _gram_marks(sample)
        counts = (np.bincount(own.indices, minlength=_COLUMNS) for own in marks)
        return [np.log((1 + len(sample)) / (0.5 + count), dtype="f4") for count in counts]

    @cached_property
    def finder(self) -> NameFinder:
        short = self.names.select("entity", name=pl.col("short").str.replace(r"^The (\S+ )", "$1"))
        plain = self.names.select("entity", name=unqualified(pl.col("name")))
        names = pl.concat([self.names.select("entity", "name"), plain, short]).with_columns(
            plural=False
        )
        many = (
            pl.col("name")
            .str.replace(r"([^aeiou])y$", "${1}ie")
            .str.replace(r"(o|s|x|ch|sh)$", "${1}e")
        )
        common = plain.filter(pl.col("name").str.contains(r"^\S*[a-z]{3}$| [a-z]{3,}$"))
        return NameFinder(pl.concat([names, common.with_columns(many + "s", plural=True)]))

    def words(self, keys: pl.Series) -> sparse.csr_array:
        """(keys, columns): each word's share of a key's information."""
        weighted = word_marks(keys) * self._rarities[0]
        return sparse.csr_array(weighted / weighted.sum(1).clip(1e-9)[:, None])

    def grams(self, keys: pl.Series) -> sparse.csr_array:
        """(keys, columns): unit TF-IDF vectors of letter triples."""
        weighted = _gram_marks(keys) * self._rarities[1]
        return sparse.csr_array(weighted / np.sqrt(weighted.power(2).sum(1)).clip(1e-9)[:, None])

    def candidates(self, mentions: pl.Series, read: Read | None) -> pl.DataFrame:
        """(mention, entity): who bears each name, may be called so for short, or has one like it.

        Without `read`, the likeness must be close, and in the spelling.
        """
        asked = mentions.to_frame("mention").with_columns(key=keys_of(pl.col("mention")))
        asked = asked.with_columns(
            base=bare(pl.col("key")), initials=initials_in(pl.col("mention")), last="key"
        )
        names = self.names.with_columns(last=pl.col("base").str.extract(r" (\S+)$"))
        found = [
            self.likeliest(asked.join(names, on=form).select("mention", "entity"), most)
            for form, most in _BY_FORM.items()
        ]
        found.append(self.named_in_full(mentions))
        spelt = self.grams(asked["key"])
        by_meaning = read and self.names.height <= MOST_READ_NAMES
        if read and by_meaning:
            meant, meanings = read(mentions.to_list()), read(self.names["name"].to_list())
        for part in slices(len(mentions), max(_CELLS // self.names.height, 1)):
            likeness = [
                ((spelt[part] @ self._by_gram).toarray(), _BY_SPELLING if read else _IF_FOUND)
            ]
            likeness += [(meant[part] @ meanings.T, _BY_MEANING)] if by_meaning else []
            for scores, (most, least) in likeness:
                best = np.argpartition(-scores, min(most, scores.shape[1]) - 1)[:, :most]
                row, place = np.nonzero(np.take_along_axis(scores, best, 1) > least)
                entities = self.names["entity"].gather(best[row, place])
                found.append(
                    pl.DataFrame({"mention": mentions[part].gather(row), "entity": entities})
                )
        return pl.concat(found).unique()

    def named_in_full(self, mentions: pl.Series) -> pl.DataFrame:
        """(mention, entity): France for French, and the like."""
        forms = full_forms(mentions).join(self.names, left_on="full", right_on="base")
        return self.likeliest(forms.select("mention", "entity"))

    def likeliest(self, pairs: pl.DataFrame, most: int = _BY_NAME) -> pl.DataFrame:
        """Of (mention, entity), those with the most facts, where very many share a name."""
        pairs = pairs.unique().sort("entity")
        facts = pl.lit(pl.Series(self.degrees[pairs["entity"].to_numpy()]))
        ranked = pairs.with_columns(facts=facts)
        rank = pl.col("facts").rank("ordinal", descending=True).over("mention")
        return ranked.filter(rank <= most).drop("facts")

    @cached_property
    def degrees(self) -> np.ndarray:
        ends = self.catalogue.graph.facts[:, [0, 2]]
        return np.bincount(ends.ravel(), minlength=len(self.catalogue))

    def citations(self, keys: pl.Series) -> np.ndarray:
        """How often other entities' names and texts hold each name: a sign of its fame."""
        patterns = " " + keys + " "
        wanted = patterns.unique().implode()
        hits = self._prose.select(
            pl.col("key").str.extract_many(wanted, overlapping=True).list.unique()
        )
        counts = hits.explode("key").group_by("key").len()
        found = patterns.to_frame("key").join(counts, on="key", how="left", maintain_order="left")
        return (found["len"].fill_null(0).to_numpy().astype(np.float32) - 1).clip(0)

    @cached_property
    def _prose(self) -> pl.DataFrame:
        sample = np.arange(0, len(self.catalogue), 1 + len(self.catalogue) // _SAMPLE)
        texts = pl.DataFrame({"text": self.catalogue.texts(sample)})
        return texts.select(key=" " + keys_of(pl.col("text").str.head(400)) + " ")

    @cached_property
    def _by_gram(self) -> sparse.csr_array:
        """(columns, names)."""
        keys = self.names["key"]
        return sparse.vstack([self.grams(keys[p]) for p in slices(len(keys), _SAMPLE)]).T.tocsr()


def _with_variants(names: pl.DataFrame) -> pl.DataFrame:
    """Also AC Milan for A.C. Milan, and dates as English prose has them."""
    name = pl.col("name")
    dotted = names.filter(name.str.contains(r"\p{Lu}\.\p{Lu}\b"))
    variants = [dotted.with_columns(name.str.replace_all(r"(\p{Lu})\.", "$1"))]
    dates = names.filter(name.str.contains(r"^\d{4}-\d\d-\d\d$")).with_columns(
        name.str.to_date("%Y-%m-%d", strict=False)
    )
    day = name.dt.day()
    ending = day.replace_strict(_ORDINALS, default="th")
    month, year = name.dt.strftime("%B"), name.dt.year()
    nth = pl.format("{}{}", day, ending)
    forms = [(day, month), (nth, month), (nth + " of", month), (month, day), (month, nth)]
    variants += [
        dates.drop_nulls().with_columns(name=pl.format("{} {} {}", *f, year)) for f in forms
    ]
    return pl.concat([names, *variants])


def bare(keys: pl.Expr) -> pl.Expr:
    """Without the article and the legal form, which a name is often given without."""
    return keys.str.replace(r"^the ", "").str.replace(
        r" (inc|corp|corporation|co|ltd|plc|ag|gmbh)$", ""
    )


def initials_in(mentions: pl.Expr) -> pl.Expr:
    """U.S. and US as us; null for anything but capitals."""
    letters = mentions.str.replace_all(r"[.\s]", "")
    return letters.str.extract(r"^(\p{Lu}{2,8})$").str.to_lowercase()


def word_marks(keys: pl.Series) -> sparse.csr_array:
    words = keys.to_frame("item").with_row_index().with_columns(pl.col("item").str.split(" "))
    return _marks(words.explode("item").filter(pl.col("item") != ""), len(keys))


def _gram_marks(keys: pl.Series) -> sparse.csr_array:
    words = keys.to_frame("word").with_row_index().with_columns(pl.col("word").str.split(" "))
    word = pl.col("word").str.head(100)
    placed = words.explode("word").with_columns(at=pl.int_ranges(word.str.len_chars()))
    grams = placed.explode("at").select("index", item=(" " + word + " ").str.slice("at", 3))
    return _marks(grams.drop_nulls(), len(keys))


def _marks(items: pl.DataFrame, rows: int) -> sparse.csr_array:
    cells = items.select("index", pl.col("item").hash() % _COLUMNS).unique().cast(pl.Int32)
    ones = np.ones(cells.height, np.float32)
    return sparse.csr_array((ones, tuple(cells.to_numpy().T)), (rows, _COLUMNS))
