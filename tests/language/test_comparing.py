"""Questions that compare two things, with a reader that makes no mistake of its own."""

import json
import re

import pytest

import kenner
from kenner.encoders.reader import Reading
from kenner.language import answering
from kenner.language.answering.comparing import compared

PASSAGES = {
    "First Light (1961 film)": "First Light is by Pál Varga. released: 1961; from: Hungary.",
    "Day and Night": "Day and Night is by Ann Lund. released: 1970; from: Denmark.",
    "Pál Varga": "born: 1930; die: 1999; from: Hungary; nationality: Hungarian.",
    "Ann Lund": "born: 1925; die: 2004; from: Denmark; nationality: Danish.",
    "Eva Kis": "born: 1930; from: Hungary; nationality: Hungary.",
    "Ole Bak": "from: Jutland; which is in Denmark.",
}


class Literal:
    def prompt(self, question, texts, budget):
        return (question, texts[0]), 1

    def read(self, prompt):
        question, text = prompt
        key = re.search(r"director|nationality|\w+(?=\?)", question)[0]
        found = re.search(r"by ([\w ]+)" if key == "director" else rf"{key}: (\w+)", text)
        return Reading(found[1], 0.9, 0.0) if found else Reading("1900", 0.9, 0.0)


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("folder")
    lines = (json.dumps({"title": title, "text": text}) for title, text in PASSAGES.items())
    (folder / "pages.jsonl").write_text("\n".join(lines))
    return kenner.index(folder)


@pytest.fixture
def pipeline(index, monkeypatch):
    monkeypatch.setattr("kenner.language.answering.tuning.shared_reader", lambda _: Literal())
    return answering.pipeline_for(index, "default", None)


FILMS = "First Light (1961 film) or Day and Night"


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Who was born first, Pál Varga or Ann Lund?", "Ann Lund"),
        ("Who is younger, Pál Varga or Ann Lund?", "Pál Varga"),
        ("Did Pál Varga or Ann Lund die later?", "Ann Lund"),
        (f"Which film came out more recently, {FILMS}?", "Day and Night"),
        (f"Which film has the director who died earlier, {FILMS}?", "First Light (1961 film)"),
        ("Do Eva Kis and Pál Varga have the same nationality?", "yes"),
        ("Are the directors of First Light and Day and Night from the same country?", "no"),
    ],
)
def test_each_thing_is_read_alone_and_the_two_are_compared(pipeline, question, answer):
    found = pipeline.run(question).answer
    assert found.answer == answer and 0.5 < found.confidence < 1
    assert len(found.evidence) == (4 if "director" in question else 2)


@pytest.mark.parametrize(
    "question",
    [
        "Who was born first, Pál Varga or Eva Kis?",  # in one year
        "Who died first, Eva Kis or Ann Lund?",  # the passage does not say
        "Who won a prize first, Pál Varga or Ann Lund?",
        "Who was not born first, Pál Varga or Ann Lund?",
        "Whose son was born first, Pál Varga or Ann Lund?",
        "Who was born first, Eva Kis, Pál Varga or Ann Lund?",
        "Who died younger, Pál Varga or Ann Lund?",
        "Were Pál Varga and Ann Lund born in the same country?",
        "Are Ole Bak and Ann Lund from the same country?",  # the reader gave a province
    ],
)
def test_what_is_not_wholly_understood_or_found_is_not_compared(pipeline, question):
    assert compared(pipeline.query(question)) is None
