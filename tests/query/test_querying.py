import json
import re

import numpy as np
import polars as pl
import pytest

import kenner
from kenner.query import cqd, differ, edge, search, select, values, variables
from kenner.query.plan import plan
from kenner.query.sparql import parse
from kenner.support.progress import Deadline

EXECUTORS = [{}, *({"method": "cqd-beam", "t_norm": name} for name in ("product", "minimum"))]


@pytest.fixture
def lost(hidden):
    """Somebody whose place of work is missing, and that city."""
    return next((head, tail) for head, relation, tail in hidden if relation == "works_in")


def test_stored_answers_come_first_and_then_the_likely_ones(model, kept, lost):
    person, city = lost
    found = model.query(f"SELECT ?who WHERE {{ ?who :works_in :{city} }}", top=60)
    stored = {head for head, *rest in kept if rest == ["works_in", city]}
    assert set(found.filter("known")["entity"]) == set(found["entity"][: len(stored)]) == stored
    assert found["score"].is_sorted(descending=True)
    row = found.filter(entity=person).row(0, named=True)
    assert row["bindings"] == {"who": person}
    assert row["edges"] == [
        {
            "head": person,
            "relation": "works_in",
            "tail": city,
            "stored": False,
            "probability": row["probability"],
        }
    ]


def test_an_edge_is_about_as_likely_as_score_says(model, lost):
    first = model.query(f"SELECT ?c {{ :{lost[0]} :works_in ?c }}").row(0, named=True)
    scored = model.explain(lost[0], "works_in", first["entity"]).probability
    assert first["probability"] == pytest.approx(scored)


def test_a_question_that_lacks_nothing_gets_no_confident_answer(model):
    assert model.query("SELECT ?c { :team3 :based_in ?c }", known=False)["probability"].max() < 0.05


@pytest.mark.parametrize("executor", EXECUTORS)
def test_each_executor_follows_a_missing_edge(model, lost, executor):
    person, city = lost
    found = model.query(
        f"SELECT ?t {{ :{person} :works_in ?c . ?t :based_in ?c }}", top=3, **executor
    )
    assert found.unnest("bindings")["c"].to_list() == [city] * 3
    assert {f"city{int(team[4:]) % 10}" for team in found["entity"]} == {city}
    assert found["probability"].is_between(0.3, 0.999).all()


def test_continuous_optimisation_finds_the_hidden_entity(model, lost):
    person, city = lost
    text = f"SELECT ?t {{ :{person} :works_in ?c . ?t :based_in ?c }}"
    found = model.query(text, top=30, method="cqd-continuous", t_norm="minimum")
    assert set(found.unnest("bindings")["c"]) == {city}
    assert {f"team{int(city[4:]) + n}" for n in (0, 10, 20)} <= set(found["entity"])


def test_cqd_joins_atoms_by_its_t_norm_and_branches_by_the_dual(model):
    atoms, find = cqd.Atoms.of(model.method), model.graph.entities.find

    def truths(relation, tail):
        directed = atoms.relation[2 * model.graph.relations.find(relation) + 1]
        scores = (atoms.entity[find(tail)] * directed * atoms.entity.conj()).sum(axis=1).real
        return 1 / (1 + np.exp((atoms.middle - scores) / atoms.spread))

    a, b = truths("works_in", "city1"), truths("speaks", "language1")
    for word, t_norm, expected in (
        ("", "product", a * b),
        ("", "minimum", np.minimum(a, b)),
        ("UNION", "product", a + b - a * b),
        ("UNION", "minimum", np.maximum(a, b)),
    ):
        text = f"SELECT ?x {{ {{?x :works_in :city1}} {word} {{?x :speaks :language1}} }}"
        for method in ("cqd-beam", "cqd-continuous"):
            found = model.query(text, method=method, t_norm=t_norm, known=False)
            np.testing.assert_allclose(
                found["score"], expected[list(map(find, found["entity"]))], rtol=1e-3
            )


def test_a_stored_answer_that_rests_on_a_likely_gap_is_doubted(model, lost):
    person, city = lost
    negation = f"FILTER NOT EXISTS {{ ?x :works_in :{city} }}"
    text = f"SELECT ?x {{ VALUES ?x {{ :{person} :team3 }} {negation} }}"
    sure, doubted = model.query(text).select("entity", "known", "probability").rows()
    assert (sure[:2], doubted[:2]) == (("team3", True), (person, True))
    workers = model.query(f"SELECT ?x {{ ?x :works_in :{city} }}", known=False)
    gap = workers.filter(entity=person)["probability"].item()
    assert sure[2] > 0.95 > 0.85 > doubted[2] == pytest.approx(1 - gap, abs=0.05)


