"""The facade: `Model`, `fit`, `load`, `update` and `compare`, with their results."""
