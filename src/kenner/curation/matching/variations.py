"""How one name varies from another: by a slip, an abbreviation, a missing word, and so on."""

from enum import IntEnum

import numpy as np
import polars as pl
from rapidfuzz.distance import OSA, Hamming, LCSseq

from kenner.curation.matching.names import numbers_in, pairwise, squashed
from kenner.graph.facts import pair_keys


class Variation(IntEnum):
    IDENTICAL = 0
    FORMAT = 1  # case, accents, spaces, punctuation or an article
    REORDERED = 2
    PLURAL = 3
    TITLE = 4  # one has a title or a legal form
    MISSPELT = 5
    CODE = 6  # a slip in a short word or a symbol, which often makes another one
    INITIALS = 7
    TRUNCATED = 8
    CONTRACTED = 9
    ACRONYM = 10
    ENDING = 11  # the short name is the last words of the long one
    BEGINNING = 12
    PART = 13
    UNNUMBERED = 14  # the short name lacks the long one's number
    RESEMBLING = 15  # two slips apart, as words of one root often are
    UNRELATED = 16
    NAMELESS = 17
    CONTRAST = 18  # a number, a letter, a negation or the grammar says that these are two things


PLAIN = [Variation.IDENTICAL, Variation.FORMAT, Variation.REORDERED, Variation.PLURAL]


def _any_of(words: str) -> str:
    return rf"\b(?:{'|'.join(words.split())})\b"


_MINOR = _any_of("the of and de la le der die das el")
_TITLES = _any_of(
    "mr mister dr prof professor sir inc incorporated ltd limited llc plc corp corporation co "
    "company gmbh ag sa nv bv"
)
_OPPOSING = _any_of(
    "no non not without never anti un minus plus sharp prime jr sr junior senior mrs"
)
_OPPOSING_PREFIXES = "a an ab un non in im ir il dis de anti sub pre post re ex".split()  # noqa: SIM905
_OPPOSITES = r"hyper|hypo|micro|macro|inter|intra|endo|ecto|exo|^a[bdf]|^ef|^in|^ex|^im|^[dl] "
_POSSESSIVE = r"^(.+?)['\u2019]s? \w"
_PREPOSITIONS = "(?:of|in|to|at|for|from|on|with|by|and)"
_PREPOSITIONAL = rf"\S {_PREPOSITIONS} (.+)$"
_UNIT = r"\d ?([a-z]{1,2})\b"  # as in 500 g and 2kg
_TARGET = r"\S (?:to|into|from|for) (\S+)"  # "HDMI to VGA" is not "VGA to HDMI"
_CLASSIFIED = (
    _any_of("city town state republic kingdom commonwealth county province isle island book")
    + " of "
)
_SYMBOL = r"\b\p{Lu}\p{Ll}?\p{Lu}+\b"  # a word such as IgA, among ordinary ones
_SHORT_WORD, _TWO_SLIPS = 4, 7  # letters


def initials(names: pl.Expr) -> pl.Expr:
    return names.str.replace_all(r"(\S)\S*\s*", "$1")


def stems(names: pl.Expr) -> pl.Expr:
    """Not words, but the same for a regular English noun and its plural."""
    return names.str.replace_all(r"(\p{L}{2}[^\Weisy])[eisy]+\b", "$1")


def _without(names: pl.Expr, words: str) -> pl.Expr:
    return names.str.replace_all(words, "").str.replace_all(" +", " ").str.strip_chars()


def name_forms(labels: pl.Series, names: pl.Series) -> pl.DataFrame:
    """What `compared` needs of each label and its normalised name."""
    name, label = pl.col("name"), pl.col("label")
    has_article = label.str.contains(r"(?i)^an? \p{L}{2}")
    main = _without(
        pl.when(has_article).then(name.str.replace("^an? ", "")).otherwise(name), _MINOR
    )
    forms = pl.DataFrame({"label": labels, "name": names, "numbers": numbers_in(names)})
    is_capitals = label.str.contains(r"^\S*\p{Lu}\S*\p{Lu}") & ~label.str.contains(r"\s|\p{Ll}{3}")
    has_lower_case = label.str.contains(r"\p{Ll}").sum() > 0.05 * pl.len()
    return forms.with_columns(
        main=pl.when(main == "").then(name).otherwise(main),
        letters=squashed(name),
        symbols=pl.when(label.str.contains(r"\p{Ll}{3}"))
        .then(label.str.extract_all(_SYMBOL).list.join(" ").str.to_lowercase())
        .otherwise(pl.lit("")),
        is_symbol=is_capitals & (has_lower_case | label.str.contains(r"\d")),
    )