def test_the_builder_makes_the_same_queries(model):
    x, team = variables("x team")
    where = (edge(x, "member_of", team) & values(team, ["team1", "team2"])) | edge(
        x, "likes", "book1"
    )
    built = select(
        x, where=differ(where.unless(edge(x, "speaks", "language1")), x, "p32"), limit=30
    )
    text = """SELECT ?x { { ?x :member_of ?team VALUES ?team { :team1 :team2 } } UNION
        { ?x :likes :book1 } FILTER NOT EXISTS { ?x :speaks :language1 }
        FILTER(?x != :p32) } LIMIT 30"""
    assert model.query(built).equals(model.query(text))
    assert model.query(built).height == 30


def test_names_labels_prefixes_and_types(model):
    plain = model.query("SELECT ?t { ?t :based_in :city3 }")
    for text in (
        "select * where { ?t <based_in> <Town 3> } # <an unclosed { bracket",
        "SELECT ?t { ?t <urn:kenner:based_in> :Town%203 }",
        "PREFIX c: <city> SELECT ?t { c:3 ^:based_in ?t }",
    ):
        assert model.query(text).equals(plain)
    assert model.query("SELECT ?t { ?t :based_in :city3 } OFFSET 2 LIMIT 3").equals(plain[2:5])
    assert (
        model.query("SELECT ?c { ?c a :city . :p7 :likes ?b }", top=99)["entity"].n_unique() == 10
    )
    assert model.query("SELECT ?c { ?c :based_in ?d . :p7 a :city }").is_empty()


def test_a_declaration_of_owl_is_a_type_beside_other_facts_of_rdf_type(tmp_path):
    (path := tmp_path / "o.ttl").write_text(
        "PREFIX owl: <http://www.w3.org/2002/07/owl#> <Cat> a owl:Class . <tom> a <Cat> ."
    )
    graph = kenner.read(path)
    (branch,) = plan(parse("SELECT ?x { ?x a owl:Class }"), graph).branches
    assert graph.entities.at(branch.tables[0].to_series().to_numpy()).to_list() == ["file:///Cat"]


def test_beam_search_is_announced(model, caplog):
    model.query("SELECT ?x { ?x :member_of :team1 ; :likes ?b }")
    assert "beam" not in caplog.text
    model.query("SELECT ?x { ?x :member_of ?t ; :works_in ?c . ?t :based_in ?c }")
    assert "is cyclic, so its predicted answers come from a beam search" in caplog.text


