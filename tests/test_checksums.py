"""The script that checks a copy of the benchmark data."""

import gzip
import runpy
from pathlib import Path

SCRIPT = Path(__file__).parents[1] / "benchmarks" / "checksums.py"


def test_checksums_follow_the_content_and_not_its_packing(tmp_path):
    script = runpy.run_path(str(SCRIPT))
    (graph := tmp_path / "graphs" / "g").mkdir(parents=True)
    names = "repacked", "changed", "cut", "lost"
    for name in names:
        (graph / f"{name}.gz").write_bytes(gzip.compress(b"a\tr\tb\n"))
    recorded = script["record"](tmp_path)

    (graph / "repacked.gz").write_bytes(gzip.compress(b"a\tr\tb\n", compresslevel=0, mtime=1))
    (graph / "changed.gz").write_bytes(gzip.compress(b"a\tr\tc\n"))
    (graph / "cut.gz").write_bytes(gzip.compress(b"a\tr\tb\n")[:15])
    (graph / "lost.gz").unlink()
    states = script["compare"](tmp_path, recorded, ["graphs/g"])
    expected = "same", "different", "different", "missing"
    assert states == {f"graphs/g/{n}.gz": own for n, own in zip(names, expected, strict=True)}
    assert script["compare"](tmp_path, recorded, ["graphs/other"]) == {}
