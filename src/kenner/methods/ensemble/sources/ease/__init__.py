"""Each entity as a weighted sum of others, and what that sum says it should have."""
