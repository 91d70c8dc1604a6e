"""Relation prototypes: which relation a sentence states between two of its entities."""
