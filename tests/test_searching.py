"""Finding names by what people type."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from kenner.api.searching import NameSearch
from kenner.graph.names import Names
from kenner.graph.tables import NAME_SCHEMA

WIKIDATA = "http://www.wikidata.org/entity/"
LABELS = {  # the most popular first
    WIKIDATA + "Q9370": "The Weinstein Company",
    WIKIDATA + "Q937": "Albert Einstein",
    WIKIDATA + "Q6530": "Stanisław Lem",
    "Compound::DB00945": "Acetylsalicylic acid",
    "Disease::DOID:8778": "Crohn\N{RIGHT SINGLE QUOTATION MARK}s disease",
    "http://purl.obolibrary.org/obo/CL_0000540": "neuron",
    "c": "C",
    "cpp": "C++",
    "covid": "COVID-19",
    "il6r": "IL6R",
    "gene:3569": "IL6",
    "kierkegaard": "Søren Kierkegaard",
    "moscow": "Москва",
    "beijing": "北京市",
    "street": "Straße",
    "iraq": "Iraq",
    "iran": "Iran",
    "shipCity": None,
}


def search_of(labels, **more):
    table = pl.DataFrame([(*row, None) for row in labels.items()], NAME_SCHEMA, orient="row")
    return NameSearch(Names("entity", table, **more), -np.arange(len(labels)))


def found(text, labels=LABELS, top=10, **more):
    shown = [label or id_ for id_, label in labels.items()]
    return [shown[number] for number in search_of(labels, **more).find(text, top).numbers]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        *((text, "Stanisław Lem") for text in ("Stanislaw", "LEM stanis", "Stanisław")),
        *((text, "Albert Einstein") for text in ("q937", "wd:Q937", WIKIDATA + "Q937")),
        *((text, "Albert Einstein") for text in ("Einstien", "einstein", "albrt einstein")),
        *((text, "Acetylsalicylic acid") for text in ("DB00945", "00945", "salicyl")),
        *((text, LABELS["Disease::DOID:8778"]) for text in ("crohns", "Crohn's", "doid:8778")),
        ("CL:0000540", "neuron"),
        ("c++", "C++"),
        ("+", "C++"),
        ("covid19", "COVID-19"),
        ("il 6", "IL6"),
        ("soren", "Søren Kierkegaard"),
        ("moskva", "Москва"),
        ("москв", "Москва"),
        ("京", "北京市"),
        ("strasse", "Straße"),
        ("ship city", "shipCity"),
        ("", "The Weinstein Company"),
    ],
)
def test_the_name_that_was_meant_comes_first(text, first):
    assert found(text)[0] == first


def test_another_spelling_is_offered_only_for_want_of_a_match_and_never_for_a_code():
    assert found("Iran") == ["Iran"]
    assert found("Irak") == ["Iraq", "Iran"]
    assert found("Q938") == found("DB00946") == found("wikidata") == found(".*") == []
    search = search_of(LABELS)
    assert search.find("Irak", 5).is_approximate.all()
    assert not search.find("salicyl", 5).is_approximate.any()


def test_a_merged_name_finds_its_survivor_once():
    labels = {"a": "New York", "b": "New York City", "c": "NYC", "d": "New Delhi"}
    merged = {"survivors": np.array([0, 0, 0, 3])}
    assert found("nyc", labels, **merged) == ["New York"]
    assert found("new", labels, top=2, **merged) == ["New York", "New Delhi"]


WORD = st.text("abcd", min_size=1, max_size=9)


@given(st.lists(st.lists(WORD, min_size=1, max_size=3), min_size=1, max_size=20), WORD)
def test_the_index_finds_what_a_plain_scan_finds(names, typed):
    def having(fits):
        return {n for n, words in enumerate(names) if any(map(fits, words))}

    wanted = having(lambda word: word.startswith(typed))
    wanted |= {n for n, words in enumerate(names) if "".join(words).startswith(typed)}
    if not wanted and len(typed) >= 4:
        wanted = having(lambda word: OSA.distance(word, typed) <= 1 + (len(typed) >= 8))
    wanted |= having(lambda word: len(typed) >= 3 and typed in word)
    search = search_of({str(n): " ".join(words) for n, words in enumerate(names)})
    assert sorted(search.find(typed, 50).numbers) == sorted(wanted)