def ordered(forms: pl.DataFrame, pairs: np.ndarray) -> np.ndarray:
    """The shorter name of each pair first."""
    lengths = forms["main"].str.len_chars().to_numpy()
    first, second = (pair_keys(lengths[ends], ends) for ends in pairs.T)
    return np.where((first > second)[:, None], pairs[:, ::-1], pairs)


def compared(forms: pl.DataFrame, pairs: np.ndarray) -> pl.DataFrame:
    """A row for each pair of a short name and a long one, with its `variation`.

    `only_short` and `only_long` are the words that the other name lacks.
    """
    short, long = (
        forms[pairs[:, side]].rename(lambda name, end=end: f"{name}_{end}")  # type: ignore[misc]
        for side, end in enumerate(("short", "long"))
    )
    rows = short.hstack(long).hstack(_own_words(short["main_short"], long["main_long"]))
    own = rows.select(squashed(pl.col("only_short", "only_long")))
    rows = rows.with_columns(
        own_short=own["only_short"],
        own_long=own["only_long"],
        slips=pairwise(OSA.distance, rows["letters_short"], rows["letters_long"]),
        own_slips=pairwise(OSA.distance, *own),
        own_replaced=pairwise(Hamming.distance, *own),
        own_in_order=pairwise(LCSseq.similarity, *own),
    )
    return rows.with_columns(pl.min_horizontal("slips", "own_slips")).with_columns(
        variation=_variation()
    )


def _own_words(short: pl.Series, long: pl.Series) -> pl.DataFrame:
    """In their order, which a difference of sets would lose."""
    rows = pl.DataFrame({"only_short": short, "only_long": long}).with_row_index()
    first, second = (
        rows.select("index", word=pl.col(end).str.split(" ")).explode("word")
        for end in ("only_short", "only_long")
    )
    for end, own, other in ("only_short", first, second), ("only_long", second, first):
        left = own.join(other, on=["index", "word"], how="anti", maintain_order="left")
        left = left.group_by("index").agg("word")
        texts = pl.repeat("", rows.height, eager=True)
        rows = rows.with_columns(
            texts.scatter(left["index"], left["word"].list.join(" ")).alias(end)
        )
    return rows.drop("index")


def _is_about() -> pl.Expr:
    """Whether the long name only mentions the short one, as "Bob's wife" and "cortex of kidney" do.

    The city of London is London, though.
    """
    short, long = pl.col("name_short").str.strip_prefix("the "), pl.col("name_long")
    label_short, label_long = pl.col("label_short"), pl.col("label_long")
    owner = label_long.str.to_lowercase().str.extract(_POSSESSIVE).str.replace_all(r"\W+", " ")
    is_owner = owner.str.ends_with(short) & ~long.str.ends_with(short)
    governed = " " + long.str.extract(_PREPOSITIONAL) + " "
    is_object = governed.str.contains(" " + short + " ", literal=True) & ~long.str.contains(
        _CLASSIFIED
    )
    is_one_of = long.str.starts_with(short + " and ") & (pl.col("only_long") != "company")
    is_page = label_long.str.starts_with(label_short + "/") & label_short.str.contains(
        r"^\S+\.\S+$"
    )
    return pl.any_horizontal(is_owner, is_object, is_one_of, is_page).fill_null(False)


