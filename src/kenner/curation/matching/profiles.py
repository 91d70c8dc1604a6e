"""What is known of each entity, in the forms in which two are compared."""

import numpy as np
import polars as pl
from scipy import sparse

from kenner.curation.matching import vectors
from kenner.curation.matching.names import normalised
from kenner.curation.matching.variations import name_forms
from kenner.graph.facts import both_ways, pair_keys
from kenner.graph.graph import Graph
from kenner.support.caching import cached_property

_CODED = 0.8  # of the unlabelled ids; if so many have digits, they are serial numbers, not names
_VAGUE, _VAGUE_SINGLE = 0.9, 0.8  # such a relation's share of facts; and of single answers, at most
_FEW_RELATIONS, _PHRASES = 30, 0.1  # relations; and relations a fact, where they are free text
_RARE = 3  # other entities with the same value of an attribute
READ = 400  # characters of a description
_SINGLE, _DOUBT = 0.9, 1  # the share of heads with one value; and so many heads are added without


class Profiles:
    """Each matrix has a row for each entity."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.size = len(graph.entities)
        self.edges = both_ways(graph.known)

    @cached_property
    def forms(self) -> pl.DataFrame:
        """See `name_forms`. An entity that has only a serial number has an empty name."""
        labels = self.graph.entities.shown
        is_bare = self.graph.entities.table["label"].is_null()
        is_serial = is_bare & labels.str.contains(r"^\S*\d\S*$")
        is_serial &= is_serial.sum() >= _CODED * int(is_bare.sum())
        is_blank = is_bare & labels.str.starts_with("_:")
        nameless = is_serial | is_blank | ~labels.str.contains(r"\p{L}")
        return name_forms(labels, normalised(labels.set(nameless, "")))

    @cached_property
    def words(self) -> sparse.csr_array:
        return vectors.word_incidence(self.forms["main"])

    @cached_property
    def descriptions(self) -> pl.Series:
        return normalised(self.graph.entities.table["description"].str.head(READ))

    @cached_property
    def described(self) -> sparse.csr_array:
        """TF-IDF of each description, less the words of the name."""
        own = self.descriptions.str.split(" ").list.set_difference(
            self.forms["name"].str.split(" ")
        )
        return vectors.unit_rows(vectors.idf_weighted(vectors.word_incidence(own.list.join(" "))))

    def is_attested(self, words: pl.Series) -> np.ndarray:
        """Whether each word is in several names or in a description, and so hardly a slip."""
        named = self.forms["main"].str.split(" ").explode()
        used = [named.filter(named.is_duplicated()), self.descriptions.str.split(" ").explode()]
        return words.is_in(pl.concat(used).unique().implode()).to_numpy()

    @cached_property
    def neighbours(self) -> sparse.csr_array:
        """(entities, entities), whatever the relation."""
        return self.links(self.edges)

    def links(self, edges: np.ndarray) -> sparse.csr_array:
        edges = edges[edges[:, 0] != edges[:, 2]]
        ends = edges[:, 0], edges[:, 2]
        held = sparse.csr_array((np.ones(len(edges), np.float32), ends), (self.size, self.size))
        held.data[:] = 1
        return held

    @cached_property
    def statements(self) -> sparse.csr_array:
        """A column for each directed relation and neighbour."""
        return vectors.incidence(self.edges[:, 0], pair_keys(*self.edges.T[1:]), self.size)

    @cached_property
    def roles(self) -> sparse.csr_array:
        """(entities, directed relations): how many answers each query has."""
        ones, shape = np.ones(len(self.edges), np.float32), 2 * len(self.graph.relations)
        return sparse.csr_array((ones, tuple(self.edges.T[:2])), (self.size, shape))

    @cached_property
    def functionality(self) -> np.ndarray:
        """(directed relations,) the share of queries with just one answer, shrunk towards 0."""
        roles = self.roles
        single = np.bincount(roles.indices, roles.data == 1, roles.shape[1])
        return np.asarray(single / (vectors.holders(roles) + _DOUBT))

    @cached_property
    def is_vague(self) -> bool:
        """Whether nearly all facts have one relation, which says no more than "is related to"."""
        sizes = np.bincount(self.edges[:, 1] // 2)
        is_one = sizes.max(initial=0) > _VAGUE * sizes.sum()
        return bool(is_one and self.functionality.max() < _VAGUE_SINGLE)

    @cached_property
    def is_extracted(self) -> bool:
        """Whether it looks read from text: its ids are names, and its relations vague or many."""
        graph = self.graph
        are_many = len(graph.relations) > max(_FEW_RELATIONS, _PHRASES * len(graph.known))
        are_names = (graph.entities.shown == graph.entities.ids).sum() > self.size / 2
        return bool(are_names and (self.is_vague or are_many))

    @cached_property
    def types(self) -> sparse.csr_array:
        graph, known = self.graph, self.graph.known
        stated = known[known[:, 1] == graph.type_relation][:, ::2] + [0, len(graph.types)]
        entities, types = np.concatenate([graph.typed, stated]).T
        return vectors.incidence(entities, types, self.size)

    @cached_property
    def fields(self) -> pl.DataFrame:
        """The values of attributes and of single-valued relations.

        Beside entity, field and value, the columns are `text` where a value may be misspelt,
        `is_measure` for numbers and dates, `is_rare`, and `weight`: how surprising it is that
        another entity has the same value.
        """
        graph, known = self.graph, self.graph.known
        single = known[self.functionality[2 * known[:, 1]] >= _SINGLE]
        attributes = graph.attributes
        text = normalised(attributes["value"].str.replace(r"[ T]00:00:00[.0]*$", ""))
        parts = [
            pl.DataFrame({"entity": single[:, 0], "field": single[:, 1], "value": single[:, 2]}),
            attributes.with_columns(text=text).select(
                "entity",
                field=pl.col("attribute").rank("dense") + len(graph.relations),
                value=pl.coalesce(pl.col("number").cast(pl.String), "text").rank("dense"),
                text=pl.when(pl.col("kind") != "number").then("text"),
                is_measure=pl.col("kind") != "text",
            ),
        ]
        numbers = pl.col("entity", "field", "value").cast(pl.Int32)
        rows = pl.concat([part.with_columns(numbers) for part in parts], how="diagonal")
        others = (pl.len().over("field", "value") - 1).clip(1)
        return rows.with_columns(
            weight=(pl.len().over("field") / others).log().cast(pl.Float32),
            is_rare=(others <= _RARE) & (pl.col("field") >= len(graph.relations)),
        )

    @cached_property
    def values(self) -> sparse.csr_array:
        """A column for each field and value."""
        entities, fields, values = self.fields.select("entity", "field", "value").to_numpy().T
        return vectors.incidence(entities, pair_keys(fields, values), self.size)

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.bincount(self.edges[:, 0], minlength=self.size)
