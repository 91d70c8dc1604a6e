"""Matching two graphs, and writing matches as SSSOM and owl:sameAs."""

import itertools
import json
import re
from urllib.parse import quote

import numpy as np
import polars as pl
import pytest
import rdflib
import yaml
from scipy.special import expit

import kenner
from kenner.cli import main
from kenner.curation.alignment.assignment import log_odds
from kenner.curation.matching import nearest

CRM = """id,name,email,city,born
1,Ann Lee,ann.lee@example.org,Paris,1980-01-02
2,Robert Ray,rray@example.org,Rome,1970-03-04
3,Cynthia Dow,cdow@example.org,Paris,1990-01-01
4,John Smith,js@example.org,Oslo,1965-05-05
5,John Smith,john.s@example.org,Rome,1988-08-08
6,Wei Chen,wchen@example.org,Oslo,1992-02-02
7,Olga Petrova,olga@example.org,Paris,1983-03-03
"""
SHOP = """customer_no,full_name,mail,town,birth_date
1,"Smith, John",john.s@example.org,Rome,1988-08-08
2,Bob Ray,rray@example.org,Rome,1970-03-04
3,Ann Lee,ann@example.com,Paris,1980-01-02
4,Cynthia Dowe,cdow@example.org,Paris,1990-01-01
5,Tom Baker,tb@example.org,Oslo,1960-06-06
6,Olga Petrova-Klein,olga@example.org,Berlin,1983-03-03
"""
CUSTOMERS = {(own, f"shop:{other}") for own, other in zip("12357", "32416", strict=True)}
SIZE = 150


@pytest.fixture
def exports(tmp_path):
    for name, text in (("crm", CRM), ("shop", SHOP)):
        (tmp_path / f"{name}.csv").write_text(text)
    return tmp_path / "crm.csv", tmp_path / "shop.csv"


def random_facts(seed):
    return np.random.default_rng(seed).integers([SIZE, 4, SIZE], size=(5 * SIZE, 3))


def told(facts, numbers, prefix, seed):
    """Most of the facts, with these numbers for ids and relation names of its own."""
    kept = facts[np.random.default_rng(seed).random(len(facts)) < 0.85]
    return [(str(numbers[h]), f"{prefix}{r}", str(numbers[t])) for h, r, t in kept]


def pairs_in(table):
    return set(table.select("entity", "other").rows())


@pytest.fixture(scope="module")
def unnamed():
    facts, order = random_facts(0), np.random.default_rng(1).permutation(SIZE)
    right = [
        (t, r, h) if r == "q0" else (h, r, t) for h, r, t in told(facts, order, "q", 2)
    ]  # fmt: skip
    links = [(str(own), str(other)) for own, other in enumerate(order)]
    return kenner.read(told(facts, range(SIZE), "p", 3)), kenner.read(right), links


def test_exports_match_by_names_and_values(exports):
    table = kenner.align(*exports, why=True)
    assert pairs_in(table) == CUSTOMERS
    reasons = table.filter(entity_label="Robert Ray")["reasons"][0]
    assert any("rray@example.org" in reason["text"] for reason in reasons)


def test_a_namesake_whose_values_all_differ_is_no_match(exports):
    exports[1].write_text(SHOP + "7,Wei Chen,chen.w@example.com,Rome,1951-09-09\n")
    table = kenner.align(*exports, min_probability=0, why=True)
    (row,) = table.filter(entity="6", other="shop:7").to_dicts()
    assert row["probability"] < 0.5
    assert any(reason["kind"] == "against" for reason in row["reasons"])


def test_a_few_examples_spread_through_graphs_without_names(unnamed):
    left, right, links = unnamed
    table = kenner.align(left, right, examples=links[:12], min_probability=0.01)
    found = pairs_in(table.filter(pl.col("probability") >= 0.5))
    assert len(found & set(links)) >= 0.95 * SIZE
    assert len(found - set(links)) <= 2
    assert pairs_in(table.filter(probability=1)) == set(links[:12])
    for end in ("entity", "other"):
        assert table.group_by(end).agg(pl.sum("probability"))["probability"].max() <= 1.01


def test_relations_match_in_either_direction(unnamed):
    left, right, links = unnamed
    table = kenner.align(left, right, examples=links[:30], relations=True, why=True)
    expected = [(f"p{r}", f"q{r}", "relation" if r else "inverse") for r in range(4)]
    assert sorted(table.select("entity", "other", "kind").rows()) == expected


def test_equal_serial_numbers_count_only_if_the_facts_agree(unnamed, caplog):
    left, right, _ = unnamed
    assert kenner.align(left, right).is_empty()
    assert "--examples" in caplog.text
    table = kenner.align(left, told(random_facts(0), range(SIZE), "q", 4))
    assert table.height >= 0.95 * SIZE
    assert table["entity"].equals(table["other"])


def test_examples_do_not_spread_through_unrelated_graphs(unnamed):
    left, _, links = unnamed
    table = kenner.align(left, told(random_facts(9), range(SIZE), "q", 4), examples=links[:12])
    assert table.height <= 12 + 2


def test_tiny_graphs_match_by_name_and_keep_numbers_apart():
    left = [("Lisbon", "in", "Portugal"), ("Madrid", "in", "Spain"), ("Louis XIV", "of", "France")]
    right = [("Portugal", "has", "lisbon"), ("SPAIN", "has", "Madrid"), ("Louis XV", "r", "Peru")]
    found = kenner.align(left, right)["entity"]
    assert sorted(found) == ["Lisbon", "Madrid", "Portugal", "Spain"]
    assert kenner.align([("a", "r", "b")], [("xx", "s", "yy")], why=True).is_empty()


