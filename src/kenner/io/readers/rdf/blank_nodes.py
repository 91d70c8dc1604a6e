"""Naming blank nodes after their descriptions, so that an edit elsewhere leaves the names alone."""

import hashlib

import numpy as np
import polars as pl

_PREFIX = "_:kn"
# Names that kenner gave, as they come back in a file that it wrote.
_OWN_NAME = rf"^{_PREFIX}[0-9a-f]{{16}}(x\d+)?$"
_ESCAPED_NAME = r"^_:hex_((?:[2-7][0-9a-f])+)$"
_DEPTH = 6  # how far a description reaches through nested blank nodes
_MOST_ALIKE = 20  # a statement that more changed nodes share tells none of them apart
_IN_LIST = "http://www.w3.org/1999/02/22-rdf-syntax-ns#rest"


def is_blank(column: str) -> pl.Expr:
    return pl.col(column).str.starts_with("_:").fill_null(False)


def with_described_names(table: pl.DataFrame) -> pl.DataFrame:
    """A table of statements, with the parser's names of blank nodes replaced."""
    given = pl.col("given")
    names = described_names(table).select(
        "given",
        name=pl.coalesce(
            pl.when(given.str.contains(_OWN_NAME)).then(given),
            "_:" + given.str.extract(_ESCAPED_NAME).str.decode("hex").cast(pl.String),
            "name",
        ),
    )
    if names.is_empty():
        return table
    return table.with_columns(pl.col("head", "tail").replace(names["given"], names["name"]))


def described_names(table: pl.DataFrame) -> pl.DataFrame:
    """(given, name) for the blank nodes in rows of head, relation, and tail or value.

    The name is a digest of the node's own statements, of the blank nodes nested in it, and of
    where it is nested itself. Nodes that are alike in all this stay apart, by a number.
    """
    rows = table.select("head", "relation", "tail", "value")
    rows = rows.filter(is_blank("head") | is_blank("tail")).unique(maintain_order=True)
    nodes = pl.concat([rows["head"], rows["tail"]]).drop_nulls().unique(maintain_order=True)
    nodes = nodes.filter(nodes.str.starts_with("_:"))
    if nodes.is_empty():
        return pl.DataFrame(schema={"given": pl.String, "name": pl.String})
    names = pl.DataFrame({"given": nodes, "digest": _node_digests(rows, nodes)})
    spelt = pl.Series([f"{_PREFIX}{digest:016x}" for digest in names["digest"]])
    twin = pl.int_range(1, pl.len() + 1).over("digest")
    number = pl.when(twin > 1).then(pl.format("x{}", twin)).otherwise(pl.lit(""))
    return names.select("given", name=pl.lit(spelt) + number)


