"""The LTL solver's verdicts, the checker beside Spot, and the Transformer's accuracy."""

import gzip
import json
import random
from collections import Counter

from harness import HERE, command, python, table

from kenner import logic
from kenner.logic.transformer import data, language

MAIN_FAMILY = "rozier/formulas"
SECONDS, QUICK_SECONDS, SAMPLED = (
    5,
    0.3,
    10,
)  # the other families: all quickly, and a sample in full
PAIRS = 10_000
EXAMPLES, TESTED = 400_000, 2000
TRAININGS = (("tree", 45), ("tree", 5), ("sequential", 5))  # positions, and minutes
SETTINGS = "optimiser=muon", "rate=0.004", "batch=192", "epochs=100"


def ltl_solver(bench):
    families = {}
    for case in _lines(bench, "satisfiability"):
        families.setdefault(case["family"], []).append(case)

    def row(family, cases, seconds):
        verdicts = Counter(
            (case["satisfiable"], logic.solve(case["formula"], seconds=seconds).satisfiable)
            for case in cases
        )
        decided = {
            name: f"{verdicts[truth, truth]} of {sum(c['satisfiable'] == truth for c in cases)}"
            for name, truth in (("satisfiable", True), ("unsatisfiable", False))
        }
        wrong = verdicts[True, False] + verdicts[False, True]
        return {"family": family, "limit s": seconds, **decided, "wrong": wrong}

    def rows():
        yield row(MAIN_FAMILY, families.pop(MAIN_FAMILY), SECONDS)
        for family, cases in families.items():
            yield row(family, cases, QUICK_SECONDS)
            yield row(family, random.Random(0).sample(cases, SAMPLED), SECONDS)

    table("Decided formulas", rows())
    patterns = Counter(
        logic.solve(case["formula"]).satisfiable for case in _lines(bench, "patterns")
    )
    table("Specification patterns, by verdict", [{str(k): count for k, count in patterns.items()}])


def ltl_checker(bench):
    rng, pairs = random.Random(0), []
    for _ in range(PAIRS):
        prefix, loop = ([_position(rng) for _ in range(rng.randint(least, 3))] for least in (0, 1))
        formula, trace = _formula(rng, rng.randint(1, 16)), logic.Trace(prefix, loop)
        pairs.append([formula, str(trace), logic.satisfies(trace, formula)])
    (path := bench.work / "ltl-pairs.json").write_text(json.dumps(pairs))
    table("The checker beside Spot", python(HERE / "spot_check.py", path).lines)


def ltl_transformer(bench, trainings=TRAININGS):
    from kenner.logic.transformer.network import TraceTransformer
    from kenner.logic.transformer.training import accuracy

    # The test formulas are drawn first, so that the few small ones are not all used for training.
    short = _examples(bench, "short", "--count", TESTED, "--smallest", 5, "--seed", 1)
    train = _examples(bench, "train", "--count", EXAMPLES, "--unlike", short)
    longer = _examples(bench, "longer", "--count", TESTED, "--smallest", 21, "--largest", 35)
    tests = {"up to 20": data.read_examples(short), "21 to 35": data.read_examples(longer)}

    def row(kind, minutes):
        path = bench.work / f"ltl-{kind}-{minutes}.safetensors"
        if not path.exists():
            settings = (f"--set={own}" for own in (f"positions={kind}", *SETTINGS))
            command("ltl", "train", train, "-o", path, "--minutes", minutes, *settings)
        found = {name: accuracy(TraceTransformer.load(path), own) for name, own in tests.items()}
        figures = {
            f"{name}: {part}": getattr(own, part)
            for name, own in found.items()
            for part in ("semantic", "syntactic")
        }
        return {"model": f"{kind} positions, {minutes} minutes", **figures}

    def guesser():
        """Always the one trace that satisfies the most training formulas."""
        some = data.read_examples(train)[:: EXAMPLES // 2000]
        common = [trace for trace, _ in Counter(e.trace for e in some).most_common(10)]
        trace = max([*common, "{abcde}", "{ABCDE}"], key=lambda text: _share_right(text, some))
        row = {"model": f"always {trace}"}
        for name, own in tests.items():
            row[f"{name}: semantic"] = _share_right(trace, own)
            row[f"{name}: syntactic"] = sum(example.trace == trace for example in own) / len(own)
        return row

    table("The Transformer", [*(row(*training) for training in trainings), guesser()])


def _lines(bench, name):
    with gzip.open(bench.text / "ltl" / f"{name}.jsonl.gz") as lines:
        return list(map(json.loads, lines))


def _examples(bench, name, *options):
    path = bench.work / f"ltl-{name}.jsonl"
    if not path.exists():
        command("ltl", "generate", "-o", path, *options)
    return path


def _share_right(text, examples):
    trace = language.read_trace(text)
    return sum(logic.satisfies(trace, language.from_polish(e.formula)) for e in examples) / len(
        examples
    )


def _position(rng):
    return {atom: rng.random() < 0.5 for atom in "abc" if rng.random() < 0.6}


def _formula(rng, size):
    if size == 1:
        return rng.choice([*"aaabbbccc", "true", "false"])
    if size == 2 or rng.random() < 0.4:
        return f"{rng.choice('!XFG')} ({_formula(rng, size - 1)})"
    left, operator = rng.randint(1, size - 2), rng.choice(["&", "|", "->", "<->", "U", "R", "W"])
    return f"({_formula(rng, left)}) {operator} ({_formula(rng, size - 1 - left)})"
