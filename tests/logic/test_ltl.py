import random
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kenner.logic import Trace, parse, satisfies, solve, solving
from kenner.logic.formula import ATOM
from kenner.logic.parsing import spelt

SEEDS = st.integers(0, 10**6)
LETTERS = [dict(zip("ab", values, strict=True)) for values in product([False, True], repeat=2)]


def random_formula(rng, size):
    if size == 1:
        return rng.choice([*"aaabbb", "true", "false"])
    if size == 2 or rng.random() < 0.4:
        return f"{rng.choice('!XFG')} ({random_formula(rng, size - 1)})"
    left, operator = (
        rng.randint(1, size - 2),
        rng.choice(["&", "&", "|", "->", "<->", "U", "R", "W"]),
    )
    return f"({random_formula(rng, left)}) {operator} ({random_formula(rng, size - 1 - left)})"


def holds(formula, word, loop_start=None):
    """By the definitions, on a concrete word: a lasso, or finite if it has no loop."""

    def future(i):
        if loop_start is None:
            return list(range(i, len(word)))
        return [*range(i, len(word)), *range(loop_start, len(word))]

    values = []
    for operator, operands, name in formula.nodes:
        a, b = (values[operands[k]] if operands else None for k in (0, -1))

        def at(i, operator=operator, a=a, b=b, name=name):
            later = future(i)
            if operator in ("U", "W"):
                met = any(b[j] and all(a[k] for k in later[:n]) for n, j in enumerate(later))
                return met or (operator == "W" and all(a[j] for j in later))
            return {
                ATOM: lambda: word[i][name],
                "true": lambda: True,
                "false": lambda: False,
                "!": lambda: not a[i],
                "&": lambda: a[i] and b[i],
                "|": lambda: a[i] or b[i],
                "->": lambda: b[i] or not a[i],
                "<->": lambda: a[i] == b[i],
                "X": lambda: len(later) > 1 and a[later[1]],
                "F": lambda: any(a[j] for j in later),
                "G": lambda: all(a[j] for j in later),
                "R": lambda: all(b[j] or any(a[k] for k in later[:n]) for n, j in enumerate(later)),
            }[operator]()

        values.append([at(i) for i in range(len(word))])
    return values[formula.root][0]


def random_trace(rng, fixed):
    def position():
        return {atom: rng.random() < 0.5 for atom in "ab" if rng.random() < fixed}

    return Trace(*([position() for _ in range(rng.randint(least, 2))] for least in (0, 1)))


def completions(trace, rng, count=40):
    """Concrete lassos that the trace allows, its loop unrolled so that turns may differ."""
    for _ in range(count):
        prefix = [*trace.prefix, *list(trace.loop) * rng.randint(0, 2)]
        yield [rng.choice(LETTERS) | own for own in [*prefix, *list(trace.loop) * 2]], len(prefix)


@settings(max_examples=200)
@given(SEEDS)
def test_on_a_concrete_trace_the_checker_follows_the_definitions(seed):
    rng = random.Random(seed)
    formula, trace = parse(random_formula(rng, rng.randint(1, 12))), random_trace(rng, 1)
    assert satisfies(trace, formula) == holds(formula, trace.positions, len(trace.prefix))


@settings(max_examples=150)
@given(SEEDS)
def test_a_symbolic_trace_passes_only_if_all_its_completions_do(seed):
    rng = random.Random(seed)
    formula, trace = parse(random_formula(rng, rng.randint(1, 7))), random_trace(rng, 0.6)
    assert satisfies(trace, formula) == all(
        holds(formula, *word) for word in completions(trace, rng, 300)
    )


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("a | !a", True),
        ("Ga | F!a", True),
        ("Ga | G!a", False),
        ("FGa | FG!a", False),
        ("b U !b", False),
    ],
)
def test_a_free_atom_may_change_on_every_turn_of_the_loop(formula, expected):
    assert satisfies(Trace([], [{"b": True}]), formula) == expected


