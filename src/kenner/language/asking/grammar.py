"""Which end of a relation a question's grammar gives to the thing that it starts from."""

from kenner.language.asking.lexicon import LISTS, stem
from kenner.language.asking.matching import Claim
from kenner.language.asking.question import Question
from kenner.language.asking.schema import Name
from kenner.language.asking.words import places
from kenner.language.english import WORDS

_HAVING = {"has", "have", "had", "with", "without"}
_LEAVING, _ARRIVING = (
    {"from", "outgoing", "outbound", "leave", "depart"},
    {"to", "into", "incoming", "inbound", "arrive"},
)
_NOT_PLACES = {"belong", "report", "married", "similar", "next", "related", "answer"}  # before "to"


def starts_at_head(question: Question, claim: Claim, name: Name, source: int) -> bool | None:
    """`source` holds the words of what the step starts from. None if the grammar does not say."""
    if question.is_translated:  # its words keep their foreign order
        return None
    if not claim.words & ~question.grammar or question.words[claim.start : claim.end] == [
        "about"
    ]:  # as in "in Africa", and "where is Peru"
        follows = (
            bool(source)
            and 0 <= places(source)[0] - claim.end <= 1
            and question.words[claim.start] in WORDS["prepositions"]
        )
        return (not follows) != claim.is_converse if source else None
    if not name.is_verb and (heading := _heading(question, claim, source)) is not None:
        return heading
    bears = _bears(question, claim, source)
    return None if bears is None else (bears != claim.is_converse) == name.head_bears


def _heading(question: Question, claim: Claim, source: int) -> bool | None:
    """As in "flights from A", and "flights to B"."""
    if not source:
        said = {stem(word) for word in question.words[max(claim.start - 1, 0) : claim.end + 1]} - {
            "to",
            "from",
        }
        return (
            False
            if said & set(map(stem, _LEAVING))
            else True
            if said & set(map(stem, _ARRIVING))
            else None
        )
    lead = places(source)[0] - 1
    while question.word(lead) in ("the", "both", "either"):
        lead -= 1
    word = question.word(lead)
    if word in _LEAVING or (word, question.word(lead - 1)) == ("of", "out"):
        return True
    is_arrival = word in _ARRIVING and question.word(lead - 1) not in _NOT_PLACES
    return False if is_arrival and not claim.is_converse else None


def _bears(question: Question, claim: Claim, source: int) -> bool | None:
    """Whether the source does what the word says, or is what it says."""
    word = question.word
    last = claim.end - 1
    while last > claim.start and question.grammar >> last & 1:
        last -= 1
    lead = claim.start - 1
    while lead > 0 and question.light >> lead & 1 and word(lead) != "many":
        lead -= 1
    is_inflected = word(last).endswith(("ed", "ing")) or word(last) in WORDS["participles"]
    is_noun = not is_inflected and (
        word(last + 1) == "of"
        or word(lead) in (LISTS["determiners"] | _HAVING) - {"what", "which"}
        or (word(lead) in ("what", "which") and word(last + 1) in WORDS["question_auxiliaries"])
    )
    if not source:  # as in "has the most children", against "list the children"
        is_had = any(w in _HAVING for w in question.words[: claim.start])
        return is_had if is_noun else word(last + 1) == "by"
    own = places(source)
    is_before = own[0] < claim.start
    if is_inflected and (
        word(last + 1) == "by"
        or "by" in question.words[: own[0]][-2:]
        or question.words[-1] == "by"
    ):
        return not is_before
    if (
        is_inflected
        and LISTS["copulas"].intersection(question.words[: claim.start])
        and not word(last).endswith("ing")
    ):
        return None  # "was released" and "was located" do not agree on who does what
    if not is_noun:
        # In "who are the Jaws actors" and "Ann's children", the word is a noun after all.
        if (
            is_before
            and own[-1] == claim.start - 1
            and not is_inflected
            and question.word(claim.end) == ""
            and not {"do", "does", "did"} & {*question.words[: own[0]]}
        ):
            return None
        return is_before
    if is_before:  # "Ann is the mother of", against "Ann's mother" and "does Ann have children"
        between = question.words[own[-1] + 1 : claim.start]
        is_stranded = word(last + 1) == "of" and question.words[last + 2 :][:1] in ([], ["what"])
        return is_stranded or (between[:1] not in ([], ["s"]) and not _HAVING & {*between})
    between = question.words[claim.end : own[0]]
    return word(lead) == "whose" or between[:1] == ["as"]