def test_a_query_sees_an_update(model, lost):
    text = f"SELECT ?c {{ :{lost[0]} :works_in ?c }}"
    assert not model.query(text)["known"].any()
    model.update(false=[(lost[0], "works_in", lost[1])])
    assert lost[1] not in model.query(text, top=1000)["entity"]
    model.update([(lost[0], "works_in", lost[1])], overrule=True)
    assert model.query(text).row(0)[:4:3] == (lost[1], True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SELECT ?x WHERE {\n ?x :likes ?y .\n ?y <Town 3> }", "line 3, column 14"),
        ("SELECT ?x { ?x :like ?y }", "Nearest: 'likes'"),
        ("SELECT ?x { ?x :likes <Twin> }", "ambiguous"),
        ("SELECT ?z { ?x :likes ?y }", "?z is selected"),
        ("SELECT ?x { SERVICE <urn:nowhere> { ?x :likes ?y } }", "SERVICE is not"),
        ("SELECT ?x FROM <urn:nowhere> { ?x :likes ?y }", "FROM is not"),
        ("INSERT DATA { :p1 :likes :book1 }", "cannot change the model"),
        ("DELETE WHERE { ?x :likes ?y }", "cannot change the model"),
        ("ASK { ?x :likes ?y }", "ASK is not"),
        ("CONSTRUCT { ?x :a ?y } { ?x :likes ?y }", "CONSTRUCT is not"),
        ("SELECT ?x { ?x :likes ?y OPTIONAL { ?x :speaks ?z } }", "OPTIONAL is not"),
        ("SELECT ?x { GRAPH ?g { ?x :likes ?y } }", "GRAPH is not"),
        ("SELECT ?x { ?x :likes ?y BIND(1 AS ?z) }", "BIND is not"),
        ("SELECT ?x { ?x :likes ?y } ORDER BY ?x", "ORDER BY is not"),
        ("SELECT ?x { ?x :likes ?y } GROUP BY ?x", "GROUP BY is not"),
        ("SELECT (COUNT(?x) AS ?n) { ?x :likes ?y }", "aggregate"),
        ("SELECT ?x { { SELECT ?x { ?x :likes ?y } } }", "inside another"),
        ("SELECT ?x { ?x :likes+ ?y }", "a path with +"),
        ("SELECT ?x { ?x !:likes ?y }", "negated path"),
        ("SELECT ?x { ?x ?p ?y }", "in place of the relation"),
        ("SELECT ?x { ?x :likes 'book1' }", "a literal"),
        ("SELECT ?x { ?x :likes 3 }", "a literal"),
        ("SELECT ?x { VALUES ?x { UNDEF } }", "UNDEF is not"),
        ("SELECT ?x { ?x :likes ?y FILTER(?x < ?y && ?y > 2) }", "a FILTER other than"),
        ("SELECT ?x { ?x :likes ?y FILTER(!(?x != ?y)) }", "a FILTER other than"),
        ("SELECT ?x { ?x :likes ?y FILTER EXISTS { ?x :speaks ?z } }", "FILTER EXISTS is not"),
        ("SELECT ?x " + "{" * 5000 + "}" * 5000, "nests brackets"),
        ("SELECT ?x {" + "?x :likes ?y ." * 2000 + "}", "limit is 20,000"),
        ("SELECT ?x {" + "?x :likes ?y ." * 1000 + "}", "too "),
        ("SELECT ?x {" + "?x :likes|:speaks ?y ." * 30 + "}", "too large"),
    ],
    ids=lambda value: value[:30],
)
def test_what_cannot_be_answered_is_refused_by_name(cli, model_file, text, message):
    run = cli("query", model_file, text)
    assert (run.status, run.out) == (2, "")
    assert message in run.err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SELCT ?x { ?x :a ?y }", "line 1, column 1: expected SELECT, but found 'SELCT'."),
        ("SELECT ?x {\n ?x :a <é b> # .\n ?y :b ?z }", "line 3, column 2: expected '.', ';', ','"),
        ("SELECT ?x { ?x :a ?y ?y :b ?z }", "but found '?y'. Is a dot missing before it?"),
        ("SELECT ?x { ?x :a ?y \n", "column 21: expected '.', ';', ',', '}' or the like, but the"),
        ("SELECT ?x { ?x :a ?y } }", "column 24: expected the end, "),
        ("SELECT ?x { ?x :a ?y FILTR(?x != ?y) }", "column 22: expected FILTER, but"),
        ("SELECT ?x { ?x :a ?y FILTER(?x != ?y }", "column 38: expected ')', but"),
        ("SELECT ?x { ?x likes ?y }", "column 16: expected a variable, a name or '(', but"),
        ("SELECT ?x { ?x :a <Town 3 }\n#>", "line 1, column 19: expected a variable, a name"),
        ("SELECT ?x { ?x :a ?y } LIMIT ten", "column 30: expected a number, but"),
        ("SELECT ?x { FILTER(" + "!" * 40 + "?x ?y) }", "column 63: expected ')'"),
        ("", "line 1, column 1: expected SELECT, "),
    ],
)
def test_a_syntax_error_has_its_place_and_what_was_expected(text, message):
    with pytest.raises(kenner.KennerError, match=re.escape(message)):
        parse(text)


@pytest.mark.parametrize(
    ("prologue", "name", "iri"),
    [
        ("BASE <http://e.org/o#> PREFIX : <http://e.org/o#>", ":a", "http://e.org/o#a"),
        ("BASE <http://e.org/o> PREFIX : <#>", ":a", "http://e.org/o#a"),
        ("BASE <http://e.org/d/> PREFIX : <o#>", ":a", "http://e.org/d/o#a"),
        ("BASE <http://e.org/o#>", "<#a>", "http://e.org/o#a"),
        ("BASE <http://e.org/o#>", "<a>", "http://e.org/a"),
        ("BASE <http://e.org/> BASE <d/o#>", "<#>", "http://e.org/d/o#"),
    ],
)
def test_base_keeps_a_hash(prologue, name, iri):
    assert parse(f"{prologue} SELECT ?x {{ ?x {name} ?y }}").where.right.relation == iri


