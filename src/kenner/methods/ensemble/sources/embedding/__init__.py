"""The ComplEx-N3 embedding: training it, storing it, and reading evidence off it."""
