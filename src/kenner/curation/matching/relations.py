"""The relations of one graph that are one relation, such as born_in, bornIn and "was born in".

There are too few in a graph to learn from, so these match weights are set by judgement.
"""

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import expit

from kenner.curation.matching import vectors
from kenner.curation.matching.blocking import nearest_names, nearest_rows
from kenner.curation.matching.groups import LIKELY, components
from kenner.curation.matching.names import normalised
from kenner.curation.matching.variations import Variation, compared, name_forms
from kenner.graph.facts import pair_keys
from kenner.graph.graph import Graph

_AUXILIARY = r"^(is|are|was|were|has|have|had) "
_PREPOSITION = r" (?:of|in|at|on|by|to|for|from|with|as|into)$"
_SAME_WORDS, _SAME_WORDING, _OTHER_TENSE, _SLIP, _OTHER_WORDS = 3.0, 1.5, -2.0, -1.0, -6.0
_SHARED_END, _SHARED_FACT, _SAME_FACTS, _NO_SHARED_END = 1.0, 0.5, 4.0, -4.0
_MANY, _NEARLY_ALL, _RARE = 10, 0.9, 0.25  # facts; of both's facts; of the other's number of them


def doubled_relations(graph: Graph) -> pl.DataFrame:
    """Each relation (`other`) with the larger one that it likeliest doubles (`entity`).

    `shared_facts` and `shared_ends` count the pairs, and the heads and tails, that both have.
    """
    facts, size = graph.known, len(graph.relations)
    heads, relations, tails = facts.T
    linking = vectors.incidence(relations, pair_keys(heads, tails), size)
    ends = vectors.incidence(np.tile(relations, 2), np.r_[2 * heads, 2 * tails + 1], size)
    sizes, labels = vectors.sizes(linking), graph.relations.shown
    names = _wordings(labels).with_columns(size=sizes)
    pairs = _candidates(names, linking)
    first, second = names[pairs[:, 0]], names[pairs[:, 1]]

    shared, common_ends = (vectors.dots(held, held, pairs) for held in (linking, ends))
    most, fewest = sizes[pairs].T
    spelling = compared(name_forms(labels, names["name"]), pairs[:, ::-1])
    is_same_key = (first["key"] == second["key"]).to_numpy()
    is_slip = (spelling["variation"] == Variation.MISSPELT).to_numpy() & (fewest <= _RARE * most)
    uses = names["name"].str.split(" ").explode().value_counts().filter(count=1)["name"]
    is_slip &= spelling["only_short"].is_in(uses.implode()).to_numpy()
    is_same_name = (first["name"] == second["name"]).to_numpy()
    odds = np.select(
        [
            is_same_name & (labels[pairs[:, 0]] != labels[pairs[:, 1]]).to_numpy(),
            is_same_name,  # in two vocabularies, which need not mean the same by it
            is_same_key & (first["is_past"] == second["is_past"]).fill_null(True).to_numpy(),
            is_same_key,
            is_slip,
        ],
        [_SAME_WORDS, _SLIP, _SAME_WORDING, _OTHER_TENSE, _SLIP + _SHARED_FACT],
        _OTHER_WORDS,
    )
    odds += _SHARED_END * (common_ends > 0) + _SHARED_FACT * (shared > 0)
    odds += _SAME_FACTS * ((shared >= _NEARLY_ALL * most) & (fewest >= _MANY))
    odds += _NO_SHARED_END * ((common_ends == 0) & (fewest >= _MANY) & ~is_same_key)
    found = pl.DataFrame({"entity": pairs[:, 0], "other": pairs[:, 1], "probability": expit(odds)})
    found = found.with_columns(
        shared_facts=shared.astype(int),
        shared_ends=common_ends.astype(int),
        named_alike=is_same_name | is_same_key | is_slip,
    )
    found = found.filter(odds > _OTHER_TENSE - 1).sort(
        -pl.col("probability"), most[odds > _OTHER_TENSE - 1] * -1, "entity", "other"
    )
    found = found.unique("other", keep="first", maintain_order=True)
    likely = found.filter(pl.col("probability") >= LIKELY)["entity", "other"].to_numpy()
    return found.with_columns(group=components(likely, size)[found["entity"]])


def _wordings(labels: pl.Series) -> pl.DataFrame:
    """The `key` is the name less its articles, and less an auxiliary that changes no meaning."""
    name = pl.col("name")
    auxiliary = name.str.extract(_AUXILIARY)
    rest = name.str.replace(_AUXILIARY, "").str.replace_all(r"\b(?:an?|the) ", "")
    is_being = auxiliary.is_in(["is", "are", "was", "were"])
    # "Was sold" is not "sold", "is author" is not "has author", and "has part of" is not "part of".
    is_needed = auxiliary.is_not_null() & (is_being != rest.str.contains(_PREPOSITION))
    mark = (
        pl.when(~is_needed)
        .then(pl.lit(""))
        .when(is_being)
        .then(pl.lit("be "))
        .otherwise(pl.lit("have "))
    )
    is_past = auxiliary.is_in(["was", "were", "had"])
    is_tensed = auxiliary.is_not_null() & ~rest.str.contains(r"^(?:born|\w+ed) ")
    return (
        normalised(labels)
        .to_frame("name")
        .with_columns(key=mark + rest, is_past=pl.when(is_tensed).then(is_past))
    )


def _candidates(names: pl.DataFrame, linking: sparse.csr_array) -> np.ndarray:
    """(pairs, 2), the relation with more facts first."""
    ranked = names.with_row_index("other").filter(pl.col("name") != "", pl.col("size") > 0)
    ranked = ranked.sort(-pl.col("size"), "other")
    alike = [
        ranked.select(pl.first("other").over(key).alias("entity"), "other").to_numpy()
        for key in (["name"], ["key"], ["key", "is_past"])
    ]
    unit = vectors.unit_rows(linking)
    near = nearest_names(names["name"], names["name"], 3, budget=100)
    pairs = np.concatenate([*alike, near, nearest_rows(unit, unit, 2, budget=10_000)])
    first, second = (
        pair_keys(names["size"].to_numpy()[own], len(names) - own)
        for own in pairs.T.astype(np.int64)
    )
    pairs = np.where((first < second)[:, None], pairs[:, ::-1], pairs)[first != second]
    pairs = np.unique(pairs.astype(np.int32), axis=0)
    return np.asarray(pairs[names["size"].to_numpy()[pairs[:, 1]] > 0])
