"""Evidence from what happened before the time of a query."""
