import csv
import json
import logging
from datetime import date

import openpyxl
import pandas as pd
import polars as pl
import pyoxigraph as ox
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import kenner
from kenner.io.writers import RDF_EXTENSIONS, TABLE_EXTENSIONS, check_output, write
from kenner.support.errors import OutputError

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
PROBABILITY = ox.NamedNode("urn:kenner:result:probability")
FORMULAS = ["=1+1", "+49", "-2+3", "@SUM(A1)"]


def reason(text):
    return {"kind": "rule", "text": text, "facts": [["Spain", "borders", "Portugal"]]}


@pytest.fixture
def results():
    return pl.DataFrame(
        {
            "head": ["Portugal", "São Tomé", "Atlantis"],
            "relation": ["borders", "speaks", "borders"],
            "tail": ["Spain", "pt", "Spain"],
            "tail_label": ["Spain", "Portuguese", "Spain"],
            "probability": [0.75, 1.0, None],
            "known": [False, True, None],
            "error": [None, None, 'no "Atlantis"'],
            "reasons": [[reason("Spain borders it."), reason("So, likely.")], [], None],
        }
    )


@pytest.fixture
def vectors():
    return pl.DataFrame(
        {"entity": ["a", "b"], "vector": [[0.5, -1.0], [2.0, 0.25]]},
        schema={"entity": pl.String, "vector": pl.Array(pl.Float32, 2)},
    )


def facts(*rows, **columns):
    frame = pl.DataFrame(list(rows), schema=["head", "relation", "tail"], orient="row")
    return frame.with_columns(pl.Series(name, values) for name, values in columns.items())


def text_rows(path):
    dialect = {"delimiter": "\t", "quoting": csv.QUOTE_NONE} if path.suffix == ".tsv" else {}
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, **dialect))


def sheet_rows(path):
    return list(openpyxl.load_workbook(path).active.values)


def read_rdf(path):
    """The reified statements as {fact: its other properties}, and every other triple."""
    triples = [tuple(quad.triple) for quad in ox.parse(path=path)]
    statements = {s: {} for s, _, o in triples if o == ox.NamedNode(RDF + "Statement")}
    for s, p, o in triples:
        if s in statements:
            statements[s][p] = o
    roles = [ox.NamedNode(RDF + role) for role in ("subject", "predicate", "object")]
    described = {tuple(about[role] for role in roles): about for about in statements.values()}
    return described, {triple for triple in triples if triple[0] not in statements}


def iris(*names):
    return tuple(ox.NamedNode("urn:kenner:" + name) for name in names)


@pytest.mark.parametrize("extension", [".csv", ".tsv"])
def test_text_formats_join_reasons(results, tmp_path, extension, caplog):
    write(results, path := tmp_path / f"out{extension}")
    header, guess, known, failed = text_rows(path)
    assert header == results.columns
    assert guess[:4] == ["Portugal", "borders", "Spain", "Spain"]
    assert guess[4:] == ["0.75", "false", "", "Spain borders it. | So, likely."]
    assert known[0] == "São Tomé"
    assert failed[4:] == ["", "", 'no "Atlantis"', ""]
    assert not caplog.records


def test_xlsx_has_typed_cells(results, tmp_path):
    write(results, path := tmp_path / "OUT.XLSX")
    header, guess, _, failed = sheet_rows(path)
    assert list(header) == results.columns
    assert guess[4:] == (0.75, False, None, "Spain borders it. | So, likely.")
    assert guess[5] is False
    assert failed[4:] == (None, None, 'no "Atlantis"', None)


def test_parquet_and_json_lines_keep_nesting(results, vectors, tmp_path):
    for frame in (results, vectors, pl.DataFrame({"name": FORMULAS})):
        write(frame, tmp_path / "out.parquet")
        assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), frame)
        write(frame, tmp_path / "out.jsonl")
        lines = (tmp_path / "out.jsonl").read_text(encoding="utf-8").splitlines()
        assert [json.loads(line) for line in lines] == frame.to_dicts()


