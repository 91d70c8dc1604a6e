"""The few shapes of a relation's name that surely make an English sentence.

Whatever has none of them is left as it is, since a guess would often say something else.
"""

from dataclasses import dataclass, replace

from kenner.language.english import IDIOMS, WORDS
from kenner.language.verbalising.lexicon import (
    ADJECTIVE,
    ADVERB,
    BASE,
    GERUND,
    NAME,
    NOUN,
    PARTICIPLE,
    PAST,
    PLURAL,
    PREPOSITION,
    PRESENT,
    classes_of,
    is_plural,
    singular_verb,
    stem,
    with_article,
)

Words = list[str]

_VERBS = WORDS["bare_verbs"] | WORDS["verbs_or_nouns"]
_ARTICLES = ("a", "an", "the")
_ROLE_ENDINGS = ("er", "or", "ent", "ant", "ist", "ee", "ian")
_ROLE_LINKS = ("at", "in", "for", "to")
_BE = {"is": "is", "are": "is", "was": "was", "were": "was"}
_MODALS = ("can", "may", "must", "will", "does", "did", "should")
_PARTICLES = ("up", "out", "off", "down", "back")


@dataclass(frozen=True)
class Phrase:
    """A verb stands between head and tail. A noun reads "the NOUN of HEAD is TAIL"."""

    words: str
    is_verb: bool
    unit: str = ""  # follows the tail
    tail_kind: str = ""  # a noun that goes before the tail, as in "treats the disease B"
    plain: str = ""  # the name to show as it is, if `words` is only a guess


def read_name(words: Words) -> Phrase | None:
    if (text := " ".join(words)) in IDIOMS:
        return Phrase(IDIOMS[text], True)
    if not words or not all(map(classes_of, words)):
        return None
    first, *rest = words
    if rest and first in ("has", "have", "had"):
        return _with_have(first, rest)
    if rest and first in ("is", "was", "are", "were", "not"):
        return _with_be(first, rest)
    if rest and first in _MODALS:
        after = rest[rest[0] == "not" :]
        is_whole = after[1:] and after[0] == "be" and _complement(after[1:])
        return _verb(words) if is_whole or (after and _is_open(after, BASE)) else None
    if not rest and first in WORDS["places"]:
        return _verb(["is", first])
    if first == "in" and _is_noun(rest):
        return Phrase(" ".join(rest), False)
    return _active(words) or _stative(words) or _noun(words)


def starts_with_order(words: Words) -> bool:
    """As "provide aid" does."""
    return bool(words) and _is_sure_verb(words[0], BASE)


def _with_have(have: str, rest: Words) -> Phrase | None:
    have = "had" if have == "had" else "has"
    if rest[0] == "been":
        return _verb([have, *rest]) if rest[1:] and _complement(rest[1:]) else None
    if _is(rest[-1], PREPOSITION) and _is_noun(own := rest[rest[0] in _ARTICLES : -1]):
        is_bare = is_plural(noun := " ".join(own)) or own[-1] in WORDS["invariable_nouns"]
        return _verb([have, noun if is_bare else with_article(noun), rest[-1]])
    if _is_noun(own := rest[rest[0] in _ARTICLES :]) and not _is(own[-1], PARTICIPLE):
        text = " ".join(own)
        return Phrase(IDIOMS[text], True) if text in IDIOMS else Phrase(text, False)
    return _verb([have, *rest]) if _is_open(rest, PARTICIPLE) else None


def _with_be(be: str, rest: Words) -> Phrase | None:
    if rest[0] == "not" or be == "not":
        inner = _complement(rest[be != "not" :])
        return inner and replace(inner, words=f"{_BE.get(be, 'is')} not {inner.words}")
    if rest[0] in _ARTICLES and _is(rest[-1], PREPOSITION) and _is_noun(rest[1:-1]):
        return _verb([_BE[be], *rest])
    inner = _complement(rest)
    return inner and replace(inner, words=f"{_BE[be]} {inner.words}")


def _active(words: Words) -> Phrase | None:
    """Such as "owns", "works at", "directly follows", "acted in" and "treats disease"."""
    adverbs = words[:1] if words[1:] and words[0].endswith("ly") and _is(words[0], ADVERB) else []
    verb, *rest = words[len(adverbs) :]
    if rest[:1] == ["or"] and (one := _active([verb])) and rest[1:] and (two := _active(rest[1:])):
        return replace(two, words=" ".join([*adverbs, one.words, "or", two.words]))
    is_linked = bool(rest) and _is(rest[0], PREPOSITION) and rest[0] != "of"
    if _is(verb, PAST) and not _is(verb, BASE):
        is_active = verb in WORDS["past_tenses"] or not _is(verb, PARTICIPLE)
        if not (is_active or (verb in WORDS["deeds"] and not rest)) or "by" in rest:
            return None
    elif _is_sure_verb(verb, BASE) or (verb in _VERBS and (is_linked or _has_object(rest))):
        if rest and not _is(rest[-1], PREPOSITION):
            return None  # "provide aid" has its object already
        verb = singular_verb(verb)
    elif not _is_sure_verb(verb, PRESENT) and not (_is(verb, PRESENT) and is_linked):
        return None
    if not rest and (verb in WORDS["intransitive"] or stem(verb) in WORDS["intransitive"]):
        return None
    own = [*adverbs, verb]
    if _is_open([verb, *rest], *classes_of(verb)) or _has_object(rest):
        return _verb([*own, *rest])
    link = rest[:1] if _is(rest[0], PREPOSITION) else []
    is_light = not link and (stem(verb) in WORDS["light_verbs"] or _is(verb, NOUN, ADJECTIVE))
    return None if is_light else _before_kind([*own, *link], rest[len(link) :])


