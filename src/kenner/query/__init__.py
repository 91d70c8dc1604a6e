"""Complex queries over an incomplete graph. These names build a query without SPARQL."""

from kenner.query.tree import Query, Variable, differ, edge, select, values, variables

__all__ = ["Query", "Variable", "differ", "edge", "select", "values", "variables"]
