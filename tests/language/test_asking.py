# ruff: noqa: F811
import json
from dataclasses import replace

import numpy as np
import pytest
from language_models import scripted  # noqa: F401
from planted import CITIES, TEAMS, careers, neighbours, random_graph

import kenner
from kenner.language.asking import (
    Phrasebook,
    ask,
    ask_many,
    evaluate_questions,
    holds_questions,
    learn_questions,
)
from kenner.language.asking.examples import Example, read_examples
from kenner.language.asking.walks import as_paths, connecting, overlaps, unpadded
from kenner.support.errors import InputError, ModelFileError, UnsupportedError


@pytest.fixture(scope="module")
def firm(model_file):
    return kenner.load(model_file)


@pytest.fixture(scope="module")
def jargon(kept):
    """Questions whose words say nothing about the relations that they mean."""
    teams = {head: tail for head, relation, tail in kept if relation == "member_of"}
    cities = {head: tail for head, relation, tail in kept if relation == "based_in"}
    rows = [(f"what is the mothership of {p}", [cities[team]]) for p, team in teams.items()]
    rows += [(f"{p} devours what", [book]) for p, relation, book in kept if relation == "likes"]
    rows = [row for row in rows if not {"p0", "p1"} & set(row[0].split())]  # both are "Twin"
    return rows[::12], rows[5::12]


@pytest.fixture(scope="module")
def book(firm, jargon):
    return learn_questions(firm, jargon[0])


def stored(reply):
    return {one["entity"] for one in reply.answers if one["known"]}


def heads(facts, relation, tail):
    return {fact[0] for fact in facts if fact[1:] == (relation, tail)}


def test_untrained_it_follows_one_step_either_way(firm, kept):
    reply = ask(firm, "Which city is team13 based in?", top=1)
    assert (reply.answer, reply.reason) == ("Town 3", None)
    assert 0.5 < reply.confidence <= 1
    assert reply.evidence == [
        {
            "kind": "fact",
            "text": "team13 based_in Town 3",
            "fact": ["team13", "based_in", "city3"],
            "stored": True,
            "probability": 1.0,
        }
    ]
    assert "team13" in stored(ask(firm, "Which teams are based in city3?", top=3))  # by id
    members = heads(kept, "member_of", "team4")
    assert stored(ask(firm, "who are the members of TEAM4", top=len(members))) == members


def test_two_steps_and_the_query_that_is_shown(firm, kept):
    members = heads(kept, "member_of", "team4")
    spoken = {tail for head, relation, tail in kept if head in members and relation == "speaks"}
    reply = ask(firm, "What languages do the members of team4 speak?")
    assert stored(reply) == spoken
    assert set(firm.query(reply.query).filter("known")["entity"]) == spoken
    assert all(tuple(one["fact"]) in kept for one in reply.evidence)


def test_two_entities_narrow_the_answers(firm, kept):
    both = heads(kept, "works_in", "city3") & heads(kept, "speaks", "language3")
    reply = ask(firm, "Who works in Town 3 and speaks language3?", top=50)
    assert stored(reply) == both != set()


def test_it_answers_where_the_fact_is_missing(firm, hidden):
    lost = [fact for fact in hidden if fact[1] == "works_in" and fact[0] not in ("p0", "p1")][:5]
    replies = list(ask_many(firm, [f"Where does {fact[0]} work?" for fact in lost], top=2))
    assert [tuple(reply.evidence[0]["fact"]) for reply in replies] == lost != []
    for reply, chance in zip(replies, firm.score(lost)["probability"], strict=True):
        assert reply.predicted and not reply.answers[0]["known"] and not reply.evidence[0]["stored"]
        assert reply.answers[0]["probability"] == pytest.approx(chance)
        assert 0.7 * chance < reply.confidence < chance


