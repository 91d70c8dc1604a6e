"""Training data: random satisfiable formulas, each with the exact solver's trace."""

import json
import random
from collections.abc import Collection, Iterator
from itertools import accumulate, islice
from pathlib import Path
from typing import NamedTuple

from kenner.io.readers.content import plain_text, read_bytes
from kenner.logic.exact import SECONDS, solve_exactly
from kenner.logic.transformer import language
from kenner.support.errors import InputError
from kenner.support.files import PathLike, check_writable, replacing
from kenner.support.progress import Deadline, notify, progress_bars, track

MOST_EXAMPLES = 10_000_000
_FUTILE_DRAWS = 200  # in a row, after which a size has given all the formulas that it has
_LEAVES = language.ATOMS * 5 + "10" * 5  # a constant is as likely as each atom


class Example(NamedTuple):
    formula: str
    trace: str


def generate(
    output: PathLike,
    *,
    count: int = 200_000,
    smallest: int = 1,
    largest: int = 20,
    unlike: PathLike | None = None,
    seed: int = 0,
) -> int:
    """Write distinct examples as JSON lines, as many of each size as there are to be had.

    No formula of the file `unlike` is among them. Returns how many were written.
    """
    if not 1 <= smallest <= largest <= language.LONGEST_FORMULA or not 1 <= count <= MOST_EXAMPLES:
        raise InputError(
            f"sizes must rise from 1 to at most {language.LONGEST_FORMULA}, and --count must be "
            f"from 1 to {MOST_EXAMPLES:,}."
        )
    if Path(output).suffix.lower() != ".jsonl":
        raise InputError(f"cannot write {output}: the name of an examples file ends in .jsonl.")
    check_writable(output)
    taken = () if unlike is None else [example.formula for example in read_examples(unlike)]
    stream = examples(range(smallest, largest + 1), taken, random.Random(seed))
    written = 0
    with progress_bars(), replacing(output) as draft, draft.open("w", encoding="utf-8") as file:
        for example in track(islice(stream, count), "Solving formulas", count):
            print(json.dumps(example._asdict()), file=file)
            written += 1
    if written < count:
        notify(f"These sizes gave only {written:,} distinct satisfiable formulas.")
    return written


def examples(sizes: range, taken: Collection[str], rng: random.Random) -> Iterator[Example]:
    """One of each size in turn."""
    seen, left = set(taken), list(sizes)

    def fresh(size: int) -> Example | None:
        for _ in range(_FUTILE_DRAWS):
            if (text := language.renamed(random_formula(size, rng))) not in seen:
                seen.add(text)
                trace = solve_exactly(language.from_polish(text), Deadline.after(SECONDS)).trace
                if trace and len(written := language.trace_text(trace)) <= language.LONGEST_TRACE:
                    return Example(text, written)
        left.remove(size)
        return None

    while left:
        yield from filter(None, map(fresh, list(left)))


def random_formula(size: int, rng: random.Random) -> str:
    if size == 1:
        return rng.choice(_LEAVES)
    operator = rng.choice("!X&U" if size > 2 else "!X")
    if operator in "!X":
        return operator + random_formula(size - 1, rng)
    left = rng.randint(1, size - 2)
    return operator + random_formula(left, rng) + random_formula(size - 1 - left, rng)


def read_examples(path: PathLike) -> list[Example]:
    found = []
    for number, line in enumerate(plain_text(read_bytes(Path(path)), str(path)).split("\n"), 1):
        if line.strip():
            try:
                record = json.loads(line)
                found.append(_checked(Example(record["formula"], record["trace"])))
            except (ValueError, LookupError, TypeError, RecursionError):
                raise InputError(
                    f"{path}, line {number} is not an example. Give a file that `kenner ltl "
                    "generate` wrote."
                ) from None
    if not found:
        raise InputError(f"{path} holds no examples. Make some with `kenner ltl generate`.")
    return found


def _checked(example: Example) -> Example:
    formula, trace = example
    if len(formula) > language.LONGEST_FORMULA or len(trace) > language.LONGEST_TRACE:
        raise ValueError
    lacking = list(accumulate((language.ARITY[token] - 1 for token in formula), initial=1))
    if lacking.index(0) != len(formula):  # the last token, and no other, completes the formula
        raise ValueError
    if not trace or not set(trace) <= set(language.TRACE_TOKENS):
        raise ValueError
    return example
