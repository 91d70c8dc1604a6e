"""Matching the entities of two graphs, by their names, values and matched neighbours."""