def _variation() -> pl.Expr:
    def both(name: str) -> tuple[pl.Expr, pl.Expr]:
        return pl.col(f"{name}_short"), pl.col(f"{name}_long")

    (short, long), (only_short, only_long) = both("main"), both("only")
    (own_short, own_long), numbers = both("own"), both("numbers")
    n_short, n_long, slips = own_short.str.len_chars(), own_long.str.len_chars(), pl.col("slips")
    is_contained, is_reordered = n_short == 0, n_short + n_long == 0
    is_respaced = pl.Expr.eq(*both("letters")) | (squashed(short) == squashed(long))
    is_slip = ~is_contained & (slips <= 1 + (n_long >= _TWO_SLIPS))
    is_abridged = (pl.col("own_in_order") == n_short) & own_long.str.starts_with(
        own_short.str.head(1)
    )
    # No symbol is written with a stray small letter beside one that is all capitals.
    is_stray = pl.Expr.ne(*(label.str.contains(r"\p{Ll}") for label in both("label"))) & (
        slips == 1
    )
    is_symbol_among_words = pl.col("symbols_long").str.contains(only_long, literal=True)
    is_symbol = (
        pl.Expr.or_(*both("is_symbol")) | own_long.str.contains(r"\d") | is_symbol_among_words
    )
    is_short = (n_short < _SHORT_WORD - 1) | (long.str.len_chars() < _SHORT_WORD)
    is_code = (is_symbol | is_short | pl.Expr.ne(*numbers)) & ~is_stray
    is_numbered_apart = pl.Expr.ne(*numbers) & (numbers[0] != "") & (numbers[1] != "")
    units = [name.str.extract(_UNIT) for name in (short, long)]
    is_other_unit = pl.Expr.ne(*units) & only_short.str.ends_with(units[0]) & (slips <= 2)
    is_opposed = pl.any_horizontal(
        only_long.str.contains(_OPPOSING) & ~is_slip,
        only_short.str.contains(_OPPOSING) & ~is_slip,
        (is_code | (n_long == 1)) & (n_short == n_long) & (pl.col("own_replaced") == 1),
        is_slip
        & n_long.is_between(1, _SHORT_WORD - 1)
        & is_symbol_among_words,  # sizes, such as XL and XXL
        is_other_unit.fill_null(False),
        only_long == "mrs",
        pl.Expr.and_(*(only.str.contains("^[ivx]+$") for only in both("only"))),
        ~is_contained & own_long.str.strip_suffix(own_short).is_in(_OPPOSING_PREFIXES),
        (slips > 0) & pl.Expr.eq(*(own.str.replace(_OPPOSITES, "~") for own in both("own"))),
    )
    is_as_long = short.str.len_chars() == long.str.len_chars()
    targets = (name.str.extract(_TARGET) for name in both("name"))
    is_turned = is_reordered & pl.Expr.ne(*targets).fill_null(False)
    initial_letters = pl.any_horizontal(
        own_short == initials(only_long), pl.col("letters_short") == initials(pl.col("name_long"))
    )
    plural = only_short.str.replace("([^aeiou])y$", "${1}ie").str.replace("([sxz]|[cs]h)$", "${1}e")
    cases = {
        Variation.NAMELESS: short == "",
        Variation.IDENTICAL: pl.Expr.eq(*both("label")),
        Variation.FORMAT: is_respaced & ~is_numbered_apart,
        Variation.REORDERED: is_reordered & is_as_long & ~is_turned,
        Variation.CONTRAST: is_numbered_apart | is_opposed | is_turned | _is_about(),
        Variation.PLURAL: ~is_code & (only_long == plural + "s"),
        Variation.TITLE: _without(long, _TITLES) == _without(short, _TITLES),
        Variation.UNNUMBERED: is_contained & pl.Expr.ne(*numbers),
        Variation.ENDING: is_contained & long.str.ends_with(short),
        Variation.BEGINNING: is_contained & long.str.starts_with(short),
        Variation.PART: is_contained,
        Variation.ACRONYM: initial_letters & (only_short == own_short) & (n_short > 1),
        Variation.INITIALS: is_abridged
        & (initials(only_short) == own_short)
        & initials(only_long).str.starts_with(own_short)
        & (only_short != short)
        & (short.str.head(1) == long.str.head(1)),
        Variation.CODE: is_code & (is_slip | own_long.str.starts_with(own_short)),
        Variation.MISSPELT: is_slip & (slips == 1),
        Variation.TRUNCATED: own_long.str.starts_with(own_short),
        Variation.CONTRACTED: is_abridged
        & ~is_slip
        & (initials(only_long) == initials(only_short))
        & (pl.col("label_short").str.contains(r"\w\.") | ~own_short.str.contains(".[aeiou]"))
        & ~only_short.str.contains(_TITLES),
    }
    found = (pl.when(holds).then(int(variation)) for variation, holds in cases.items())
    otherwise = pl.when(is_slip).then(int(Variation.RESEMBLING)).otherwise(int(Variation.UNRELATED))
    return pl.coalesce(*found, otherwise).cast(pl.Int8)
