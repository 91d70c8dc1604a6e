from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tensor_types import TensorTypes

import kenner
from kenner.encoders.text import Encoder
from kenner.evaluation.texts import held_out_by_text
from kenner.language.documents import Document
from kenner.language.extracting import extract, fit_extractor
from kenner.language.relations import comentions, training
from kenner.language.relations.extractor import Extractor
from kenner.language.relations.network import PairNetwork, turned
from kenner.language.relations.pairs import Pair, read_pairs
from kenner.language.relations.verbs import classify
from kenner.language.statements.dating import dated
from kenner.support.progress import Deadline

PEOPLE = [
    f"{a} {b}"
    for a in ("Anna", "Omar", "Lena", "Ravi")
    for b in ("Berg", "Costa", "Novak", "Weiss")
]
TOWNS = ["Oslo", "Lima", "Cairo", "Dublin", "Madrid", "Tokyo", "Quito"]
# The relations' names say nothing, so only the graph and the texts together can teach them.
FORMS = {"r1": "{0} was born in {1}.", "r2": "{1} is where {0} died.", None: "{0} never saw {1}."}
STATED = [
    (person, relation, TOWNS[(n + shift) % len(TOWNS)])
    for n, person in enumerate(PEOPLE)
    for shift, relation in enumerate(["r1", "r2", None, "r1", "r2"])
]
NEWS = "Zoe Adler was born in Lima. Oslo is where Zoe Adler died. Zoe Adler never saw Cairo."


