"""Forecasting: what all methods for dated graphs share, and the default one."""
