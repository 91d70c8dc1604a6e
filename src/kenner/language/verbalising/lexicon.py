"""What an English word can be, by LemmInflect's dictionary, and the forms of nouns and verbs."""

import re
from functools import lru_cache

from kenner.language.english import WORDS

NOUN, PLURAL, ADJECTIVE, ADVERB = "noun", "plural", "adjective", "adverb"
BASE, PRESENT, PAST, PARTICIPLE, GERUND = "base", "present", "past", "participle", "gerund"
PREPOSITION, FUNCTION, NAME = "preposition", "function word", "name"
PREPOSITIONS = WORDS["prepositions"]

_PREPOSITIONS = PREPOSITIONS | WORDS["more_prepositions"]
_PREFIX = re.compile(r"(\w+-|up|down|co|re|sub|super|un|pre|non|over|inter|de|dis)(?=\w{4})")
_ACRONYM = re.compile(r"[A-Z]{2,5}")
_PLURALS = {"child": "children", "person": "people", "man": "men", "woman": "women"}
_SINGULAR_VERBS = {"be": "is", "have": "has", "do": "does", "go": "goes"}
_PLURAL_VERBS = {"is": "are", "was": "were"}


@lru_cache(maxsize=16384)
def classes_of(word: str) -> frozenset[str]:
    """Empty for what is not English."""
    if word in _PREPOSITIONS:
        return frozenset([PREPOSITION])
    if word in WORDS["function_words_of_names"] | WORDS["auxiliaries"]:
        return frozenset([FUNCTION])
    if word != word.lower():
        is_acronym = _ACRONYM.fullmatch(word)
        return frozenset([NAME, NOUN] if is_acronym else [NAME] if word.istitle() else [])
    if len(word) < 2:
        return frozenset()
    if word in WORDS["more_nouns"] or stem(word) in WORDS["more_nouns"]:
        return frozenset([NOUN if word in WORDS["more_nouns"] else PLURAL])
    if not (lemmas := _lemmas(word)) and (prefix := _PREFIX.match(word)):
        return classes_of(word[prefix.end() :]) - {PREPOSITION, FUNCTION}
    if not lemmas and (doer := re.fullmatch(r"(\w{5,})[eo]r(s?)", word)):
        is_derived = any(BASE in classes_of(doer[1] + ending) for ending in ("", "e"))
        return frozenset([PLURAL if doer[2] else NOUN] * is_derived)
    found = {own for tag, own in (("ADJ", ADJECTIVE), ("ADV", ADVERB)) if tag in lemmas}
    if nouns := lemmas.get("NOUN"):
        found.add(NOUN if nouns[0] == word and word not in _PLURALS.values() else PLURAL)
    for verb in lemmas.get("VERB", ()):
        found |= _verb_forms(word, verb)
    return frozenset(found)


def _lemmas(word: str) -> dict[str, tuple[str, ...]]:
    from lemminflect import getAllLemmas  # type: ignore[import-untyped]

    return dict(getAllLemmas(word))


def _verb_forms(word: str, verb: str) -> set[str]:
    if word == verb:
        return {BASE, PARTICIPLE} if word in WORDS["participles"] else {BASE}
    if word.endswith(("s", "ing")):
        return {PRESENT if word.endswith("s") else GERUND}
    if word.endswith(("en", "wn", "rn", "ne", "ung", "unk")):
        return {PARTICIPLE}
    return {PAST, PARTICIPLE} if word.endswith(("d", "t", "made")) else {PAST}


def singular_verb(base: str) -> str:
    return _SINGULAR_VERBS.get(base) or _with_s(base)


def plural_verb(verb: str) -> str:
    """For several heads: "is a member of" gives "are members of"."""
    if found := re.fullmatch(r"((?:is|was)(?: not)?) an? (.+) (of|at|in|for|to|with|on)", verb):
        verb = f"{found[1]} {plural_noun(found[2])} {found[3]}"
    words = verb.split()
    at = next((n for n, word in enumerate(words) if not word.endswith("ly")), 0)
    for place in (at, *(n + 1 for n, word in enumerate(words[:-1]) if word == "or")):
        word = words[place]
        if word in _PLURAL_VERBS or word in _SINGULAR_VERBS.values() or PRESENT in classes_of(word):
            words[place] = _PLURAL_VERBS.get(word) or _lemmas(word).get("VERB", [stem(word)])[0]
    return " ".join(words)


def plural_noun(noun: str) -> str:
    if is_plural(noun):
        return noun
    front, head, back = _around_head(noun)
    plural = f"{head[:-2]}es" if head.endswith("sis") else _PLURALS.get(head)
    is_invariable = head in WORDS["invariable_nouns"] or not head[-1:].isalpha()
    return front + (head if is_invariable else plural or _with_s(head)) + back


def is_plural(noun: str) -> bool:
    return PLURAL in classes_of(_around_head(noun)[1])


def stem(word: str) -> str:
    """Without the s of a verb or of a plural."""
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith(("sses", "ches", "shes", "xes")):
        return word[:-2]
    return word if word.endswith("ss") else word.removesuffix("s")


def with_article(noun: str) -> str:
    is_spelt_out = re.match(r"[A-Z]{2,4}\b", noun)
    vowel = (
        "[AEFHILMNORSX]" if is_spelt_out else "(?i)(?!uni|eu|us[aeu]|uti|one)[aeiou]|hour|hono|heir"
    )
    return f"{'an' if re.match(vowel, noun) else 'a'} {noun}"


def _around_head(noun: str) -> tuple[str, str, str]:
    phrase = re.split(r" (?:of|in|for|at)\b", noun, maxsplit=1)[0]
    front, space, head = phrase.rpartition(" ")
    return front + space, head, noun[len(phrase) :]


def _with_s(word: str) -> str:
    if re.search(r"[^aeiou]y$", word):
        return word[:-1] + "ies"
    return word + ("es" if word.endswith(("s", "x", "z", "ch", "sh")) else "s")
