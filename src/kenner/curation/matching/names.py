"""Names in the form in which they are compared, and how alike two are spelt."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import polars as pl
from rapidfuzz import fuzz, process

Texts = TypeVar("Texts", pl.Series, pl.Expr)
LONGEST = 120  # characters of a name that are compared letter by letter
_ROMAN = r"\b(?:x{0,3}(?:ix|iv|vi{1,3}|i{2,3})|x{1,3}[iv]|x{2,3}|xl[ivx]*)\b|\b[ivx]$"
_SIGNS = {"&": " and ", "+": " plus ", "#": " sharp ", "ß": "ss", "æ": "ae", "œ": "oe"}
_STROKED = {"ø": "o", "ł": "l", "đ": "d", "\N{LATIN SMALL LETTER DOTLESS I}": "i"}


def normalised(names: pl.Series) -> pl.Series:
    """Lower-case words without accents or punctuation, one space apart.

    Signs that tell things apart, as in C++ and CD4-, become words.
    """
    return (
        names.fill_null("")
        .str.replace_all("(\\d|\\b[A-Z])['\u2019\u2032]($|[ ,)-])", "$1 prime ")
        .str.normalize("NFKD")
        .str.replace_all("[\u0300-\u036f'\u2019]", "")
        .str.normalize("NFC")
        .str.replace_all(r"([a-z]{2})([A-Z][a-z])|(\b[A-Z]{2,})([A-Z][a-z]{2})", "$1$3 $2$4")
        .str.to_lowercase()
        .str.replace_all(r"#(\d)", " $1")
        .str.replace_all(r"(\w)-($|[ ,)])|(?:^| )-(\d)", "$1 minus $3")
        .str.replace_many(_SIGNS | _STROKED)
        .str.replace_all(r"[^\p{L}\p{N}\p{M}]+", " ")
        .str.strip_chars()
    )


def squashed(names: Texts) -> Texts:
    """Without spaces, which do not count in a telephone number or a model's name."""
    return names.str.replace_all(" ", "", literal=True)


def numbers_in(names: pl.Series) -> pl.Series:
    """The Arabic and Roman numbers of each normalised name, as one text."""
    found = names.str.replace_all(r"\b0+(\d)", "$1").str.extract_all(rf"\d+|{_ROMAN}")
    return found.list.join(" ")


def likeness(left: pl.Series, right: pl.Series) -> np.ndarray:
    """From 0 to 1 for each pair of normalised names, whatever the order of their words."""
    ratios = (pairwise(scorer, left, right) for scorer in (fuzz.ratio, fuzz.token_sort_ratio))
    return np.asarray(np.maximum(*ratios) / 100 * ((left != "") & (right != "")).to_numpy())


def pairwise(scorer: Callable[..., Any], left: pl.Series, right: pl.Series) -> np.ndarray:
    """A RapidFuzz score for each pair of texts."""
    first, second = (texts.str.head(LONGEST).to_list() for texts in (left, right))
    return process.cpdist(first, second, scorer=scorer, dtype=np.float32).reshape(-1)


def trigrams(names: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """Every run of three characters in the names, padded with spaces: whose it is, and its code."""
    padded = " " + names.str.head(LONGEST) + " "
    letters = np.frombuffer(padded.str.join("").item().encode("utf-32-le"), np.uint32)
    owners = np.repeat(np.arange(len(names), dtype=np.int32), padded.str.len_chars().to_numpy())
    wide = letters.astype(np.int64)
    within = owners[:-2] == owners[2:]
    return owners[:-2][within], (wide[:-2] << 42 | wide[1:-1] << 21 | wide[2:])[within]
