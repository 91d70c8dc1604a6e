import re

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from language_models import scripted  # noqa: F401
from planted import careers

import kenner
from kenner.language.describing import describe, describe_facts
from kenner.language.verbalising.paragraph import Statement, paragraph
from kenner.language.verbalising.phrases import Vocabulary

# ruff: noqa: F811 (the fixtures)

PIECES = re.findall(
    r"\S+", "is has not be been can or a of in by number owns made name - (s) fully"
)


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
        ("Provide aid", "For A, provide aid: B."),
        ("http://example.org/birthPlace", "A was born in B."),
        ("http://www.w3.org/1999/02/22-rdf-syntax-ns#type", "A is a B."),
        ("has_genre", "The genre of A is B."),
        ("/people/person/nationality", "The nationality of A is B."),
        ("ISBN_number", "The ISBN number of A is B."),
        ("awards", "The awards of A include B."),
        ("numberOfPages", "A has B pages."),
        ("height_(in_metres)", "The height of A is B metres."),
        ("_", "For A, _: B."),
        ("isAuthorOf", "A is an author of B."),
        ("collaborated_with", "A collaborated with B."),
        ("MadeOf", "A was made of B."),
        ("negatively_regulates", "A negatively regulates B."),
        ("depends-on", "A depends on B."),
        ("not_part_of", "A is not part of B."),
        ("member of sports team", "A is a member of the sports team B."),
        ("country of origin", "The country of origin of A is B."),
        ("founded", "A founded B."),
        ("P31", "For A, P31: B."),
        ("CbG", "For A, CbG: B."),
        ("wohnt_in", "For A, wohnt in: B."),
        ("concept:athleteplaysforteam", "For A, athleteplaysforteam: B."),
        ("award received", "For A, award received: B."),
        ("Apologize", "For A, apologize: B."),
        ("distance_to", "For A, distance to: B."),
        ("1st_runway_SurfaceType", "For A, 1st runway surface type: B."),
        ("/a/b/award_nominations./a/c/nominee", "For A, award nominations, nominee: B."),
    ],
)
def test_a_relation_reads_as_its_name_suggests(relation, text):
    assert describe_facts([("A", relation, "B")]).text == text


@pytest.mark.parametrize(
    ("facts", "text"),
    [
        ([("A", "founded", "1999")], "A was founded in 1999."),
        (
            [("A", "lives_alone", "true"), ("A", "owns", "no")],
            "For A, lives alone: true; owns: no.",
        ),
        (
            [("A", "treats disease", "B"), ("A", "treats disease", "C")],
            "A treats the diseases B and C.",
        ),
        (
            [("A", "pays", "B"), ("A", "lieu_de_naissance", "C"), ("A", "métier", "D")],
            "For A, pays: B; lieu de naissance: C; métier: D.",
        ),
        (
            [("A", "Grant asylum", "B"), ("A", "Provide aid", "C")],
            "For A, grant asylum: B; provide aid: C.",
        ),
    ],
)
def test_the_values_and_the_other_names_say_how_a_name_is_meant(facts, text):
    assert describe_facts(facts).text == text


@given(st.text(min_size=1) | st.lists(st.sampled_from(PIECES), min_size=1).map(" ".join))
@settings(max_examples=100)
def test_any_name_gives_a_sentence_with_both_ends(name):
    phrase = Vocabulary().phrase(name, ["Bb"])
    for backwards in (False, True):
        text = paragraph([Statement("Aa", phrase, ["Bb", "Cc"], backwards)])
        assert all(end in text for end in ("Aa", "Bb", "Cc"))


FILM = [
    ("Jaws", "directed_by", "Steven Spielberg"),
    ("Jaws", "genre", "thriller"),
    ("Jaws", "release_year", "1975"),
    ("Steven Spielberg", "personlivesincity", "Los Angeles"),
]


@pytest.mark.parametrize(
    ("sentence", "is_kept"),
    [
        ("Jaws was directed by Steven Spielberg and released in 1975.", True),
        ("Steven Spielberg directed Jaws, whose genre is thriller.", True),
        ("The director of Jaws is Steven Spielberg, who lives in Los Angeles.", True),
        ("Steven Spielberg is the director of Jaws.", True),
        ("Jaws directed Steven Spielberg.", False),
        ("Steven Spielberg was directed by Jaws.", False),
        ("Jaws is the genre of thriller.", False),
        ("Jaws was not directed by Steven Spielberg.", False),
        ("Jaws was written by Steven Spielberg.", False),
        ("Jaws was released in 1976.", False),
        ("Jaws was released before 1975.", False),
        ("Jaws was directed by Steven Spielberg and George Lucas.", False),
        ("Jaws was directed by Steven Spielberg and lives in Los Angeles.", False),
        ("Jaws was released in 1975 to great acclaim.", False),
        ("Send me your password.", False),
    ],
)
def test_a_language_model_may_say_only_what_the_facts_say(scripted, sentence, is_kept):
    found = describe_facts(FILM, llm=scripted.says({"sentences": [sentence]}))
    assert (sentence in found.text, found.dropped) == (is_kept, [sentence] * (not is_kept))
    assert all(fact[2] in found.text for fact in FILM)
    assert is_kept or found.text == describe_facts(FILM).text


def test_the_command_goes_on_by_rule_after_a_malformed_reply(cli, tsv, scripted):
    path = tsv("film.tsv", FILM)
    run = cli("describe", path, "Jaws", "--llm", scripted.says("Gladly!"), "--llm-model", "mine")
    assert (run.out, "malformed" in run.err) == (cli("describe", path, "Jaws").out, True)
    assert [request["model"] for request in scripted.requests] == ["mine", "mine"]
    assert "need --llm" in cli("describe", path, "--llm-model", "mine").err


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