def _stative(words: Words) -> Phrase | None:
    """What lacks its "is" or "was"."""
    if not (found := _complement(words)):
        return None
    is_event = words[0] in WORDS["events"] or (words[0] in WORDS["deeds"] and "by" in words)
    return replace(found, words=f"{'was' if is_event else 'is'} {found.words}")


def _complement(words: Words) -> Phrase | None:
    """What can follow "is": "located in", "similar to", "a member of", "larger than"."""
    at = next((n for n, word in enumerate(words) if _is(word, PREPOSITION)), None)
    if at is None:
        return None
    front, link, kind = words[:at], words[at], words[at + 1 :]
    if not front:
        return _verb(words) if len(words) == 1 and link in WORDS["places"] else None
    *adverbs, word = front
    is_quality = word in WORDS["adjectives"] or (_is(word, ADJECTIVE) and not _is(word, NOUN))
    is_verbal = _is(word, PARTICIPLE) or (_is(word, GERUND) and link != "of")
    is_qualified = all(_is(own, ADVERB) or own in ("more", "less") for own in adverbs)
    if (is_quality or is_verbal or link == "than") and is_qualified:
        if not kind or (len(kind) == 1 and _is(kind[0], PREPOSITION)):
            return _verb(words)
        is_noun = _is(word, NOUN) and word not in WORDS["participles"] | WORDS["adjectives"]
        return None if is_noun else _before_kind([*front, link], kind)
    noun = " ".join(front)
    if not _is_noun(front) or word in WORDS["invariable_nouns"]:
        return None
    if kind:
        is_member = noun in ("member", "instance") and link == "of"
        return _before_kind([with_article(noun), link], kind) if is_member else None
    if link == "of":
        return _verb([f"one of the {noun}" if is_plural(noun) else with_article(noun), link])
    is_role = word.endswith(_ROLE_ENDINGS) and not word.endswith("ment") and len(word) > 5
    return _verb([with_article(noun), link]) if is_role and link in _ROLE_LINKS else None


def _noun(words: Words) -> Phrase | None:
    """Such as "population", "home town" and "country of origin"."""
    at = words.index("of") if "of" in words else len(words)
    if not _is_noun(words[:at]) or (at < len(words) and not _is_noun(words[at + 1 :])):
        return None
    first = words[0]
    if len(words) == 1:
        may_be_verb = first in _VERBS or _is(first, PRESENT, PAST, GERUND)
        if may_be_verb and first not in WORDS["not_verbs"]:
            return None
    elif _is_sure_verb(first, BASE) or (_is(first, BASE) and _is_only(words[1], ADJECTIVE)):
        return None
    is_named_person = words[1:] == ["name"] and first in ("leader", "owner", "author")
    return Phrase(first if is_named_person else " ".join(words), False)


def _is_noun(words: Words) -> bool:
    """One noun after any modifiers. A verb among them would make it a clause."""
    if not words or not _is(words[-1], NOUN, PLURAL):
        return False
    *modifiers, head = words
    is_clause = bool(modifiers) and (
        (_is(head, PARTICIPLE, PAST) and not _is(head, BASE)) or _is_sure_verb(head, PRESENT)
    )
    return not is_clause and all(
        _is(word, NOUN, ADJECTIVE, NAME)
        or word in WORDS["not_verbs"]
        or (place == 0 and _is(word, PARTICIPLE, GERUND))
        for place, word in enumerate(modifiers)
    )


def _before_kind(verb: Words, kind: Words) -> Phrase | None:
    kind = kind[bool(kind) and kind[0] in _ARTICLES :]
    if not _is_noun(kind) or _is(kind[-1], PLURAL) or kind[-1] in WORDS["not_kinds"]:
        return None
    return Phrase(" ".join(verb), True, tail_kind=" ".join(kind))


def _is_open(words: Words, *forms: str) -> bool:
    """Whether it is a verb that waits for its object: "owns", "signs up for"."""
    verb, *rest = words
    rest = rest[bool(rest) and rest[0] in _PARTICLES :]
    return _is(verb, *forms) and len(rest) < 3 and all(_is(word, PREPOSITION) for word in rest)


def _has_object(rest: Words) -> bool:
    """As "a border with" after "shares"."""
    if len(rest) < 2 or not _is(rest[-1], PREPOSITION):
        return False
    return rest[0] in _ARTICLES and _is_noun(rest[1:-1])


def _is_sure_verb(word: str, form: str) -> bool:
    if not _is(word, form) or word in WORDS["not_verbs"]:
        return False
    listed = word in WORDS["bare_verbs"] if form == BASE else stem(word) in _VERBS
    return listed or not _is(word, NOUN, PLURAL, ADJECTIVE)


def _is(word: str, *classes: str) -> bool:
    return not classes_of(word).isdisjoint(classes)


def _is_only(word: str, own: str) -> bool:
    return classes_of(word) == {own}


def _verb(words: Words) -> Phrase:
    return Phrase(" ".join(words), True)
