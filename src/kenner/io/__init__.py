"""Readers, writers, and one checked file format for everything that is saved."""
