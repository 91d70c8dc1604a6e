"""The entities and the attribute values that a question names, wholly or in part."""

import re
from collections.abc import Callable, Iterator
from itertools import compress
from math import log
from typing import NamedTuple

import numpy as np
import polars as pl

from kenner.graph.tables import ALIAS
from kenner.language.asking.lexicon import LISTS, OTHER_NAMES, known_stems, stem
from kenner.language.asking.nodes import Nodes
from kenner.language.asking.question import Question
from kenner.language.asking.scoring import Features
from kenner.language.asking.words import bits
from kenner.language.mentions import keys_of, readable, unqualified

_PLACES = 64  # a posting is a name's row times this, plus the word's place in the name
_LONGEST = 120  # characters of a value or a description that can be a name
_RIVALS = 4  # for one stretch of a question
_PLURALS = [(r"(\w\w)ies$", "y"), (r"(\w(?:ss|ch|sh|x))es$", ""), (r"(\w\w[^\Ws])s$", "")]
_ADJECTIVE = re.compile(r"(\w{4,}?)(?:ian|ean|an|ese|ish|i)s?")
_PLACE_ENDINGS = ("", "a", "e", "o", "y", "ia", "en", "ey")  # Chin-a, Ital-y, Swed-en
_OWN, _OTHER, _INITIALS = range(3)  # sorts of name


class Mention(NamedTuple):
    start: int  # in words
    end: int
    nodes: tuple[int, ...]  # one entity, or values of one attribute
    features: Features
    is_whole: bool

    @property
    def words(self) -> int:
        return bits(self.start, self.end)


def singular(word: str) -> str:
    for pattern, ending in _PLURALS:
        word = re.sub(pattern, rf"\1{ending}", word)
    return word


