import gzip
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kenner
from kenner.language import choice
from kenner.language import documents as reading
from kenner.language.documents import Document, Span, read_documents, sentence_starts
from kenner.language.linking import Linker, fit_linker, link
from kenner.language.linking.catalogue import Catalogue
from kenner.language.linking.lexicon import Lexicon

CATALOGUE = pl.DataFrame(
    [
        ("planet", "Mercury (planet)", "the smallest planet, closest to the Sun", None),
        ("metal", "Mercury (element)", "a toxic liquid metal, chemical symbol Hg", "quicksilver"),
        ("curie", "Marie Curie", "physicist and chemist who studied radioactivity", None),
        ("who", "World Health Organization", "agency for public health", None),
        ("beijing", "Beijing", "capital of China", "北京|Peking"),
        ("it", "It (novel)", "horror novel by Stephen King", None),
        ("potato", "Sweet potato", "a root vegetable", None),
        ("1930-01-20", None, None, None),
    ],
    ["id", "label", "description", "aliases"],
    orient="row",
)
ORBIT = "The spacecraft went into orbit around Mercury, the smallest world near the Sun."
POISON = "Mercury is a liquid that poisons fish and fills old thermometers."


def found(*texts, catalogue=CATALOGUE, **options):
    return link(catalogue, *texts, **options).select("mention", "entity").rows()


def marked(text, *answers):
    places = [(text.index(words), words, entity) for words, entity in answers]
    mentions = [{"start": at, "end": at + len(words), "entity": e} for at, words, e in places]
    return {"text": text, "mentions": mentions}


def test_the_context_tells_namesakes_apart():
    assert found(ORBIT, POISON) == [("Mercury", "planet"), ("Sun", None), ("Mercury", "metal")]


def test_the_graph_tells_namesakes_apart():
    facts = [("a", "near", "Quorn"), ("b", "near", "Zell")]
    # Their texts are alike, and too short for the facts: only the links differ.
    filler = {f"note{n}": ["x", "x"] for n in range(6)}
    labels = pl.DataFrame({"id": ["a", "b"], "label": ["Newton", "Newton"], **filler})
    graph = kenner.read(facts, entities=labels)
    for neighbour, entity in (("Quorn", "a"), ("Zell", "b")):
        assert found(f"Newton and {neighbour}", catalogue=graph)[0] == ("Newton", entity)


def test_aliases_surnames_plurals_and_dates_are_found_but_not_plain_words():
    text = "It was Marie Curie. 😀 她去了北京. Curie ate sweet potatoes on 20th January 1930."
    links = link(CATALOGUE, text)
    assert links["entity"].to_list() == ["curie", "beijing", "curie", "potato", "1930-01-20"]
    assert [text[a:b] for a, b in links.select("start", "end").rows()] == list(links["mention"])
    assert links["probability"].is_between(0.5, 1).all()


def test_given_spans_may_be_misspelt_initials_or_nothing():
    text = "The WHO, the agency for public health, honoured Marie Curei, said Bob Tumbleweed."
    row = marked(text, ("Marie Curei", None), ("WHO", None), ("Bob Tumbleweed", None))
    assert [entity for _, entity in found(row)] == ["curie", "who", None]
    assert found(text, spans=[(4, 7)]) == [("WHO", "who")]
    assert found(text, spans=[(4, 7)], threshold=1) == [("WHO", None)]
    assert found(row, find=True) == found(text)


PLACES = pl.DataFrame(
    [
        ("Jordan", "a country in the Middle East"),
        ("Mexico", "a country in North America"),
        ("France", "a country in Europe"),
        ("Italy", "a country in Europe"),
        ("French", "the language of France"),
        ("Albert Einstein", "physicist who developed the theory of relativity"),
        ("World Health Organization", "agency for public health"),
    ],
    ["id", "description"],
    orient="row",
)


@pytest.mark.parametrize("every_name", [False, True])
def test_part_of_a_longer_name_is_never_linked(every_name):
    text = "Michael Jordan flew to New Mexico and met the Bank of France. Later, Jordan scored."
    lexicon = Lexicon(Catalogue.of(PLACES))
    links = Linker.untrained().links(lexicon, read_documents(text), every_name=every_name)
    assert list(links["mention"]) == ["Michael Jordan", "New Mexico", "Bank of France", "Jordan"]
    assert set(links["entity"]) == {-1}


def test_short_forms_are_found_without_their_full_names():
    texts = {
        "Einstein wrote on relativity.": "Albert Einstein",
        "The WHO, an agency for public health, issued a warning.": "World Health Organization",
        "The French government is the largest in Europe.": "France",
    }
    assert link(PLACES, *texts)["entity"].drop_nulls().to_list() == list(texts.values())
    assert found("They speak French.", catalogue=PLACES) == [("French", "French")]


