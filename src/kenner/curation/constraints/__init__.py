"""What nearly always holds in a graph, and the exceptions."""

from kenner.curation.constraints.discovery import SingleValued, checker_of, single_valued

__all__ = ["SingleValued", "checker_of", "single_valued"]