def test_a_vector_becomes_columns(vectors, tmp_path):
    write(vectors, tmp_path / "out.csv")
    write(vectors, tmp_path / "out.xlsx")
    header = ["entity", "vector_0", "vector_1"]
    assert text_rows(tmp_path / "out.csv") == [header, ["a", "0.5", "-1.0"], ["b", "2.0", "0.25"]]
    assert sheet_rows(tmp_path / "out.xlsx") == [tuple(header), ("a", 0.5, -1), ("b", 2, 0.25)]


def test_other_nested_values_become_json(tmp_path):
    write(pl.DataFrame({"body": [["é", "b"], None], "n": [1, 2]}), path := tmp_path / "out.csv")
    assert text_rows(path)[1:] == [['["é", "b"]', "1"], ["", "2"]]


@pytest.mark.parametrize("extension", TABLE_EXTENSIONS + RDF_EXTENSIONS)
def test_no_rows_is_a_valid_file(results, tmp_path, extension):
    write(results.clear(), path := tmp_path / f"out{extension}")
    if extension in RDF_EXTENSIONS:
        assert read_rdf(path) == ({}, set())
    elif extension == ".jsonl":
        assert path.read_text() == ""
    elif extension == ".parquet":
        assert pl.read_parquet(path).schema == results.schema
    else:
        rows = sheet_rows(path) if extension == ".xlsx" else text_rows(path)
        assert [list(row) for row in rows] == [results.columns]


def test_xlsx_names_stay_text(tmp_path):
    names = [*FORMULAS, "{=1+1}", "https://example.org/a", "007", "1e3", "TRUE", " a ", "<r>&</r>"]
    write(pl.DataFrame({"=name": names}), path := tmp_path / "out.xlsx")
    cells = openpyxl.load_workbook(path).active["A"]
    assert [cell.value for cell in cells] == ["=name", *names]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}


def test_xlsx_spells_out_numbers_that_it_cannot_hold(tmp_path):
    write(pl.DataFrame({"x": [float("nan")], "n": [2**60]}), path := tmp_path / "out.xlsx")
    assert sheet_rows(path)[1] == ("nan", str(2**60))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pl.DataFrame({"n": pl.int_range(2**20, eager=True)}), "1,048,576 rows"),
        (lambda: pl.DataFrame({f"c{i}": [0] for i in range(2**14 + 1)}), "16,385 columns"),
        (lambda: pl.DataFrame({"label": ["a" * 2**15]}), "in label .* 32,767"),
        (lambda: pl.DataFrame({"label": ["😀" * 2**14]}), "in label .* 32,767"),
    ],
)
def test_xlsx_limits_are_errors(tmp_path, make, message):
    with pytest.raises(OutputError, match=message):
        write(make(), tmp_path / "out.xlsx")


def test_xlsx_holds_the_longest_cell_whole(tmp_path):
    write(pl.DataFrame({"label": ["a" * 32_767]}), path := tmp_path / "out.xlsx")
    assert sheet_rows(path)[1] == ("a" * 32_767,)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
@pytest.mark.parametrize("extension", [".csv", ".tsv"])
def test_formulas_get_an_apostrophe_and_one_warning(tmp_path, extension, dtype, caplog):
    risky = FORMULAS + (["\t=1", "\r=1"] if extension == ".csv" else [])
    frame = pl.DataFrame({"=name": pl.Series([*risky, "a=b"], dtype=dtype), "score": -1.5})
    write(frame, path := tmp_path / f"out{extension}")
    assert text_rows(path) == [
        ["'=name", "score"],
        *(["'" + name, "-1.5"] for name in risky),
        ["a=b", "-1.5"],
    ]
    [(logger, level, message)] = caplog.record_tuples
    assert (logger, level) == ("kenner", logging.WARNING)
    assert "kenner takes it off again" in message