def test_a_plain_word_is_not_the_country_that_it_spells():
    countries = pl.DataFrame({"id": ["Turkey", "Guinea", "Peru"], "description": "a country"})
    links = link(countries, "We ate turkey in Peru, where Guinea pigs are popular.")
    assert links["entity"].drop_nulls().to_list() == ["Peru"]
    assert found("we flew to turkey", catalogue=countries) == [("turkey", "Turkey")]
    assert found("We flew to peru.", catalogue=countries) == [("peru", "Peru")]


def test_a_plain_word_is_no_proper_name_but_may_be_a_term_with_a_capital():
    named = {
        "Apple": "a technology company",
        "Target": "an American chain of shops",
        "Polish": "the language of Poland",
        "Jaws": "a film by Steven Spielberg",
    }
    terms = {"Tiger": "a large cat", "Diary": "a book of notes", "Doctor": "a person who heals"}
    catalogue = pl.DataFrame([*(named | terms).items()], ["id", "description"], orient="row")
    text = "The doctor will polish an apple, and a tiger has the diary as a target for its jaws."
    assert set(link(catalogue, text)["entity"].drop_nulls()) == set(terms)
    both = found("Apple and Target reported profits.", catalogue=catalogue)
    assert both == [("Apple", "Apple"), ("Target", "Target")]


def test_a_deprecated_term_gives_way_or_is_marked():
    terms = pl.DataFrame(
        [
            ("old", "obsolete silver wilt", "true", "new"),
            ("new", "grey wilt", None, None),
            ("gone", "marsh blight", "true", None),
            ("twin", "reed rot", "true", None),
            ("kept", "reed rot", None, None),
        ],
        ["id", "label", "deprecated", "replaced_by"],
        orient="row",
    )
    links = link(terms, "The field has silver wilt, marsh blight and reed rot.")
    assert links["entity", "deprecated"].rows() == [("new", False), ("gone", True), ("kept", False)]


def test_a_linker_notices_that_its_encoder_has_changed(tmp_path):
    linker = Linker.untrained()
    replace(linker, chooser=replace(linker.chooser, fingerprint="other")).save(tmp_path / "own")
    with pytest.raises(kenner.KennerError, match="has changed since this linker"):
        link(CATALOGUE, ORBIT, linker=tmp_path / "own")


def test_a_long_document_is_read_to_its_end():
    text = "Nothing to see here. " * 5000 + "Marie Curie studied radioactivity."
    assert link(CATALOGUE, text).select("start", "entity").rows() == [
        (text.index("Marie"), "curie")
    ]


def test_a_text_is_linked_alike_in_any_company():
    alone, together = link(CATALOGUE, ORBIT), link(CATALOGUE, POISON, "", ORBIT)
    assert together["source"].to_list() == ["text 1", "text 3", "text 3"]
    assert together["probability"][1] == pytest.approx(alone["probability"][0], abs=0.01)


def test_fitting_learns_names_and_what_to_pass_over(tmp_path):
    texts = [f"On day {n}, the Boss had sweet potato with Marie Curie." for n in range(30)]
    examples = [marked(text, ("Boss", "who"), ("Marie Curie", "curie")) for text in texts]
    fit_linker(CATALOGUE, examples).save(path := tmp_path / "own.linker")
    text = "Then the Boss had sweet potato."
    assert found(text) == [("sweet potato", "potato")]
    assert found(text, linker=path) == [("Boss", "who")]
    assert found(text, linker=path, catalogue=CATALOGUE.filter(pl.col("id") != "who")) == []


@given(st.integers(0, 1000))
def test_chances_are_a_softmax_with_none(seed):
    rng = np.random.default_rng(seed)
    group, values = np.sort(rng.integers(5, size=12)), rng.normal(size=12) * 5
    odds = np.exp(2 * values - 1)
    expected = odds / (1 + np.array([odds[group == g].sum() for g in group]))
    assert choice.chances({"x": values}, {"bias": -1, "x": 2}, group) == pytest.approx(expected)


def test_planted_weights_are_recovered():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(4000, 3))
    noisy = np.column_stack([1.5 * values - 1, np.zeros(4000)]) + rng.gumbel(size=(4000, 4))
    right = (noisy.argmax(1)[:, None] == np.arange(3)).ravel()
    prior = {"bias": 0, "x": 0, "unused": 7}
    weights = choice.fitted({"x": values.ravel()}, np.arange(12000) // 3, right, prior, 1)
    assert weights == pytest.approx({"bias": -1, "x": 1.5, "unused": 7}, abs=0.1)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("names.txt", "Ada Lovelace\nParis, Texas\n"),
        (
            "table.csv",
            'name,description,type\nAda Lovelace,a writer,person\n"Paris, Texas",,town\n',
        ),
        ("two.jsonl", '{"title": "Ada Lovelace", "note": "x"}\n{"title": "Paris, Texas"}\n'),
        ("facts.tsv", "Ada_Lovelace\tvisited\tParis,_Texas\n"),
    ],
)
def test_catalogues_are_lists_tables_or_graphs(tmp_path, name, content):
    (path := tmp_path / name).write_text(content)
    assert Catalogue.of(path).names["name"].to_list() == ["Ada Lovelace", "Paris, Texas"]


