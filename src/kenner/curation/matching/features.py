"""What speaks for and against each pair of entities being one. NaN stands for unknown."""

import numpy as np
import polars as pl
from rapidfuzz.distance import OSA, Postfix, Prefix
from scipy import sparse

from kenner.curation.matching import vectors
from kenner.curation.matching.echoes import attribute_words, echoes
from kenner.curation.matching.names import likeness, pairwise, trigrams
from kenner.curation.matching.peers import peer_features
from kenner.curation.matching.profiles import Profiles
from kenner.curation.matching.variations import Variation

Features = dict[str, np.ndarray]
MOSTLY_SINGLE = 0.75
_NEARLY = 0.8  # of two values' characters
_SHORT_WORD = 4  # letters
_BUCKETS = 4_194_301  # a prime


def features(profiles: Profiles, found: pl.DataFrame) -> pl.DataFrame:
    """A row for each of the candidates."""
    pairs = found.select("short", "long").to_numpy()
    columns = {
        **_of_names(profiles, found),
        **_of_descriptions(profiles, pairs),
        **_of_facts(profiles, pairs),
        **_of_fields(profiles, pairs),
        **peer_features(profiles.neighbours, pairs),
    }
    columns |= _of_rivals(found, np.nan_to_num(columns["peers"]))
    return pl.DataFrame({name: np.asarray(own, np.float32) for name, own in columns.items()})


def _of_names(profiles: Profiles, found: pl.DataFrame) -> Features:
    forms, pairs = profiles.forms, found["short", "long"].to_numpy()
    first, second = pairs.T
    short, long = forms[first], forms[second]
    counts = forms["main"].str.split(" ").explode().value_counts(name="count")

    def uses(texts: pl.Series) -> np.ndarray:
        """How many names have the rarest word of each text."""
        words = texts.str.split(" ").to_frame("main").with_row_index().explode("main")
        words = words.filter(pl.col("main") != "").join(counts, on="main")
        least = np.full(len(texts), np.inf)
        np.minimum.at(least, words["index"].to_numpy(), words["count"].to_numpy().astype(float))
        return np.where(np.isinf(least), np.nan, least)

    own_uses, rarest = (
        [uses(found[f"only_{end}"]) for end in ("short", "long")],
        uses(forms["main"]),
    )
    oddity = _oddity(forms["label"])
    is_attested = profiles.is_attested(
        found["only_short"].clone().append(found["only_long"])
    ).reshape(2, -1)
    same_start = pairwise(Prefix.similarity, found["only_short"], found["only_long"])
    n_words = vectors.sizes(profiles.words)
    own_letters = [found[f"only_{end}"].str.len_chars().to_numpy() for end in ("short", "long")]
    contrasts = found.select(pl.len().over("only_short", "only_long")).to_series().to_numpy()
    weighted = vectors.unit_rows(vectors.idf_weighted(profiles.words))
    same_end = pairwise(Postfix.similarity, found["only_short"], found["only_long"])
    is_replaced = (own_letters[0] == own_letters[1]) & (same_start + same_end + 1 == own_letters[0])
    own_echoes, foreign_echoes = echoes(attribute_words(profiles.graph), pairs, found)
    return {
        "variation": found["variation"].to_numpy(),
        "likeness": likeness(short["name"], long["name"]),
        "shared_words": vectors.dots(weighted, weighted, pairs),
        "slips": found["slips"].clip(0, 4).to_numpy(),
        "letters": short["letters"].str.len_chars().to_numpy(),
        "letters_more": (
            long["letters"].str.len_chars().cast(int) - short["letters"].str.len_chars()
        ).to_numpy(),
        "words": n_words[first],
        "words_more": n_words[second] - n_words[first],
        "own_letters_short": own_letters[0],
        "own_letters_long": own_letters[1],
        "same_start": same_start,
        "same_end": same_end,
        "own_uses_fewest": np.fmin(*own_uses),
        "own_uses_most": np.fmax(*own_uses),
        "own_uses_short": own_uses[0],
        "name_uses": rarest[first],
        "both_attested": is_attested[0] & is_attested[1],
        # Maria and Mario, or John and Joan: such a change of letter often makes another word.
        "other_word": is_replaced & ((same_end == 0) | (own_letters[0] <= _SHORT_WORD)),
        "own_echoes": own_echoes,
        "foreign_echoes": foreign_echoes,
        "same_contrast": np.where(own_letters[1] > 0, contrasts, np.nan),
        "oddity": np.maximum(oddity[first], oddity[second]),
        "oddity_gap": np.abs(oddity[first] - oddity[second]),
        "qualified": long["label"].str.contains(r"[(,:]").to_numpy() * 2
        + short["label"].str.contains(r"[(,:]").to_numpy(),
    }


