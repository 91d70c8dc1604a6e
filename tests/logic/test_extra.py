"""PySAT comes only with the `logic` extra."""

import subprocess
import sys

WITHOUT_PYSAT = """
import sys
sys.modules["pysat"] = None
import polars as pl
import kenner
from kenner import logic

facts = {"head": ["o1", "o1", "o2"], "relation": ["ordered", "shipped", "ordered"]}
facts = pl.DataFrame(facts | {"tail": ["x", "x", "x"], "time": [2001, 2002, 2001]})
print(*logic.check(facts, "G (ordered -> F shipped)").breaches["entity"])
print(logic.satisfies(logic.Trace([], [{"a": True}]), "G a"))
try:
    logic.solve("G a")
except kenner.KennerError as error:
    print(error)
"""


def test_only_the_solver_needs_the_extra():
    run = subprocess.run([sys.executable, "-c", WITHOUT_PYSAT], capture_output=True, text=True)
    assert run.stdout.splitlines() == [
        "o2",
        "True",
        'the exact LTL solver needs the logic extra. In a clone, run: pip install ".[logic]"',
    ], run.stderr
