"""The file of results, and the manual's tables that come from it.

`python benchmarks/results.py` fills each pair of `<!-- results: TITLE -->` and `<!-- end -->`
in the manual. `TITLE | one | other` keeps those columns, and `Commit` names the commit that was
measured. With `--check` it changes nothing, and fails if a table is out of date.
"""

import argparse
import json
import re
import subprocess
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
FILE = ROOT / "benchmarks" / "results.json"
_BLOCK = re.compile(r"(<!-- results: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def commit():
    """The last one that changed the source, with a plus sign if it has changed since."""

    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=ROOT, text=True).strip()

    last = git("log", "-1", "--format=%h", "--", "src")
    return last + "+" * bool(git("status", "--porcelain", "src"))


def record(title, rows):
    """Earlier rows stay if they are named, in their first cell, for something not run again."""
    results = json.loads(FILE.read_text()) if FILE.exists() else {}
    first = next(iter(rows[0]))
    again = {row[first] for row in rows}
    kept = (old for old in results.get(title, []) if isinstance(old.get(first), str))
    results[title] = [old for old in kept if old[first] not in again]
    results[title] += [row | {"commit": commit()} for row in rows]
    text = json.dumps(results, indent=1, ensure_ascii=False, default=lambda number: number.item())
    FILE.write_text(text + "\n")


def header(row):
    aligned = ("---" if isinstance(cell, str) else "--:" for cell in row.values())
    return f"| {' | '.join(row).replace('_', ' ')} |\n|{'|'.join(aligned)}|"


def line(row):
    return f"| {' | '.join(map(_cell, row.values()))} |"


def _cell(value):
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) < 10 else f"{value:,.0f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def filled(page, results):
    """A table shows its commits only if it has a row of another than the usual one."""
    commits = Counter(row["commit"] for rows in results.values() for row in rows)
    usual = commits.most_common(1)[0][0]

    def lines(title, *chosen):
        if title == "Commit":
            return [f"The figures are of commit `{usual}`, unless their table names another."]
        rows = results[title]
        names = [name for name in chosen or rows[0] if name != "commit"]
        names += ["commit"] * any(row["commit"] != usual for row in rows)
        rows = [{name: row[name] for name in names} for row in rows]
        return [header(rows[0]), *map(line, rows)]

    def fill(block):
        return "\n".join([block[1], *lines(*block[2].split(" | ")), "", block[3]])

    return _BLOCK.sub(fill, page)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    checks, results = parser.parse_args().check, json.loads(FILE.read_text())
    for path in sorted((ROOT / "docs").glob("*.md")):
        if (new := filled(old := path.read_text(), results)) != old:
            if checks:
                raise SystemExit(f"{path.name} is out of date. Run benchmarks/results.py.")
            path.write_text(new)


if __name__ == "__main__":
    main()
