"""What the embedding methods share: one base class, one trainer, and the comparisons."""
