"""Holding a graph, and facts that it might gain, to constraints."""
