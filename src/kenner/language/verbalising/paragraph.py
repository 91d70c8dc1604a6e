"""From statements to a paragraph. Names are copied, and only function words are added.

There are no pronouns: a graph does not say who is a person.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kenner.graph.wording import listing
from kenner.language.verbalising.grammar import Phrase
from kenner.language.verbalising.lexicon import is_plural, plural_noun, plural_verb, with_article

_CLAUSES, _NAMES = 3, 5  # that a sentence takes before a new one begins


@dataclass(frozen=True)
class Statement:
    """One relation between a subject and others, all as they are to be written."""

    subject: str
    phrase: Phrase
    others: Sequence[str]
    backwards: bool = False  # the others are the heads
    partial: bool = False  # there are more of them


def paragraph(statements: Sequence[Statement]) -> str:
    """Subjects come in the order in which they are first given."""
    by_subject: dict[str, list[Statement]] = {}
    for statement in statements:
        by_subject.setdefault(statement.subject, []).append(statement)
    sentences: list[str] = []
    ending = None  # the name with which the last sentence ends, if a clause can hang on it
    for subject, own in by_subject.items():
        for group in _groups(own):
            if ending == subject and len(group) == 1 and _kind(group[0]) == "noun":
                sentences[-1] += f", whose {_noun_clause(group[0])}"
                ending = None
                continue
            sentences.append(_sentence(group))
            last = group[-1]
            is_open = len(last.others) == 1 and not (last.partial or last.backwards)
            ending = (
                last.others[0] if is_open and not (last.phrase.unit or last.phrase.plain) else None
            )
    return " ".join(text if text.endswith(".") else f"{text}." for text in sentences)


def _kind(statement: Statement) -> str:
    if statement.phrase.plain:
        return "plain object" if statement.backwards else "plain"
    if statement.backwards:
        return "object" if statement.phrase.is_verb else "role"
    return "verb" if statement.phrase.is_verb else "noun"


def _groups(statements: list[Statement]) -> Iterator[list[Statement]]:
    """The statements of each sentence. The kind of the first one leads."""
    kinds = sorted(dict.fromkeys(["verb", *map(_kind, statements)]), key=lambda k: "plain" in k)
    for kind in kinds:
        group: list[Statement] = []
        for statement in (s for s in statements if _kind(s) == kind):
            names = sum(len(s.others) for s in [*group, statement])
            is_full = len(group) == _CLAUSES or names > _NAMES or kind == "object"
            is_apart = kind == "plain object" or (kind != "plain" and is_full)
            if group and (is_apart or (group[-1].partial and kind != "plain")):
                yield group
                group = []
            group.append(statement)
        if group:
            yield group


def _sentence(group: list[Statement]) -> str:
    first, kind = group[0], _kind(group[0])
    if kind == "plain":
        pairs = (f"{statement.phrase.plain}: {_others(statement)}" for statement in group)
        return f"For {first.subject}, {'; '.join(pairs)}"
    if kind == "plain object":
        return f"For {_others(first)}, {first.phrase.plain}: {first.subject}"
    if kind == "object":
        is_one = len(first.others) == 1 and not first.partial
        verb = first.phrase.words if is_one else plural_verb(first.phrase.words)
        return f"{_others(first)} {_predicate(verb, [first.subject], first.phrase)}"
    if kind == "noun":
        clauses = [_noun_clause(first, f" of {first.subject}"), *map(_noun_clause, group[1:])]
        return "T" + _joined([f"the {clause}" for clause in clauses], group)[1:]
    clauses = [
        _predicate(s.phrase.words, s.others, s.phrase)
        if kind == "verb"
        else f"is {_role(s.phrase.words)} of {listing(s.others)}"
        for s in group
    ]
    return f"{first.subject} {_joined(clauses, group)}" + ", among others" * group[-1].partial


def _others(statement: Statement) -> str:
    return listing([*statement.others, *["others"] * statement.partial])


def _predicate(verb: str, names: Sequence[str], phrase: Phrase) -> str:
    if verb in ("is a", "are a", "is not a", "are not a"):
        return f"{verb.removesuffix(' a')} {listing([with_article(name) for name in names])}"
    if re.search(r"(ed|born|built) on$", verb) and re.fullmatch(r"(1\d|20)\d\d(-\d\d)?", names[0]):
        verb = verb.removesuffix("on") + "in"
    if kind := phrase.tail_kind:
        verb += f" the {plural_noun(kind) if len(names) > 1 else kind}"
    return f"{verb} {listing(names)} {phrase.unit}".rstrip()


def _noun_clause(statement: Statement, owner: str = "") -> str:
    noun, verb = statement.phrase.words, "is"
    if len(statement.others) > 1 or statement.partial:
        noun, verb = plural_noun(noun), "include" if statement.partial else "are"
    elif is_plural(noun):
        verb = "include"
    return f"{noun}{owner} {_predicate(verb, statement.others, statement.phrase)}"


def _role(noun: str) -> str:
    return f"one of the {noun}" if is_plural(noun) else with_article(noun)


def _joined(clauses: list[str], group: list[Statement]) -> str:
    """A comma keeps the "and" between clauses apart from that of a list."""
    if len(clauses) > 1 and any(len(statement.others) > 1 for statement in group):
        return f"{', '.join(clauses[:-1])}, and {clauses[-1]}"
    return listing(clauses)
