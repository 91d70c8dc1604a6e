"""Write the files of one released commit, with the answers that it gives. See README.md."""

import argparse
import json
import lzma
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

from safetensors import safe_open

import kenner
from released import cases
from released.stand_ins import scratch_folder

_CLEAR_GAP = 0.01  # between scores; on another processor, closer ones might change places


def unambiguous(question, rows):
    """A ranking up to its first near tie. The last row goes, as the next one is not known."""
    if not question.startswith("predict"):
        return rows
    gaps = [one["score"] - other["score"] for one, other in pairwise(rows)]
    return rows[: next((n for n, gap in enumerate(gaps) if not gap > _CLEAR_GAP), len(gaps))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("format", type=int, choices=cases.BY_FORMAT)
    parser.add_argument("--only", nargs="+", choices=cases.CASES, metavar="FILE")
    given = parser.parse_args()
    print(f"This must be {cases.COMMITS[given.format]}: {kenner.__file__}")
    names = given.only or list(cases.BY_FORMAT[given.format])
    # Paths stay relative, so that no file names a folder of the machine that made it.
    with scratch_folder(), patch.object(Path, "resolve", lambda path, strict=False: path):
        cases.unpack(but=names)
        for name in names:
            cases.CASES[name].write(name)
        for name in names:  # only now, because applying decisions rewrites their model
            if name.endswith(".kenner"):
                with safe_open(name, "np") as file:
                    assert file.metadata()["kenner_format"] == str(given.format), "another commit"
            answers = {q: unambiguous(q, rows) for q, rows in cases.CASES[name].ask(name).items()}
            lines = (f"{json.dumps(q)}: {json.dumps(rows)}" for q, rows in answers.items() if rows)
            (cases.FILES / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
            (cases.FILES / f"{name}.xz").write_bytes(lzma.compress(Path(name).read_bytes()))
            print(name, flush=True)


if __name__ == "__main__":
    main()
