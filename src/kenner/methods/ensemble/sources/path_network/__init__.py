"""A small network for each relation that weighs all the short walks to a candidate."""