def test_a_fact_that_is_not_stored_is_as_likely_as_the_model_says(firm, hidden):
    person, _, city = next(f for f in hidden if f[1] == "works_in" and f[0] not in ("p0", "p1"))
    other = f"city{(int(city[4:]) + 1) % CITIES}"
    facts = [(person, "works_in", city), (person, "works_in", other)]
    likely, unlikely = firm.score(facts)["probability"]
    yes, no = (ask(firm, f"Does {head} work in {tail}?") for head, _, tail in facts)
    assert yes.answer != "no" and yes.evidence[0]["probability"] == pytest.approx(likely)
    assert (no.answer, no.predicted, no.evidence[0]["stored"]) == ("no", True, False)
    assert 0.5 < no.confidence <= 1 - unlikely

    # Nor is that person surely among those who do not work there.
    team = f"team{int(person[1:]) % TEAMS}"
    question = f"Which members of {team} do not work in {city}?"
    rows = ask(firm, question, top=50).answers
    assert ask(firm, question, top=1).answers == rows[:1]
    assert {row["entity"]: row["probability"] for row in rows}[person] == pytest.approx(1 - likely)


def test_a_language_model_proposes_a_query_that_must_run(firm, kept, scripted):
    query = "SELECT ?answer { ?answer <member_of> <team4> }"
    members, question = heads(kept, "member_of", "team4"), "Who wears the colours of team4?"
    url = scripted.says({"query": "SELECT ?a { ?a <wears> <team4> }"}, {"query": query})
    reply = ask(firm, question, llm=url, top=len(members))
    assert (stored(reply), reply.query, reply.confidence) == (members, query, None)
    assert {"id": "team4", "label": "team4"} in scripted.materials[0]["entities"]
    assert "wears" in scripted.materials[1]["error"]

    counted = ask(
        firm,
        "How many members has team4?",
        llm=scripted.says({"query": query, "counts": True}),
        top=1,
    )
    assert counted.answer == str(len(members)) and counted.confidence > 0.5  # both agree

    for bad in ("DROP ALL", "SELECT ?a { VALUES ?a { <p7> } }", None):
        reply = ask(firm, question, llm=scripted.says({"query": bad}))
        assert (reply.answer, reply.query) == (None, None)


def test_examples_teach_paths_from_answers_alone(firm, jargon, book):
    assert evaluate_questions(firm, jargon[1]).hits_at_1 < 0.5
    assert evaluate_questions(firm, jargon[1], phrasebook=book).hits_at_1 > 0.9
    assert ask(firm, "Which city is team13 based in?", phrasebook=book, top=1).answer == "Town 3"
    assert ask(firm, "What is the blood pressure of p7?", phrasebook=book).answer is None


def test_a_phrasebook_follows_its_relations_to_other_numbers(firm, kept, book):
    shifted = kenner.read([*kept, ("p7", "admires", "p8")])
    moved = book.suited_to(shifted)
    assert moved.paths.tolist() == np.where(book.paths < 0, -1, book.paths + 2).tolist()
    words, vector = ("X", "devours", "what"), book.word_vectors[0]
    assert moved.corrections(words, vector, moved.paths) == pytest.approx(
        book.corrections(words, vector, book.paths)
    )
    with pytest.raises(ModelFileError, match="relations that this model lacks"):
        book.suited_to(kenner.read([("a", "b", "c")]))


def test_a_wrong_phrasebook_is_refused(firm, book, model_file, tmp_path):
    replace(book, paths=book.paths + 1000).save(damaged := tmp_path / "damaged")
    for path in (damaged, model_file, tmp_path / "absent", tmp_path):
        with pytest.raises(ModelFileError, match=r"damaged|not a kenner phrasebook|cannot open"):
            Phrasebook.load(path)
    with pytest.raises(InputError, match="has changed"):
        ask(firm, "p7 devours what", phrasebook=replace(book, fingerprint="other"))


def test_the_figures(firm):
    teams = [f"team{t}" for t in range(3, TEAMS, CITIES)]
    examples = [
        ("Which city is team13 based in?", ["Town 3"]),
        ("Which teams are based in Town 3?", [*teams, "team4"]),
        ("Which city is team13 based in?", ["city4"]),
        ("Who speaks Klingon?", ["p7"]),
    ]
    assert evaluate_questions(firm, examples).to_dict() == pytest.approx(
        {"questions": 4, "answered": 0.75, "hits@1": 0.5, "exact_match": 0.25, "f1": 13 / 28}
    )


