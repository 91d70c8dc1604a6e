"""A paragraph from the user's language model, of which only what the facts say is kept."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from kenner.language.llm import LanguageModel
from kenner.language.verbalising.paragraph import Statement, paragraph
from kenner.language.writing.verifying import Fact, stated_facts
from kenner.support.progress import notify

_INSTRUCTION = (
    "Rewrite the draft as fluent English sentences that state exactly the given facts, each "
    "[subject, relation, object]. Begin each sentence with a name, not a pronoun. Copy the names, "
    "keep the words of the relations, and add nothing."
)
_AT_ONCE = 40  # facts
_TOKENS_A_FACT = 25


@dataclass
class Paragraph:
    sentences: list[str]


_EXAMPLE = (
    {
        "facts": [["Emma", "was written by", "Jane Austen"], ["Emma", "genre", "comedy"]],
        "draft": "Emma was written by Jane Austen. The genre of Emma is comedy.",
    },
    Paragraph(["Emma was written by Jane Austen, and its genre is comedy."]),
)


def proposed(llm: LanguageModel, statements: Sequence[Statement]) -> tuple[str, list[str]]:
    """The text, and the model's sentences that were dropped. The rules say what it left unsaid."""
    kept, dropped, said = [], [], set[Fact]()
    for batch in _batches(statements):
        facts = [_fact(own, other) for own in batch for other in own.others]
        rows = [[head, phrase.plain or phrase.words, tail] for head, phrase, tail in facts]
        material = {"facts": rows, "draft": paragraph(batch)}
        limit = _TOKENS_A_FACT * (len(facts) + 1)
        reply = llm.reply(_INSTRUCTION, material, Paragraph, examples=[_EXAMPLE], max_tokens=limit)
        if reply is None:
            notify("The language model's reply was malformed, so the rules wrote the text.")
            continue
        sentences = [" ".join(own.split()) for own in reply.sentences if own.strip()]
        for sentence, stated in zip(sentences, stated_facts(sentences, facts), strict=True):
            if not stated:
                dropped.append(sentence)
            elif not stated <= said:
                kept.append(sentence if sentence.endswith(".") else f"{sentence}.")
                said |= stated
    if dropped:
        notify(f"Sentences of the language model that the facts do not bear out: {len(dropped):,}.")
    unsaid = [
        replace(own, others=others)
        for own in statements
        if (others := [other for other in own.others if _fact(own, other) not in said])
    ]
    return " ".join([*kept, paragraph(unsaid)]).strip(), dropped


def _fact(statement: Statement, other: str) -> Fact:
    head, tail = (other, statement.subject) if statement.backwards else (statement.subject, other)
    return Fact(head, statement.phrase, tail)


def _batches(statements: Sequence[Statement]) -> list[list[Statement]]:
    batches: list[list[Statement]] = []
    for statement in statements:
        if not batches or sum(len(own.others) for own in [*batches[-1], statement]) > _AT_ONCE:
            batches.append([])
        batches[-1].append(statement)
    return batches
