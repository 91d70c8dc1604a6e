"""A multilingual encoder serves `ask` and `link` on a graph whose names are English."""

from pathlib import Path

import pytest

import kenner
from kenner import demo

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
COUNTRIES = Path(demo.__file__).with_name("countries")


@pytest.fixture(scope="module")
def model():
    given = {"entities": COUNTRIES / "entities.tsv", "minutes": 0.02}
    return kenner.fit(COUNTRIES / "facts.tsv", **given)


@pytest.mark.parametrize(
    ("question", "reading"),
    [
        ("Quels pays parlent portugais ?", "the countries that speak Portuguese"),
        ("Welche Länder grenzen an Frankreich?", "the countries that border France"),
        ("¿Qué idiomas se hablan en Suiza?", "the languages that Switzerland speaks"),
        ("Quel est le plat national de l'Italie ?", None),
        ("Wer regiert Polen?", None),
    ],
)
def test_a_question_is_read_or_refused(model, question, reading):
    assert model.ask(question, encoder=MULTILINGUAL).reading == reading


def test_a_foreign_name_is_linked(model):
    text = "Deutschland grenzt an die Schweiz."
    found = model.link(text, spans=[(0, 11), (26, 33)], encoder=MULTILINGUAL)
    assert found["entity"].to_list() == ["Germany", "Switzerland"]
