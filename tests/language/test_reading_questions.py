"""Each form of question, on a graph that is small enough to answer by eye."""

import random

import polars as pl
import pytest

import kenner
from kenner.encoders.text import Encoder
from kenner.language.asking import ask, ask_many
from kenner.query.executors import stored_solutions
from kenner.query.plan import plan
from kenner.query.sparql import parse
from kenner.support.progress import Deadline

STAFF = {  # manager, city, languages, salary, hired
    "Ada Moreno": (None, "Lisbon", "Portuguese English", 120_000, "2011-03-01"),
    "Ben Okafor": ("Ada Moreno", "Lisbon", "English", 80_000, "2015-07-15"),
    "Cleo Moreno": ("Ada Moreno", "Oslo", "Norwegian English", 85_000, "2019-01-10"),
    "Dev Lindqvist": ("Ben Okafor", "Oslo", "Norwegian", 60_000, "2020-12-31"),
    "Eva Novak": ("Ben Okafor", "Vienna", "German English Portuguese", 65_000, "2021-01-01"),
}
CITIES = {"Lisbon": "Portugal", "Oslo": "Norway", "Vienna": "Austria"}
ODD = "x> } UNION { ?a ?b"


class Unsure:
    """A model that predicts nothing, as one with too little data."""

    def __init__(self, graph):
        self.graph = graph

    def query(self, *_, **__):
        return pl.DataFrame()


@pytest.fixture(scope="module")
def office():
    facts = [(city, "LOCATED_IN", country) for city, country in CITIES.items()]
    facts += [("Ben Okafor", "MARRIED_TO", "Eva Novak"), (ODD, "OWNS", "Hut")]
    rows = [
        (name, kind, None, None)
        for kind, names in (("City", CITIES), ("Country", CITIES.values()))
        for name in names
    ]
    for name, (manager, city, languages, salary, hired) in STAFF.items():
        facts += [(name, "LIVES_IN", city), *((name, "SPEAKS", own) for own in languages.split())]
        facts += [(name, "REPORTS_TO", manager)] * bool(manager)
        rows.append((name, "Employee", salary, hired))
    entities = pl.DataFrame(rows, ["id", "types", "salary", "hire_date"], orient="row")
    return Unsure(kenner.read(facts, entities=entities))


def said(reply):
    """The first word of each answer."""
    if reply.kind in ("count", "yes or no") or reply.answer is None:
        return reply.answer
    return " ".join(sorted(row["label"].split()[0] for row in reply.answers))


ANSWERS = {
    "Who reports to Ben Okafor?": "Dev Eva",
    "Who does Ben Okafor report to?": "Ada",
    "who is ben okafor's boss": "Ada",
    "Who does Okafor manage?": "Dev Eva",
    "Who is Eva Novak's husband?": "Ben",  # stored the other way round
    "Which country does Dev's manager live in?": "Portugal",
    "Who lives in the same city as Dev?": "Cleo",
    "wich langauges does Eva Novack speak": "English German Portuguese",
    "How many employees speak English?": "4",
    "how many cities are there": "3",
    "Does Ada speak Portuguese?": "yes",
    "Is Ada's salary higher than Ben's?": "yes",
    "Does Dev earn more than Eva?": "no",
    "Who doesn't speak English?": "Dev",
    "who does not speak english": "Dev",
    "Who speaks English but not Portuguese?": "Ben Cleo",
    "Who lives in Oslo or Vienna?": "Cleo Dev Eva",
    "Who speaks both English and Norwegian?": "Cleo",
    "Who lives in Vienna or speaks Norwegian?": "Cleo Dev Eva",
    "How much does Cleo earn?": "85000",
    "Who earns more than 80k?": "Ada Cleo",
    "Who earns at least 80,000?": "Ada Ben Cleo",
    "Who was hired after 2020?": "Eva",
    "Who was hired in 2020?": "Dev",
    "Who has the highest salary in Oslo?": "Cleo",
    "Who has the second highest salary?": "Cleo",
    "Who speaks the most languages?": "Eva",
    "What is the most spoken language?": "English",
    "Who has a boss but does not live in Oslo?": "Ben Eva",
}
UNANSWERABLE = [
    "Who fired Ben Okafor?",
    "What is the capital of Norway?",
    "Who speaks Klingon?",
    "does eva speak klingon",
    "When was Ada born?",
    "Why does Ada live in Lisbon?",
    "Where did Ada use to live?",
    "Where did Eva get married?",
    "Which rivers are in Austria?",
    "Who is Ada Moreno?",
    "Who is Cleo's mother?",
    "Who earns more than 2 dollars?",  # the graph's unit is unknown
    "Does Ben speak German?",  # it is not stored, which does not make it false
    "How many people report to Eva?",
    "???",
]


def test_each_form_of_question(office):
    assert dict(zip(ANSWERS, map(said, ask_many(office, list(ANSWERS))), strict=True)) == ANSWERS


