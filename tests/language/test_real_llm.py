"""Against a real server. Its model is too small to be right, and must do no harm."""

from dataclasses import dataclass

from language_models import real_llm  # noqa: F401

import kenner
from kenner.language.documents import Document
from kenner.language.statements.proposing import proposals

# ruff: noqa: F811 (the fixtures)


@dataclass
class City:
    name: str


def test_a_real_model_gives_a_reply_of_the_shape(real_llm):
    examples = [({"text": "I live in Rome."}, City("Rome"))]
    llm, material = kenner.LanguageModel(real_llm), {"text": "I live in Oslo."}
    assert llm.reply("Name the city.", material, City, examples=examples) == City("Oslo")


def test_its_description_holds_the_facts(real_llm):
    found = kenner.describe_facts([("Jaws", "directed_by", "Spielberg")], llm=real_llm)
    assert found.text in ("Jaws was directed by Spielberg.", "Spielberg directed Jaws.")


def test_its_facts_quote_the_text(real_llm, monkeypatch):
    monkeypatch.setattr("kenner.language.statements.proposing._TOKENS", 70)
    text, relations = "Nokia is based in Espoo.", {"based in": "based_in"}
    found = proposals(kenner.LanguageModel(real_llm), [Document(text)], relations, free=False)
    assert [(own.fact.head, own.fact.relation, own.fact.tail) for own in found] in (
        [],
        [("Nokia", "based_in", "Espoo")],
    )
