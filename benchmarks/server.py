"""Benchmarks."""

PARTS = ()
