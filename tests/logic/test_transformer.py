import random
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from test_ltl import random_formula, random_trace

from kenner.logic import Trace, parse, satisfies
from kenner.logic.transformer import data, language
from kenner.logic.transformer.network import TraceTransformer, TransformerSettings, tree_positions


@given(st.integers(0, 10**6))
def test_rewriting_into_the_papers_operators_keeps_the_meaning(seed):
    rng = random.Random(seed)
    formula, trace = parse(random_formula(rng, 7)), random_trace(rng, 1)
    text, atoms = language.to_polish(formula)
    renamed = (
        [dict(zip("ab", map(p.get, atoms), strict=False)) for p in part]
        for part in (trace.prefix, trace.loop)
    )
    assert satisfies(Trace(*renamed), language.from_polish(text)) == satisfies(trace, formula)
    assert language.read_trace(language.trace_text(trace)) == trace


@pytest.mark.parametrize("text", ["aA;{}", "{b;aA}", "a{}", "a;", "{a}b", "{{a}"])
def test_a_malformed_or_contradictory_trace_is_no_trace(text):
    assert language.read_trace(text) is None


def test_a_tree_position_is_the_way_from_the_root_with_the_latest_turn_first():
    left, right = [1, 0], [0, 1]
    paths = [[], left, left + left, right + left, left + right + left, right]  # of & U a ! b c
    expected = [path + [0] * (8 - len(path)) for path in paths]
    assert tree_positions(["&Ua!bc", "XXXXXa"], 8)[0].tolist() == expected
    assert tree_positions(["XXXXXa"], 8)[0, -1].tolist() == left * 4


def test_examples_are_distinct_balanced_and_right(tmp_path):
    first, second = tmp_path / "a.jsonl", tmp_path / "b.jsonl"
    data.generate(first, count=200, smallest=6, largest=9)
    data.generate(second, count=200, smallest=6, largest=9, unlike=first)
    examples = data.read_examples(first) + data.read_examples(second)
    assert len({example.formula for example in examples}) == 400
    assert Counter(len(example.formula) for example in examples) == dict.fromkeys(range(6, 10), 100)
    assert all(satisfies(language.read_trace(t), language.from_polish(f)) for f, t in examples)
    assert data.generate(first, count=200, largest=2) == 6  # a 1 !a !0 Xa X1


def test_beam_search_returns_traces_in_the_order_of_their_likelihood():
    torch.manual_seed(0)
    model = TraceTransformer(TransformerSettings(width=16, layers=1, beam=4)).eval()
    model.out[1].bias.data[-1] = 2  # so that traces end
    together = model.search(["&ab", "Uab"])
    assert together[1] == model.search(["Uab"])[0]
    losses = [model.loss(["&ab"], [text]).item() for text in together[0]]
    assert len(set(together[0])) == 4
    assert (np.diff(losses) > -1e-4).all()


def test_a_trained_model_proposes_and_the_exact_solver_stands_behind_it(cli, tmp_path):
    examples, model = tmp_path / "examples.jsonl", tmp_path / "ltl.safetensors"
    assert cli(
        "ltl", "generate", "-o", examples, "--count", 1500, "--largest", 8, "--json"
    ).lines == [{"examples": 1500}]
    settings = [
        f"--set={s}"
        for s in (
            "width=48",
            "layers=2",
            "decoder-layers=1",
            "feed_forward=64",
            "batch=32",
            "epochs=10",
            "rate=0.005",
        )
    ]
    (accuracy,) = cli("ltl", "train", examples, "-o", model, *settings, "--json").lines
    assert accuracy["semantic"] >= accuracy["syntactic"]
    assert accuracy["semantic"] > 0.5

    def solved(formula):
        return cli("ltl", "solve", formula, "--model", model, "--json").lines[0]

    assert solved("F ready")["solver"] == "transformer"
    assert solved("a & b & c & d & e & f")["solver"] == "exact"
    assert solved("a & !a")["satisfiable"] is False
    assert "not a whole kenner LTL model" in cli("ltl", "solve", "a", "--model", examples).err
    assert "overwrite the input" in cli("ltl", "train", examples, "-o", examples).err
    examples.write_text('{"formula": "&a", "trace": "{}"}')
    assert "line 1 is not an example" in cli("ltl", "train", examples, "-o", model).err
