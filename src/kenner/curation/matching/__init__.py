"""Finding the entities, and the relations, that are one thing under several ids."""
