"""Each rule is listed once, however mirrors and inverses let it be spelt."""

import numpy as np

import kenner
from kenner.api.learned import _first_spellings
from kenner.graph.wording import rule_text


def test_rules_that_differ_only_by_a_mirror_or_an_inverse_are_one():
    links = [(f"e{n}", f"e{n + 1}") for n in range(12)]
    facts = [(a, "borders", b) for link in links for a, b in (link, link[::-1])]
    facts += [(a, "child", f"x{b}") for a, b in links] + [(f"x{b}", "parent", a) for a, b in links]
    graph = kenner.read(facts + [(a, "speaks", "y") for a, _ in links])
    borders, child, parent, speaks = 0, 2, 4, 6  # directed; one more is the inverse
    rules = [
        (borders, [borders + 1]),
        *((borders, [borders + a, borders + b]) for a in (0, 1) for b in (0, 1)),
        (borders, [borders, speaks, speaks + 1]),
        (borders, [speaks, speaks + 1, borders + 1]),  # the one before, from its other end
        (speaks, [parent, speaks]),
        (speaks, [child + 1, speaks]),
        (speaks, [child, speaks]),
    ]
    heads = np.array([head for head, _ in rules])
    bodies = np.array([body + [-1] * (3 - len(body)) for _, body in rules])
    assert [rule_text(graph, *rules[n]) for n in _first_spellings(graph, heads, bodies)] == [
        "X borders Y if Y borders X",
        "X borders Y if X borders A and A borders Y",
        "X borders Y if X borders A, A speaks B and Y speaks B",
        "X speaks Y if X parent A and A speaks Y",
        "X speaks Y if X child A and A speaks Y",
    ]
