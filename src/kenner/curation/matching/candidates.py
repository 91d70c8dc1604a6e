"""The pairs of one graph's entities whose names, or else whose contexts, are alike."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy import sparse

from kenner.curation.matching import vectors
from kenner.curation.matching.blocking import nearest_rows, sharing_a_key
from kenner.curation.matching.pairs import distinct_pairs
from kenner.curation.matching.profiles import Profiles
from kenner.curation.matching.variations import Variation, compared, initials, ordered, stems

_DELETED = 24  # letters of a name, of which each in turn is left out for a key
_CONTAINING, _IN_CONTEXT = 12, 2  # partners of an entity
_EXPANSIONS = 20  # an acronym that fits more names than this says nothing
_AT_A_TIME = 2**18  # pairs
_SPARE_PAIRS = 200_000  # so many are kept, and one more for each entity
_LIKE_CONTEXT = 0.25  # cosine
_KEPT = ["only_short", "only_long", "slips", "variation"]


def candidates(profiles: Profiles, asked: np.ndarray) -> pl.DataFrame:
    """See `described`. The (pairs, 2) that are `asked` for are among them."""
    if not profiles.size:
        return described(profiles, asked)
    by_name = described(profiles, _plausible(profiles, _by_name(profiles)), named_alike=True)
    ambiguity = pl.len().over("short") + pl.len().over("long")
    by_name = by_name.bottom_k(_SPARE_PAIRS + profiles.size, by=[ambiguity, "short", "long"])
    others = described(profiles, np.concatenate([asked, _by_context(profiles)]))
    found = pl.concat([by_name, others]).unique(["short", "long"])
    return found.sort("short", "long")


def described(profiles: Profiles, pairs: np.ndarray, *, named_alike: bool = False) -> pl.DataFrame:
    """Each distinct pair as `short` and `long`, by the length of the names, and how those vary."""
    pairs, parts = _distinct(profiles, pairs), []
    for part in np.array_split(pairs, len(pairs) // _AT_A_TIME + 1):
        ends = pl.DataFrame({"short": part[:, 0], "long": part[:, 1]})
        rows = ends.hstack(compared(profiles.forms, part).select(_KEPT))
        parts.append(
            rows.filter(pl.col("variation") < Variation.UNRELATED) if named_alike else rows
        )
    return pl.concat(parts)


def _distinct(profiles: Profiles, pairs: np.ndarray) -> np.ndarray:
    return distinct_pairs(ordered(profiles.forms, pairs[pairs[:, 0] != pairs[:, 1]]))


def _allowance(profiles: Profiles, least: int, most: int) -> int:
    """Small graphs are searched more widely: `most` up to 25,000 entities, and then less."""
    return int(np.clip(most * 25_000 // profiles.size, least, most))


def _by_name(profiles: Profiles) -> Iterator[np.ndarray]:
    named = profiles.forms.with_row_index("entity").filter(pl.col("name") != "").sort("name")
    main, letters, window = pl.col("main"), pl.col("letters"), _allowance(profiles, 2, 16)
    first, last = main.str.extract(r"^(\S+) "), main.str.extract(r" (\S+)$")
    keys = (
        stems(main).str.split(" ").list.sort().list.join(" "),
        first + " " + last,
        first.str.head(1) + " " + last,
        first + " " + last.str.head(1),
    )
    for key in keys:
        yield from sharing_a_key(*_keyed(named, key), window)
    yield from sharing_a_key(*_keyed(named.sort("letters"), letters.str.head(2)), window // 2)
    backwards = named.sort(letters.str.reverse())
    yield from sharing_a_key(*_keyed(backwards, letters.str.tail(2)), window // 4)

    # Two names a slip apart are equal once a letter is deleted from one or both.
    shortened = [_keyed(named, letters)]
    for place in range(_DELETED):
        long_enough = named.filter(letters.str.len_chars() > max(place, 2))
        shortened.append(
            _keyed(long_enough, letters.str.head(place) + letters.str.slice(place + 1))
        )
    rows, hashes = map(np.concatenate, zip(*shortened, strict=True))
    yield from sharing_a_key(rows, hashes, window)

    words = vectors.idf_weighted(profiles.words)
    top, budget = _allowance(profiles, 4, _CONTAINING), _allowance(profiles, 20, 400)
    yield nearest_rows(words, vectors.unit_rows(words), top, budget=budget)

    several = named.filter(main.str.contains(" ", literal=True))
    spelt_out = pl.concat(
        several.select(long="entity", letters=initials(pl.col(form))) for form in ("main", "name")
    ).unique()
    spelt_out = spelt_out.filter(pl.len().over("letters") <= _EXPANSIONS)
    acronyms = named.filter(pl.len().over("letters") <= _EXPANSIONS)
    yield acronyms.join(spelt_out, on="letters").select("entity", "long").to_numpy()


def _keyed(named: pl.DataFrame, key: pl.Expr) -> tuple[np.ndarray, np.ndarray]:
    rows = named.select("entity", key=key).drop_nulls()
    return rows["entity"].to_numpy(), rows["key"].hash().to_numpy()


def _plausible(profiles: Profiles, batches: Iterator[np.ndarray]) -> np.ndarray:
    """Less the pairs that a glance at their numbers and their sets of letters rules out."""
    forms = profiles.forms
    lengths = forms["main"].str.len_chars().to_numpy().astype(np.int32)
    numbers = forms["numbers"].hash().to_numpy() * (forms["numbers"] != "").to_numpy()
    codes = np.frombuffer(forms["main"].str.join(" ").item().encode("utf-32-le") + bytes(4), "<u4")
    bits = np.where(codes > ord(" "), np.uint64(1) << (codes % 64).astype(np.uint8), 0)
    letters = np.bitwise_or.reduceat(bits, np.cumsum(lengths + 1) - lengths - 1)
    kept = []
    for pairs in batches:
        short, long = ordered(profiles.forms, pairs.astype(np.int32)).T
        foreign = np.bitwise_count(letters[short] & ~letters[long])
        lacking = np.bitwise_count(letters[long] & ~letters[short])
        is_near = (foreign <= 2) & (lacking <= 2) & (lengths[long] - lengths[short] <= 2)
        agree = (numbers[short] == numbers[long]) | (numbers[short] == 0) | (numbers[long] == 0)
        kept.append(np.column_stack([short, long])[agree & (is_near | (foreign == 0))])
    return np.concatenate(kept)


def _by_context(profiles: Profiles) -> np.ndarray:
    """Those that share much of what is rare in their values, neighbours, words and descriptions."""
    held = [profiles.values, profiles.neighbours, profiles.words, profiles.described]
    context = vectors.unit_rows(vectors.idf_weighted(sparse.hstack(held, format="csr")))
    pairs = nearest_rows(context, context, _IN_CONTEXT + 1, budget=_allowance(profiles, 30, 200))
    pairs = _distinct(profiles, pairs)
    present = vectors.with_entries(context, np.ones(context.nnz))
    pairs = pairs[vectors.dots(present, present, pairs) >= 3]
    cosines = vectors.dots(context, context, pairs)
    best = np.argsort(-cosines, kind="stable")[: profiles.size // 2 + 1000]
    return np.asarray(pairs[best[cosines[best] >= _LIKE_CONTEXT]])
