"""`Graph`, with its names, its index for kernels, its timeline, and its facts in words."""
