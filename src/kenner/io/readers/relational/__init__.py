"""Relational data: rows are entities, and references, link tables and categories are facts."""

from kenner.io.readers.relational.reading import (
    is_database,
    open_database,
    read_sheets,
    read_wide,
    with_related,
)

__all__ = ["is_database", "open_database", "read_sheets", "read_wide", "with_related"]
