"""Public files that are not ours to ship. These tests run where ../shared holds them."""

import csv
import io
import tarfile
from pathlib import Path

import pytest
from pyoxigraph import CanonicalizationAlgorithm, Dataset

from kenner.io.readers import read
from kenner.io.readers.rdf.facts import BASE_IRI, read_rdf, statements

SHARED = Path(__file__).parents[3] / "shared"
WILD = SHARED / "data/wild"
pytestmark = pytest.mark.skipif(not WILD.is_dir(), reason="the public files are not here")


def canonical(quads):
    dataset = Dataset(quads)
    dataset.canonicalize(CanonicalizationAlgorithm.UNSTABLE)
    return set(dataset)


def test_w3c_suite():
    with tarfile.open(SHARED / "cases/w3c-rdf.tar.gz") as archive:
        files = {
            member.name.removeprefix("w3c-rdf/"): archive.extractfile(member).read()
            for member in archive
            if member.isfile()
        }
    cases = list(csv.DictReader(io.StringIO(files["index.tsv"].decode()), delimiter="\t"))
    assert len(cases) == 186
    for case in cases:
        name, expected = case["input"], case["expected"]
        form = "turtle" if name.endswith(".ttl") else "ntriples"
        base = BASE_IRI if case["base_iri"] == "-" else case["base_iri"]
        found = canonical(statements(files[name], name, form, base))
        assert len(found) == int(case["triples"]), name
        if expected != "-":
            assert found == canonical(statements(files[expected], expected, "ntriples")), name
        assert f"; {len(found)} statement" in read_rdf(files[name], name, form).understood[0], name


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("mody.ttl", "3,788 statements: 1,993 links and 1,795 literals"),
        ("pizza.owl", "2,332 statements"),
        ("schemaorg.nt.gz", "17,949 statements: 11,975 links and 5,974 literals"),
        ("schemaorg.jsonld.gz", "17,949 statements: 11,975 links and 5,974 literals"),
        ("bibliographica.nq", "485 statements"),
    ],
)
def test_wild_rdf(name, said):
    assert said in read(WILD / name).understood[0]


@pytest.mark.parametrize(
    ("name", "counts", "label"),
    [
        ("starwars-neo4j", (611, 260, 4, 6), "A New Hope"),
        ("kgx", (531, 512, 8, 8), "OLIG2"),  # of 539 and 534 rows, some are repeats
        ("air-routes", (57_645, 3_749, 2, 4), "ATL"),
        ("epl-2013-2014.graphml", (423, 33, 4, 3), "Arsenal"),
    ],
)
def test_wild_property_graphs(name, counts, label):
    path = WILD / name
    for source in [path, *([list(path.iterdir())] if path.is_dir() else [])]:
        graph = read(source)
        assert (
            tuple(map(len, [graph.facts, graph.entities, graph.relations, graph.types])) == counts
        )
        assert label in graph.entities.shown
        assert not graph.entities.table["label"].has_nulls()
