"""Results in a notebook."""

import base64
import re

MARKUP = "<img src=x onerror=alert(1)>"


def pictures(html):
    return [base64.b64decode(data) for data in re.findall(r'base64,([^"]+)"', html)]


def test_an_explanation_is_a_picture_and_a_table_with_names_as_text(model):
    model.update([(MARKUP, "member_of", "team3")])
    explanation = model.explain(MARKUP, "works_in", "city3")
    html = explanation._repr_html_()
    assert [picture[1:4] for picture in pictures(html)] == [b"PNG"]
    assert html.count("<tr>") == len(explanation.reasons) + 1 and "<b>Town 3</b>" in html
    assert MARKUP not in html and "&lt;img src=x" in html


def test_predictions_and_evaluations_are_tables(model, hidden):
    answered, failed = model.predict_many([("p3", "likes", "?"), (MARKUP, "likes", "?")], why=True)
    assert answered._repr_html_().count("<tr>") == 11
    assert "unknown entity" in failed._repr_html_() and MARKUP not in failed._repr_html_()
    evaluation = model.evaluate(hidden)
    html = evaluation._repr_html_()
    assert f">{evaluation.mrr:.3g}<" in html and len(pictures(html)) == 1