@pytest.mark.parametrize("name", ["a\tb", "a\nb", "a\rb"])
def test_tsv_refuses_separators_and_keeps_the_old_file(tmp_path, name):
    (path := tmp_path / "out.tsv").write_text("old")
    with pytest.raises(OutputError, match=r"out\.tsv: .* in tail has a tab or a line break"):
        write(facts(("a", "r", name)), path)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("extension", RDF_EXTENSIONS)
def test_rdf_asserts_only_known_facts(results, tmp_path, extension, caplog):
    write(results, path := tmp_path / f"out{extension}")
    described, asserted = read_rdf(path)
    guess, known = (
        iris("Portugal", "borders", "Spain"),
        iris("S%C3%A3o%20Tom%C3%A9", "speaks", "pt"),
    )
    assert {fact: about[PROBABILITY] for fact, about in described.items()} == {
        guess: ox.Literal(0.75),
        known: ox.Literal(1.0),
    }
    comment = described[guess][ox.NamedNode(RDFS + "comment")]
    assert comment.value == "Spain borders it. | So, likely."
    assert asserted == {known, (known[2], ox.NamedNode(RDFS + "label"), ox.Literal("Portuguese"))}
    [warning] = caplog.messages
    assert "1 row(s) with an error" in warning


def test_rdf_does_not_assert_a_guess_without_a_probability(tmp_path):
    write(facts(("a", "r", "b"), probability=[None]), path := tmp_path / "out.nt")
    described, asserted = read_rdf(path)
    assert PROBABILITY not in described[iris("a", "r", "b")]
    assert not asserted


@pytest.mark.parametrize("extension", RDF_EXTENSIONS)
def test_rdf_terms_of_plain_facts(tmp_path, extension):
    frame = facts(
        ("http://example.org/a%20b", "part of", "_:x"),
        ("_:x", "_:r", "50% a/b#c"),
        ("_:1 odd", "http://example.org/p", "_:row_1"),
    )
    write(frame, path := tmp_path / f"out{extension}", base="http://my.example/")
    _, asserted = read_rdf(path)
    assert {" ".join(map(str, triple)) for triple in asserted} == {
        "<http://example.org/a%20b> <http://my.example/part%20of> _:x",
        "_:x <http://my.example/_%3Ar> <http://my.example/50%25%20a%2Fb%23c>",
        "_:hex_31206f6464 <http://example.org/p> _:hex_726f775f31",
    }


@pytest.mark.parametrize(
    ("frame", "name", "base", "message"),
    [
        (facts(("a", "r", "b")), "out.ttl", "not an iri/", "the base 'not an iri/'"),
        (facts(("a", "r", None)), "out.ttl", "urn:x:", "a row has no tail"),
        (facts(("a", "123", "b")), "out.rdf", "urn:x:", "RDF/XML cannot hold"),
        (facts(("a", "r", "b"), head_label=["\x01"]), "out.rdf", "urn:x:", "RDF/XML cannot hold"),
        (pl.DataFrame({"entity": ["a"]}), "out.ttl", "urn:x:", "RDF holds facts"),
    ],
)
def test_rdf_refuses_what_it_cannot_say(tmp_path, frame, name, base, message):
    with pytest.raises(OutputError, match=message):
        write(frame, tmp_path / name, base=base)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("out.docx", r"no format .* \.csv"),
        ("out", "no format"),
        ("out.ttl", "RDF holds facts"),
        ("missing/out.csv", "a folder that exists"),
    ],
)
def test_check_output_fails_early(tmp_path, name, message):
    with pytest.raises(OutputError, match=message):
        check_output(tmp_path / name, facts=False)


def test_check_output_leaves_nothing_behind(tmp_path):
    check_output(tmp_path / "out.ttl", facts=True)
    assert not list(tmp_path.iterdir())


_NAMES = st.builds(
    "{}{}{}".format,
    st.text("'=+-@", max_size=3),
    st.sampled_from(["x", "1", "1+1", "SUM(A1)", "é ü", 'a"b', "a,b;c", "<&>", "50%"]),
    st.sampled_from(["", "'", '"']),
)


