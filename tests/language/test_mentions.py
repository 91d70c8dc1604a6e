import unicodedata

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kenner
from kenner.language.mentions import NameFinder, keys_of, words_of


def finder(*names):
    return NameFinder(pl.DataFrame({"entity": range(len(names)), "name": names}))


@pytest.mark.parametrize(
    ("name", "text", "mention"),
    [
        ("Adolfo Suárez", "😀 İİ ADOLFO\n SUAREZ's airport", "ADOLFO\n SUAREZ"),
        ("Zürich", unicodedata.normalize("NFD", "é in Zürich."), "Zu\u0308rich"),
        ("Straße", "ﬁne STRASSE", "STRASSE"),
        ("北京", "我𠮷住在北京市", "北京"),
        ("서울", "나는 서울에 산다", "서울"),
        ("서울", unicodedata.normalize("NFD", "나는 서울에"), unicodedata.normalize("NFD", "서울")),
        ("กรุงเทพ", "ฉันอยู่กรุงเทพนะ", "กรุงเทพ"),
        ("दिल्ली", "मैं दिल्ली में", "दिल्ली"),
        ("القاهرة", "في القاهرة اليوم", "القاهرة"),
        ("Οδυσσεύς", "και ΟΔΥΣΣΕΥΣ", "ΟΔΥΣΣΕΥΣ"),
        ("2702.0", "is 2,702 m, not 2702.5", "2,702"),
        ("C++", "C, or C++?", "C++"),
        ("Ann", "\ud800 Anna and Ann", "Ann"),
    ],
)
def test_offsets_are_right_in_any_script(name, text, mention):
    ((start, end, found),) = finder(name).find([text]).select("start", "end", "mention").rows()
    assert text[start:end] == found == mention


def test_the_longest_name_wins_and_none_crosses_texts():
    found = finder("New York", "York", "New York Times").find(["The New", "York; New York Times"])
    assert found.select("text", "entity").rows() == [(1, 1), (1, 2)]


def test_a_graph_is_found_by_its_names_with_or_without_their_qualifiers():
    graph = kenner.read([("Mercury_(planet)", "unlike", "Mercury_(element)")])
    found = NameFinder.of(graph.entities).find(["", "Hot mercury"])
    assert found.select("text", "start", "entity").rows() == [(1, 4, 0), (1, 4, 1)]
    assert NameFinder.of(graph.entities).find([]).is_empty()


SPELLINGS = st.text("abÁß北京 .1\u0301😀", max_size=14)


@given(st.lists(SPELLINGS.map(lambda name: name[:4]), min_size=1), st.lists(SPELLINGS, max_size=3))
def test_finds_what_trying_every_span_finds(names, texts):
    keys = pl.DataFrame({"name": names}).select(keys_of(pl.col("name"))).to_series().to_list()
    words = words_of(texts).rows()
    expected = {
        (first[0], first[1], last[2], entity)
        for i, first in enumerate(words)
        for j, last in enumerate(words[i:], i)
        for entity, key in enumerate(keys)
        if first[0] == last[0] and key == " ".join(word[4] for word in words[i : j + 1])
    }
    found = finder(*names).find(texts, overlapping=True)
    assert sorted(found.select("text", "start", "end", "entity").rows()) == sorted(expected)
