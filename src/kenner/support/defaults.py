"""Defaults that the command line shows without importing anything heavy."""

# The missing share, over the stored facts, wherever the estimate does not apply.
MISSING_SHARE = 0.1
QUERY_SECONDS = 60.0
