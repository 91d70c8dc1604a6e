"""Evidence from names and descriptions."""