@settings(max_examples=150)
@given(SEEDS)
def test_verdicts_agree_with_trying_short_lassos(seed):
    rng = random.Random(seed)
    formula = parse(" & ".join(f"({random_formula(rng, rng.randint(2, 6))})" for _ in range(3)))
    solution = solve(formula)
    if solution.satisfiable:
        assert all(holds(formula, *word) for word in completions(solution.trace, rng, 5))
    else:
        assert solution.satisfiable is False
        assert not any(
            holds(formula, word, start) for word in product(LETTERS, repeat=3) for start in range(3)
        )


def counter(bits):
    """Only a trace that counts through all 2^bits values satisfies it."""
    carry = [" & ".join(["true", *(f"b{j}" for j in range(i))]) for i in range(bits)]
    return " & ".join(f"!b{i} & G(X b{i} <-> !(b{i} <-> ({carry[i]})))" for i in range(bits))


def test_no_bound_limits_a_proof_and_no_timeout_is_one():
    top = " & ".join(f"b{i}" for i in range(7))
    assert len(solve(counter(7)).trace.loop) == 128
    assert solve(f"{counter(7)} & G!({top})").satisfiable is False
    assert solve(counter(40), seconds=0.2) == solving.Solution(None)


def test_a_cycle_must_meet_every_eventuality():
    trace = solve("G(!a | !b) & G(!b | !c) & G(!a | !c) & GFa & GFb & GFc").trace
    assert {atom for position in trace.loop for atom in position if position[atom]} == set("abc")


def test_a_wrong_proposal_is_never_shown():
    class Proposer:
        def propose(self, formula):
            yield from (Trace([], [{"a": False}]), Trace([], [{}]), Trace([{"a": True}], [{}]))

    assert solve("Fa", model=Proposer()) == solving.Solution(
        True, Trace([{"a": True}], [{}]), "transformer"
    )
    assert solve("GFa", model=Proposer()).solver == "exact"
    assert solve("a & !a", model=Proposer()) == solving.Solution(False, None, "exact")


@pytest.mark.parametrize(
    ("short", "bracketed"),
    [
        ("GFa", "G (F (a))"),
        ("Xp1 U FULL", '(X (p1)) U ("FULL")'),
        ("!a U b & c | d -> e", "((((!a) U b) & c) | d) -> e"),
        ("a U b R c", "a U (b R c)"),
        ("a -> b -> c", "a -> (b -> c)"),
        ("[]<>a && ~b || 1 => Grant <=> 0", '(((G F a & !b) | true) -> ("Grant" <-> false))'),
    ],
)
def test_precedence_and_spellings(short, bracketed):
    assert sorted(parse(short).atoms) == sorted(parse(bracketed).atoms)
    assert solve(f"!(({short}) <-> ({bracketed}))").satisfiable is False


@pytest.mark.parametrize("atom", ["Xu", "U", "true", 'say "hi"\\', "a b", "é", "FULL"])
def test_an_atom_is_printed_so_that_it_reads_back(atom):
    assert parse(spelt(atom)).atoms == [atom]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("", "ends too early"),
        ("G (a -> F b", "ends too early"),
        ("a & & b", "column 5"),
        ("a b", "column 3"),
        ("a $ b", "column 3"),
        ("U a", "column 1"),
        ("(" * 50_000 + "a" + ")" * 50_000, "nested more than 2,000"),
        ("!" * 5000 + "a", "nested more than 2,000"),
        ("X" * 100_000 + "a", "nested more than 2,000"),
        ("a" * 300_000, "limit is 200,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_formula_gets_a_clear_error(cli, formula, message):
    run = cli("ltl", "solve", formula)
    assert run.status == 2
    assert message in run.err


def test_deep_and_long_formulas_within_the_limits_are_solved():
    assert len(solve("X(" * 1500 + "a" + ")" * 1500).trace.prefix) == 1501
    assert solve(" & ".join(f"p{n}" for n in range(5000))).satisfiable


def test_solve_prints_its_verdict(cli):
    (line,) = cli("ltl", "solve", "a & XG!a", "--json").lines
    assert line == {
        "satisfiable": True,
        "trace": {"prefix": [{"a": True}], "loop": [{"a": False}]},
        "solver": "exact",
        "text": "a; cycle{!a}",
    }
    assert cli("ltl", "solve", "Ga & F!a", "--json").lines[0]["satisfiable"] is False
    assert "Undecided" in cli("ltl", "solve", counter(40), "--seconds", 0.05).out
