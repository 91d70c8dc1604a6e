import numpy as np
import pytest
from planted import careers

import kenner
from kenner.core.contract import Geometry


def family():
    facts = [(f"p{n}", "married", f"p{n ^ 1}") for n in range(120)]
    facts += [(f"p{n // 3}", "parent_of", f"p{n}") for n in range(30, 120)]
    facts += [(f"p{n}", "child_of", f"p{n // 3}") for n in range(30, 120)]
    return facts + [(f"p{n}", "$\\likes$", f"book{n * k % 9}") for n in range(120) for k in (1, 2)]


@pytest.mark.parametrize("method", ["tucker", "mure", "complex"])
def test_relations_are_described_by_their_facts_and_their_embedding(method):
    table = kenner.fit(family(), method=method).relations()
    rows = {row["relation"]: row for row in table.iter_rows(named=True)}
    assert {name: (r["cardinality"], r["symmetry"], r["inverse"]) for name, r in rows.items()} == {
        "married": ("1-1", 1, None),
        "parent_of": ("1-N", 0, "child_of"),
        "child_of": ("N-1", 0, "parent_of"),
        "$\\likes$": ("N-N", 0, None),
    }
    assert table.filter(type="relatedness")["relation"].to_list() == ["married"]
    if method == "mure":
        assert table["relation"][table["translation"].arg_min()] == "married"
    else:
        assert table["relation"][table["matrix_symmetry"].arg_max()] == "married"
    assert all(own[0] == 1 and own == sorted(own)[::-1] for own in table["eigenvalues"].to_list())


def test_matrix_symmetry_runs_from_antisymmetric_to_symmetric():
    matrix = np.random.default_rng(0).normal(size=(40, 40))
    found = [Geometry.of_matrix(m).symmetry for m in (matrix - matrix.T, matrix, matrix + matrix.T)]
    assert found == pytest.approx([-1, 0, 1], abs=0.1)


def test_relations_gives_accuracy_and_plots(cli, fitted, model_file, tsv, hidden, tmp_path):
    own = {line["relation"]: line for line in cli("relations", model_file, "--json").lines}
    assert own["works_in"]["mrr"] > 0.5 > own["likes"]["mrr"]
    plots = "--plot", tmp_path / "a.svg", "--attention", tmp_path / "b.png"
    lines = cli(
        "relations", fitted("itransf"), "--test", tsv("t.tsv", hidden), *plots, "--json"
    ).lines
    assert sum(line["questions"] or 0 for line in lines) == 2 * len(hidden)
    assert "works_in" in (tmp_path / "a.svg").read_text()
    assert (tmp_path / "b.png").read_bytes().startswith(b"\x89PNG")
    assert "only itransf" in cli("relations", model_file, *plots).err


def test_sparse_attention_has_two_concepts_a_side(fitted):
    weights = kenner.load(fitted("itransf")).attention()["head"].to_numpy()
    assert (np.count_nonzero(weights, axis=1) == 2).all()
    np.testing.assert_allclose(weights.sum(axis=1), 1, rtol=1e-5)


def test_compare_puts_methods_beside_the_default_on_one_split(cli, tsv, tmp_path):
    path, plot = tsv("facts.tsv", family()), tmp_path / "plot.svg"
    lines = cli(
        "compare",
        path,
        "--methods",
        "transe,mure",
        "distmult",
        "--minutes",
        0.05,
        "--plot",
        plot,
        "--json",
    ).lines
    assert {line["method"] for line in lines} == {"default", "transe", "mure", "distmult"}
    assert len({line["questions"] for line in lines}) == 1
    assert [line["mrr"] for line in lines] == sorted((line["mrr"] for line in lines), reverse=True)
    assert "distmult" in plot.read_text()
    assert "Choose from" in cli("compare", path, "--methods", "transe,nope").err


def test_compare_holds_out_the_latest_dated_facts():
    table = kenner.compare(careers(), methods=["recurrency"])
    assert table["questions"].to_list() == [2 * 2 * (12 + 120)] * 2  # the last two years
    with pytest.raises(kenner.KennerError, match="cannot share a split"):
        kenner.compare(careers(), methods=["recurrency", "transe"])
