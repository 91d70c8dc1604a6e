"""`extract` gives what a sentence asserts, and nothing else."""

import pytest
from language_models import scripted  # noqa: F401

import kenner
from kenner.encoders import entailment

# ruff: noqa: F811 (the fixtures)

PEOPLE = ["Anna Berg", "Omar Costa", "Lena Novak", "Ravi Weiss", "Ines Lund", "Paul Meier"]
TOWNS = ["Oslo", "Lima", "Cairo", "Dublin", "Madrid", "Tokyo"]
FIRMS = ["Nokia", "Siemens", "Fiat"]
FACTS = [
    fact
    for n, person in enumerate(PEOPLE)
    for fact in [
        (person, "place of birth", TOWNS[n]),
        (person, "place of death", TOWNS[n - 1]),
        (person, "works for", FIRMS[n % 3]),
    ]
]
BORN = ("Anna Berg", "place of birth", "Cairo")


@pytest.fixture(scope="module")
def model():
    return kenner.fit(FACTS)


def facts(found):
    return set(found.select("head", "relation", "tail").rows())


@pytest.mark.parametrize(
    ("text", "stated"),
    [
        ("Anna Berg was born in Cairo.", {BORN}),
        ("Cairo is the birthplace of Anna Berg.", {BORN}),
        ("Anna Berg, who was born in Cairo, does not work for Fiat.", {BORN}),
        ("Anna Berg was not born in Dublin, but she was born in Cairo.", {BORN}),
        ("Anna Berg died in Lima.", {("Anna Berg", "place of death", "Lima")}),
        ("Anna Berg is employed by Fiat.", {("Anna Berg", "works for", "Fiat")}),
    ],
)
def test_a_stated_fact_is_found(model, text, stated):
    assert facts(model.extract(text)) == stated


@pytest.mark.parametrize("town", ["Oslo", "Cairo"])  # the first is stored
@pytest.mark.parametrize(
    "form",
    [
        "Anna Berg was not born in {}.",
        "Anna Berg wasn't born in {}.",
        "It is a myth that Anna Berg was born in {}.",
        "Was Anna Berg born in {}?",
        "Anna Berg may have been born in {}.",
        "Some say that Anna Berg was born in {}.",
        "Anna Berg wishes she had been born in {}.",
        "If Anna Berg was born in {}, she can vote.",
        "Anna Berg bought an umbrella in {}.",
    ],
)
def test_what_is_denied_doubted_or_only_mentioned_is_no_fact(model, form, town):
    assert model.extract(form.format(town)).is_empty()


@pytest.mark.parametrize(
    ("text", "stated"),
    [
        ("Chile borders Peru, Chad and Niger.", {"Chile Peru", "Chad Chile", "Chile Niger"}),
        ("Like Chile, Chad and Niger share a border.", {"Chad Niger"}),
    ],
)
def test_names_are_not_related_by_being_listed_together(text, stated):
    pairs = [("Chile", "Peru"), ("Chad", "Libya"), ("Niger", "Libya")]
    model = kenner.fit([(a, "borders", b) for pair in pairs for a, b in (pair, pair[::-1])])
    assert {" ".join(sorted(fact[::2])) for fact in facts(model.extract(text))} == stated


def test_denials_are_listed_on_request_and_update_takes_them_as_false():
    model = kenner.fit(FACTS)
    found = model.extract("Anna Berg was not born in Cairo. Anna Berg died in Lima.", denials=True)
    assert found.select("relation", "tail", "negated").rows() == [
        ("place of death", "Lima", False),
        ("place of birth", "Cairo", True),
    ]
    model.update(found)
    assert facts(model.graph.to_frame()) - set(FACTS) == {("Anna Berg", "place of death", "Lima")}


def test_what_the_graph_knows_does_not_raise_the_probability(model):
    stored, new = (model.extract(f"Anna Berg was born in {town}.") for town in ("Oslo", "Cairo"))
    assert (stored["known"].item(), new["known"].item()) == (True, False)
    assert stored["probability"].item() < stored["graph_probability"].item() == 1
    assert stored["probability"].item() == pytest.approx(new["probability"].item(), abs=0.05)


def test_a_graph_is_started_from_documents():
    text = "Marie Curie was born in Warsaw. Curie married Pierre Joliot. She never lived in Rome."
    found = kenner.extract(None, text, new_entities=True)
    assert set(found.select("head", "relation", "tail", "tail_type", "sentence").rows()) == {
        ("Marie Curie", "born in", "Warsaw", "place", "Marie Curie was born in Warsaw."),
        ("Marie Curie", "married to", "Pierre Joliot", "person", "Curie married Pierre Joliot."),
    }


def test_new_entities_join_those_of_a_model(model):
    found = model.extract("Zoe Adler was born in Lima.", new_entities=True)
    assert found.select("head", "relation", "tail", "head_new", "tail_new").rows() == [
        ("Zoe Adler", "place of birth", "Lima", True, False)
    ]
    assert model.extract("Zoe Adler was born in Lima.").is_empty()


def test_a_proposed_fact_must_be_quoted_and_asserted(model, scripted):
    sentences = ["Anna Berg was born in Cairo.", "Anna Berg bought an umbrella in Lima."]
    claims = [
        ("place of birth", "Cairo", sentences[0]),
        ("place of death", "Lima", sentences[1]),
        ("works for", "Fiat", "Anna Berg works for Fiat."),
    ]
    kinds = {"head": "Anna Berg", "head_type": "person", "tail_type": "place"}
    proposed = [kinds | {"relation": r, "tail": t, "quote": quote} for r, t, quote in claims]
    found = model.extract(" ".join(sentences), llm=scripted.says({"facts": proposed}))
    assert facts(found) == {BORN}
    assert [own["text"] for own in scripted.materials] == [" ".join(sentences)]


def test_leaving_out_far_positions_changes_no_judgement(monkeypatch):
    pairs = ["Anna was born in Oslo, long ago."] * 2
    claims = ["Oslo is the place of birth of Anna.", "Anna was born in Lima."]
    quick = entailment.shared_entailment(entailment.DEFAULT_ENTAILMENT).log_odds(pairs, claims)
    monkeypatch.setattr(entailment, "_only_near_positions", lambda *_: None)
    assert quick == pytest.approx(entailment.Entailment().log_odds(pairs, claims), abs=0.2)
    assert quick.argmax(axis=1).tolist() == [0, 1]
