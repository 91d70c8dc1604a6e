"""Joining doubled entities in the user's own files, and telling what a merge did."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

_CONFLICTS_SHOWN = 10


def merged_text(merges: "pl.DataFrame") -> str:
    counts = [
        f"{own.height + (kept := own['entity'].n_unique()):,} {plural} into {kept:,}"
        for kind, plural in (("entity", "entities"), ("relation", "relations"))
        if (own := merges.filter(kind=kind)).height
    ]
    return f"Merged in all: {', and '.join(counts)}." if counts else "Nothing is merged."


def conflict_lines(conflicts: "pl.DataFrame") -> list[str]:
    if conflicts.is_empty():
        return []
    lines = [f"  {text}" for text in conflicts["text"].head(_CONFLICTS_SHOWN)]
    if (more := conflicts.height - len(lines)) > 0:
        lines.append(f"  And {more:,} more, which --json lists.")
    return ["", "Conflicts, which may show that a pair is not one thing:", *lines, ""]
