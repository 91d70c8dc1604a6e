"""A deprecated term gives way to its replacement."""

import polars as pl
import pytest

import kenner

TURTLE = """@prefix : <http://example.org/> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix dct: <http://purl.org/dc/terms/> .
:a owl:deprecated true ; dct:isReplacedBy :b . :b owl:deprecated true . :c dct:replaces :b .
:split owl:deprecated true ; dct:isReplacedBy :c, :state .
:state owl:deprecated false ; dct:isReplacedBy :c .
:x owl:deprecated true ; dct:isReplacedBy :y . :y owl:deprecated true ; dct:isReplacedBy :x .
:s <https://schema.org/supersededBy> :c .
"""
OBO = """[Term]\nid: X:1\nname: a\nis_obsolete: true\nreplaced_by: X:2\n
[Term]\nid: X:2\nname: b\nis_a: X:3\n\n[Term]\nid: X:3\nname: c\n"""


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("terms.ttl", TURTLE, {"a": "c", "b": "c", "s": "c", "split": None, "x": None, "y": None}),
        ("terms.obo", OBO, {"a": "b"}),
    ],
)
def test_successors(tmp_path, name, text, expected):
    (path := tmp_path / name).write_text(text)
    graph = kenner.read(path)
    pairs = zip(graph.entities.shown, graph.entities.at(graph.successors, labels=True), strict=True)
    assert {old: new for old, new in pairs if old != new} == expected


def test_no_suggestion_names_a_deprecated_term(model):
    head, relation, old = model.suggest(top=1).select("head", "relation", "tail").row(0)
    marks = {"id": [old, "heir"], "deprecated": ["true", None], "replaced_by": ["heir", None]}
    model.update(entities=pl.DataFrame(marks))
    own = model.suggest(relation, head=head, top=500)
    assert "heir" in own["tail"]
    for found in (own, model.suggest(top=200), model.suggest_for(head), model.suggest(head=old)):
        assert old not in {*found["head"], *found["tail"]}
