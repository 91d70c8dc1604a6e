"""What a question's own words say, before the graph is consulted.

A set of words is an integer with a bit for each.
"""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from kenner.language.asking.comparisons import comparisons
from kenner.language.asking.forms import Asks
from kenner.language.asking.lexicon import COURTESIES, LISTS, stem, stemmed
from kenner.language.asking.words import bits, places
from kenner.language.english import WORDS
from kenner.language.verbalising.lexicon import PAST, PLURAL, PRESENT, classes_of

_ASKING = WORDS["question_words"] | {"whats", "whos", "wheres", "why"}
_OPENINGS = WORDS["yes_or_no_openings"] | {"whether", "if"}
_COUNTING = re.compile(r"\b(how many|^(what (is|s) )?(the )?(total )?(number|count)|^count)\b")
_LIKE = re.compile(r"(what (?:is|s|are|was|were) (?:\w+ )+)like(?: in| on| at|$)")
_TOTALS = {"total": Asks.SUM, "combined": Asks.SUM, "sum": Asks.SUM}
_TOTALS |= {"average": Asks.MEAN, "mean": Asks.MEAN, "avg": Asks.MEAN}
_LEADING = LISTS["determiners"] | LISTS["copulas"] | {"many", "me", "of", "list", "show", "name"}


class Token(NamedTuple):
    start: int
    end: int
    typed: str
    folded: str


class Question:
    def __init__(
        self, text: str, tokens: Sequence[Token], words: Sequence[str], is_translated: bool
    ) -> None:
        """`words` are the folded tokens, with their typos mended."""
        self.text, self.tokens, self.words = text, tokens, list(words)
        self.is_translated = is_translated
        self.gaps = [
            text[a : t.start] for a, t in zip([0, *(t.end for t in tokens)], tokens, strict=False)
        ]
        courtesy = COURTESIES.match(text)
        self.first = sum(token.end <= courtesy.end() for token in tokens) if courtesy else 0
        self.first = min(self.first, len(words) - 1)
        self.comparisons = comparisons(self.words, self.gaps)
        self.negations = self.among(LISTS["negation"]) | self._pairs("other than", "apart from")
        self.alternatives = self.among({"or", "nor"})
        self.sharing, self.returning = self.among(LISTS["sharing"]), self.among(LISTS["returning"])
        self.totals = self.among(_TOTALS)
        self.capitals = self._capitals() * (not is_translated)
        self.comparing = sum({1 << own.at for own in self.comparisons})  # where they stand
        self.operators = (
            self.negations | self.alternatives | self.sharing | self.totals | self.comparing
        )
        for comparison in self.comparisons:
            self.operators |= comparison.words
        self.light_verbs = self.among({w for w in words if stem(w) in stemmed("light_verbs")})
        self.light = self.light_verbs | self.among(LISTS["fillers"])
        for place in places(self.among(LISTS["sorts"])):  # as in "what kind of drugs"
            self.light |= (self.word(place + 1) == "of") << place
        self.light |= self._pairs("do people", "can people", "did people", second=True)
        for place in places(self.among(LISTS["wholes"])):
            is_whole = self.word(place - 1) in ("the", "this", "our", "my", "your")
            self.light |= (
                is_whole and self.word(place - 2) in ("in", "does", "from", "to", "of")
            ) << place
        if found := _LIKE.search(" ".join(words)):
            self.light |= 1 << found[1].count(" ")
        self.grammar = self.among(LISTS["grammar"]) | bits(0, self.first)
        # A reading must account for each of these.
        self.required = bits(0, len(words)) & ~(self.grammar | self.light)
        self.required |= self._pairs("used to") * (not LISTS["copulas"] & {*words})
        self.required |= self._pairs("use to") * ("did" in words)
        self.required |= self.capitals
        self.required &= ~self._pairs("other than", "apart from", second=True)

        self.asked_at = next(
            (p for p in range(self.first, len(words)) if words[p] in _ASKING), None
        )
        self.is_closed = words[self.first] in _OPENINGS or (
            self.negations >> self.first + 1 & 1 and self.words[self.first + 1] == "t"
        )
        if self.is_closed and self.gaps[self.first + 1 :][:1] and self.asked_at is not None:
            self.is_closed = words[self.asked_at] in ("which", "who", "where", "whose")
        self.counts = bool(_COUNTING.search(" ".join(words[self.first :])))
        self.counts |= is_translated and "count" in words
        self.asked = "" if self.asked_at is None else words[self.asked_at]
        self.asked = {"whats": "what", "whos": "who", "whom": "who", "wheres": "where"}.get(
            self.asked, self.asked
        )
        if self.asked == "how" and self.word((self.asked_at or 0) + 2) in ("i", "we", "you"):
            self.asked = "what"  # as in "how can I treat it"
        self.focus = self._focus()

    def among(self, listed: Collection[str]) -> int:
        return sum(1 << place for place, word in enumerate(self.words) if word in listed)

    def word(self, place: int) -> str:
        return self.words[place] if 0 <= place < len(self.words) else ""

    def is_plural(self, place: int) -> bool:
        """Of a noun. "Plays" is none in "who plays", in "which team plays" or in "plays the"."""
        classes, before = classes_of(self.words[place]), self.word(place - 1)
        is_verb = PRESENT in classes and (
            before in ("who", "that")
            or (place - 2 == self.asked_at and before not in LISTS["grammar"] | {"many"})
            or self.word(place + 1) in ("the", "a", "an")
        )
        return (
            self.words[place].endswith("s") and (PLURAL in classes or not classes) and not is_verb
        )

    def refers_back(self, place: int) -> bool:
        """Whether "it", "to it" or "there" stands here."""
        if self.word(place) == "there":
            return self.word(place + 1) not in LISTS["copulas"]
        return self.word(place + (self.word(place) in WORDS["prepositions"])) in LISTS["pronouns"]

    def total_at(self, place: int) -> Asks:
        return _TOTALS[self.words[place]]

    def _pairs(self, *pairs: str, second: bool = False) -> int:
        places = range(len(self.words))
        return sum(1 << p + second for p in places if " ".join(self.words[p : p + 2]) in pairs)

    def _capitals(self) -> int:
        """The words whose capital marks a name, which it does not if nearly all have one."""
        later = [
            (p, t.typed) for p, t in enumerate(self.tokens) if p > self.first and t.typed != "I"
        ]
        marked = [p for p, typed in later if typed[0].isupper()]
        plain = [p for p, typed in later if typed[0].islower()]
        is_titled = not plain and any(self.words[p] in _OPENINGS | {"of"} for p in marked)
        return (
            0
            if is_titled
            else sum(
                1 << p
                for p in marked
                if not self.gaps[p].strip(" ").endswith((".", "?", "!"))
                or self.words[p] not in LISTS["grammar"]
            )
        )

    def _focus(self) -> int:
        """The words that say what the answer is: "which FILM GENRES", "who are the ACTORS in"."""
        if self.is_closed or self.asked in ("where", "when", "whose"):
            return 0
        start = self.first if self.asked_at is None else self.asked_at + 1
        while self.word(start) in _LEADING:
            start += 1
        end = start
        while end < len(self.words) and not self.grammar >> end & 1:
            classes = classes_of(self.words[end])
            if end > start and PAST in classes and self.word(end + 1) in LISTS["grammar"]:
                break
            end += 1
            if PLURAL in classes and not self.capitals >> end - 1 & 1:
                break
        return 0 if self.word(end) == "s" else bits(start, end) & self.required
