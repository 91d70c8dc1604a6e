"""From the mentions in documents to the statements that their sentences make."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from kenner.language.documents import Document
from kenner.language.relations import comentions
from kenner.language.statements.checking import checked
from kenner.language.statements.shortlist import READINGS, Shortlister
from kenner.language.statements.stance import Stance, hedged, stance_of
from kenner.language.statements.wording import Wording

# A reading that comes from elsewhere counts as one that the cheap evidence is fairly sure of.
_PROPOSED = {"prior": 0.7, "trigger": 0.5, "coverage": 0.5, "word": -1, "is_one_way": False}
# That "he" or "it" means the last subject, and the factor for each other of its kind beside it.
_REFERRED, _AMONG_RIVALS = 0.95, 0.7
_NAME = re.compile(f"{comentions.MASK}+")
_PAIRS = {
    "first": pl.Int64,
    "second": pl.Int64,
    "first_mention": pl.String,
    "second_mention": pl.String,
    "linked": pl.Float64,
    "negated": pl.Boolean,
    "is_inner": pl.Boolean,  # a name comes before both, and may be what the sentence is about
    "names_between": pl.Int64,
    "words_between": pl.Int64,
    "sentence": pl.String,
    "source": pl.String,
}


class Reader:
    """It holds the pairs of mentions of which a sentence asserts something, or denies it."""

    def __init__(
        self,
        shortlister: Shortlister,
        documents: Sequence[Document],
        links: pl.DataFrame,
        *,
        denials: bool = False,
    ) -> None:
        self.shortlister, self._graph = shortlister, shortlister.graph
        self.wordings = dict(shortlister.wordings)
        wanted = [Stance.ASSERTS, Stance.DENIES][: 1 + denials]
        names = hedged(hint.lower() for wording in self.wordings.values() for hint in wording.hints)
        met = [(one, stance_of(one, names)) for one in comentions.find(documents, links)]
        self.has_pairs = bool(met)
        self.found = [one for one, stance in met if stance in wanted]
        rows = [
            (
                one.first,
                one.second,
                one.pair.mention("head"),
                one.pair.mention("tail"),
                one.linked * self._referred(one),
                stance is Stance.DENIES,
                comentions.MASK in one.masked[: one.pair.head[0]],
                len(_NAME.findall(between := one.masked[one.pair.head[1] : one.pair.tail[0]])),
                len(between.split()),
                one.pair.text,
                documents[one.text].source,
            )
            for one, stance in met
            if stance in wanted
        ]
        self._pairs = pl.DataFrame(rows, _PAIRS, orient="row")

    def shortlisted(self, proposed: Iterable[tuple[int, str, bool]] = ()) -> pl.DataFrame:
        """The readings to check, with those `proposed` as (pair, relation, turned)."""
        own, key = self.shortlister.readings(self.found), ["pair", "relation", "turned"]
        both = pl.concat([own, self._as_readings(proposed)])
        both = both.with_columns(pl.max("prior").over(key)).unique(
            key, keep="first", maintain_order=True
        )
        return self._in_full(both)

    def as_worded(self, phrases: Iterable[tuple[int, str]]) -> pl.DataFrame:
        """Readings whose relation is the words between the pair."""
        listed = list(phrases)
        self.wordings = {words: Wording.literal(words) for _, words in listed} | self.wordings
        return self._in_full(self._as_readings((pair, words, False) for pair, words in listed))

    def stated(self, readings: pl.DataFrame, entailment: str, threshold: float) -> pl.DataFrame:
        weights = self.shortlister.weights["verdict"]
        return checked(readings, self.found, self.wordings, entailment, weights, threshold)

    def _as_readings(self, proposed: Iterable[tuple[int, str, bool]]) -> pl.DataFrame:
        table = pl.DataFrame(list(proposed), dict([*READINGS.items()][:3]), orient="row")
        self.wordings = {name: Wording.of(name) for name in set(table["relation"])} | self.wordings
        return table.with_columns(**_PROPOSED).cast(READINGS)

    def _in_full(self, readings: pl.DataFrame) -> pl.DataFrame:
        graph, turned = self._graph, pl.col("turned")
        table = readings.hstack(self._pairs[readings["pair"]])
        for role, own, other in (("head", "first", "second"), ("tail", "second", "first")):
            ends = (
                pl.when(turned).then(other + part).otherwise(own + part)
                for part in ("", "_mention")
            )
            numbers, said = table.select(ends)
            table = table.with_columns(
                graph.entities.at(numbers.to_numpy()).alias(role), said.alias(f"{role}_mention")
            )
        facts, stored = graph.number(table), np.zeros(table.height, bool)
        if (may_be := (facts[:, 1] >= 0) & (graph.time_kind is None)).any():  # an event may recur
            stored[may_be] = graph.status(facts[may_be])[0]
        return table.with_columns(stored=stored)

    def _referred(self, one: comentions.CoMention) -> float:
        """The chance that a borrowed subject is the one that is meant."""
        if not one.sentence:
            return 1.0
        alike = sum(self.shortlister.kinds.may_be_alike(one.first, rival) for rival in one.rivals)
        return _REFERRED * _AMONG_RIVALS**alike
