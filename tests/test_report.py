"""The page that `kenner report` writes."""

import re
from dataclasses import replace

import polars as pl
import pytest
from selectolax.lexbor import LexborHTMLParser

import kenner
from kenner.api.rendering.report import Findings, page
from kenner.evaluation.report import FitReport

NAME = '<img src=x onerror="alert(1)">{{ 7 * 7 }}\u202e&amp;'
SHOWN = NAME.replace("\u202e", "\\u202e")


def facts(*probabilities, **more):
    named = dict.fromkeys(("head_label", "relation_label", "tail_label"), NAME)
    reasons = [{"kind": "rule", "text": NAME}, {"kind": "shares", "text": "For experts."}]
    if "instead" in more:
        said = {"against": NAME, "slip": "A slip.", "alternative": f'Perhaps "x" instead: {NAME}'}
        reasons += [{"kind": kind, "text": text} for kind, text in said.items()]
    return pl.DataFrame(
        [named | {"probability": p, "reasons": reasons} | more for p in probabilities]
    )


def findings(**changes):
    pair = {"entity": "1", "other": NAME, "entity_label": "Ann", "other_label": "Ann"}
    constraint = {"text": NAME, "holds": 0.9999, "cases": 10_000, "source": "found"}
    found = Findings(
        size={"facts": 1200, "entities": 30, "relations": 1},
        fit=FitReport(1.0, 0),
        time=None,
        top=2,
        gaps=pl.DataFrame({"completeness": ["incomplete"], "text": [NAME]}),
        missing=facts(0.999, 0.8, 0.7),
        wrong=facts(0.3, 0.95, instead=facts(1).row(0, named=True)),
        doubled=facts(0.9, 0.8, 0.6, kind="entity", **pair),
        constraints=pl.DataFrame(
            [constraint | {"exceptions": n, "violations": [{"text": NAME}] * n} for n in (1, 0)]
        ),
        merged=pl.DataFrame(),
        conflicts=pl.DataFrame(),
    )
    return replace(found, **changes)


def texts(found, selector):
    nodes = LexborHTMLParser(page(found, NAME)).css(selector)
    return [" ".join(node.text().split()) for node in nodes]


def test_names_stay_text_and_nothing_is_fetched():
    found = findings()
    assert not texts(found, "img, script, link, [src], [onerror]")
    assert texts(found, "h1") == [f"What to check in {SHOWN}"]
    assert set(texts(found, "section:not(#wrong) .why li")) == {SHOWN}
    assert texts(found, "#wrong .why li") == [f"Against: {SHOWN}", f"In favour: {SHOWN}", SHOWN]
    assert texts(found, ".instead p") == [f"Perhaps instead: {SHOWN} {SHOWN} {SHOWN}"]
    assert texts(found, "#doubled h3")[0] == f"Ann (1) and Ann ({SHOWN})"
    assert all(own.startswith("#") for own in re.findall(r'href="([^"]*)"', page(found, None)))


def test_each_figure_says_only_what_is_known():
    found = findings()
    assert texts(found, "nav b") == ["2+", "1", "3", "1"]
    assert texts(found, ".sure b") == ["over 99%", "80%", "70%", "90%", "80%", "over 99%"]
    assert found.summary() == {"missing": 2, "wrong": 1, "doubled": 3, "broken_constraints": 1}
    unsure = findings(missing=facts(None, None), wrong=facts(None))
    assert texts(unsure, "nav b")[:2] == ["\N{EN DASH}"] * 2
    assert not texts(unsure, "#missing .sure b") and len(texts(unsure, "#missing h3")) == 2
    assert unsure.summary()["missing"] is None


def test_the_command_writes_a_page_and_nothing_else(cli, model_file, tmp_path):
    (counts,) = cli("report", model_file, "--top", 3, "-o", tmp_path / "r.html", "--json").lines
    written = LexborHTMLParser((tmp_path / "r.html").read_text())
    assert counts["missing"] == len(written.css("#missing h3")) == 3
    with pytest.raises(kenner.KennerError, match=r"\.html"):
        kenner.load(model_file).write_report(model_file)
