"""What nearly always holds in a graph, and the exceptions."""

from kenner.curation.constraints.discovery import checker_of

__all__ = ["checker_of"]