def test_what_the_graph_cannot_answer(office):
    replies = list(ask_many(office, UNANSWERABLE))
    assert [reply.question for reply in replies if reply.answer or not reply.reason] == []
    assert replies[1].unused == ["capital"]


def test_the_reply_says_how_it_was_read_and_how_many_there_are(office):
    reply = ask(office, "Who speeks English and lives in Lisbon?", top=1)
    assert reply.reading == "the employees that speak English and that live in Lisbon"
    assert reply.listed == "1 of 2 stored answers"
    assert reply.corrections == [{"typed": "speeks", "read": "speaks"}]
    assert ask(office, "Who has the lowest salary?").answers[0]["detail"] == "salary: 60000"
    assert ask(office, "What is the average salary of the employees?").answer == "82000"


def test_a_name_that_two_share_is_not_guessed(office):
    reply = ask(office, "Where does Moreno live?")
    assert reply.answer is None and "Ada Moreno" in reply.reason and "Cleo Moreno" in reply.reason


def test_a_graph_without_types():
    facts = [(name, "place of birth", "Berlin") for name in ("Ann", "Bo", "Cy")]
    facts += [(name, "occupation", "writer") for name in ("Ann", "Di", "Ed", "Flo", "Gus")]
    facts += [(name, "languages spoken or written", "German") for name in ("Ann", "Bo", "Cy")]
    facts += [("Bo", "occupation", "painter"), ("Ann", "residence", "Berlin")]
    facts += [("INC-1", "resolved by", "Ann"), ("INC-2", "resolved by", "Bo")]
    answers = {
        "Which writers were born in Berlin?": "Ann",
        "What does Bo do for a living?": "painter",
        "Who was born in Berlin but does not live there?": "Bo Cy",
        "Which incidents did Ann resolve?": "INC-1",
        "Which riddles did Ann resolve?": None,
    }
    replies = ask_many(Unsure(kenner.read(facts)), list(answers))
    assert dict(zip(answers, map(said, replies), strict=True)) == answers


def test_other_languages(monkeypatch):
    """A dictionary makes the default encoder multilingual, which spares a large download."""
    english = {"país": "country", "Wasser": "water", "langue": "language", "hablan": "speak"}
    english |= {"wohnt": "live", "vive": "live", "alemania": "germany", "geboren": "born"}
    english["liebt"] = "love"
    vectors = Encoder.vectors
    monkeypatch.setattr(
        Encoder, "vectors", lambda own, texts: vectors(own, [english.get(t, t) for t in texts])
    )
    facts = [("Ann", "lives in", "Germany"), ("Bo", "lives in", "Peru")]
    facts += [("Ann", "speaks", "Latin"), ("Bo", "speaks", "Latin")]
    facts += [("Ann", "loves", "Bo"), ("Bo", "loves", "Cy")]
    answers = {
        "¿Cuántos hablan Latin?": "2",
        "¿Quién vive en Alemania?": "Ann",
        "Wer wohnt nicht in Peru?": "Ann",
        "Wann wurde Ann geboren?": None,
        "Wen liebt Bo?": None,  # the order of the words does not say who loves whom
    }
    replies = ask_many(Unsure(kenner.read(facts)), list(answers))
    assert dict(zip(answers, map(said, replies), strict=True)) == answers


def test_names_stay_names(office):
    reply = ask(office, f"What does {ODD} own?")
    assert (reply.answer, reply.query) == ("Hut", None)


def test_the_query_that_is_shown_has_the_same_answers(office):
    graph, checked = office.graph, 0
    for reply in ask_many(office, list(ANSWERS)):
        if reply.query and reply.kind == "entities":
            rows = stored_solutions(graph.index, plan(parse(reply.query), graph), Deadline.after(9))
            assert set(graph.entities.ids.gather(rows["?answer"])) == {
                row["entity"] for row in reply.answers
            }, reply.question
            checked += 1
    assert checked > 10


def test_shuffled_words_break_nothing(office):
    rng = random.Random(0)
    words = " ".join([*ANSWERS, *UNANSWERABLE, "top 2 between 1 and 2020-02-30 [ ] than"]).split()
    questions = [" ".join(rng.choices(words, k=rng.randint(1, 7))) for _ in range(150)]
    for reply in ask_many(office, questions):
        assert (reply.answer is None) == (reply.reason is not None)
        assert 0 <= (reply.confidence or 0) <= 1


def test_a_refusal_hints_at_the_entity_that_was_typed():
    model = kenner.fit([("Spain", "speaks", "Spanish"), ("Ben Elton", "visited", "Spain")])
    assert "Ben Elton" not in ask(model, "Which songs did Elton John write?").reason
    assert "Ben Elton" in ask(model, "Which songs did Elton write?").reason
    assert "About Spanish " in ask(model, "Which poets wrote in Spanish?").reason
