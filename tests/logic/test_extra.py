"""PySAT comes only with the `logic` extra."""

import subprocess
import sys

WITHOUT_PYSAT = """
import sys
sys.modules["pysat"] = None
import kenner
from kenner import logic

facts = [("o1", "ordered", "x", 1), ("o1", "shipped", "x", 2), ("o2", "ordered", "x", 1)]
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
