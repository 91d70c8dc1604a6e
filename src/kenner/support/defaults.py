"""Defaults that the command line shows without importing anything heavy."""

# How many facts `audit` and `extract` take a graph to lack, as a share of those that it has.
MISSING_SHARE = 0.1
QUERY_SECONDS = 60.0
