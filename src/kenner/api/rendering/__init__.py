"""Plots and HTML, made from plain tables and names. Nothing here knows a model."""