def edited_nodes(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """(new, old) for blank nodes whose description was edited, from rows as `described_names`'.

    The old node must be missing from `new`, which must keep its whole description. If `new`
    mostly restates `old`, as an edited source does, over half of the description is enough.
    """
    restated = new.join(old, on=new.columns, how="semi", nulls_equal=True)
    is_version = 2 * len(restated) >= len(new)
    found = pl.DataFrame(schema={"new": pl.String, "old": pl.String})
    for _ in range(_DEPTH):  # a nested node is found once its parent is
        before, after = _descriptions(old, nested=not is_version), _descriptions(new, nested=True)
        gone = before.join(after, on="node", how="anti")
        pairs = _most_alike(gone, after.join(before, on="node", how="anti"), is_version)
        if pairs.is_empty():
            break
        found = pl.concat([found, pairs])
        new = new.with_columns(pl.col("head", "tail").replace(pairs["new"], pairs["old"]))
    return found


def _descriptions(rows: pl.DataFrame, *, nested: bool) -> pl.DataFrame:
    """(node, text, is_pointer). `nested` keeps the links to other blank nodes.

    The cells of a list are left out, since an edited list is another list.
    """
    said = rows.filter(is_blank("head"), nested | ~is_blank("tail")).select(
        node="head",
        text=pl.format("{} {}", "relation", pl.coalesce("tail", "value")),
        is_pointer=False,
    )
    pointed = rows.filter(is_blank("tail")).select(
        node="tail", text=pl.format("^{relation} {head}"), is_pointer=True
    )
    cells = rows.filter(relation=_IN_LIST)["head"].implode()
    return pl.concat([said, pointed]).filter(~pl.col("node").is_in(cells)).unique()


def _most_alike(gone: pl.DataFrame, fresh: pl.DataFrame, is_version: bool) -> pl.DataFrame:
    """(new, old) of the nodes that are each other's only best match."""
    gone = gone.rename({"node": "old"}).with_columns(
        size=pl.len().over("old"), has_parent=pl.col("is_pointer").any().over("old")
    )
    fresh = fresh.select("text", new="node")
    is_telling = pl.len().over("text") <= _MOST_ALIKE
    anchors = gone.filter(is_telling, pl.col("is_pointer") | ~pl.col("has_parent"))
    pairs = anchors.join(fresh.filter(is_telling), on="text").select("new", "old").unique()
    kept = pairs.join(gone, on="old").join(fresh, on=["new", "text"])
    share = pl.col("share")
    shares = kept.group_by("new", "old").agg(share=pl.len() / pl.col("size").first())
    best = shares.filter(
        share > 0.5 if is_version else share == 1,
        *(share == share.max().over(side) for side in ("new", "old")),
    )
    return best.filter(pl.col("new").is_unique(), pl.col("old").is_unique())["new", "old"]


def _node_digests(rows: pl.DataFrame, nodes: pl.Series) -> np.ndarray:
    """(nodes,) uint64. Sums of digests do not depend on the order of the statements."""

    def numbers(names: pl.Series) -> np.ndarray:
        return names.replace_strict(nodes, np.arange(len(nodes))).to_numpy().astype(np.int64)

    def summed(places: np.ndarray, digests: np.ndarray) -> np.ndarray:
        sums = np.zeros(len(nodes), np.uint64)
        np.add.at(sums, places, _mixed(digests))
        return sums

    end = pl.coalesce("<" + pl.col("tail"), '"' + pl.col("value"), pl.lit(""))
    said = rows.filter(~is_blank("tail")).select("head", text=pl.col("relation") + " " + end)
    pointed = rows.filter(~is_blank("head")).select("tail", text=pl.format("^{relation} {head}"))
    own = summed(numbers(said["head"]), _digests(said["text"]))
    own += summed(numbers(pointed["tail"]), _digests(pointed["text"]))

    links = rows.filter(is_blank("head") & is_blank("tail"))
    heads, tails = numbers(links["head"]), numbers(links["tail"])  # (links,)
    relations = _digests(links["relation"])
    n_parents = np.bincount(np.r_[tails, numbers(pointed["tail"])], minlength=len(nodes))
    nested = n_parents[tails] == 1
    below, above = own, np.zeros_like(own)
    for _ in range(_DEPTH):
        below = own + summed(heads, relations + np.where(nested, below[tails], own[tails]))
        above = summed(tails[nested], (_mixed(own[heads]) + above[heads] + relations)[nested])
    digests = _mixed(below) + above

    # Only nodes that are still alike look further, or one edit would rename a whole network.
    for _ in range(_DEPTH):
        _, kinds, counts = np.unique(digests, return_inverse=True, return_counts=True)
        around = summed(heads, relations + digests[tails])
        around += summed(tails, digests[heads] - relations)
        digests = np.where(counts[kinds] > 1, digests + around, digests)
    return digests


def _digests(texts: pl.Series) -> np.ndarray:
    """Polars' own hash may change with its version, and these names are stored in models."""
    distinct = texts.unique()
    digests = b"".join(hashlib.blake2b(t.encode(), digest_size=8).digest() for t in distinct)
    found = texts.replace_strict(distinct, np.frombuffer(digests, "<u8"), return_dtype=pl.UInt64)
    return found.to_numpy().astype(np.uint64)


def _mixed(digests: np.ndarray) -> np.ndarray:
    """The finaliser of SplitMix64."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        digests = (digests ^ (digests >> np.uint64(shift))) * np.uint64(factor)
    return digests ^ (digests >> np.uint64(31))
