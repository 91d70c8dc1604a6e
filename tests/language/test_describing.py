import re

import polars as pl
import pytest
from planted import careers

import kenner
from kenner.language.describing import describe, describe_facts


@pytest.mark.parametrize(
    ("relation", "text"),
    [
        ("borders", "A borders B."),
        ("lies_in", "A lies in B."),
        ("WORKS_AT", "A works at B."),
        ("isPartOf", "A is part of B."),
        ("member_of", "A is a member of B."),
        ("directed_by", "A was directed by B."),
        ("spoken in", "A is spoken in B."),
        ("Provide aid", "A provides aid B."),
        ("http://example.org/birthPlace", "A was born in B."),
        ("http://www.w3.org/1999/02/22-rdf-syntax-ns#type", "A is a B."),
        ("has_genre", "The genre of A is B."),
        ("/people/person/nationality", "The nationality of A is B."),
        ("ISBN_number", "The ISBN number of A is B."),
        ("awards", "The awards of A include B."),
        ("numberOfPages", "A has B pages."),
        ("height_(in_metres)", "The height of A is B metres."),
        ("_", "The _ of A is B."),
    ],
)
def test_a_relation_reads_as_its_name_suggests(relation, text):
    assert describe_facts([("A", relation, "B")]).text == text


def test_facts_are_joined_and_the_text_goes_on_from_a_tail():
    facts = [
        ("Norway", "capital", "Oslo"),
        ("Cold_Beck", "flows_through", "Norway"),
        ("Cold_Beck", "feeds", "Loch A"),
        ("Cold_Beck", "feeds", "Loch B"),
    ]
    found = describe_facts(facts)
    assert found.text == (
        "Cold Beck feeds Loch A and Loch B, and flows through Norway, whose capital is Oslo."
    )
    assert sorted(map(tuple, found.facts)) == sorted(facts)
    assert describe_facts(facts, title="norway").text.startswith("The capital of Norway is Oslo.")


@pytest.mark.parametrize("entity", ["p7", "team3", "language1", "book2"])
@pytest.mark.parametrize("limit", [1, 5, 1000])
def test_it_names_exactly_the_entities_of_the_stored_facts_that_it_lists(kept, entity, limit):
    found = describe(kenner.read(kept), entity, limit=limit)
    own = {fact for fact in kept if entity in fact}
    assert set(map(tuple, found.facts)) <= own
    assert len(found.facts) == min(limit, len(own)) == len(own) - found.left_out
    assert set(re.findall(r"[a-z]+\d+", found.text)) == {n for f in found.facts for n in f[::2]}


def test_a_list_that_is_cut_short_says_so_and_agrees_in_number():
    graph = kenner.read([(f"p{n}", "member_of", "club") for n in range(3)])
    assert describe(graph, "club", limit=2).text == "p0, p1 and others are members of club."
    assert describe(graph, "club").text == "p0, p1 and p2 are members of club."


def test_types_attributes_and_mutual_facts():
    entities = pl.DataFrame({"id": ["A", "C"], "types": ["island", None], "area": [12, None]})
    graph = kenner.read([("A", "borders", "B"), ("B", "borders", "A")], entities=entities)
    found = describe(graph, "A")
    assert found.text == "A is an island and borders B. The area of A is 12."
    assert found.attributes == [["A", "type", "island"], ["A", "area", "12"]]
    assert describe(graph, "C").text == "Nothing is stored about C."


def test_a_dated_fact_comes_with_its_last_time():
    events = careers()
    found = describe(kenner.read(events), "p0")
    for head, relation, tail in found.facts:
        last = max(event[3] for event in events if event[:3] == (head, relation, tail))
        assert f"{tail} ({last})" in found.text
    assert found.facts


def test_the_command_takes_a_model_or_a_file(cli, model_file, tsv):
    (line,) = cli("describe", model_file, "Town 3", "--json").lines
    assert "Town 3" in line["text"]
    assert all("city3" in fact for fact in line["facts"])
    assert "Facts left out" in cli("describe", model_file, "Town 3").out
    facts = tsv("facts.tsv", [("Oslo", "lies_in", "Norway"), ("Oslo", "mayor", "Ann")])
    text = "Oslo lies in Norway. The mayor of Oslo is Ann."
    assert cli("describe", facts, "--title", "Oslo").out.startswith(f"Oslo\n\n{text}")
    assert cli("describe", facts, "Ann", "--json").lines[0]["text"] == "Ann is a mayor of Oslo."


def test_mistakes_are_named(cli, model_file, tsv):
    long = tsv("long.tsv", [(f"a{n}", "r", "b") for n in range(1001)])
    for arguments, complaint in [
        ([model_file], "name the entity"),
        ([model_file, "Twin"], "ambiguous"),
        ([model_file, "nobody"], "unknown entity"),
        ([model_file, "p7", "--limit", 0], "--limit"),
        ([model_file, "p7", "--title", "x"], "--title"),
        ([long], "up to 1,000 facts"),
    ]:
        run = cli("describe", *arguments)
        assert (run.status, complaint in run.err) == (2, True)