def test_spans_come_nested_or_a_row_each(tmp_path):
    row = {"id": "d", **marked("A, b", ("A", "x"), ("b", None))}
    (nested := tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(json.dumps(row).encode()))
    (flat := tmp_path / "a.csv").write_text(
        "ID;Text;Start;End;Entity\nd;A, b;0;1; x\nd;A, b;3;4;\n"
    )
    expected = [Document("A, b", "d", (Span(0, 1, "x"), Span(3, 4)))]
    assert read_documents(nested) == read_documents(flat) == read_documents([row]) == expected


def test_sentences_do_not_depend_on_the_windows(monkeypatch):
    text = "Dr. Ng came 😀 home. 我住在北京。It was 3.5 m long.\n\nWhy? " * 20
    whole = sentence_starts(text)
    monkeypatch.setattr(reading, "_SPLIT_AT_ONCE", 70)
    assert len(whole) == 80
    assert sentence_starts(text).tolist() == whole.tolist()


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    CATALOGUE.write_csv("things.csv")
    Path("a.txt").write_bytes(f"\ufeffNews\r\n{ORBIT}".encode())
    Path("latin.txt").write_bytes("café".encode("latin-1"))
    Path("outside.jsonl").write_text('{"text": "ab", "mentions": [{"start": 1, "end": 9}]}')
    Path("halves.jsonl").write_text('{"text": "ab", "mentions": [{"start": 0.5, "end": 1}]}')
    Path("broken.jsonl").write_text('{"text": "ab"}\n{"text"')
    Path("untitled.csv").write_text("a,b\nc,d\n")
    Path("good.jsonl").write_text(json.dumps(marked(ORBIT, ("Mercury", "planet"))))


def test_the_command(cli, files):
    line, _ = cli("link", "things.csv", "a.txt", "--json").lines
    assert (line["start"], line["entity"], line["source"]) == (44, "planet", "a.txt")
    assert "Mercury (element)" in cli("link", "things.csv", POISON, "--span", "0:7").out
    assert "(not in the catalogue)" in cli("link", "things.csv", "We met Anna Berg.").out
    assert cli("link", "things.csv", "No names here.").out == "Nothing found.\n"
    assert (
        cli("fit-linker", "things.csv", "good.jsonl", "-o", "own", "--json").lines[0]["examples"]
        == 1
    )
    assert (
        cli("link", "things.csv", "a.txt", "--linker", "own", "--json").lines[0]["entity"]
        == "planet"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("link things.csv typo.txt", "no such file"),
        ("link typo.csv a.txt", "no such file"),
        ("link things.csv latin.txt", "not UTF-8"),
        ("link things.csv outside.jsonl", "outside the text"),
        ("link things.csv halves.jsonl", "whole number"),
        ("link things.csv broken.jsonl", "line 2"),
        ("link things.csv untitled.csv", "`text` column"),
        ("link things.csv a.txt --span 3", "START:END"),
        ("link things.csv a.txt a.txt --span 0:3", "one text"),
        ("link things.csv a.txt --threshold 2", "from 0 to 1"),
        ("link things.csv a.txt --method best", "unknown method"),
        ("link things.csv a.txt --trie t", "for --method genre"),
        ("link things.csv a.txt --linker a.txt", "not a whole kenner linker"),
        ("link things.csv a.txt --encoder ./nowhere", "cannot load"),
        ("fit-linker things.csv a.txt -o own", "no example"),
        ("fit-linker things.csv good.jsonl -o a.txt", "exists"),
        ("fit-linker things.csv good.jsonl -o own --seed -1", "--seed"),
    ],
)
def test_mistakes_get_one_message(cli, files, arguments, message):
    run = cli(*arguments.split())
    assert (run.status, run.out) == (2, "")
    assert message in run.err


def test_a_damaged_or_newer_linker_is_refused(tmp_path):
    Linker.untrained().save(path := tmp_path / "own")
    good = path.read_bytes()
    for old, new, message in (
        (b'format":"1', b'format":"9', "newer"),
        (b"bias", b"bais", "damaged"),
    ):
        path.write_bytes(good.replace(old, new))
        with pytest.raises(kenner.KennerError, match=message):
            Linker.load(path)