def _oddity(labels: pl.Series) -> np.ndarray:
    """How surprising each label's least likely character is, after the two before it."""
    owners, codes = trigrams(labels.str.replace_all(r"\d", "0"))
    runs, contexts, ends = (keys % _BUCKETS for keys in (codes, codes >> 21, codes % 2**42))
    middles = (codes >> 21) % 2**21

    def others(keys: np.ndarray) -> np.ndarray:
        return np.asarray(np.bincount(keys).astype(np.float32)[keys] - 1)

    after_one = (others(ends) + 0.05) / (others(middles) + 2)
    worst = np.zeros(len(labels), np.float32)
    np.maximum.at(worst, owners, -np.log((others(runs) + 4 * after_one) / (others(contexts) + 4)))
    return np.asarray((worst - worst.mean()) / (worst.std() + 0.5))


def _of_descriptions(profiles: Profiles, pairs: np.ndarray) -> Features:
    texts, names = profiles.descriptions, profiles.forms["main"]
    n_described = (texts != "").to_numpy()[pairs].sum(axis=1)
    both = n_described == 2
    cosines, naming = np.full((2, len(pairs)), np.nan)
    cosines[both] = vectors.dots(profiles.described, profiles.described, pairs[both])
    short, long = pairs[both].T
    # A name that the other one contains is in that one's description whatever they are.
    naming[both] = texts[short].str.contains(names[long], literal=True).to_numpy()
    return {"description": cosines, "names_the_other": naming, "descriptions": n_described}


def _of_facts(profiles: Profiles, pairs: np.ndarray) -> Features:
    neighbours, statements = profiles.neighbours, profiles.statements
    degrees = vectors.sizes(neighbours)
    fewest, most = np.sort(degrees[pairs], axis=1).T
    shared = vectors.dots(neighbours, neighbours, pairs)
    rarity = vectors.with_entries(neighbours, 1 / (degrees[neighbours.indices] - 1).clip(1))
    chance = (neighbours @ degrees) / max(neighbours.nnz, 1)  # that an edge leads to a neighbour
    roles = vectors.with_entries(profiles.roles, np.ones(profiles.roles.nnz))

    is_linked = _holds(neighbours, pairs)
    return {
        "fewest_facts": fewest,
        "facts_ratio": (degrees[pairs[:, 0]] + 1) / (degrees[pairs[:, 1]] + 1),
        "most_facts": most,
        "shared": shared,
        "shared_of_fewer": shared / np.where(fewest, fewest, np.nan),
        "shared_rarity": vectors.dots(rarity, neighbours, pairs),
        "shared_by_chance": (chance[pairs] * degrees[pairs[:, ::-1]]).mean(axis=1),
        "neighbours": _cosines(neighbours, pairs),
        "statements": _cosines(statements, pairs),
        "roles": _cosines(roles, pairs),
        "types": _cosines(profiles.types, pairs),
        "linked": is_linked & (not profiles.is_extracted),
        "mentioned_together": is_linked & profiles.is_extracted,
        "extracted": np.full(len(pairs), profiles.is_extracted),
        "conflicts": _conflicts(profiles, pairs),
    }


def _holds(links: sparse.csr_array, pairs: np.ndarray) -> np.ndarray:
    return np.asarray(links[pairs[:, 0], pairs[:, 1]] > 0)


def _cosines(held: sparse.csr_array, pairs: np.ndarray) -> np.ndarray:
    unit = vectors.unit_rows(vectors.idf_weighted(held))
    is_known = vectors.sizes(held)[pairs].all(axis=1)
    return np.where(is_known, vectors.dots(unit, unit, pairs), np.nan)


