"""Reading facts, labels, types and attributes from files, folders and Python objects."""

from kenner.io.readers.options import ReadOptions
from kenner.io.readers.reading import read, read_facts, read_names, read_tables
from kenner.io.readers.sources import Source

__all__ = ["ReadOptions", "Source", "read", "read_facts", "read_names", "read_tables"]