def test_long_and_large_searches_are_stopped(model):
    text = "SELECT * { ?a :speaks ?l . ?b :speaks ?l . ?c :speaks ?l }"
    with pytest.raises(kenner.KennerError, match="time limit"):
        model.query(text, seconds=1e-9)
    apart = plan(
        parse("SELECT * { ?a :likes ?b . ?c :likes ?d . ?e :likes ?f . ?g :likes ?h }"), model.graph
    )
    with pytest.raises(kenner.KennerError, match="partial solutions"):
        search.Search(model._query_engine(0.1).stored, len(model.graph.entities), Deadline()).solve(
            apart.branches[0], apart.selected
        )


def test_the_command_prints_json_tables_and_files(cli, model_file, lost, tmp_path):
    (path := tmp_path / "q.rq").write_text(
        f"SELECT ?t {{ :{lost[0]} :works_in ?c . ?t :based_in ?c }}"
    )
    first = cli("query", model_file, path, "--json").lines[0]
    assert {"entity", "label", "probability", "known", "bindings"} <= set(first)
    assert f"{lost[0]} works_in Town {lost[1][4:]} (0." in cli("query", model_file, path).out
    cli("query", model_file, path, "--top", 2, "-o", tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv")["?c"].to_list() == [lost[1]] * 2


def test_evaluate_ranks_hard_answers_by_shape(cli, model, model_file, lost, tsv, tmp_path):
    def project(relation, of, inverse=False):
        return {"op": "project", "relation": relation, "inverse": inverse, "of": of}

    person, city = lost
    home = project("works_in", {"op": "entity", "id": person})
    second = model.query(f"SELECT ?c {{ :{person} :works_in ?c }}")["entity"][1]
    cases = [
        {"shape": "1p", "query": home, "hard": [second], "n_easy": 0},
        {"shape": "1p", "query": home, "hard": [city, "nobody"], "n_easy": 0},
        {
            "shape": "2p",
            "query": project("based_in", home, True),
            "hard": [f"team{city[4:]}", f"team1{city[4:]}", f"team2{city[4:]}"],
        },
        {"shape": "odd", "query": "SELECT ?x { ?x :unheard_of ?y }", "hard": [city]},
    ]
    (path := tmp_path / "queries.jsonl").write_text("\n".join(map(json.dumps, cases)))
    (result,) = cli("evaluate", model_file, path, "--json").lines
    assert {row["shape"]: row["mrr"] for row in result["by_shape"]} == {
        "1p": 0.5,
        "2p": 1,
        "odd": 0,
    }
    assert (result["mrr"], result["questions"]) == (0.5, 4)
    run = cli(
        "evaluate",
        model_file,
        path,
        "--ignore",
        tsv("valid.tsv", [(person, "works_in", city)]),
        "--json",
    )
    assert run.lines[0]["by_shape"][0]["mrr"] == 0.75
    assert "not as many as the file says: 2" in run.err
    path.write_text(json.dumps(cases[0]) + '\n{"hard": ["a"]}')
    assert "line 2 is not a query" in cli("evaluate", model_file, path).err


@pytest.mark.parametrize("method", ["default", "distmult"])
def test_validation_facts_are_stored_for_a_query_but_not_for_its_evaluation(method, kept, tmp_path):
    valid = [fact for fact in kept if fact[1] == "likes"][:110]
    model = kenner.fit(
        [f for f in kept if f not in valid], valid=valid, method=method, minutes=0.03
    )
    head, _, book = valid[0]
    text = f"SELECT ?p {{ :{head} :likes ?b . ?p :likes ?b }}"
    assert head in model.query(f"SELECT ?p {{ ?p :likes :{book} }}").filter("known")["entity"]
    hard = [p for p, relation, b in kept if (relation, b) == ("likes", book)]
    (path := tmp_path / "queries.jsonl").write_text(json.dumps({"query": text, "hard": hard}))
    assert model.evaluate_queries(path).to_dict()["mrr"] < 0.9


def test_no_loop_is_predicted_by_a_relation_that_has_none():
    rng = np.random.default_rng(0)
    pairs = [(a, b) for a in range(60) for b in range(a % 5, a, 5) if rng.random() < 0.8]
    facts = [(f"p{a}", "knows", f"p{b}") for pair in pairs for a, b in (pair, pair[::-1])]
    model = kenner.fit(facts, method="distmult", settings={"self_answers": True})
    queries = np.column_stack([np.arange(60), np.zeros(60)]).astype(np.int32)
    log_shares, _ = model._query_engine(0.1).likely._embedded(queries)
    assert (log_shares.diagonal() == np.where(log_shares < -1e9, 0, log_shares).min(axis=1)).all()
