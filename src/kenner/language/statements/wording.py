"""How a relation is put into words: as statements to check, and as words that hint at it."""

import re
from typing import NamedTuple

from kenner.language.english import WORDS
from kenner.language.verbalising.lexicon import NOUN, PLURAL, PREPOSITIONS, classes_of, with_article
from kenner.language.verbalising.phrases import phrase_of, plain_name

_END = re.compile(r"\{(head|tail)\}")
_WORD = re.compile(r"\b[^\W\d_]{2,}\b")
_EMPTY = WORDS["unlikely_names"] | PREPOSITIONS | {"rel", "relation"}
_CODE = 3  # letters; a name with no longer word, and no English either, says nothing


class Wording(NamedTuple):
    """Its sentences have {head} and {tail} in place of the two names."""

    sentences: tuple[str, ...]  # the best first; none if nothing says what the relation means
    reverse: str | None  # a noun the other way round: PILOT may lead to the ship, or from it
    hints: tuple[str, ...]
    terms: tuple[str, ...]  # the words of its name

    @classmethod
    def of(
        cls,
        name: str,
        usual: str | None = None,
        tail_type: str | None = None,
        *,
        is_symmetric: bool = False,
    ) -> "Wording":
        """`usual` is a sentence that examples have shown. `tail_type` is one that only this
        relation leads to, so that it names the relation too: a symptom, or a currency."""
        phrase, terms = phrase_of(name), content_words(plain_name(name))
        if phrase.plain and max(map(len, terms), default=0) <= _CODE:
            terms = []
        is_guessed_noun = phrase.plain and terms and classes_of(terms[0]) & {NOUN, PLURAL}
        is_verb = phrase.is_verb and (
            not is_guessed_noun or phrase.words.split()[-1] in PREPOSITIONS
        )
        sentences, reverse = [], None
        hints = [plain_name(name), " ".join(content_words(phrase.words))] if terms else []
        if is_verb and (terms or phrase.words == "is a"):  # not so OF, P19 or CbG
            sentences.append(f"{{head}} {phrase.words} {{tail}} {phrase.unit}".strip() + ".")
        elif terms:
            sentences.append(_possessed(phrase.words))
            sentences += [f"{{head}} has {with_article(phrase.words)} with {{tail}}."] * bool(
                is_symmetric
            )
            reverse = filled(sentences[0], "{tail}", "{head}")
        if usual:
            sentences.append(usual)
            hints.append(" ".join(said := content_words(_END.sub("", usual))))
            terms = terms or said
        if tail_type and not is_symmetric:
            hints.append(kind := plain_name(tail_type).lower())
            sentences += [_possessed(kind)] if is_verb or not terms else []
        return cls(
            tuple(dict.fromkeys(sentences)),
            reverse,
            tuple(dict.fromkeys(filter(None, hints))),
            tuple(terms),
        )

    @classmethod
    def literal(cls, words: str) -> "Wording":
        return cls((f"{{head}} {words} {{tail}}.",), None, (), ())


def filled(sentence: str, head: str, tail: str) -> str:
    return _END.sub(lambda end: head if end[1] == "head" else tail, sentence)


def content_words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text.lower()) if word not in _EMPTY]


def _possessed(noun: str) -> str:
    return f"{{tail}} is the {noun} of {{head}}."
