"""The chance that a stored fact is true, given that someone stored it."""