class NameIndex:
    """Where each word stands in each name. A possessive or a plural s makes no difference."""

    def __init__(self, nodes: Nodes, is_word: Callable[[str], bool]) -> None:
        self._nodes, self._is_word = nodes, is_word
        names = _names(nodes)
        self._node, self._sort = names["node"].to_numpy(), names["sort"].to_numpy()
        self._name, self._key = names["name"], names["key"]
        word = pl.col("word")
        for pattern, ending in _PLURALS:
            word = word.str.replace(pattern, f"${{1}}{ending}")
        split = names.select(word=pl.col("key").str.split(" ").list.head(_PLACES // 2))
        self._length = split["word"].list.len().to_numpy()
        postings = (
            split.with_columns(place=pl.int_ranges(pl.col("word").list.len()))
            .with_row_index("row")
            .explode("word", "place")
            .select(word, posting=pl.col("row").cast(pl.Int64) * _PLACES + pl.col("place"))
            .sort("word", "posting")
        )
        counts = postings.group_by("word", maintain_order=True).len()
        self.words: list[str] = counts["word"].to_list()
        self._numbers = dict(zip(self.words, range(len(self.words)), strict=True))
        self._first = np.concatenate([[0], counts["len"].to_numpy().cumsum()]).astype(np.int64)
        self._postings = postings["posting"].to_numpy()

    def has_word(self, word: str) -> bool:
        return singular(word) in self._numbers or any(
            map(self._numbers.__contains__, _places(word))
        )

    def called(self, word: str) -> int | None:
        """The entity whose whole name is this word, with a capital."""
        rows = (self._postings_of(word) // _PLACES).tolist()
        is_name = (self._length[row] == 1 and self._name[row].istitle() for row in rows)
        return next((int(self._node[row]) for row in compress(rows, is_name)), None)

    def best_known(self, count: int) -> list[str]:
        """Entities' names of one word, folded."""
        is_own = (self._length == 1) & (self._sort == _OWN) & (self._node < self._nodes.n_entities)
        rows = np.flatnonzero(is_own)
        rows = rows[np.argsort(-self._nodes.degrees[self._node[rows]], kind="stable")[:count]]
        return [key for key in self._key.gather(rows) if key.isalpha()]

    def mentions(self, question: Question) -> list[Mention]:
        found = [
            mention
            for start in range(len(question.words))
            for end, rows, is_whole in self._runs(question, start)
            for mention in self._rivals(question, start, end, rows, is_whole)
        ]
        wholes = [m.words for m in found if m.is_whole and m.words & question.required]
        marked = [
            own
            for own in wholes
            if (own & question.capitals).bit_count() > 1
            and not own & question.required & ~question.capitals & ~(1 << question.first)
        ]
        if bracketed := [m for m in found if _is_bracketed(question, m.start, m.end)]:
            taken = sum({m.words for m in bracketed})
            return bracketed + [m for m in found if not m.words & taken]
        return [
            m._replace(features=(*m.features, ("inside_a_name", 1))) if is_inside else m
            for m in found
            for is_inside in [any(m.words & own == m.words != own for own in wholes)]
            if not is_inside
            or (m.is_whole and not any(m.words & own == m.words != own for own in marked))
        ]

    def _postings_of(self, word: str) -> np.ndarray:
        if (number := self._numbers.get(word)) is None:
            return self._postings[:0]
        return self._postings[self._first[number] : self._first[number + 1]]

    def _holding(self, word: str) -> np.ndarray:
        parts = [self._postings_of(own) for own in {singular(word), *_places(word)}]
        return np.sort(np.concatenate(parts)) if len(parts) > 1 else parts[0]

    def _runs(self, question: Question, start: int) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """For each end: the names that hold the words up to it, and whether those are all of it."""
        words, size, reached = question.words, 0, np.empty(0, np.int64)
        for place in range(start, len(words)):
            if words[place] == "s" and place > start and words[place - 1] != "u":
                continue
            own = self._holding(words[place])
            if size:  # a middle name may be left out
                skips = (1, 2) if question.required >> place & 1 else (1,)
                own = np.concatenate([_among(reached + skip, own) for skip in skips])
            if not len(reached := own):
                return
            size += 1
            rows = reached // _PLACES
            yield place + 1, rows, self._length[rows] == size

    def _rivals(
        self, question: Question, start: int, end: int, rows: np.ndarray, is_whole: np.ndarray
    ) -> Iterator[Mention]:
        span, degrees = bits(start, end), self._nodes.degrees
        words, tokens = question.words[start:end], question.tokens[start:end]
        typed = question.text[tokens[0].start : tokens[-1].end]
        is_marked = bool(span & question.capitals) or (
            start == question.first and typed[0].isupper() and bool(span & question.required)
        )
        is_bare = end - start == 1 and not is_marked  # one word, with no capital
        if is_bare and words[0] in LISTS["grammar"] and not _is_bracketed(question, start, end):
            return
        is_plain = not span & question.required or (
            not is_marked and not span & ~question.operators and not words[0].isdigit()
        )
        is_ordinary = all(self._is_word(word) or self._is_word(singular(word)) for word in words)
        is_listed = known_stems().issuperset(map(stem, words))
        # Initials must be typed as such, unless they spell no word.
        is_kept = (
            (self._sort[rows] != _INITIALS) | typed.isupper() | (not is_listed and len(typed) > 2)
        )
        if (1 << start | 1 << end - 1) & ~question.required or typed.isdigit():
            is_kept &= is_whole
        is_kept &= is_whole | (self._sort[rows] == _OWN)
        for word in filter(_places, words):  # an adjective is made from a whole name
            is_kept &= is_whole | np.isin(rows, self._postings_of(singular(word)) // _PLACES)
        rows, is_whole = rows[is_kept], is_whole[is_kept]
        folded = [token.folded for token in tokens if token.folded != "s"]
        keys = self._key.gather(rows[is_whole][: 50 * _RIVALS]).to_list()
        is_spelt, has_adjective = (
            " ".join(folded) in keys,
            any(_is_made_from(words, key) for key in keys),
        )
        # "German composers" come from Germany, but "German speakers" need not.
        describes = question.required >> end & 1 and question.words[end] not in LISTS["of_language"]
        for whole in (True, False):
            own = rows[is_whole == whole]
            own = own[np.argsort(self._sort[own], kind="stable")]
            own = own[np.unique(self._node[own], return_index=True)[1]]
            fame = (degrees[self._node[own]] + 1.0) ** 2
            groups = self._groups(own[np.argsort(-fame, kind="stable")[: 50 * _RIVALS]], whole)
            for row, named in groups[:_RIVALS]:
                name, key = self._name[row], self._key[row].split()
                is_adjective = _is_made_from(words, self._key[row])
                is_lower = not is_marked and name[:1].isupper()
                features = (
                    ("name", 1),
                    ("part_beside_whole", not whole and is_whole.any()),
                    ("typo", sum(t.folded != w for t, w in zip(tokens, words, strict=True))),
                    ("part_of_a_name", not whole),
                    ("name_left_out", (not whole) * log(len(key) / min(end - start, len(key)))),
                    ("ordinary_part", not whole and is_bare and is_ordinary),
                    ("listed_part", not whole and is_bare and is_listed),
                    ("other_name", bool(self._sort[row] != _OWN) or is_adjective),
                    (
                        "other_spelling",
                        whole and (folded != key or (is_marked and typed not in name)),
                    ),
                    (
                        "other_number",
                        whole and is_marked and is_spelt and folded != key and not is_adjective,
                    ),
                    (
                        "adjective_as_noun",
                        whole
                        and has_adjective
                        and describes
                        and not is_adjective
                        and self._sort[row] == _OWN,
                    ),
                    ("uncapitalised", is_lower and is_ordinary and bool(question.capitals)),
                    ("listed_name", is_listed and is_bare),
                    ("plain_name", is_plain),
                    (
                        "fame" if whole else "fame_of_part",
                        log(((degrees[list(named)] + 1.0) ** 2).sum() / fame.sum()),
                    ),
                )
                yield Mention(start, end, named, tuple(f for f in features if f[1]), whole)

    def _groups(self, rows: np.ndarray, is_whole: bool) -> list[tuple[int, tuple[int, ...]]]:
        """A name's row, and its nodes. "Brown" means each value of one attribute that lists it."""
        nodes, found = self._nodes, dict[tuple[bool, int], tuple[int, list[int]]]()
        for row, node in zip(rows.tolist(), self._node[rows].tolist(), strict=True):
            is_shared = is_whole and node >= nodes.n_entities
            key = is_shared, int(nodes.relations_of(node)[0][0]) if is_shared else node
            found.setdefault(key, (row, []))[1].append(node)
        return [(row, tuple(sorted(own))) for row, own in found.values()]


def _among(wanted: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    if not len(ordered):
        return ordered
    return wanted[ordered[np.searchsorted(ordered, wanted).clip(max=len(ordered) - 1)] == wanted]


def _places(word: str) -> list[str]:
    """What an adjective such as "European", or a noun such as "atheists", may be made from."""
    if follower := re.fullmatch(r"(\w{4,})ists?", word):
        return [f"{follower[1]}ism"]
    found = _ADJECTIVE.fullmatch(word)
    if word.rstrip("s").endswith("ian") and not found:
        return [word.rstrip("s")[:-1]]
    return [found[1] + ending for ending in _PLACE_ENDINGS] + [word + "y"] if found else []


def _is_made_from(words: list[str], key: str) -> bool:
    """Whether they are the name's adjective, and not the name."""
    return not {*map(singular, key.split())}.issuperset(singular(w) for w in words if w != "s")


def _is_bracketed(question: Question, start: int, end: int) -> bool:
    before, after = (
        question.text[: question.tokens[start].start],
        question.text[question.tokens[end - 1].end :],
    )
    return bool(re.search(r"\[[^\w\]]*$", before) and re.match(r"[^\w\[]*\]", after))


def _names(nodes: Nodes) -> pl.DataFrame:
    """(node, name, sort, key)."""
    graph, name = nodes.graph, pl.col("name")
    numbers = graph.entities.survivor(np.arange(nodes.size, dtype=np.int32))
    every = pl.DataFrame({"node": numbers, "name": nodes.labels}).with_columns(readable(name))
    entities = every.head(nodes.n_entities)
    is_text = np.isnan(nodes.numbers[nodes.n_entities :])
    values = every.slice(nodes.n_entities).filter(
        is_text, name.str.len_chars() <= _LONGEST, ~name.str.contains("://")
    )
    described = entities.with_columns(
        id=graph.entities.ids, text=graph.entities.table["description"]
    )
    aliases = graph.attributes.filter(attribute=ALIAS).select(node="entity", name="value")
    is_code = name.str.contains(r"^[\p{Lu}\d_.-]+$")
    own = [
        entities,
        entities.with_columns(unqualified(name).str.replace(r"(.) - \S*\d\S*$", "$1")),
        aliases,
        # What is labelled only by a code may have its name as its description.
        described.filter(is_code, pl.col("text").str.len_chars() <= _LONGEST // 2).select(
            "node", name="text"
        ),
        values,
        values.filter(name.str.contains("[,;|]"))
        .with_columns(name.str.extract_all(r"[^,;|]+"))
        .explode("name"),
    ]
    # An id such as Q42 or DB00201 can be told from a word or a number, and so counts too.
    codes = described.filter(pl.col("id").str.contains(r"^\pL[\w:.-]*\d$")).select(
        "node", name="id"
    )
    named = pl.concat(own).with_columns(key=keys_of(name), sort=pl.lit(_OWN))
    listed = pl.DataFrame({"key": list(OTHER_NAMES), "name": list(OTHER_NAMES.values())})
    others = named.select("node", "key").join(listed.explode("name"), on="key").drop("key")
    initials = entities.filter(name.str.contains(r"^\p{Lu}\S* .*\p{Lu}")).with_columns(
        name.str.extract_all(r"\b\p{Lu}").list.join("")
    )
    rest = [
        part.with_columns(key=keys_of(name), sort=pl.lit(sort))
        for part, sort in ((codes, _OTHER), (others, _OTHER), (initials, _INITIALS))
    ]
    return (
        pl.concat([named, *rest])
        .with_columns(pl.col("key").str.replace_all(r"(\S\S) s\b", "$1"))
        .filter(pl.col("key") != "")
        .unique(["node", "key"], keep="first", maintain_order=True)
    )
