"""The method contract, and what can be done with any method that keeps it."""