def test_a_dated_model_is_refused():
    with pytest.raises(UnsupportedError, match="undated"):
        ask(kenner.fit(careers(people=8), method="recurrency"), "Who does p1 work for?")


@pytest.mark.parametrize("seed", range(3))
def test_the_walks_agree_with_plain_loops(seed):
    graph, answers = random_graph(seed, n_facts=25), np.array([1, 2], np.int32)
    near, reached = neighbours(graph), {(): {0}}
    for length in range(3):
        for path in [path for path in reached if len(path) == length]:
            for step in range(graph.index.n_directed):
                ends = {
                    far
                    for own in reached[path] - ({0} if path else set())
                    for far in near.get((own, step), ())
                }
                reached[*path, step] = ends - {0} if path else ends
    del reached[()]
    counts = overlaps(graph.index, 0, as_paths(reached), answers)
    assert counts.tolist() == [[len(ends & {1, 2}), len(ends)] for ends in reached.values()]
    found = set(map(unpadded, connecting(graph.index, 0, answers)))
    assert found == {path for path, ends in reached.items() if ends & {1, 2}}


def test_files_of_questions(tmp_path):
    (table := tmp_path / "q.csv").write_text('Question,Answers\n"Who, then?",Ann|Bo\n')
    (lines := tmp_path / "q.jsonl").write_text('{"question": "When?", "answer": 1999}\n[1\n')
    (plain := tmp_path / "q.txt").write_text("Who?\n\nWhat?\n")
    assert read_examples(table) == [Example("Who, then?", ("Ann", "Bo"))]
    assert read_examples(plain, answered=False) == [Example("Who?", ()), Example("What?", ())]
    assert list(map(holds_questions, (table, lines, plain))) == [True, True, False]
    with pytest.raises(InputError, match="line 2: this is not one JSON object"):
        read_examples(lines)
    with pytest.raises(InputError, match='line 1: the question has no "answers"'):
        read_examples(plain)


def test_the_command_learns_answers_and_evaluates(cli, model_file, jargon, tmp_path):
    examples, book = tmp_path / "examples.jsonl", tmp_path / "firm.phrasebook"
    examples.write_text("\n".join(json.dumps({"question": q, "answers": a}) for q, a in jargon[0]))
    (learned,) = cli("ask", model_file, "--learn", examples, "-o", book, "--json").lines
    assert learned["examples"] == len(jargon[0])
    question, answers = jargon[1][-1]
    run = cli("ask", model_file, question, "--phrasebook", book, "--top", 1)
    assert run.out.startswith(f"{answers[0]} (confidence")
    (line,) = cli("evaluate", model_file, examples, "--phrasebook", book, "--json").lines
    assert line["hits@1"] > 0.9
    (line,) = cli("ask", model_file, "Who speaks Klingon?", "--json").lines
    assert (line["answer"], line["confidence"], line["evidence"]) == (None, None, [])


def test_mistakes_are_named(cli, model_file, tsv):
    strangers = tsv("strangers.tsv", [("question", "answers"), ("Who likes tea?", "Ann")])
    for arguments, complaint in [
        ([], "give one of"),
        ([" "], "empty"),
        (["who " * 61], "60 words"),
        (["Who likes book1?", "--missing", 0], "--missing"),
        (["--learn", strangers], "-o FILE"),
        (["--learn", strangers, "-o", model_file], "overwrite the input"),
        (["--learn", strangers, "-o", strangers.with_name("book")], "no example has a path"),
    ]:
        run = cli("ask", model_file, *arguments)
        assert (run.status, complaint in run.err) == (2, True), run.err


def test_a_table_of_questions_is_read_as_a_spreadsheet_saves_it(tmp_path):
    from kenner.language.asking.examples import Example, read_examples

    path = tmp_path / "questions.csv"
    path.write_text("Our questions;\nQuestion;Answers\nwho, then, wrote it;a|b\n;\nwhere is it;c\n")
    assert read_examples(path) == [
        Example("who, then, wrote it", ("a", "b")),
        Example("where is it", ("c",)),
    ]