def _conflicts(profiles: Profiles, pairs: np.ndarray) -> np.ndarray:
    """The surprise of the second values that the two would have together."""
    functionality, edges = profiles.functionality, profiles.edges
    surprise = -np.log1p(-functionality) * (functionality >= MOSTLY_SINGLE)
    roles = profiles.roles
    single = vectors.with_entries(roles, np.sqrt(surprise)[roles.indices] * (roles.data == 1))
    edges = edges[surprise[edges[:, 1]] > 0]
    if not len(edges):
        return np.zeros(len(pairs))
    weights = single[edges[:, 0], edges[:, 1]]
    columns = np.unique(edges[:, 1].astype(np.int64) << 32 | edges[:, 2], return_inverse=True)[1]
    answers = sparse.csr_array((weights, (edges[:, 0], columns)), (profiles.size, len(edges)))
    return (vectors.dots(single, single, pairs) - vectors.dots(answers, answers, pairs)).round(2)


def compared_fields(profiles: Profiles, pairs: np.ndarray) -> pl.DataFrame:
    """A row for each pair and each field that both have: `same`, `near` and its `weight`."""
    fields = profiles.fields.filter(pl.int_range(pl.len()).over("entity", "field") < 4)
    rows = pl.DataFrame({"entity": pairs[:, 0], "other": pairs[:, 1]}).with_row_index("pair")
    rows = rows.join(fields, on="entity").join(
        fields, left_on=["other", "field"], right_on=["entity", "field"]
    )
    same = rows["value"] == rows["value_right"]
    unsure = (~same & rows["text"].is_not_null() & rows["text_right"].is_not_null()).arg_true()
    near = np.zeros(rows.height, bool)
    texts = rows["text"][unsure], rows["text_right"][unsure]
    near[unsure] = pairwise(OSA.normalized_similarity, *texts) >= _NEARLY
    rows = rows.with_columns(same=same, near=near)
    return rows.group_by("pair", "field").agg(
        pl.col("same", "near", "is_measure").any(),
        (pl.col("is_rare") & pl.col("same")).any(),
        (pl.col("weight") * pl.col("same")).max(),
    )


def _of_fields(profiles: Profiles, pairs: np.ndarray) -> Features:
    found = np.full((len(pairs), 7), np.nan, np.float32)
    differs = ~pl.col("same") & ~pl.col("near")
    for part in vectors.batches(4 * vectors.sizes(profiles.values)[pairs].sum(axis=1)):
        sums = (
            compared_fields(profiles, pairs[part])
            .group_by("pair")
            .agg(
                (pl.sum("weight") / np.log(profiles.size + 1)).round(3),
                pl.sum("same"),
                (pl.col("near") & ~pl.col("same")).sum(),
                differing=differs.sum(),
                share=differs.mean(),
                measures=(pl.col("is_measure") & ~pl.col("same")).sum(),
                rare=pl.sum("is_rare"),
            )
        )
        found[part][sums["pair"]] = sums.drop("pair").to_numpy()
    names = (
        "agreement",
        "fields_same",
        "fields_near",
        "fields_differing",
        "share_differing",
        "measures_differing",
        "rare_values",
    )
    return dict(zip(names, found.T, strict=True))


def _of_rivals(found: pl.DataFrame, peers: np.ndarray) -> Features:
    """How many other names each of the two resembles, and whether one of those fits better."""
    is_alike = (found["variation"] < Variation.UNRELATED).to_numpy()
    short, long = found["short"].to_numpy(), found["long"].to_numpy()
    size = int(max(short.max(), long.max())) + 1
    as_short, as_long = (np.bincount(ends, is_alike, size) for ends in (short, long))
    rows = pl.DataFrame({"short": short, "peers": peers * is_alike})
    best = pl.col("peers").max().over("short")
    second = (pl.col("peers") * (pl.col("peers") < best)).max().over("short")
    rival = rows.select(pl.when(pl.col("peers") < best).then(best).otherwise(second)).to_series()
    return {
        "longer_rivals": as_short[short] - is_alike,
        "shorter_rivals": as_long[long] - is_alike,
        "other_rivals": as_long[short] + as_short[long],
        "peer_lead": np.where(as_short[short] > is_alike, peers - rival.to_numpy(), np.nan),
    }
