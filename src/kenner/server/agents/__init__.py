"""A model as tools for agents, over the Model Context Protocol."""
