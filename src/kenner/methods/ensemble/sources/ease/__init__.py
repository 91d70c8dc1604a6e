"""EASE: each entity as a weighted sum of its neighbours, and the facts that this sum predicts."""
