"""The stored facts and attributes as one graph, in which each attribute value is a node.

Values are numbered after the entities, and attributes after the relations.
"""

import numpy as np
import polars as pl
from scipy import sparse

from kenner.graph.cooccurrence import Cooccurrence
from kenner.graph.graph import Graph
from kenner.graph.index import build_index, group_by
from kenner.graph.tables import ALIAS
from kenner.support.errors import UnsupportedError

MOST_RELATIONS = 2000
FAINTEST = 0.003  # a directed relation that so few nodes of a kind have is not theirs
_LACKED, _UNSEEN = 0.5, 0.05  # for a usual relation that a node lacks; for a node with none
_TRUE, _FALSE = ["1", "true", "yes", "y", "t"], ["0", "false", "no", "n", "f"]
_MOSTLY = 0.8


class Nodes:
    def __init__(self, graph: Graph) -> None:
        if len(graph.relations) > MOST_RELATIONS:
            raise UnsupportedError(
                f"questions in words work with up to {MOST_RELATIONS:,} relations, and the graph "
                f"has {len(graph.relations):,}. Use `kenner query`."
            )
        self.graph, self.n_entities = graph, len(graph.entities)
        self.n_relations = len(graph.relations)  # without the attributes
        self.attributes, values, held = _values(graph)
        self.labels = pl.concat([graph.entities.shown.alias("value"), values["value"]])
        self.size, n_all = len(self.labels), self.n_relations + len(self.attributes)
        # A label such as 1984 is a number too, since plain triples hold their years so.
        is_grouped = self.labels.str.contains(r"^\d{1,3}(,\d{3})+(\.\d+)?$")
        plain = self.labels.str.replace_all(",", "").zip_with(is_grouped, self.labels)
        spelt = plain.cast(pl.Float64, strict=False).to_numpy()
        dated = self.labels.str.to_date("%Y-%m-%d", strict=False).cast(pl.Float64).to_numpy()
        given = np.concatenate([np.full(self.n_entities, np.nan), values["number"].to_numpy()])
        self.numbers = np.where(np.isnan(given), np.where(np.isnan(dated), spelt, dated), given)
        is_date = ~np.isnan(dated)
        is_date[self.n_entities :] |= (values["kind"] == "date").to_numpy()

        self._facts = np.concatenate([graph.known, held])
        self._first, self._order = group_by(np.ascontiguousarray(self._facts[:, 1]), n_all)
        is_plain = not len(held) and not len(graph.valid)
        self.index = graph.index if is_plain else build_index(self._facts, self.size, n_all)
        self.degrees = self.index.degrees
        cooccurrence = Cooccurrence.of(self.index)
        self._having, self._given = cooccurrence.having, cooccurrence.given.toarray()
        np.fill_diagonal(self._given, 1)
        # (directed, nodes): those that each leads to.
        self.ends = self._having.T.tocsr()[np.arange(2 * n_all) ^ 1]
        groups, edges = self.index.relation_sizes
        self.is_functional = edges <= 1.1 * groups  # (directed,)
        self.is_single = (edges == groups) & (groups >= 10)
        # What has facts of its own is a thing that goes by a number, as an order does.
        is_number = np.isfinite(self.numbers)
        is_number[self._facts[:, 0]] = False
        self.to_numbers = self.share_of(is_number) > _MOSTLY
        self.to_dates = self.share_of(is_date) > _MOSTLY
        is_year = (
            (self.numbers >= 1000)
            & (self.numbers <= 2100)
            & (self.numbers == np.floor(self.numbers))
        )
        self.to_years = (self.share_of(is_year) > 0.95) & self.to_numbers & ~self.to_dates
        lower = self.labels.str.to_lowercase()
        self.is_true = lower.is_in(_TRUE).to_numpy()
        self.to_flags = (self.share_of(lower.is_in(_TRUE + _FALSE).to_numpy()) == 1) & (
            self.share_of(self.is_true) > 0
        )
        self.type_names, self.typed = _types(graph, self.size)

    def is_attribute(self, directed: int) -> bool:
        return directed // 2 >= self.n_relations

    def edges(self, directed: int) -> tuple[np.ndarray, np.ndarray]:
        """The sources and the targets."""
        rows = self._order[self._first[directed // 2] : self._first[directed // 2 + 1]]
        heads, tails = self._facts[rows, 0], self._facts[rows, 2]
        return (tails, heads) if directed & 1 else (heads, tails)

    def ends_of(self, directed: int) -> np.ndarray:
        return self.ends.indices[self.ends.indptr[directed] : self.ends.indptr[directed + 1]]

    def share_of(self, marks: np.ndarray) -> np.ndarray:
        """(directed,): the share of the nodes that each leads to which are marked."""
        return (self.ends @ marks.astype(float)) / np.diff(self.ends.indptr).clip(1)

    def members(self, types: tuple[int, ...]) -> np.ndarray:
        """(nodes,) bool."""
        marks, first = np.zeros(self.size, bool), self.typed.indptr
        for own in types:
            marks[self.typed.indices[first[own] : first[own + 1]]] = True
        return marks

    def relations_of(self, node: int) -> tuple[np.ndarray, np.ndarray]:
        """Its directed relations, and how many edges it has of each."""
        first, last = self.index.first_group[node : node + 2]
        sizes = np.diff(self.index.first_edge[first : last + 1])
        return self.index.group_relation[first:last], sizes

    def suiting(self, node: int) -> np.ndarray:
        """(directed,): how well each suits the node; 1 if the node has it."""
        own = self.relations_of(node)[0]
        if not len(own):
            return np.full(self.index.n_directed, _UNSEEN)
        suited = _LACKED * np.sqrt(self._given[:, own]).mean(axis=1) ** 2
        suited[own] = 1
        return suited

    def suiting_all(self, marks: np.ndarray) -> np.ndarray:
        """(directed,): the share of the marked nodes that have each."""
        return (marks @ self._having) / max(marks.sum(), 1)

    def after(self, directed: int) -> np.ndarray:
        """(directed,): the share of the nodes that this one leads to which have each."""
        return self._given[:, directed ^ 1]

    def flow(self, paths: np.ndarray) -> np.ndarray:
        """The log share of walks that can go on at each joint of each padded path."""
        shares = np.where(paths[:, 1:] < 0, 1, self._given[paths[:, 1:], paths[:, :-1] ^ 1])
        return np.log(shares.clip(FAINTEST)).sum(axis=1)

    def like_ends_of(self, directed: int) -> np.ndarray:
        """(nodes,) bool: those that it leads to, and those of their kind."""
        return self._having @ (self._given[directed ^ 1] > 0.5) > 0


def _values(graph: Graph) -> tuple[list[str], pl.DataFrame, np.ndarray]:
    """The attributes' names, their distinct values, and (n, 3) facts that hold those."""
    rows = graph.attributes.filter(pl.col("attribute") != ALIAS)
    common = rows.group_by("attribute").len().sort("len", "attribute", descending=[True, False])
    names = common.head(MOST_RELATIONS).select("attribute").with_row_index("relation")
    rows = rows.join(names, on="attribute", maintain_order="left")
    values = rows.unique(["relation", "value"], keep="first", maintain_order=True)
    values = values.with_row_index("node", len(graph.entities))
    held = rows.join(values.select("relation", "value", "node"), on=["relation", "value"])
    held = held.select("entity", pl.col("relation") + len(graph.relations), "node").unique()
    return (
        names["attribute"].to_list(),
        values,
        held.sort("entity", "node").to_numpy().astype(np.int32),
    )


def _types(graph: Graph, size: int) -> tuple[pl.DataFrame, sparse.csr_array]:
    """(id, label) of the declared types and the classes, and (types, nodes) their members."""
    known = graph.known
    stated = known[known[:, 1] == graph.type_relation]
    classes, number = np.unique(stated[:, 2], return_inverse=True)
    own, entities = graph.types, graph.entities
    names = pl.concat(
        [
            pl.DataFrame({"id": own.ids, "label": own.shown}),
            pl.DataFrame({"id": entities.ids, "label": entities.shown})[classes],
        ]
    )
    rows = np.concatenate([graph.typed[:, 1], number + len(own)])
    columns = np.concatenate([graph.typed[:, 0], stated[:, 0]])
    return names, sparse.csr_array((np.ones(len(rows)), (rows, columns)), (names.height, size))
