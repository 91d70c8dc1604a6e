"""Check a folder of benchmark data against the files that the manual's figures were measured on.

A checksum is the SHA-256 of a file's content after any gzip is undone, because the packed bytes
depend on the program that packed them. docs/datasets.md describes the files.
"""

import argparse
import gzip
import hashlib
import zlib
from pathlib import Path

RECORD = Path(__file__).with_name("checksums.txt")


def checksum(path: Path) -> str:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def record(data: Path) -> str:
    files = [path for path in data.rglob("*") if path.is_file() and path.name != "README.md"]
    names = sorted(path.relative_to(data).as_posix() for path in files)
    return "".join(f"{checksum(data / name)}  {name}\n" for name in names)


def compare(data: Path, recorded: str, parts: list[str]) -> dict[str, str]:
    """For each recorded file under one of `parts`, or for all: same, different or missing."""
    states = {}
    for line in recorded.splitlines():
        expected, name = line.split("  ", 1)
        if not parts or any(Path(name).is_relative_to(part) for part in parts):
            states[name] = _state(data / name, expected)
    return states


def _state(path: Path, expected: str) -> str:
    if not path.is_file():
        return "missing"
    try:
        return "same" if checksum(path) == expected else "different"
    except (gzip.BadGzipFile, EOFError, zlib.error):
        return "different"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds graphs/, text/ and the rest")
    parser.add_argument("parts", nargs="*", help="check only these, such as graphs/codex-s")
    parser.add_argument("--record", action="store_true", help=f"rewrite {RECORD.name} from DATA")
    given = parser.parse_args()
    if not given.data.is_dir():
        parser.error(f"{given.data} is not a folder")
    if given.record:
        RECORD.write_text(record(given.data), encoding="utf-8")
        return
    states = compare(given.data, RECORD.read_text(encoding="utf-8"), given.parts)
    if not states:
        parser.error(f"{RECORD.name} lists nothing under {', '.join(given.parts)}")
    faults = {name: state for name, state in states.items() if state != "same"}
    for name, state in faults.items():
        print(f"{state}: {name}")
    print(f"{len(states) - len(faults)} of {len(states)} files are as recorded.")
    raise SystemExit(bool(faults))


if __name__ == "__main__":
    main()
