"""What speaks for each candidate of each mention: its names, the context, and the others."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import polars as pl
from scipy import sparse

from kenner.encoders.text import unit_vectors
from kenner.language.documents import Document, around
from kenner.language.linking.lexicon import Lexicon, Read, bare, initials_in, word_marks
from kenner.language.linking.spans import FULLER
from kenner.language.mentions import keys_for, keys_of
from kenner.support.parallel import slices

Features = dict[str, np.ndarray]  # each (pairs,)
_Matrix: TypeAlias = np.ndarray | sparse.csr_array

_REACH = 100  # characters of context on each side
_FAR_REACH = 1500  # within which a name's other words are looked for
_ROWS = 50_000


class Evidence:
    """For `pairs` of (span, entity), sorted by span, of the `spans` that `placed` returns."""

    def __init__(
        self,
        lexicon: Lexicon,
        read: Read,
        documents: Sequence[Document],
        spans: pl.DataFrame,
        pairs: pl.DataFrame,
    ) -> None:
        self.lexicon, self.spans = lexicon, spans
        self.span, self.entity = (pairs[name].to_numpy().astype(int) for name in ("span", "entity"))
        self.passage = spans["passage"].to_numpy().astype(int)
        entities, self._row = np.unique(self.entity, return_inverse=True)
        texts = lexicon.catalogue.texts(entities)
        self._vectors = read(texts)  # (distinct entities, width)
        self.said = pl.Series(texts).gather(self._row)  # of each pair's entity
        self.names = names = _closest_names(lexicon, spans, pairs)
        self.local = _spelling(names) | self._meaning(read, documents, names)
        self.local |= self._words_nearby(documents, names, texts)
        citations = np.log1p(lexicon.citations(names["key"]))
        self.local |= {
            "cited": citations > 0,
            "citations": citations,
            "citations_if_unlike": citations * (1 - self.local["same_base"]),
            "facts": np.log1p(lexicon.degrees[self.entity]),
        }

    def coherence(self, belief: np.ndarray) -> Features:
        """Each candidate against the passage's other mentions, which `belief` (pairs,) links."""
        # A repeated mention must not vouch for itself, so all that are spelt alike count as one.
        _, group = _distinct(self.spans.select("passage", "mention").to_struct())
        own, passage = group[self.span], self.passage[self.span]
        weight = belief / np.bincount(group)[own]
        shape = group.max() + 1, len(self._vectors)
        of_group = sparse.csr_array((weight, (own, self._row)), shape)
        of_passage = sparse.csr_array((weight, (passage, self._row)), shape)

        def with_others(whole: _Matrix, part: _Matrix, vectors: _Matrix) -> np.ndarray:
            return _dots(whole, passage, vectors, self._row) - _dots(part, own, vectors, self._row)

        def among_others(vectors: _Matrix) -> np.ndarray:
            return with_others(of_passage @ vectors, of_group @ vectors, vectors)

        others = of_passage.sum(1)[passage] - of_group.sum(1)[own]
        links = self._links()
        rarity = 1 / np.sqrt(np.log2(2 + self.lexicon.degrees))
        neighbours = sparse.csr_array(links * rarity / np.sqrt(links.sum(1).clip(1))[:, None])
        direct = with_others(of_passage, of_group, links[:, np.unique(self.entity)])
        antecedent, longer = (
            self.spans[name].fill_null(len(self.spans)).to_numpy()[self.span] for name in FULLER
        )
        nameless = np.bincount(self.span, self.local["same_name"])[self.span] == 0
        chosen = sparse.csr_array((belief, (self.span, self._row)), (len(self.spans) + 1, shape[1]))
        return {
            "like_the_others": among_others(self._vectors) / (others + 1),
            "among_the_others": np.minimum(
                of_passage[passage, self._row] - of_group[own, self._row], 1
            ),
            "linked_to_others": np.log1p(direct.clip(0)),
            "shares_neighbours": np.log1p(among_others(neighbours).clip(0)),
            "antecedent": np.maximum(
                chosen[antecedent, self._row], nameless * chosen[longer, self._row]
            ),
        }

    def _links(self) -> sparse.csr_array:
        """(distinct candidates, entities): 1 where a fact joins the two."""
        entities, facts = np.unique(self.entity), self.lexicon.catalogue.graph.facts
        edges = np.concatenate([facts[:, [0, 2]], facts[:, [2, 0]]])
        edges = edges[np.isin(edges[:, 0], entities) & (edges[:, 0] != edges[:, 1])]
        places = np.searchsorted(entities, edges[:, 0]), edges[:, 1]
        shape = len(entities), len(self.lexicon.catalogue)
        return sparse.csr_array((np.ones(len(edges), np.float32), places), shape).sign()

    def _meaning(self, read: Read, documents: Sequence[Document], names: pl.DataFrame) -> Features:
        places = self.spans.select("text", "start", "end", "mention").iter_rows()
        contexts = read(
            [mention.join(around(documents[n].text, a, b, _REACH)) for n, a, b, mention in places]
        )  # (spans, width)
        topics = np.zeros((self.passage.max() + 1, contexts.shape[1]), np.float32)
        np.add.at(topics, self.passage, contexts)
        mentions = read(self.spans["mention"].to_list())
        spelt, name = _distinct(names["name"])
        alike = _dots(mentions, self.span, read(spelt.to_list()), name)
        return {
            "name_meaning": np.where(names["asked"] == names["key"], 1, alike),
            "mention_meaning": _dots(mentions, self.span, self._vectors, self._row),
            "context": _dots(contexts, self.span, self._vectors, self._row),
            "topic": _dots(unit_vectors(topics), self.passage[self.span], self._vectors, self._row),
        }

    def _words_nearby(
        self, documents: Sequence[Document], names: pl.DataFrame, texts: list[str]
    ) -> Features:
        stretches = self.spans.select("text", at=pl.col("start") // _FAR_REACH * _FAR_REACH)
        distinct, stretch = _distinct(stretches.to_struct())
        nearby = [
            documents[n].text[max(at - _FAR_REACH, 0) : at + 2 * _FAR_REACH]
            for n, at in distinct.struct.unnest().iter_rows()
        ]
        near, told = (word_marks(keys_for(part)) for part in (nearby, texts))
        keys, name = _distinct(names["key"])
        shares, words = self.lexicon.words(keys), word_marks(keys)
        mentions = keys_for(self.spans["mention"])
        asked, here = self.lexicon.words(mentions), stretch[self.span]
        named = _dots(shares, name, word_marks(mentions), self.span)
        present = _dots(shares, name, near, here)
        absent = words.sum(1)[name] - _dots(words, name, near, here)
        covered = _dots(asked, self.span, words, name)
        in_text = (_dots(asked, self.span, told, self._row) - covered).clip(0)
        for pair in np.flatnonzero(names["letters"].is_not_null()).tolist():  # WHO is not who
            in_text[pair] *= names["mention"][pair] in texts[self._row[pair]]
        absent[self.local["initials"] > 0] = 0
        return {
            "mention_in_name": covered,
            "mention_in_text": in_text,
            "name_in_mention": named,
            "rest_nearby": (present - named).clip(0),
            "all_nearby": absent == 0,
            "words_absent": np.log1p(absent),
        }


def _closest_names(lexicon: Lexicon, spans: pl.DataFrame, pairs: pl.DataFrame) -> pl.DataFrame:
    """For each pair, the mention's forms and those of the entity's name that is most like it."""
    asked = spans.select(
        "span", "mention", asked=keys_of(pl.col("mention")), letters=initials_in(pl.col("mention"))
    )
    rows = pairs.with_row_index("pair").join(asked, on="span").join(lexicon.names, on="entity")
    mentions, mention = _distinct(rows["asked"])
    for form in ("key", "base"):
        keys, name = _distinct(rows[form])
        likeness = _dots(lexicon.grams(mentions), mention, lexicon.grams(keys), name)
        rows = rows.with_columns(pl.Series(f"like_{form}", likeness))
    unlike = -(pl.col("like_key") + pl.col("like_base"))
    return rows.sort("pair", unlike, "row").unique("pair", keep="first", maintain_order=True)


def _spelling(names: pl.DataFrame) -> Features:
    mention, name, asked, key, base = map(pl.col, ("mention", "name", "asked", "key", "base"))
    numbers = [keys.str.extract_all(r"\d+") for keys in (asked, key)]
    small = mention.str.contains(r"^\p{Ll}[^\p{Lu}]*$")
    sizes = [keys.str.count_matches(" ").cast(pl.Int32) for keys in (bare(asked), base)]
    table = names.select(
        verbatim=mention.str.slice(1) == name.str.slice(1),
        same_name=asked == key,
        same_base=bare(asked) == base,
        like_name="like_key",
        like_base="like_base",
        same_roots=_roots(bare(asked)) == _roots(base),
        same_first=asked.str.extract(r"^(\S+)") == base.str.extract(r"^(\S+)"),
        more_words=(sizes[1] - sizes[0]).clip(0, 4),
        fewer_words=(sizes[0] - sizes[1]).clip(0, 4),
        one_word=sizes[1] == 0,
        small=small,
        cut_initials=pl.col("letters").str.starts_with(pl.col("initials"))
        & (pl.col("initials").str.len_chars() > 1),
        shouted=pl.col("letters").is_not_null(),
        initials=(pl.col("letters") == pl.col("initials")).fill_null(False),
        abbreviates=mention.str.contains(r"^\p{Lu}\p{Ll}+\.$")
        & key.str.starts_with(asked)
        & (key == base)
        & (sizes[1] == 0),
        begins=base.str.starts_with(asked + " "),
        ends=base.str.ends_with(" " + asked),
        qualified=name != pl.col("short"),
        other_number=numbers[0].list.set_symmetric_difference(numbers[1]).list.len() > 0,
        proper_for_common=small & name.str.contains(r".\p{Lu}"),
        common_for_proper=mention.str.contains(r".\p{Lu}") & ~name.str.contains(r".\p{Lu}"),
    )
    return {column.name: column.cast(pl.Float32).fill_null(0).to_numpy() for column in table}


def _roots(keys: pl.Expr) -> pl.Expr:
    """Each word without a common English ending, and cut to four letters."""
    stems = keys.str.replace_all(r"(\w{3})(ies|es|s|ing|ed|e|y)\b", "$1")
    return stems.str.replace_all(r"(\S{4})\S+", "$1")


def _distinct(values: pl.Series) -> tuple[pl.Series, np.ndarray]:
    return values.unique().sort(), values.rank("dense").to_numpy().astype(int) - 1


def _dots(left: _Matrix, i: np.ndarray, right: _Matrix, j: np.ndarray) -> np.ndarray:
    """left[i] · right[j], row by row, in bounded memory."""
    widest = sum(
        m.shape[1] if isinstance(m, np.ndarray) else np.diff(m.indptr).max() for m in (left, right)
    )
    rows = min(_ROWS, max((1 << 23) // max(widest, 1), 1))
    return np.concatenate([(left[i[p]] * right[j[p]]).sum(1) for p in slices(len(i), rows)])