@pytest.mark.parametrize("extension", [*TABLE_EXTENSIONS, *RDF_EXTENSIONS, ".graphml"])
@settings(max_examples=3)
@given(rows=st.lists(st.tuples(_NAMES, _NAMES.map("{}r".format), _NAMES), min_size=6, max_size=12))
@example(rows=[("=A1", "-r", "'=A1"), ("'s-Gravenhage", "@r", "''+1"), ("-5", "'r", "'")])
def test_names_read_back_as_they_were_written(tmp_path_factory, extension, rows):
    if extension == ".rdf":  # it needs relations that end in an XML name
        rows = [(head, f"{relation}.r", tail) for head, relation, tail in rows]
    write(facts(*rows), path := tmp_path_factory.getbasetemp() / f"names{extension}")
    assert set(kenner.read(path).to_frame().rows()) == set(rows)
    if extension in (".csv", ".tsv"):
        assert not any(cell.startswith(tuple("=+-@")) for row in text_rows(path) for cell in row)


@pytest.mark.parametrize("extension", [".csv", ".xlsx", ".parquet", ".jsonl", ".nt", ".sql"])
def test_a_pandas_frame_is_written_as_a_polars_one(results, tmp_path, extension):
    write(results, expected := tmp_path / f"polars{extension}")
    frame = pd.DataFrame(results.to_dicts()).astype({"relation": "category"}).set_index("head")
    write(frame, path := tmp_path / f"pandas{extension}")
    read = {".xlsx": sheet_rows, ".parquet": lambda path: pl.read_parquet(path).to_dicts()}
    content = read.get(extension, lambda path: path.read_text(encoding="utf-8"))
    assert content(path) == content(expected)


@pytest.mark.parametrize("value", [[("a", "r", "b")], pd.DataFrame([[1, 2]], columns=["a", "a"])])
def test_what_is_no_table_is_refused(tmp_path, value):
    with pytest.raises(OutputError, match="cannot write"):
        write(value, tmp_path / "out.csv")


@pytest.mark.parametrize(
    ("time", "text", "datatype"),
    [
        ("2024-03-10", "2024-03-10", "date"),
        (date(2024, 3, 10), "2024-03-10", "date"),
        ("2024-03-10T09:30:00+09:00", "2024-03-10T09:30:00+09:00", "dateTime"),
        (12, "12", "integer"),
        ("last week", "last week", "string"),
    ],
)
def test_rdf_keeps_a_time_as_a_typed_literal(tmp_path, time, text, datatype):
    write(facts(("a", "r", "b"), time=[time], probability=[0.5]), path := tmp_path / "out.ttl")
    literal = read_rdf(path)[0][iris("a", "r", "b")][ox.NamedNode("urn:kenner:result:time")]
    assert (literal.value, literal.datatype.value.partition("#")[2]) == (text, datatype)


def test_rdf_spells_out_the_w3cs_prefixes(tmp_path):
    write(
        facts(("ex:a", "rdf:type", "owl:Class"), ("ex:a", "rdfs:seeAlso", "skos:Concept")),
        path := tmp_path / "out.nt",
    )
    assert {(p.value, o.value) for _, p, o in read_rdf(path)[1]} == {
        (RDF + "type", "http://www.w3.org/2002/07/owl#Class"),
        (RDFS + "seeAlso", "http://www.w3.org/2004/02/skos/core#Concept"),
    }


def test_rdf_gives_verdicts_and_asserts_no_rejected_fact(tmp_path):
    frame = facts(("a", "r", "b"), ("a", "r", "c"), verdict=["accepted", "rejected"])
    write(frame, path := tmp_path / "out.ttl")
    described, asserted = read_rdf(path)
    assert asserted == {iris("a", "r", "b")}
    verdict = ox.NamedNode("urn:kenner:result:verdict")
    assert described[iris("a", "r", "c")][verdict] == ox.Literal("rejected")