def row(form, head, tail, relation=None):
    return {"text": form.format(head, tail), "head": head, "tail": tail, "relation": relation}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A model, texts about it, and an extractor that was fitted on both."""
    folder = tmp_path_factory.mktemp("extraction")
    facts = [fact for fact in STATED if fact[1]]
    model = kenner.fit(facts, entities=pl.DataFrame({"id": ["Zoe Adler"]}))
    model.save(folder / "people.kenner")
    texts = [FORMS[relation].format(head, tail) for head, relation, tail in STATED]
    fitted = fit_extractor(model, texts, settings={"steps": 30, "rate": 2e-4})
    fitted.save(folder / "people.extractor")
    (folder / "news.txt").write_text(NEWS)
    return folder, model, fitted


def test_descriptions_alone_tell_relations_apart_and_from_none():
    relations = {"birth place": "where a person was born", "author": "who wrote a book"}
    asked = [
        row("{0} was born in {1}.", "Kafka", "Prague"),
        row("{0} is a novel written by {1}.", "Emma", "Jane Austen"),
        row("Fry the {0} in hot {1}.", "onions", "oil"),
    ]
    assert classify(asked, relations=relations)["relation"].to_list() == [*relations, None]
    forced = classify(asked, relations=relations, none=False)
    assert forced["relation"].null_count() == 0
    assert forced["probability"].is_between(0.5, 1).all()


def test_one_example_teaches_a_relation():
    examples = [
        row("{0} flows into {1}.", "The Nile", "the sea", "a"),
        row("{0} married {1}.", "Tom", "Sue", "b"),
    ]
    asked = [
        row("{0} wed {1} in May.", "Bill", "Ann"),
        row("{0} empties into {1}.", "The Rhone", "a lake"),
    ]
    assert classify(asked, examples=examples, none=False)["relation"].to_list() == ["b", "a"]


def test_turning_a_pair_round_swaps_two_parts_of_its_point(folder):
    text = "x " * 900 + "Ada 😀 " + "met " * 900 + "Bo" + " y" * 900
    ada, bo = (1800, 1803), (text.index("Bo"), text.index("Bo") + 2)
    for extractor in (Extractor.untrained(), folder[2]):
        forwards, backwards = extractor.network.vectors([Pair(text, ada, bo), Pair(text, bo, ada)])
        assert np.linalg.norm(forwards) == pytest.approx(1, abs=1e-4)
        assert forwards[turned(len(forwards))] == pytest.approx(backwards, abs=1e-4)
        assert forwards @ backwards < 0.999


@given(st.integers(0, 1000))
def test_the_losses_are_their_formulas(seed):
    rng, labels = np.random.default_rng(seed), [0, 0, 2, 2, -1, -1]
    s, z = (v / np.linalg.norm(v, axis=1, keepdims=True) for v in rng.normal(size=(2, 6, 4)))
    z, odds = z[:3], np.exp(10 * s @ s.T) * (1 - np.eye(6))
    together = -np.mean(
        [np.log(odds[i, j] / odds[i].sum()) for i, j in ((0, 1), (1, 0), (2, 3), (3, 2))]
    )
    sim = {(i, r): 1 / (1 + np.exp(4 - 10 * s[i] @ z[r])) for i in range(6) for r in range(3)}
    own = np.mean([-np.log(v) for (i, r), v in sim.items() if labels[i] == r])
    other = np.mean([-np.log(1 - v) for (i, r), v in sim.items() if labels[i] != r])
    points, numbers = torch.tensor(s), torch.tensor(labels)
    assert training.contrastive_loss(points, numbers).item() == pytest.approx(together)
    assert training.prototype_loss(points, numbers, torch.tensor(z)).item() == pytest.approx(
        own + other
    )


def test_an_example_finds_its_ends_as_whole_words_or_at_their_start():
    rows = [
        {"text": "Annal of Ann and Ann", "head": "Ann", "tail": "ann", "relation": "None"},
        {"text": "Ann, Ann, Bo", "head": "Ann", "head_start": 5, "tail": "Bo", "relation": "r"},
    ]
    assert [pair[1:] for pair in read_pairs(rows)] == [
        ((9, 12), (17, 20), None),
        ((5, 8), (10, 12), "r"),
    ]


def test_training_makes_no_float64_tensor_which_mps_lacks():
    pairs = [Pair("Ann met Bob.", (0, 3), (8, 11), relation) for relation in ("r", "s", None)]
    network = PairNetwork(Encoder())
    with TensorTypes() as made:
        training.train(network, pairs, {"r": "a", "s": "b"}, training.Settings(1), Deadline(), 0)
    assert torch.float32 in made.types and torch.float64 not in made.types


def test_no_held_out_text_or_label_is_missing_from_training_or_on_both_sides():
    texts, labels = [f"text {n // 2}" for n in range(2000)], [n % 300 for n in range(2000)]
    held = np.array(held_out_by_text(texts, labels))
    assert 100 < held.sum() < 300 and (held[::2] == held[1::2]).all()
    assert set(np.array(labels)[~held]) == set(labels)
    assert not any(held_out_by_text(texts[:100], [0] * 100))


def met(text):
    """Each capital letter on its own is an entity."""
    places = [n for n, letter in enumerate(text) if letter in "ABCD"]
    rows = [(0, n, n + 1, "ABCD".index(text[n]), 1.0) for n in places]
    links = pl.DataFrame(rows, ["text", "start", "end", "entity", "probability"], orient="row")
    return list(comentions.find([Document(text)], links))


def test_entities_meet_in_a_sentence_or_with_the_subject_that_it_refers_to():
    found = met("So A met B then. It has C too.\n\nIt is D. And A is apart.")
    assert [(m.pair.mention("head"), m.pair.mention("tail"), m.pair.text) for m in found] == [
        ("A", "B", "So A met B then."),
        ("A", "C", "So A met B then. It has C too."),
    ]
    listed = met("A, B, C, D, " * 500)
    assert len(listed) <= 2000 * comentions.NEIGHBOURS
    assert max(len(m.pair.text) for m in listed) < 1000


def test_distant_labels_follow_the_graph_and_skip_unseen_entities():
    graph = kenner.read([("B", "r", "A"), ("C", "s", "B")], entities=pl.DataFrame({"id": ["D"]}))
    pairs = comentions.labelled(graph, met("So A and B and C and D"))
    labels = {(pair.mention("head"), pair.relation, pair.mention("tail")) for pair in pairs}
    assert labels == {("B", "r", "A"), ("C", "s", "B"), ("A", None, "C")}


def test_distant_supervision_learns_wording_direction_and_none(folder):
    path, model, fitted = folder
    facts = extract(model, NEWS, "Anna Berg was born in Oslo.", extractor=fitted)
    assert set(facts.select("head", "relation", "tail", "known", "sentence").rows()) == {
        ("Zoe Adler", "r1", "Lima", False, "Zoe Adler was born in Lima."),
        ("Zoe Adler", "r2", "Oslo", False, "Oslo is where Zoe Adler died."),
        ("Anna Berg", "r1", "Oslo", True, "Anna Berg was born in Oslo."),
    }
    assert facts.filter("known")["graph_probability"].to_list() == [1]
    assert facts["probability"].max() < 1
    assert facts.equals(
        extract(model, NEWS, "Anna Berg was born in Oslo.", extractor=path / "people.extractor")
    )
    assert extract(model, "Anna Berg was born in Oslo.", extractor=fitted, known=False).is_empty()
    assert extract(model, "", "Oslo alone", extractor=fitted).schema == facts.schema
    assert classify(facts, extractor=fitted)["relation"].equals(facts["relation"])


@pytest.mark.parametrize("ending", ["csv", "jsonl", "printed.jsonl"])
def test_the_output_feeds_update(folder, cli, tmp_path, ending):
    path, found, grown = folder[0], tmp_path / f"found.{ending}", tmp_path / "grown.kenner"
    arguments = [
        path / "people.kenner",
        path / "news.txt",
        "--extractor",
        path / "people.extractor",
    ]
    run = cli("extract", *arguments, *(["--json"] if "printed" in ending else ["-o", found]))
    if "printed" in ending:
        assert run.lines[0]["source"] == str(path / "news.txt")
        found.write_text(run.out)
    assert cli("update", path / "people.kenner", found, "-o", grown).status == 0
    added = set(kenner.load(grown).graph.to_frame().rows()) - set(folder[1].graph.to_frame().rows())
    assert added == {("Zoe Adler", "r1", "Lima"), ("Zoe Adler", "r2", "Oslo")}


def test_extraction_needs_no_training_and_dates_its_facts_for_a_dated_model():
    events = [(p, "born_in", TOWNS[n % 7], 2000 + n) for n, p in enumerate(PEOPLE)]
    events += [(p, "married_to", PEOPLE[n - 1], 2000 + n) for n, p in enumerate(PEOPLE)]
    frame = pl.DataFrame(events, ["head", "relation", "tail", "time"], orient="row")
    model = kenner.fit(frame, time="time")
    facts = extract(model, "Anna Berg was born in Quito.", time=2020, weigh=False)
    assert facts.select("head", "relation", "tail", "time").rows() == [
        ("Anna Berg", "born_in", "Quito", "2020")
    ]
    model.update(facts)
    assert model.graph.summary()["facts"] == len(events) + 1
    facts = extract(model, "Anna Berg was born in Quito in 2003.", weigh=False)
    assert facts.select("tail", "time", "known").rows() == [("Quito", "2003", False)]


@pytest.mark.parametrize(
    ("ending", "moment", "times"),
    [
        ("", "2025-06-01", ["2025-06-01"]),
        ("on 3 March 2024", "2025-06-01", ["2024-03-03"]),
        ("on Mar. 3rd, 2025", "2025-06-01T10:00:00", ["2025-03-03"]),
        ("on 2024-03-03", "2025-06-01", ["2024-03-03"]),
        ("in 2025", "2025-06-01", ["2025-06-01"]),
        ("in 2019", "2025-06-01", []),
        ("in March 2025", "2025-06-01", []),
        ("on 31 June 2025", "2025-06-01", []),
        ("on 1 May 2025 and 2 May 2025", "2025-06-01", []),
        ("on 3 March 2019", "2025", ["2019"]),
        ("in 2019 and 2021", "2025", []),
        ("in 2019", "17", ["17"]),
    ],
)
def test_a_fact_has_the_time_that_its_sentence_gives(ending, moment, times):
    stated = {"sentence": [f"Ann saw Expo 2020 {ending}."], "head_mention": "Ann"}
    found = dated(pl.DataFrame(stated | {"tail_mention": "Expo 2020"}), moment)
    assert found["time"].to_list() == times


def test_a_few_examples_make_an_extractor_without_training(cli, tmp_path):
    examples = tmp_path / "examples.csv"
    pl.DataFrame([row(FORMS[r], h, t, r) for h, r, t in STATED[:3]]).write_csv(examples)
    (report,) = cli("fit-extractor", "--examples", examples, "-o", tmp_path / "x", "--json").lines
    assert (report["examples"], report["relations"], report["steps"]) == (3, 2, 0)
    lines = cli("classify", examples, "--extractor", tmp_path / "x", "--no-none", "--json").lines
    assert [line["relation"] for line in lines[:2]] == ["r1", "r2"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("extract people.kenner typo.txt", "no such file"),
        ("extract news.txt news.txt", "not a whole kenner model"),
        (
            "extract people.kenner news.txt --extractor people.kenner",
            "not a kenner extractor",
        ),
        ("extract people.kenner news.txt --extractor people.extractor --encoder x", "own encoder"),
        ("extract people.kenner news.txt --time 2020", "knows no times"),
        ("extract people.kenner news.txt --examples wrong.csv", "line 2: the tail 'c'"),
        ("classify right.csv", "no relation to choose"),
        ("fit-extractor -o new", "nothing to learn"),
        ("fit-extractor people.kenner news.txt -o new", "nothing to learn"),
        ("fit-extractor people.kenner news.txt -o people.kenner", "overwrite the input"),
        ("fit-extractor --examples right.csv -o new --set stepz=1", "unknown setting"),
    ],
)
def test_mistakes_get_one_message(folder, cli, monkeypatch, arguments, message):
    monkeypatch.chdir(folder[0])
    Path("wrong.csv").write_text("text,head,tail,relation\na b,a,c,r\n")
    Path("right.csv").write_text("text,head,tail,relation\na b,a,b,r\n")
    run = cli(*arguments.split())
    assert (run.status, run.out) == (2, "")
    assert message in run.err