@pytest.mark.parametrize(
    ("first", "second", "is_match"),
    [
        ("Austria", "Australia", False),
        ("Tom Baker", "Tom Baker Jr.", False),
        ("HDMI to VGA", "VGA to HDMI", False),
        ("Tom Baker", "Tom Bakker", True),
    ],
)
def test_a_shared_neighbour_does_not_make_two_names_one(first, second, is_match):
    left = [("Alice", "works_at", "Acme"), ("Bob", "works_at", "Acme"), ("Acme", "has", first)]
    right = [("Alice", "employer", "Acme"), ("Dave", "employer", "Acme"), ("Acme", "r", second)]
    assert ((first, second) in pairs_in(kenner.align(left, right))) == is_match


def test_verdicts_and_iris_are_obeyed(exports):
    verdicts = pl.DataFrame({"entity": ["1", "6"], "other": ["3", "5"], "verdict": ["no", "yes"]})
    table = kenner.align(*exports, examples=verdicts, min_probability=0)
    assert ("1", "shop:3") not in pairs_in(table)
    assert table.row(0)[:3] == ("6", "shop:5", 1)
    iri = "https://example.org/1"
    table = kenner.align([(iri, "r", "a")], [("zz", "s", iri)], why=True)
    assert table.row(0)[:3] == (iri, iri, 1)


def test_bad_input_is_refused(exports):
    with pytest.raises(kenner.KennerError, match="no example names"):
        kenner.align(*exports, examples=[("nobody", "nothing")])
    with pytest.raises(kenner.KennerError, match="min-probability"):
        kenner.align(*exports, min_probability=2)
    with pytest.raises(kenner.KennerError, match="SSSOM holds matches"):
        kenner.write(pl.DataFrame({"a": [1]}), exports[0].with_name("a.sssom.tsv"))


def test_a_model_matches_itself(model_file, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["align", str(model_file), str(model_file), "--json"])
    rows = [*map(json.loads, capsys.readouterr().out.splitlines())]
    assert all(row["entity"] == row["other"] for row in rows)
    assert len(rows) == len(kenner.load(model_file).graph.entities)


def test_same_as_keeps_the_ids_of_two_graphs_apart(exports, tmp_path):
    kenner.write(kenner.align(*exports, min_probability=0), path := tmp_path / "links.ttl")
    asserted = rdflib.Graph().parse(path).subject_objects(rdflib.OWL.sameAs)
    expected = {
        (f"urn:kenner:crm:{own}", f"urn:kenner:shop:{quote(other)}") for own, other in CUSTOMERS
    }
    assert {(str(own), str(other)) for own, other in asserted} == expected


def test_sssom_declares_every_prefix_and_quotes_text(tmp_path):
    iris = ["http://purl.obolibrary.org/obo/CL_01", "https://example.org/owl/a", "urn:isbn:1"]
    rows = {
        "entity": iris,
        "other": ["HP:01", "São Paulo", "7"],
        "probability": [0.9, 0.8, 0.7],
        "entity_label": ['a\t"b"', "c\nd", "e"],
        "verdict": [None, "rejected", None],
    }
    kenner.write(pl.DataFrame(rows), path := tmp_path / "a.sssom.tsv")
    metadata = yaml.safe_load("\n".join(re.findall("(?m)^#(.*)", path.read_text())))
    table = pl.read_csv(path, separator="\t", comment_prefix="#")
    assert {"mapping_set_id", "license"} <= set(metadata)
    assert "owl" not in metadata["curie_map"]  # a built-in prefix
    curies = [curie.split(":", 1) for curie in table["subject_id"]]
    assert [metadata["curie_map"][prefix] + local for prefix, local in curies] == iris
    assert table["object_id"].to_list() == ["HP:01", "kenner:S%C3%A3o%20Paulo", "kenner:7"]
    assert table["subject_label"].to_list() == rows["entity_label"]
    assert table["predicate_modifier"].to_list() == [None, "Not", None]
    assert table["confidence"].to_list() == [0.9, None, 0.7]


def test_chances_equal_those_of_listing_every_matching():
    pairs = np.array([[0, 0], [0, 1], [1, 1], [2, 1], [2, 2], [3, 3]])
    weights = np.random.default_rng(0).normal(0, 3, len(pairs))
    subsets = np.array([*itertools.product([False, True], repeat=len(pairs))])
    allowed = [all(len(set(end)) == len(end) for end in pairs[own].T) for own in subsets]
    mass = np.exp(subsets @ weights) * allowed
    np.testing.assert_allclose(expit(log_odds(pairs, weights)), mass @ subsets / mass.sum())


@pytest.mark.parametrize("most_exact", [0, 2**30])
def test_nearest_vectors_finds_each_one_s_twin(monkeypatch, most_exact):
    monkeypatch.setattr(nearest, "_MOST_EXACT", most_exact)
    keys = np.random.default_rng(0).standard_normal((1200, 16), np.float32)
    keys /= np.linalg.norm(keys, axis=1, keepdims=True)
    assert nearest.nearest_vectors(keys[:50], keys, 1).tolist() == [[n, n] for n in range(50)]
